//! Which fixes have to take turns.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::config::Config;
use crate::land::report::Verdict;
use crate::land::resolve_rules::ResolveRules;

/// The files that a branch changes, but for those whose conflicts need no agent.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Footprint(pub(crate) BTreeSet<PathBuf>);

impl Footprint {
    pub(crate) fn of(verdict: &Verdict, config: &Config) -> Footprint {
        let rules = ResolveRules::of(config).ok();
        let needs_agent = |file: &PathBuf| !rules.as_ref().is_some_and(|rules| rules.covers(file));
        Footprint(verdict.changed.iter().chain(&verdict.files).map(|file| file.0.clone()).filter(needs_agent).collect())
    }

    /// Fixed side by side, the second to land would meet the first, and its fix would be wasted.
    pub(crate) fn meets(&self, other: &Footprint) -> bool {
        !self.0.is_disjoint(&other.0)
    }
}
