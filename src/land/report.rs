//! What became of each branch.

use std::path::PathBuf;

use serde::Serialize;

use super::evaluate::check::FailedCheck;
use crate::error::Error;
use crate::git::{Branch, Oid};
use crate::store::{Name, Record, State};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Outcome {
    Landed,
    WouldLand,
    UpToDate,
    Conflict,
    VerifyFailed,
    Refused,
}

crate::text::display_as_serialized!(Outcome);

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Verdict {
    pub(crate) name: String,
    pub(crate) branch: Branch,
    pub(crate) target: Branch,
    pub(crate) outcome: Outcome,
    /// The commit of the target that has the work.
    pub(crate) commit: Option<Oid>,
    /// In conflict, or in the way.
    #[serde(serialize_with = "lossy")]
    pub(crate) files: Vec<PathBuf>,
    pub(crate) reason: Option<String>,
    /// The landings that it does not go together with.
    pub(crate) collided_with: Vec<String>,
    /// Commands, and between them sentences that start with `#`.
    pub(crate) next_steps: Vec<String>,
    pub(crate) check: Option<FailedCheck>,
    /// What it was merged with.
    #[serde(skip)]
    pub(crate) onto: Option<Oid>,
    #[serde(skip)]
    pub(crate) record: Option<Record>,
}

fn lossy<S: serde::Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}

impl Verdict {
    pub(crate) fn new(name: &str, branch: &Branch, target: &Branch, outcome: Outcome) -> Verdict {
        Verdict {
            name: name.to_owned(),
            branch: branch.clone(),
            target: target.clone(),
            outcome,
            commit: None,
            files: Vec::new(),
            reason: None,
            collided_with: Vec::new(),
            next_steps: Vec::new(),
            check: None,
            onto: None,
            record: None,
        }
    }

    pub(crate) fn because(self, reason: impl Into<String>) -> Verdict {
        Verdict { reason: Some(reason.into()), ..self }
    }

    pub(crate) fn then(mut self, step: impl Into<String>) -> Verdict {
        self.next_steps.push(step.into());
        self
    }

    /// Takes the reason and the advice from an error.
    pub(crate) fn due_to(mut self, error: &Error) -> Verdict {
        self.next_steps.extend(crate::error::hint_of(error).map(|hint| format!("# {hint}")));
        self.because(format!("{error:#}"))
    }

    /// A conflict or a failed check, whoever is at fault.
    pub(crate) fn needs_a_person(&self) -> bool {
        self.outcome == Outcome::Conflict || self.check.is_some()
    }
}

#[derive(Default)]
pub(crate) struct Report {
    pub(crate) verdicts: Vec<Verdict>,
    pub(crate) verify_runs: usize,
    /// The worktrees that `--all` left out.
    pub(crate) passed_over: Vec<(Name, State)>,
    /// What stopped the queue. Landings from before it stand.
    pub(crate) failure: Option<Error>,
}

impl Report {
    /// Takes in a later turn for some of the same branches.
    pub(crate) fn replace_with(&mut self, later: Report) {
        for verdict in later.verdicts {
            if let Some(earlier) = self.verdicts.iter_mut().find(|earlier| earlier.name == verdict.name) {
                *earlier = verdict;
            }
        }
        self.verify_runs += later.verify_runs;
        self.failure = self.failure.take().or(later.failure);
    }
}
