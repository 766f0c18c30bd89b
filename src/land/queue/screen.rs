//! The entrants of a batch that must not land, whatever the check would say.

use std::path::PathBuf;

use crate::error::Result;
use crate::git::Checkout;
use crate::land::entrant::Ruling;
use crate::land::evaluate::chain::Link;
use crate::land::report::LandCode;
use crate::text::ShownPath;
use crate::workspace::Workspace;

/// Those whose work somebody has thrown away since they were admitted.
pub(super) fn discarded(workspace: &Workspace, links: &[Link]) -> Result<Vec<(usize, Ruling)>> {
    let (repo, mut refusals) = (&workspace.repo, Vec::new());
    let branches = repo.branches()?;
    for (index, landing) in links.iter().filter_map(|link| Some((link.index, link.landing()?))) {
        let has_it = branches.get(&landing.branch).map_or(Ok(false), |&tip| repo.contains(tip, landing.tip))?;
        if !has_it && landing.reverts.is_none() {
            let message = format!("its branch {} was removed or rewritten while it was in the queue", landing.branch);
            refusals.push((index, Ruling::Error { code: LandCode::BranchGone, message, hint: None }));
        }
    }
    Ok(refusals)
}

/// The first that would overwrite the user's `paths`, so that the others can go on.
///
/// One at a time: a later one may be blocked only by what an earlier one did, such as a rename.
pub(super) fn blocked(
    workspace: &Workspace,
    links: &[Link],
    checkout: &Checkout,
    paths: &[PathBuf],
) -> Result<Vec<(usize, Ruling)>> {
    let merged =
        links.iter().filter_map(|link| link.landing().map(|landing| (link.index, (landing.onto, landing.commit))));
    let (indices, pairs): (Vec<_>, Vec<_>) = merged.unzip();
    let among = |changed: Vec<PathBuf>| -> Vec<PathBuf> {
        let overlaps = |path: &&PathBuf| changed.iter().any(|one| path.starts_with(one) || one.starts_with(path));
        paths.iter().filter(overlaps).cloned().collect()
    };
    let hits = workspace.repo.changed_paths(&pairs)?.into_iter().map(among);
    let blocked = match indices.iter().zip(hits).find(|(_, hit)| !hit.is_empty()) {
        Some(first) => vec![first],
        // They are in the way of catching up with the remote, which every branch needs.
        None => indices.iter().map(|index| (index, paths.to_vec())).collect(),
    };
    let refusal = |(&index, files): (&usize, Vec<PathBuf>)| {
        let (checkout, files) = (ShownPath(checkout.path.clone()), files.into_iter().map(ShownPath).collect());
        (index, Ruling::InTheWay { checkout, files })
    };
    Ok(blocked.into_iter().map(refusal).collect())
}
