//! Markdown in which an agent's or a task's words stay text: no image, no HTML, no mention, and no closed issue.

use crate::text;

/// Has no width, and keeps a forge from seeing what it would act on.
const GAP: char = '\u{200b}';

/// Several lines, which keep their breaks and their lists.
pub(crate) fn inert(words: &str) -> String {
    Vec::from_iter(words.lines().map(|line| inert_line(&line.replace('\t', "    ")))).join("\n")
}

pub(crate) fn inert_line(words: &str) -> String {
    let words = text::printable(words);
    let pieces: Vec<_> = words.split('`').collect();
    let has_code_spans = pieces.len() % 2 == 1 && pieces.iter().skip(1).rev().skip(1).all(|piece| !piece.is_empty());
    let line = if has_code_spans {
        // GitLab reads numbers of issues in code too.
        let is_code = |index: usize| {
            index % 2 == 1
                && !pieces[index].contains(['#', '!', '@'])
                && without_references(pieces[index]) == pieces[index]
        };
        let piece = |(index, piece): (usize, &&str)| match (is_code(index), index % 2) {
            (true, _) => format!("`{piece}`"),
            (false, 1) => escaped(&format!("`{piece}`")),
            (false, _) => escaped(piece),
        };
        pieces.iter().enumerate().map(piece).collect()
    } else {
        escaped(&words)
    };
    // To GitLab, a line such as `/merge` is a command.
    if line.trim_start().starts_with('/') { format!("{GAP}{line}") } else { line }
}

fn escaped(words: &str) -> String {
    let mut escaped = String::new();
    for letter in words.chars() {
        match letter {
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '|' | '~' | '$' => escaped.extend(['\\', letter]),
            '@' | '#' => escaped.extend([letter, GAP]),
            _ => escaped.push(letter),
        }
    }
    without_references(&escaped)
}

/// For a title, which is no Markdown, but becomes the message of a commit.
pub(crate) fn without_references(words: &str) -> String {
    let mut broken = String::new();
    for letter in words.chars() {
        let follows = |sign: &str| {
            broken.get(broken.len().saturating_sub(sign.len())..).is_some_and(|end| end.eq_ignore_ascii_case(sign))
        };
        let is_number = letter.is_ascii_digit() && ["#", "!", "gh-", "issues/"].into_iter().any(follows);
        if is_number || (letter.is_alphanumeric() && follows("@")) {
            broken.push(GAP);
        }
        broken.push(letter);
    }
    broken
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn code_stays_code() {
        assert_eq!(inert("- Added `f<T>` to a_b\n```"), "- Added `f<T>` to a\\_b\n\\`\\`\\`");
    }

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn nothing_is_left_that_a_forge_acts_on(words in r"(@me|#1|Gh-1|/merge|issues/1|<!--|!\[|`|\\|\n| |a){0,10}") {
            let made = inert(&words);
            prop_assert!(["@me", "#1", "Gh-1", "issues/1", "!["].iter().all(|sign| !made.contains(sign)), "{made}");
            prop_assert!(made.lines().all(|line| !line.trim_start().starts_with('/')), "{made}");
            prop_assert_eq!(made.matches("<!--").count(), made.matches("\\<!--").count());
        }
    }
}
