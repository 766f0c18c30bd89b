//! The flags of a `land` or a `run` that must not be forgotten when the same work is landed later.

use serde::{Deserialize, Serialize};

use crate::text::quote;

/// Where the work goes, and what it has to pass.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LandTerms {
    pub(crate) route: Option<RemoteRoute>,
    /// From `--verify`. That no check was wanted is not carried on.
    pub(crate) check: Option<String>,
}

/// How work reaches a target that is on the remote.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum RemoteRoute {
    Push,
    PullRequest,
}

impl LandTerms {
    pub(super) fn is_usual(&self) -> bool {
        *self == LandTerms::default()
    }

    pub(crate) fn proposes(&self) -> bool {
        self.route == Some(RemoteRoute::PullRequest)
    }

    pub(crate) fn proposing_if(self, is_proposed: bool) -> LandTerms {
        LandTerms { route: is_proposed.then_some(RemoteRoute::PullRequest).or(self.route), ..self }
    }

    /// As flags of `land`, each after a space.
    pub(crate) fn flags(&self) -> String {
        let route = match self.route {
            Some(RemoteRoute::Push) => " --push",
            Some(RemoteRoute::PullRequest) => " --pr",
            None => "",
        };
        self.check.as_ref().map_or(route.to_owned(), |line| format!("{route} --verify {}", quote(line)))
    }
}
