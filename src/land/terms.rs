//! The flags of a `land` or a `run` that must not be forgotten when the same work is landed later.

use serde::{Deserialize, Serialize};

use super::request::{LandOptions, LandRequest};
use crate::config::{Config, Strategy};
use crate::error::Result;
use crate::git::Branch;
use crate::store::{Name, Store, document};
use crate::text::quote;

/// `terms.json` in the directory of a worktree's record: where its work goes, how, and what it has to pass.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LandTerms {
    pub(crate) into: Option<Branch>,
    strategy: Option<Strategy>,
    check: Option<String>,
    push: bool,
    pub(crate) pr: Option<bool>,
    draft: bool,
}

impl document::Document for LandTerms {
    const VERSION: u64 = 1;
}

impl LandOptions {
    pub(crate) fn terms(&self) -> LandTerms {
        let LandOptions { strategy, check, push, pr, draft, .. } = self.clone();
        LandTerms { into: None, strategy, check, push, pr, draft }
    }
}

impl LandRequest {
    pub(crate) fn terms(&self) -> LandTerms {
        LandTerms { into: self.into.clone(), ..self.options.terms() }
    }
}

impl LandTerms {
    pub(crate) fn of(store: &Store, name: &Name) -> LandTerms {
        let stored = document::read(&store.record_dir(name).land_terms());
        store.reporter.warn_once_on_error(stored).flatten().unwrap_or_default()
    }

    /// That no check was wanted once is not carried on.
    pub(crate) fn store(mut self, store: &Store, name: &Name) -> Result<()> {
        self.check.take_if(|line| line.trim().is_empty());
        let record_dir = store.record_dir(name);
        // Writing would bring back the directory of a worktree that has just been removed.
        if self == LandTerms::of(store, name) || !record_dir.record().exists() {
            return Ok(());
        }
        document::write_anew(&record_dir.land_terms(), &self)
    }

    /// Whether a `land` with no flags does the same.
    pub(crate) fn is_usual(&self, config: &Config) -> Result<bool> {
        Ok([LandTerms::default(), LandOptions::default().with_configured_route(config)?.terms()].contains(self))
    }

    pub(super) fn with_check_of(self, other: LandTerms) -> LandTerms {
        LandTerms { check: other.check.filter(|line| !line.trim().is_empty()).or(self.check), ..self }
    }

    pub(crate) fn proposing_if(self, is_proposed: bool) -> LandTerms {
        if is_proposed { LandTerms { pr: Some(true), push: false, ..self } } else { self }
    }

    pub(crate) fn options(&self) -> LandOptions {
        let LandTerms { strategy, check, push, pr, draft, .. } = self.clone();
        LandOptions { strategy, check, push, pr, draft, ..LandOptions::default() }
    }

    /// As flags of `land`, each after a space.
    pub(crate) fn flags(&self) -> String {
        let mut words = Vec::from_iter(self.into.as_ref().map(|into| format!("--into {}", quote(into))));
        words.extend(self.strategy.map(|strategy| format!("--strategy {strategy}")));
        words.extend(self.check.as_ref().map(|line| match line.trim() {
            "" => "--no-verify".to_owned(),
            _ => format!("--verify {}", quote(line)),
        }));
        let (pr, no_pr) = (self.pr == Some(true), self.pr == Some(false));
        let flags = [(self.push, "--push"), (pr, "--pr"), (no_pr, "--no-pr"), (self.draft, "--draft")];
        words.extend(flags.into_iter().filter(|(is_given, _)| *is_given).map(|(_, flag)| flag.to_owned()));
        words.iter().map(|word| format!(" {word}")).collect()
    }
}
