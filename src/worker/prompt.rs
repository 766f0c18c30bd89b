//! What an agent is told.

use std::path::Path;

use super::inbox::Message;
use super::job::Job;
use crate::store::Phase;

pub(super) const PLAN_HEADING: &str = "\n## Implementation plan\n\n";

const PLANNING: &str = "\
Plan the task below; do not carry it out. Read the code that it concerns, then write a short, concrete \
implementation plan in Markdown to {plan-file}. Change no other file, and commit nothing.";

const GO_ON: &str =
    "Your run on this task ended. Look at the state of the worktree, and finish whatever is left of the task.";

/// A part of each prompt by which boop itself resumes an agent, so that none takes being resumed for a yes.
const NO_APPROVAL: &str = "\
Being resumed is not an approval of anything, and grants no new permission. If something stopped you and still \
stands, do not work around it: {how-to-block}.";

/// It goes first, as an agent would take a message that begins with `/` for a command of its own.
const FROM_USER: &str = "The person who gave you this task writes:";

/// Begins the last words of an agent that is blocked, and cannot write the file for that.
pub(super) const BLOCKED: &str = "BLOCKED:";

/// What stands for `{how-to-block}`.
pub(super) fn how_to_block(job: &Job, blocked_file: &Path) -> String {
    if blocks_in_words(job) {
        format!("stop, and end your last message with a line that begins with {BLOCKED} and gives the reason")
    } else {
        format!("write the reason to {} and stop", blocked_file.display())
    }
}

/// The preamble's line about its tools, or about the folder that stands in for them.
pub(super) fn about_tools(job: &Job, has_server: bool, proposals: &Path) -> Option<String> {
    if has_server {
        let check = job.check().map_or("", |_| " run_check runs the real check on your work merged with the target.");
        return Some(format!(
            "- The MCP server boop has tools for you. get_context has the plan, and list_peers the files that others \
             are changing.{check} If you find work outside your task, leave it undone and call propose_task. \
             report_blocked says that you cannot go on."
        ));
    }
    (!blocks_in_words(job)).then(|| {
        format!(
            "- If you find work outside your task, leave it undone. Describe each piece in a Markdown file in {}, \
             starting with a title.",
            proposals.display()
        )
    })
}

pub(super) fn blocks_in_words(job: &Job) -> bool {
    !job.rights.edit || job.agent.skips_ignored
}

/// The prompt for one run. `fill` expands placeholders, in boop's own words only.
pub(super) fn compose(
    job: &Job,
    phase: Phase,
    task: &[u8],
    from_user: &[Message],
    fill: impl Fn(&str) -> String,
) -> Vec<u8> {
    let brief = job.brief.as_ref().filter(|_| !job.preamble.is_empty()).map(|brief| brief.clone().into_bytes());
    let mut parts: Vec<Vec<u8>> = Vec::new();
    match (phase, job.plan.as_ref().and_then(|plan| plan.prompt.as_ref())) {
        (Phase::Plan, Some(custom)) if job.agent.preamble => {
            parts.extend([custom.clone(), fill("Write the plan to {plan-file}.")].map(String::into_bytes))
        }
        (Phase::Plan, Some(custom)) => parts.push(custom.clone().into_bytes()),
        (Phase::Plan, None) if job.plan.is_some() => {
            parts.extend([fill(PLANNING).into_bytes()].into_iter().chain(brief).chain([task.to_vec()]))
        }
        _ if job.session.is_some() => {}
        _ => parts.extend([fill(&job.preamble).into_bytes()].into_iter().chain(brief).chain([task.to_vec()])),
    }
    match job.message.as_deref().filter(|_| phase != Phase::Plan) {
        None => {}
        Some("") if !from_user.is_empty() => {}
        Some("") => parts.extend([GO_ON.into(), fill(NO_APPROVAL).into_bytes()]),
        Some(message) => parts.extend([message.into(), fill(NO_APPROVAL).into_bytes()]),
    }
    parts.extend((job.agent.preamble && !from_user.is_empty()).then(|| FROM_USER.into()));
    parts.extend(from_user.iter().map(|message| message.text.clone().into_bytes()));
    let mut prompt = Vec::new();
    for part in parts.iter().filter(|part| !part.is_empty()) {
        while !prompt.is_empty() && !prompt.ends_with(b"\n\n") {
            prompt.push(b'\n');
        }
        prompt.extend(part);
    }
    prompt
}
