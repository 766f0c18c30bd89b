//! Changing a task file's keys and sections, and leaving the user's own keys, comments and line ends as they are.

use std::collections::BTreeMap;
use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};
use serde_json::Value;

use super::front_matter;
use crate::error::{Kind, Result, bail};
use crate::store::TaskId;
use crate::text;

/// A task file in pieces, with Unix line ends.
#[derive(Clone, Default)]
pub(crate) struct TaskText {
    /// The file as it was saved.
    original: Vec<u8>,
    /// The lines that open and close the front matter, if there is any.
    fences: Option<(String, String)>,
    front_matter: Vec<String>,
    pub(crate) body: String,
}

/// The keys to set. `None` leaves one as it is, and an empty value takes it out.
#[derive(Default)]
pub(crate) struct KeyChanges {
    pub(crate) needs: Option<Vec<TaskId>>,
    pub(crate) priority: Option<String>,
    pub(crate) agent: Option<String>,
    pub(crate) model: Option<String>,
    pub(crate) is_draft: Option<bool>,
    pub(crate) is_research: Option<bool>,
}

impl TaskText {
    /// With no front matter, whatever `body` starts with.
    pub(crate) fn of_body(body: String) -> TaskText {
        TaskText { body, ..TaskText::default() }
    }

    pub(crate) fn parse(content: &[u8]) -> Result<TaskText> {
        let Ok(unix) = String::from_utf8(text::unix_text(content)) else {
            bail!(Kind::InvalidInput.because("the task's file is not UTF-8").hint("save it as UTF-8"));
        };
        let lines: Vec<_> = unix.split_inclusive('\n').collect();
        let mut parsed = TaskText { original: content.to_vec(), ..TaskText::of_body(unix.clone()) };
        if let Some((opening, Some(closing))) =
            front_matter::fences(&Vec::from_iter(lines.iter().map(|it| it.as_bytes())))
        {
            parsed.fences = Some((lines[..=opening].concat(), lines[closing].trim_end_matches('\n').to_owned() + "\n"));
            parsed.front_matter = lines[opening + 1..closing].iter().map(|&line| line.to_owned()).collect();
            parsed.body = lines[closing + 1..].concat();
        }
        Ok(parsed)
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let needs_fences = !self.front_matter.is_empty() || self.body.trim_start().starts_with("---");
        let plain = (String::from("---\n"), String::from("---\n"));
        let (opening, closing) = self.fences.clone().or(needs_fences.then_some(plain)).unwrap_or_default();
        text::saved_like(&self.original, &format!("{opening}{}{closing}{}", self.front_matter.concat(), self.body))
    }

    pub(crate) fn set_body(&mut self, body: &str) {
        self.body = String::from_utf8_lossy(&text::unix_text(body.as_bytes())).trim_end().to_owned() + "\n";
    }

    pub(crate) fn set_keys(&mut self, changes: &KeyChanges) -> Result<()> {
        if let Some(needs) = &changes.needs {
            let ids: Vec<_> = needs.iter().filter(|id| !id.0.is_empty()).map(|id| scalar(&id.0)).collect();
            self.set_key(&front_matter::NEEDS, (!ids.is_empty()).then(|| format!("[{}]", ids.join(", "))))?;
        }
        for (key, value) in [("priority", &changes.priority), ("agent", &changes.agent), ("model", &changes.model)] {
            if let Some(value) = value {
                self.set_key(&[key], (!value.is_empty()).then(|| scalar(value)))?;
            }
        }
        for (key, value) in [(front_matter::DRAFT, changes.is_draft), (front_matter::RESEARCH, changes.is_research)] {
            if let Some(is_set) = value {
                self.set_key(&[key], is_set.then(|| "true".to_owned()))?;
            }
        }
        Ok(())
    }

    /// The key keeps the spelling that it has. A new one gets the first.
    fn set_key(&mut self, spellings: &[&str], value: Option<String>) -> Result<()> {
        let before = self.keys();
        let first = self.front_matter.iter().find(|line| has_content(line));
        let margin = first.map_or(String::new(), |line| line[..line.len() - line.trim_start().len()].to_owned());
        let end = self.front_matter.len();
        let (key, lines) = self.find_key(spellings, &margin).unwrap_or((spellings[0], end..end));
        let mut comments = self.front_matter[lines.clone()].iter().filter_map(|line| comment_of(line));
        let mut new = Vec::from_iter(value.as_ref().map(|value| {
            let beside = self.front_matter[lines.clone()]
                .first()
                .and_then(|line| comment_of(line))
                .and_then(|_| comments.next());
            format!("{margin}{key}: {value}{}\n", beside.unwrap_or_default())
        }));
        new.extend(comments.map(|comment| format!("{margin}{}\n", comment.trim_start())));
        self.front_matter.splice(lines, new);
        if self.front_matter.is_empty() && end > 0 {
            self.fences = None;
        }
        // YAML has more forms than lines show, so the parser has the last word.
        let as_wanted = |before: Keys, after: Option<Keys>| {
            let others = |keys: &Keys| Vec::from_iter(keys.clone().into_iter().filter(|(name, _)| name != key));
            after.is_some_and(|after| others(&before) == others(&after) && after.contains_key(key) == value.is_some())
        };
        if before.is_some_and(|before| !as_wanted(before, self.keys())) {
            let message = format!("`{key}` cannot be changed in this front matter without changing more");
            bail!(Kind::Refused.because(message).hint("give each key a line of its own, or edit the file yourself"));
        }
        Ok(())
    }

