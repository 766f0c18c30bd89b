//! Setting keys in a `.env` file while every other byte stays.
//!
//! Readers disagree on which of two lines for one key wins, and most expand `${PORT}` as they go.
//! So a key is replaced where it first stands, and its later lines are dropped.

use std::collections::HashSet;
use std::ops::Range;

use crate::error::{Kind, Result, bail};
use crate::store::Variables;
use crate::text::BOM;

/// One `KEY=value`, which may span several lines.
struct Assignment<'a> {
    key: &'a [u8],
    value: Range<usize>,
    /// Past the line break that ends it.
    end: usize,
}

pub(super) fn set(original: &[u8], variables: &Variables) -> Vec<u8> {
    let mut at = if original.starts_with(BOM) { BOM.len() } else { 0 };
    let first_line = &original[..end_of_line(original, 0)];
    let line_break: &[u8] = if first_line.ends_with(b"\r\n") { b"\r\n" } else { b"\n" };
    let mut edited = original[..at].to_vec();
    let mut written = HashSet::new();
    while at < original.len() {
        let assignment = assignment_at(original, at);
        let end = assignment.as_ref().map_or_else(|| end_of_line(original, at), |assignment| assignment.end);
        let ours =
            assignment.and_then(|found| Some((variables.get_key_value(str::from_utf8(found.key).ok()?)?, found.value)));
        match ours {
            None => edited.extend(&original[at..end]),
            Some(((key, value), old)) if written.insert(key) => {
                let new = spell(value, original[old.clone()].first().copied());
                let gap: &[u8] = if original.get(old.end) == Some(&b'#') { b" " } else { b"" };
                edited.extend([&original[at..old.start], new.as_bytes(), gap, &original[old.end..end]].concat());
            }
            Some(_) => {}
        }
        at = end;
    }
    for (key, value) in variables.iter().filter(|(key, _)| !written.contains(key)) {
        if !edited.is_empty() && edited != BOM && !edited.ends_with(b"\n") {
            edited.extend(line_break);
        }
        edited.extend([format!("{key}={}", spell(value, None)).as_bytes(), line_break].concat());
    }
    edited
}

/// Each key with its value as it is written, without the quotes around it.
pub(super) fn read(text: &[u8]) -> Vec<(String, String)> {
    let text = text.strip_prefix(BOM).unwrap_or(text);
    let (mut found, mut at) = (Vec::new(), 0);
    while at < text.len() {
        let assignment = assignment_at(text, at);
        at = assignment.as_ref().map_or_else(|| end_of_line(text, at), |assignment| assignment.end);
        if let Some(Assignment { key, value, .. }) = assignment {
            let value = if closing_quote(text, value.start).is_some() { value.start + 1..value.end - 1 } else { value };
            found.push((String::from_utf8_lossy(key).into_owned(), String::from_utf8_lossy(&text[value]).into_owned()));
        }
    }
    found
}

fn end_of_line(text: &[u8], from: usize) -> usize {
    text[from..].iter().position(|&byte| byte == b'\n').map_or(text.len(), |offset| from + offset + 1)
}

fn assignment_at(text: &[u8], line: usize) -> Option<Assignment<'_>> {
    let skip =
        |from: usize, skipped: fn(&u8) -> bool| from + text[from..].iter().take_while(|byte| skipped(byte)).count();
    let is_blank: fn(&u8) -> bool = |byte| matches!(byte, b' ' | b'\t');
    let mut start = skip(line, is_blank);
    if text[start..].strip_prefix(b"export").and_then(<[u8]>::first).is_some_and(is_blank) {
        start = skip(start + b"export".len(), is_blank);
    }
    let key_end = skip(start, |byte| byte.is_ascii_alphanumeric() || b"_.-".contains(byte));
    let equals = skip(key_end, is_blank);
    if key_end == start || text.get(equals) != Some(&b'=') {
        return None;
    }
    let from = skip(equals + 1, is_blank);
    let value = match closing_quote(text, from) {
        Some(closing) => from..closing + 1,
        None => {
            let rest = &text[equals + 1..end_of_line(text, from)];
            let follows_space =
                |at: usize| [" ", "\t", "\u{a0}"].iter().any(|space| rest[..at].ends_with(space.as_bytes()));
            let comment = (0..rest.len()).find(|&at| rest[at] == b'#' && follows_space(at)).unwrap_or(rest.len());
            let to = equals + 1 + rest[..comment].trim_ascii_end().len();
            from.min(to)..to
        }
    };
    Some(Assignment { key: &text[start..key_end], end: end_of_line(text, value.end), value })
}

