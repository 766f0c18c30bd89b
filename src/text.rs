//! Small, pure helpers for text.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub(crate) const BOM: &[u8] = b"\xef\xbb\xbf";

/// One line that cannot steer a terminal: control characters are spelled out.
pub(crate) fn printable(text: impl Display) -> String {
    spell_out_controls(&text.to_string(), &[])
}

/// Like [`printable`], keeping line breaks and tabs.
pub(crate) fn printable_lines(text: &str) -> String {
    spell_out_controls(&text.replace("\r\n", "\n"), &['\n', '\t'])
}

fn spell_out_controls(text: &str, kept: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (c.is_control() || reorders_text) && !kept.contains(&c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// One shell word, for commands that people will paste.
pub(crate) fn quote(word: impl Display) -> String {
    let word = word.to_string();
    let plain = |c: char| c.is_alphanumeric() || "-_./:=@%+,".contains(c);
    if !word.is_empty() && word.chars().all(plain) { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// At most `columns` wide on a terminal, ending in an ellipsis if it was cut.
pub(crate) fn shortened(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += c.width().unwrap_or(1);
        used < columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// At most so many bytes of it, and an ellipsis if there is more.
pub(crate) fn beginning(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

/// With each run of spaces and line breaks as one space.
pub(crate) fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

pub(crate) fn last_lines(text: &str, count: usize) -> String {
    let all: Vec<_> = text.trim_end().lines().collect();
    all[all.len().saturating_sub(count)..].join("\n")
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    match (number, noun.ends_with("ch")) {
        (1, _) => format!("1 {noun}"),
        (_, true) => format!("{number} {noun}es"),
        (_, false) => format!("{number} {noun}s"),
    }
}

/// The first few items, and how many more there are.
pub(crate) fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let shown = items.by_ref().take(SHOWN).map(printable).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub(crate) fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    known.into_iter().min_by_key(|candidate| strsim::damerau_levenshtein(word, candidate))
}

/// The one that `word` may be a misspelling or a part of.
pub(crate) fn similar<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let is_alike = |candidate: &&str| {
        strsim::damerau_levenshtein(word, candidate) <= (word.len() / 3).max(1)
            || (word.len().min(candidate.len()) > 2 && (candidate.contains(word) || word.contains(candidate)))
    };
    nearest(word, known.into_iter().filter(is_alike))
}

/// Fills each `{key}` that `value` knows. Filled text is not looked at again, and other braces stay.
pub(crate) fn fill(template: &str, value: impl Fn(&str) -> Option<String>) -> String {
    let mut filled = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('{') {
        filled.push_str(before);
        let known = after.split_once('}').and_then(|(key, tail)| Some((value(key)?, tail)));
        match known {
            Some((text, tail)) if !before.ends_with('$') => {
                filled.push_str(&text);
                rest = tail;
            }
            _ => {
                filled.push('{');
                rest = after;
            }
        }
    }
    filled + rest
}

/// The file as a Unix editor would have saved it: no byte order mark, and LF line ends.
pub(crate) fn unix_text(bytes: &[u8]) -> Vec<u8> {
    let bytes = bytes.strip_prefix(BOM).unwrap_or(bytes);
    if !bytes.contains(&b'\r') {
        return bytes.to_vec();
    }
    let ends_line = |at: usize| bytes[at] == b'\r' && bytes.get(at + 1) == Some(&b'\n');
    (0..bytes.len()).filter(|&at| !ends_line(at)).map(|at| bytes[at]).collect()
}

/// `text`, which has Unix line ends, with the byte order mark and the line ends that `original` was saved with.
pub(crate) fn saved_like(original: &[u8], text: &str) -> Vec<u8> {
    let mark = if original.starts_with("\u{feff}".as_bytes()) { "\u{feff}" } else { "" };
    let line_end = if original.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
    format!("{mark}{}", text.replace('\n', line_end)).into_bytes()
}

/// With each accent joined to its letter, as git on macOS spells names.
pub(crate) fn composed(name: &str) -> String {
    name.nfc().collect()
}

/// The same for two names that a file system may take for one.
pub(crate) fn folded(name: &str) -> String {
    composed(&name.to_lowercase())
}

pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Random hexadecimal digits, twelve at most.
pub(crate) fn random_hex(digits: usize) -> String {
    uuid::Uuid::new_v4().simple().to_string()[..digits].to_owned()
}

/// Implements `Display` for an enum by its serde spelling, so that text and JSON agree.
macro_rules! display_as_serialized {
    ($($type:ty),+) => {$(
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    )+};
}
pub(crate) use display_as_serialized;

/// Like [`list`], for paths.
pub(crate) fn list_paths(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    list(paths.into_iter().map(|path| path.as_ref().display().to_string()))
}

/// Whether `content` spells out `directory`, or a path in it. A longer name that starts alike does not count.
pub(crate) fn mentions_path(content: &[u8], directory: &Path) -> bool {
    !places_of_path(&String::from_utf8_lossy(content), &directory.to_string_lossy()).is_empty()
}

/// `text` with each mention of the directory `old` changed to `new`.
pub(crate) fn replace_path(text: &str, old: &str, new: &str) -> String {
    let mut replaced = text.to_owned();
    for at in places_of_path(text, old).into_iter().rev() {
        replaced.replace_range(at..at + old.len(), new);
    }
    replaced
}

fn places_of_path(text: &str, directory: &str) -> Vec<usize> {
    let goes_on =
        |at: &usize| text[at + directory.len()..].starts_with(|c: char| c.is_alphanumeric() || "._-".contains(c));
    text.match_indices(directory).map(|(at, _)| at).filter(|at| !goes_on(at)).collect()
}

/// The words of a shell line that could be paths, without a leading `./`.
pub(crate) fn words_of(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(|c: char| c.is_whitespace() || ";&|()<>=\"'`".contains(c));
    words.map(|word| word.trim_start_matches("./")).filter(|word| !word.is_empty())
}

/// A path in a report. Bytes that are not UTF-8 are replaced, as JSON cannot hold them.
#[derive(Debug, Clone, PartialEq, Eq, serde::Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct ShownPath(pub(crate) PathBuf);

impl Serialize for ShownPath {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Display for ShownPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

impl AsRef<Path> for ShownPath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}
/// A time that is ahead, by the local clock. The date is left out where it is plain.
pub(crate) fn local_time(time: Timestamp) -> String {
    let is_soon = time.duration_since(Timestamp::now()) < SignedDuration::from_hours(20);
    time.to_zoned_datetime(TimeZone::system()).strftime(if is_soon { "%R" } else { "%F %R" }).to_string()
}

/// In its two largest units, such as `3m07s` or `2d04h`.
pub(crate) fn span(duration: SignedDuration) -> String {
    match duration.as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds @ ..86400 => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d{:02}h", seconds / 86400, seconds / 3600 % 24),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn filling_is_one_pass_and_leaves_other_braces() {
        let value = |key: &str| (key == "a").then(|| "{a}!".to_owned());
        assert_eq!(fill(r#"{a} ${a} {b} {"k":{a}} {"#, value), r#"{a}! ${a} {b} {"k":{a}!} {"#);
    }

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn a_quoted_word_splits_back_to_itself(word in "[^\0]{0,12}") {
            prop_assert_eq!(shlex::split(&quote(&word)), Some(vec![word]));
        }

        #[test]
        fn printable_text_has_no_control_character(text in "[\\x00-\\xa0]{0,20}") {
            prop_assert!(!printable(text).contains(char::is_control));
        }
    }
}
