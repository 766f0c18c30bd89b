//! Handing out offsets, ports and the variables that depend on them.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener};

use indexmap::IndexMap;

use super::neighbours;
use crate::config::{self, Naming, PortRule, VariableName};
use crate::error::{Failure, Kind, Result, bail};
use crate::store::{Name, Offset, Ports, RegistryLock, Variables, Worktree};
use crate::text;
use crate::workspace::Workspace;

/// Boop's own worktrees start here, leaving the low offsets to users.
const FIRST_HIGH_OFFSET: u16 = 100;
const COMPOSE_PROJECT: &str = "COMPOSE_PROJECT_NAME";

/// How a worktree gets its offset: as given, the lowest free one, or a free one above those that people use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OffsetChoice {
    Given(Offset),
    Lowest,
    High,
}

/// The offsets, ports and Compose project names that are in use.
pub(crate) struct Reservations<'a> {
    rules: &'a IndexMap<VariableName, PortRule>,
    offsets: HashMap<Offset, Name>,
    ports: HashMap<u16, Name>,
    /// Those of the user's other repositories, which only an automatic offset keeps clear of.
    foreign_ports: HashSet<u16>,
    compose_projects: HashSet<String>,
}

impl<'a> Reservations<'a> {
    pub(crate) fn read(workspace: &'a Workspace, _registry: &'a RegistryLock) -> Result<Reservations<'a>> {
        let mut reservations = Reservations::empty(&workspace.config.ports);
        for worktree in workspace
            .store
            .records()?
            .into_iter()
            .map(|record| record.worktree)
            .chain(workspace.store.check_worktrees()?)
        {
            reservations.hold(&worktree.name, worktree.offset, &worktree.ports);
            reservations.compose_projects.extend(worktree.env.get(COMPOSE_PROJECT).cloned());
        }
        for worktree in neighbours::worktrees(&workspace.store) {
            reservations.foreign_ports.extend(worktree.ports.values());
            reservations.compose_projects.extend(worktree.env.get(COMPOSE_PROJECT).cloned());
        }
        Ok(reservations)
    }

    fn empty(rules: &'a IndexMap<VariableName, PortRule>) -> Reservations<'a> {
        Reservations {
            rules,
            offsets: HashMap::new(),
            ports: HashMap::new(),
            foreign_ports: HashSet::new(),
            compose_projects: HashSet::new(),
        }
    }

    fn hold(&mut self, name: &Name, offset: Offset, ports: &Ports) {
        self.offsets.insert(offset, name.clone());
        self.ports.extend(ports.values().map(|&port| (port, name.clone())));
    }

    /// Whether another worktree has taken the worktree's offset or one of its ports.
    pub(crate) fn clashes_with(&self, worktree: &Worktree) -> bool {
        self.offsets.contains_key(&worktree.offset) || worktree.ports.values().any(|port| self.ports.contains_key(port))
    }

    /// Only an automatic offset avoids the ports for which `is_busy` holds.
    pub(crate) fn reserve(
        &mut self,
        name: &Name,
        choice: OffsetChoice,
        is_busy: impl Fn(u16) -> bool,
    ) -> Result<(Offset, Ports)> {
        let (offset, ports) = if let OffsetChoice::Given(offset) = choice {
            (
                offset,
                self.ports_at(offset).map_err(|failure| {
                    failure.hint(format!("give {name} another offset, or leave it empty for the lowest free one"))
                })?,
            )
        } else {
            let first = if choice == OffsetChoice::High { FIRST_HIGH_OFFSET } else { 0 };
            let candidates = (first..=Offset::MAX.0).chain((0..first).rev()).map(Offset);
            let mut free = candidates.filter_map(|offset| Some((offset, self.ports_at(offset).ok()?)));
            let Some(found) = free
                .find(|(_, ports)| !ports.values().any(|&port| self.foreign_ports.contains(&port) || is_busy(port)))
            else {
                let hint =
                    "remove worktrees with `git boop cleanup`, or change [ports] so that its ranges do not overlap";
                bail!(Kind::Refused.because(format!("no offset has free ports for {name}")).hint(hint));
            };
            found
        };
        self.hold(name, offset, &ports);
        Ok((offset, ports))
    }

    fn ports_at(&self, offset: Offset) -> Result<Ports, Failure> {
        if let Some(holder) = self.offsets.get(&offset) {
            return Err(Kind::Refused.because(format!("offset {offset} is in use by {holder}")));
        }
        let mut ports = Ports::new();
        for (VariableName(key), rule) in self.rules {
            let number = u32::from(rule.base.get()) + u32::from(rule.step.get()) * u32::from(offset.0);
            let gives = || format!("offset {offset} gives {key} the port {number}");
            let port = u16::try_from(number)
                .map_err(|_| Kind::InvalidInput.because(format!("{}, which is above 65535", gives())))?;
            let other_key = ports.iter().find(|(_, other)| **other == port).map(|(other_key, _)| other_key.as_str());
            if let Some(holder) = self.ports.get(&port).map(Name::as_str).or(other_key) {
                return Err(Kind::Refused.because(format!("{}, which {holder} has", gives())));
            }
            ports.insert(key.clone(), port);
        }
        Ok(ports)
    }

    /// Fills in `[env]` for a worktree that has its ports.
    pub(crate) fn fill_env(&mut self, workspace: &Workspace, worktree: &Worktree) -> Variables {
        let (repo, date) = (workspace.repo.name(), config::today());
        let naming = Naming { name: worktree.name.as_str(), date: &date, repo: &repo };
        let value = |key: &str| match key {
            "offset" => Some(worktree.offset.to_string()),
            "worktree" => Some(worktree.path.to_string_lossy().into_owned()),
            _ => naming.value(key).or_else(|| worktree.ports.get(key).map(u16::to_string)),
        };
        let mut env: Variables =
            workspace.config.env.iter().map(|(key, template)| (key.0.clone(), text::fill(template, value))).collect();
        match env.get_mut(COMPOSE_PROJECT) {
            Some(unwanted) if unwanted.is_empty() => drop(env.shift_remove(COMPOSE_PROJECT)),
            Some(wanted) => *wanted = self.compose_project(wanted),
            None => {}
        }
        env
    }

    /// The `[env]` keys of a worktree that exists. Its Compose project keeps its name, as containers may have that.
    pub(crate) fn refill_env(workspace: &Workspace, worktree: &Worktree) -> Variables {
        let mut env = Reservations::empty(&workspace.config.ports).fill_env(workspace, worktree);
        match worktree.env.get(COMPOSE_PROJECT) {
            Some(name) => drop(env.insert(COMPOSE_PROJECT.to_owned(), name.clone())),
            None => drop(env.shift_remove(COMPOSE_PROJECT)),
        }
        env
    }

    /// Compose takes only `[a-z0-9][a-z0-9_-]*`, and two names may become one on the way there.
    fn compose_project(&mut self, wanted: &str) -> String {
        let valid: String = wanted
            .to_lowercase()
            .chars()
            .map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' })
            .collect();
        let stem = Some(valid.trim_start_matches(['-', '_'])).filter(|stem| !stem.is_empty()).unwrap_or("boop");
        let mut name = stem.to_owned();
        let mut number = 1;
        while !self.compose_projects.insert(name.clone()) {
            number += 1;
            name = format!("{stem}-{number}");
        }
        name
    }
}