fn closing_quote(text: &[u8], opening: usize) -> Option<usize> {
    let quote = *text.get(opening).filter(|byte| b"\"'`".contains(byte))?;
    let mut at = opening + 1;
    while *text.get(at)? != quote {
        at += if text[at] == b'\\' && quote == b'"' { 2 } else { 1 };
    }
    Some(at)
}

/// Refuses a value that Compose, python-dotenv, Node and a shell would not all read back, however it were quoted.
pub(super) fn require_portable(variables: &Variables) -> Result<()> {
    for (key, value) in variables {
        let fault = if value.contains('\r') {
            "a carriage return"
        } else if value.contains("${") {
            "`${`"
        } else if value.contains("\\\\") || value.ends_with('\\') {
            "two backslashes, or one at its end"
        } else if value.contains('\'') && value.contains(['"', '\\', '$', '`']) {
            "a single quote together with one of \" \\ $ `"
        } else {
            continue;
        };
        bail!(
            Kind::Config
                .because(format!("env.{key} holds {fault}, which the programs that read .env take differently"))
                .hint("change the value, or keep it out of that file with worktree.env-file = false")
        );
    }
    Ok(())
}

/// Spells `value` so that a shell or a `.env` reader takes it as text, in the old value's quotes if they will do.
fn spell(value: &str, old_first: Option<u8>) -> String {
    let is_plain = value.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:@%+,".contains(c));
    match old_first {
        Some(b'"') if is_plain => format!("\"{value}\""),
        quote if is_plain && quote != Some(b'\'') => value.to_owned(),
        _ if !value.contains('\'') => format!("'{value}'"),
        _ => {
            let escaped = value.chars().flat_map(|c| "\\\"$`".contains(c).then_some('\\').into_iter().chain([c]));
            format!("\"{}\"", escaped.collect::<String>())
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn with_port(original: &str) -> String {
        String::from_utf8(set(original.as_bytes(), &Variables::from([("PORT".to_owned(), "9".to_owned())]))).unwrap()
    }

    #[test]
    fn a_key_is_replaced_where_it_stands() {
        for (before, after) in [
            ("", "PORT=9\n"),
            ("A=1", "A=1\nPORT=9\n"),
            ("A=1\r\nB=2", "A=1\r\nB=2\r\nPORT=9\r\n"),
            ("\u{feff}PORT=1\r\nU=${PORT}\r\nPORT=2\r\n", "\u{feff}PORT=9\r\nU=${PORT}\r\n"),
            ("  export PORT = \"1\" # web\n", "  export PORT = \"9\" # web\n"),
            ("PORT='1\n2'\nB=é", "PORT='9'\nB=é"),
            ("PORT= # unset\n", "PORT=9 # unset\n"),
            ("PORT=1\u{a0}# web\n", "PORT=9 # web\n"),
            ("PORT=\r\nB=1\r\n", "PORT=9\r\nB=1\r\n"),
            ("#PORT=1\nPORTS=2\n", "#PORT=1\nPORTS=2\nPORT=9\n"),
            ("KEY=\"a\\\"\nPORT=1\n\"\n", "KEY=\"a\\\"\nPORT=1\n\"\nPORT=9\n"),
            ("A=\"open\nPORT=1\n", "A=\"open\nPORT=9\n"),
        ] {
            assert_eq!(with_port(before), after);
        }
    }

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn setting_twice_changes_nothing_more(original in "(PORT|A|export |=|=|\"|'|#| |\\\\|1|\r\n|\n){0,16}") {
            let once = with_port(&original);
            prop_assert_eq!(with_port(&once), once);
        }

        #[test]
        fn a_shell_word_splitter_reads_the_value_back(value in "[a $`'\"\\\\#\n(é]{1,8}") {
            prop_assert_eq!(shlex::split(&spell(&value, None)), Some(vec![value]));
        }
    }
}
