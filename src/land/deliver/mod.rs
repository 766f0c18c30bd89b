//! Bringing checked commits to their target. A new way to do that implements [`delivery::Delivery`], and gets its
//! line in [`choose`].

pub(crate) mod advance;
pub(super) mod delivery;
mod dry_run;
mod local;
pub(crate) mod post_land;
mod push;
pub(crate) mod remote_target;
mod trial;

use delivery::Delivery;
use dry_run::DryRun;
use local::Local;
use push::Push;
use remote_target::RemoteTarget;
use trial::Trial;

use super::request::LandRequest;
use crate::error::{Context, Result};
use crate::git::Branch;
use crate::store::Turn;
use crate::workspace::Workspace;

/// The way in which the request delivers to `target`. Only a request that moves targets has the `turn`.
pub(super) fn choose<'a>(
    workspace: &'a Workspace,
    request: &'a LandRequest,
    target: &'a Branch,
    turn: Option<&Turn>,
) -> Result<Box<dyn Delivery + 'a>> {
    if request.options.proposes() {
        let base = request.tip_of(workspace, target)?.with_context(|| format!("the remote has no branch {target}"))?;
        return Ok(Box::new(Trial { base }));
    }
    let remote = if request.options.push { Some(RemoteTarget::new(workspace, target)?) } else { None };
    if turn.is_none() {
        return Ok(Box::new(DryRun::new(workspace, target, remote)));
    }
    let local = Local { workspace, target, entry: &request.entry };
    Ok(match remote {
        Some(remote) => {
            Box::new(Push { local, remote, leases: request.options.leases.as_deref(), was_overtaken: false })
        }
        None => Box::new(local),
    })
}
