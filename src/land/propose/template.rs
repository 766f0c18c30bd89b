//! Fitting a description into the repository's template for pull requests.

use crate::error::Result;
use crate::forge::Connection;
use crate::git::Oid;
use crate::text;
use crate::workspace::Workspace;
use crate::worktree::leftovers;

const MAX_BYTES: usize = 16 * 1024;

/// The target's own template, so that a branch cannot choose it.
pub(super) fn find(workspace: &Workspace, forge: &Connection, target: Oid) -> Result<String> {
    let entries = workspace.repo.entries_of(target)?;
    let entry_at = |wanted: &&str| {
        entries.iter().find(|(path, entry)| entry.is_file() && path.as_os_str().eq_ignore_ascii_case(wanted))
    };
    let Some((path, entry)) = forge.template_paths().iter().find_map(entry_at) else { return Ok(String::new()) };
    let content = text::unix_text(&workspace.repo.content_of(*entry)?);
    if content.len() > MAX_BYTES || content.contains(&0) || content.trim_ascii_end().contains(&b'\r') {
        workspace.reporter.warn_once(format!(
            "{} is not used: it is over 16 KiB, is not UTF-8, or has lines that end in carriage returns alone",
            path.display()
        ));
        return Ok(String::new());
    }
    Ok(leftovers::without_front_matter(&String::from_utf8_lossy(&content)).trim().to_owned())
}

/// Puts each part under a heading that is meant for it, or else around the template. No box is ticked.
pub(super) fn fill(template: &str, summary: &str, check: &str) -> String {
    const FOR_SUMMARY: &[&str] = &["summary", "description", "describe", "what", "overview", "changes"];
    const FOR_CHECK: &[&str] = &["test", "tests", "tested", "testing", "verification", "validation"];
    let (mut summary, mut check) = (Some(summary), Some(check));
    let (mut filled, mut is_hidden) = (String::new(), false);
    for line in template.lines() {
        filled += &format!("{line}\n");
        let (heading, is_heading) =
            (line.to_lowercase(), !is_hidden && line.starts_with('#') && !line.contains("<!--"));
        let says = |words: &[&str]| {
            is_heading && heading.split(|c: char| !c.is_alphabetic()).any(|word| words.contains(&word))
        };
        if let Some(part) = check.take_if(|_| says(FOR_CHECK)).or_else(|| summary.take_if(|_| says(FOR_SUMMARY))) {
            filled += &format!("\n{part}\n\n");
        }
        is_hidden = match (line.rfind("<!--"), line.rfind("-->")) {
            (None, None) => is_hidden != line.starts_with("```"),
            (opened, closed) => opened > closed,
        };
    }
    let parts = [summary.unwrap_or_default(), filled.trim(), check.unwrap_or_default()];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n").replace("\n\n\n", "\n\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_part_goes_under_its_heading_or_around_the_template() {
        for (template, filled) in [
            ("", "S\n\nC"),
            ("- [ ] Docs", "S\n\n- [ ] Docs\n\nC"),
            ("## What was tested?\n\n## Summary\n- [ ] x", "## What was tested?\n\nC\n\n## Summary\n\nS\n\n- [ ] x"),
            ("<!--\n# Summary\n-->\n```\n# test it\n```", "S\n\n<!--\n# Summary\n-->\n```\n# test it\n```\n\nC"),
        ] {
            assert_eq!(super::fill(template, "S", "C"), filled);
        }
    }
}
