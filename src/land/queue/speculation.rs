//! The runs that the search may want next, for the lanes that would otherwise be idle.

use crate::error::Result;
use crate::git::Oid;
use crate::land::entrant::Entrant;
use crate::land::evaluate::blame::{Fault, Finding, Judge};
use crate::land::evaluate::chain::{Chains, Link};
use crate::land::evaluate::check::WantedRun;
use crate::land::search::suspects::NamedFiles;
use crate::land::search::{Lookup, Search, Step};
use crate::store::ledger::Landing;
use crate::text;

/// The names of the entrants that gave a commit.
pub(super) fn names(links: &[Link]) -> String {
    let name = |landing: &Landing| {
        format!("{}{}", if landing.reverts.is_some() { "the revert of " } else { "" }, landing.name)
    };
    text::list(links.iter().filter_map(Link::landing).map(name))
}

/// The entrants among `links` that change a file which the failing run's output names.
pub(super) fn suspects(fault: &Fault, links: &[Link], entrants: &[Entrant]) -> Vec<usize> {
    let output = fault.output();
    let named = NamedFiles::in_output(&output);
    let is_named = |index: &usize| entrants[*index].files.iter().any(|file| named.has(&file.0.to_string_lossy()));
    links.iter().filter(|link| link.landing().is_some()).map(|link| link.index).filter(is_named).collect()
}

/// The run that is `needed` now, and after it the likeliest ones, up to one for each job. With them comes the last
/// entrant that any of them has.
pub(super) fn wanted_runs(
    needed: WantedRun,
    (search, base): (&Search, Oid),
    entrants: &[Entrant],
    chains: &mut Chains,
    judge: &mut Judge,
) -> Result<(Vec<WantedRun>, Option<usize>)> {
    let mut wanted = vec![needed];
    let mut last = if let Step::Try(count) = search.next() { Some(search.open()[count - 1]) } else { None };
    search.look_ahead(|landed, tried| {
        if wanted.len() >= judge.checker.jobs {
            return Ok(Lookup::Enough);
        }
        let links = chains.merge(base, entrants, &[landed, tried].concat())?;
        let head_after = |count: usize| links[..count].last().map_or(base, |link| link.head);
        Ok(match judge.fault(head_after(landed.len()), head_after(links.len()), &names(&links))? {
            Finding::Known(None) => Lookup::Passes,
            Finding::Known(Some(fault)) => Lookup::Fails(suspects(&fault, &links[landed.len()..], entrants)),
            Finding::Needs(run) => {
                let place = |index: &usize| search.open().iter().position(|open| open == index);
                last = last.into_iter().chain(tried.last().copied()).max_by_key(place);
                if wanted.iter().all(|earlier| earlier.commit != run.commit) {
                    wanted.push(run);
                }
                Lookup::Unknown
            }
        })
    })?;
    Ok((wanted, last))
}