    /// The agent that its front matter names.
    pub(crate) fn agent(&self) -> Option<String> {
        Some(self.keys()?.get("agent")?.as_str()?.to_owned())
    }

    fn keys(&self) -> Option<Keys> {
        front_matter::read::<Option<Keys>>(&self.front_matter.concat()).ok().map(Option::unwrap_or_default)
    }

    /// The spelling that is used, and the lines of its value.
    fn find_key<'k>(&self, spellings: &[&'k str], margin: &str) -> Option<(&'k str, Range<usize>)> {
        let (start, key) = self.front_matter.iter().enumerate().find_map(|(index, line)| {
            let name = line.strip_prefix(margin)?.split_once(':')?.0.trim_end().trim_matches(['"', '\'']);
            Some((index, *spellings.iter().find(|spelling| **spelling == name)?))
        })?;
        let goes_on = |line: &String| {
            !has_content(line) || line.strip_prefix(margin).is_some_and(|rest| rest.starts_with([' ', '\t', '-', ']']))
        };
        let below = &self.front_matter[start + 1..];
        let below = &below[..below.iter().take_while(|line| goes_on(line)).count()];
        Some((key, start..start + 1 + below.iter().rposition(|line| has_content(line)).map_or(0, |last| last + 1)))
    }

    /// Replaces the first line if that is a title, and otherwise puts one before it.
    pub(crate) fn set_title(&mut self, title: &str) {
        let (title, body) = (format!("# {}\n", text::one_line(title)), self.body.trim_start_matches('\n'));
        self.body = match body.split_inclusive('\n').next().filter(|line| line.starts_with("# ")) {
            Some(old) => title + &body[old.len()..],
            None if body.is_empty() => title,
            None => format!("{title}\n{body}"),
        };
    }

    /// Replaces what stands under `## HEADING`, or adds that at the end.
    pub(crate) fn set_section(&mut self, heading: &str, content: &str) -> Result<()> {
        let (body, mut content) = (&self.body, content.trim().to_owned());
        let all = headings(body)?;
        let own = all.iter().position(|(_, title)| title.eq_ignore_ascii_case(heading));
        let start_of = |index: Option<usize>| index.and_then(|it| all.get(it)).map_or(body.len(), |(at, _)| at.start);
        // A heading of the same level would end the section, and so outlive its next replacement.
        for (at, title) in headings(&content)?.into_iter().rev() {
            content.replace_range(at, &format!("### {title}\n"));
        }
        let parts =
            [&body[..start_of(own)], &format!("## {heading}\n\n{content}"), &body[start_of(own.map(|it| it + 1))..]];
        self.body =
            Vec::from_iter(parts.map(str::trim_end).into_iter().filter(|part| !part.is_empty())).join("\n\n") + "\n";
        Ok(())
    }
}

type Keys = BTreeMap<String, Value>;

/// The place and the title of each heading of the first two levels.
fn headings(markdown: &str) -> Result<Vec<(Range<usize>, String)>> {
    // A block that is left open swallows all that follows, and so this last heading.
    let (probed, mut found, mut depth) = (format!("{markdown}\n\n# end"), Vec::new(), 0);
    for (event, at) in Parser::new(&probed).into_offset_iter() {
        if depth == 0 && matches!(event, Event::Start(Tag::Heading { level: HeadingLevel::H1 | HeadingLevel::H2, .. }))
        {
            let title = probed[at.clone()].lines().next().unwrap_or_default().trim_matches(['#', ' ', '\r']);
            found.push((at.start..at.end.min(markdown.len()), title.to_owned()));
        }
        depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
    }
    if found.pop().is_none_or(|(at, _)| at.start <= markdown.len()) {
        bail!(Kind::InvalidInput.because("a block of code or a comment is never closed").hint("close it"));
    }
    Ok(found)
}

fn has_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#')
}