/// Whether something on this machine listens on the port.
pub(crate) fn is_listening(port: u16) -> bool {
    let addresses: [IpAddr; 3] = [Ipv4Addr::LOCALHOST.into(), Ipv4Addr::UNSPECIFIED.into(), Ipv6Addr::LOCALHOST.into()];
    addresses
        .iter()
        .any(|&address| TcpListener::bind((address, port)).is_err_and(|error| error.kind() == ErrorKind::AddrInUse))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn no_port_is_handed_out_twice(
            rules in prop::collection::vec((1000..1020u16, 1..4u16), 1..4),
            choices in prop::collection::vec(prop::option::of(0..12u16), 1..8),
        ) {
            let rule = |(base, step): (u16, u16)| PortRule { base: base.try_into().unwrap(), step: step.try_into().unwrap() };
            let rules = rules.into_iter().enumerate().map(|(index, pair)| (VariableName(format!("P{index}")), rule(pair))).collect();
            let mut reservations = Reservations::empty(&rules);
            let mut seen = HashSet::new();
            for given in choices {
                let choice = given.map_or(OffsetChoice::Lowest, |offset| OffsetChoice::Given(Offset(offset)));
                let Ok((_, ports)) = reservations.reserve(&Name::reserved("w"), choice, |port| port == 1010) else { continue };
                for &port in ports.values() {
                    prop_assert!(seen.insert(port));
                    prop_assert!(given.is_some() || port != 1010);
                }
            }
        }

        #[test]
        fn compose_names_are_valid_and_distinct(wanted in prop::collection::vec("[aA._é -]{1,3}", 1..10)) {
            let rules = IndexMap::new();
            let mut reservations = Reservations::empty(&rules);
            let names: HashSet<_> = wanted.iter().map(|name| reservations.compose_project(name)).collect();
            prop_assert_eq!(names.len(), wanted.len());
            for name in names {
                prop_assert!(name.starts_with(|c: char| c.is_ascii_lowercase()));
                prop_assert!(name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c)));
            }
        }
    }
}
