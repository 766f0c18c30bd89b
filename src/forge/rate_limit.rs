//! A forge's rate limit. All commands keep to it, as one that goes on asking may get its user banned.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::client::Reply;
use crate::error::{Kind, Obstacle, Result, bail};
use crate::store::{Store, document};
use crate::text;
use crate::workspace::Workspace;

/// A command waits out a limit that ends so soon.
const SHORT: SignedDuration = SignedDuration::from_secs(65);
/// What GitHub asks for when a reply names no time.
const UNNAMED: SignedDuration = SignedDuration::from_secs(60);
/// A later time is a wrong clock.
const LONGEST: SignedDuration = SignedDuration::from_hours(1);

/// `forge-limit.json`.
#[derive(Serialize, Deserialize)]
pub(crate) struct RateLimit {
    until: Timestamp,
}

impl document::Document for RateLimit {
    const VERSION: u64 = 1;
}

fn file(store: &Store) -> PathBuf {
    store.path("forge-limit.json")
}

impl RateLimit {
    /// The limit that has refused this request, if one has.
    pub(super) fn of(reply: &Reply) -> Option<RateLimit> {
        let header = |name: &str| reply.number_in(&format!("x-{name}")).or(reply.number_in(name));
        let (now, is_used_up) = (Timestamp::now(), header("ratelimit-remaining") == Some(0));
        let reset = header("ratelimit-reset").filter(|_| is_used_up).map(|second| second - now.as_second());
        let wait = header("retry-after").or(reset).map(SignedDuration::from_secs);
        let is_limit =
            reply.status == 429 || (reply.status == 403 && (wait.is_some() || reply.body.contains("rate limit")));
        is_limit
            .then(|| RateLimit { until: now + wait.unwrap_or(UNNAMED).clamp(SignedDuration::from_secs(1), LONGEST) })
    }

    pub(super) fn store(&self, store: &Store) -> Result<()> {
        document::write_anew(&file(store), self)
    }

    /// Returns once `host` may be asked. It fails if that is not soon.
    pub(super) fn respect(workspace: &Workspace, host: &str) -> Result<()> {
        let stored = document::read_or_report(&file(&workspace.store), &workspace.reporter)?;
        let Some(RateLimit { until }) = stored.filter(|limit: &RateLimit| limit.until > Timestamp::now()) else {
            return Ok(());
        };
        let left = until.duration_since(Timestamp::now());
        if left > SHORT {
            let message = format!("the rate limit of {host} is used up until {}", text::local_time(until));
            bail!(Kind::Forge.because(message).hint("try again then").owing_to(Obstacle::RemoteUnreachable));
        }
        workspace.reporter.progress(format!("waiting for the rate limit of {host}"));
        workspace.cancel.sleep(left.unsigned_abs())
    }
}
