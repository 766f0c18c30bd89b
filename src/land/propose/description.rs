//! The title and the body of a pull request: from the task, the agent's summary and the check.

use super::template;
use crate::error::Result;
use crate::forge::markdown;
use crate::git::Oid;
use crate::land::candidate::Candidate;
use crate::store::Proposal;
use crate::text;
use crate::workspace::Workspace;
use crate::worktree::leftovers;
use crate::worktree::secrets::Secrets;

/// GitHub takes 256 letters and 65,536, and the others no fewer.
const TITLE_LETTERS: usize = 240;
const MESSAGE_LETTERS: usize = 45_000;
const PART_LETTERS: usize = 8_000;
const MOST_COMMITS: usize = 30;

/// What a pull request says.
pub(super) struct Description {
    pub(super) title: String,
    pub(super) body: String,
}

/// What the description is made from, besides the candidate.
pub(super) struct Facts<'a> {
    pub(super) proposal: &'a Proposal,
    pub(super) base: Oid,
    /// The check that has passed.
    pub(super) check: Option<&'a str>,
    pub(super) template: &'a str,
}

pub(super) fn compose(workspace: &Workspace, candidate: &Candidate, facts: &Facts) -> Result<Description> {
    let (repo, record) = (&workspace.repo, candidate.submission.record.as_ref());
    let secrets = record.map(|record| Secrets::of(workspace, &record.worktree)).unwrap_or_default();
    let inert = |words: &str| cut(&markdown::inert(secrets.mask(words).trim()), PART_LETTERS);
    let task = record.and_then(|record| leftovers::task_of(&workspace.store, record)).map(|task| secrets.mask(&task));
    let mut commits = repo
        .commits_between(facts.base, candidate.tip())?
        .into_iter()
        .map(|id| repo.commit(id))
        .collect::<Result<Vec<_>>>()?;
    commits.retain(|commit| commit.parents.len() < 2);

    // The user's own words stay as they are.
    let given = facts.proposal.message.as_deref().map(|it| it.trim().split_once('\n').unwrap_or((it.trim(), "")));
    let own_title = || {
        let subject = || commits.first().map(|commit| secrets.mask(&commit.subject()));
        let title = task.as_deref().and_then(leftovers::title_of).or_else(subject);
        markdown::without_references(title.as_ref().unwrap_or(&candidate.submission.name))
    };
    let title = given.map_or_else(own_title, |(title, _)| title.trim().to_owned());
    let given_body = given.map(|(_, body)| body.trim()).filter(|body| !body.is_empty());
    let summary = match (given_body, record.and_then(|record| record.worker.last_words.as_ref()), &commits[..]) {
        (Some(body), ..) => cut(body, MESSAGE_LETTERS),
        (None, Some(words), _) => inert(words),
        (None, None, [only]) => {
            inert(String::from_utf8_lossy(&only.message).strip_prefix(&title).unwrap_or(&only.subject()))
        }
        (None, None, _) => {
            inert(&commits.iter().take(MOST_COMMITS).map(|it| format!("- {}\n", it.subject())).collect::<String>())
        }
    };
    let target = markdown::inert_line(candidate.submission.target.as_str());
    let check = facts.check.map_or("No check was run before the push.".to_owned(), |line| {
        format!("The check {} passed on this branch merged with {target}.", inert(&format!("`{}`", line.trim())))
    });
    let mut body = template::fill(facts.template, &summary, &check);
    match (facts.proposal.closes, task.filter(|_| given_body.is_none())) {
        (Some(issue), _) => body += &format!("\n\nCloses #{issue}"),
        (None, Some(task)) => {
            let task = inert(leftovers::without_front_matter(&task).trim_start_matches(['#', ' ', '\n']));
            body += &format!("\n\n<details><summary>The task</summary>\n\n{task}\n\n</details>");
        }
        (None, None) => {}
    }
    Ok(Description { title: text::printable(title).chars().take(TITLE_LETTERS).collect(), body })
}

/// At the end of a line, where no escape and no code span is cut in two.
fn cut(words: &str, letters: usize) -> String {
    match words.char_indices().nth(letters) {
        Some((end, _)) => format!("{}\n\n…", &words[..words[..end].rfind('\n').unwrap_or(0)]),
        None => words.to_owned(),
    }
}
