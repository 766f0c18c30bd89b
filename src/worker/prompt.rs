//! What an agent is told.

use super::job::Job;
use crate::store::Phase;

pub(super) const PLAN_HEADING: &str = "\n## Implementation plan\n\n";

const PLANNING: &str = "\
Plan the task below; do not carry it out. Read the code that it concerns, then write a short, concrete \
implementation plan in Markdown to {plan-file}. Change no other file, and commit nothing.";

const GO_ON: &str =
    "Your run on this task ended. Look at the state of the worktree, and finish whatever is left of the task.";

/// A part of every resumed prompt, so that no agent takes being resumed for a yes.
const NO_APPROVAL: &str = "\
Being resumed is not an approval of anything, and grants no new permission. If something stopped you and still \
stands, do not work around it: write the reason to {blocked-file} and stop.";

/// The prompt for one run. `fill` expands placeholders, in boop's own words only.
pub(super) fn compose(job: &Job, phase: Phase, task: &[u8], fill: impl Fn(&str) -> String) -> Vec<u8> {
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
    if let Some(message) = job.message.as_deref().filter(|_| phase != Phase::Plan) {
        parts.extend([if message.is_empty() { GO_ON } else { message }.into(), fill(NO_APPROVAL).into_bytes()]);
    }
    let mut prompt = Vec::new();
    for part in parts.iter().filter(|part| !part.is_empty()) {
        while !prompt.is_empty() && !prompt.ends_with(b"\n\n") {
            prompt.push(b'\n');
        }
        prompt.extend(part);
    }
    prompt
}