/// The comment that ends a line, with the space before it.
fn comment_of(line: &str) -> Option<&str> {
    let (mut quote, mut previous) = (None, ' ');
    for (at, letter) in line.char_indices() {
        match (quote, letter) {
            (None, '#') if previous.is_whitespace() => return Some(line[line[..at].trim_end().len()..].trim_end()),
            (None, '"' | '\'') if !previous.is_alphanumeric() => quote = Some(letter),
            (Some(opened), _) if opened == letter => quote = None,
            _ => {}
        }
        previous = letter;
    }
    None
}

/// A word as YAML, with quotes unless it is read as the same text without.
fn scalar(word: &str) -> String {
    let is_plain = word.starts_with(char::is_alphanumeric)
        && word.chars().all(|letter| letter.is_alphanumeric() || "._-/".contains(letter))
        && !word.eq_ignore_ascii_case("null");
    if is_plain { word.to_owned() } else { Value::from(word).to_string() }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;

    use super::*;
    use crate::reporter::Reporter;

    fn with_needs(content: &str, needs: &[&str]) -> Result<String> {
        let mut task = TaskText::parse(content.as_bytes())?;
        let needs = Some(needs.iter().map(|&id| TaskId(id.to_owned())).collect());
        task.set_keys(&KeyChanges { needs, ..KeyChanges::default() })?;
        Ok(String::from_utf8(task.to_bytes())?)
    }

    #[test]
    fn a_key_changes_and_all_around_it_stays() {
        for (before, after) in [
            ("Do it", "---\nneeds: [x]\n---\nDo it"),
            ("---\nown: 1 # mine\n---", "---\nown: 1 # mine\nneeds: [x]\n---\n"),
            ("---\ndepends_on: ['a #b']  # why\nz: 1\n...\nb", "---\ndepends_on: [x]  # why\nz: 1\n...\nb"),
            (
                "---\nneeds:\n- a # one\n# two\n- b\n\n# next\nz: 1\n---\n",
                "---\nneeds: [x]\n# one\n# two\n\n# next\nz: 1\n---\n",
            ),
            ("---\nown:\n  needs: a\n---\nb", "---\nown:\n  needs: a\nneeds: [x]\n---\nb"),
            (
                "\u{feff}\r\n---\r\n \"needs\" : [\r\n  é\r\n ]\r\n---\r\nb\r\n",
                "\u{feff}\r\n---\r\n needs: [x]\r\n---\r\nb\r\n",
            ),
        ] {
            assert_eq!(with_needs(before, &["x"]).unwrap(), after);
        }
        assert_eq!(with_needs("---\nneeds: a\n---\nb", &[]).unwrap(), "b");
        assert_eq!(with_needs("---\nneeds: a # why\n---\nb", &[]).unwrap(), "---\n# why\n---\nb");
    }

    #[test]
    fn a_change_that_would_touch_another_key_is_refused() {
        for front_matter in ["{ needs: a, own: 1 }", "needs: &both [a]\nown: *both"] {
            for needs in [&["x"][..], &[]] {
                assert!(with_needs(&format!("---\n{front_matter}\n---\nb"), needs).is_err(), "{front_matter}");
            }
        }
    }

    #[test]
    fn a_section_is_replaced_whole_and_alone() {
        let body = "# Old\n\n## goal\n\n````\n```\n## code\n````\n\nMine\n---\n\nstays\n";
        let mut task = TaskText::of_body(body.to_owned());
        task.set_section("Goal", "```x``` one\n## Inner\ntwo\n\nLast\n===").unwrap();
        task.set_section("Goal", "three").unwrap();
        task.set_section("Context", "four").unwrap();
        assert!(task.set_section("Goal", "```\nopen").is_err());
        task.set_title("New\nname");
        assert_eq!(task.body, "# New name\n\n## Goal\n\nthree\n\nMine\n---\n\nstays\n\n## Context\n\nfour\n");
    }

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn any_ids_and_any_body_are_read_back_as_they_were_set(
            needs in prop::collection::vec("(null|true|01|1[.]10|[a-zé :#,'\"\\]\\n-]{1,5})", 0..3),
            body in "(---\n|agent: shell\n|text\n|\n){1,5}",
        ) {
            let (mut task, needs) = (TaskText::of_body(body.clone()), Vec::from_iter(needs.into_iter().map(TaskId)));
            task.set_keys(&KeyChanges { needs: Some(needs.clone()), ..KeyChanges::default() }).unwrap();
            let read = front_matter::parse(TaskId("t".into()), Path::new("t.md"), &task.to_bytes(), &Reporter::silent()).unwrap();
            prop_assert_eq!((read.needs, read.agent, read.body), (needs, None, body.into_bytes()));
        }
    }
}
