//! Finding a branch name that is free both here and on the remote.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::git::Branch;

/// The branch names that are in use, in lower case.
pub(crate) struct TakenNames(BTreeSet<String>);

impl TakenNames {
    pub(crate) fn new<'a>(branches: impl IntoIterator<Item = &'a Branch>) -> TakenNames {
        // Some file systems take `Fix` and `fix` for one ref.
        TakenNames(branches.into_iter().map(|branch| branch.as_str().to_lowercase()).collect())
    }

    /// A branch that stands where `name` needs a directory, as `issues` does for `issues/w1`.
    pub(crate) fn above(&self, name: &str) -> Option<&str> {
        let name = name.to_lowercase();
        name.match_indices('/').find_map(|(slash, _)| self.0.get(&name[..slash])).map(String::as_str)
    }

    /// The branch called `name`, or one that has `name` as a directory.
    pub(crate) fn at_or_below(&self, name: &str) -> Option<&str> {
        let (name, directory) = (name.to_lowercase(), format!("{}/", name.to_lowercase()));
        let below = self.0.range(directory.clone()..).next().filter(|taken| taken.starts_with(&directory));
        self.0.get(&name).or(below).map(String::as_str)
    }

    /// Takes `wanted`, or else the nearest free name.
    pub(crate) fn take_free(&mut self, wanted: &Branch) -> Result<Branch> {
        // No suffix gets past a branch that is in the place of a directory.
        let stem =
            if self.above(wanted.as_str()).is_some() { wanted.as_str().replace('/', "-") } else { wanted.to_string() };
        let mut name = stem.clone();
        let mut number = 1;
        while self.at_or_below(&name).is_some() {
            number += 1;
            name = format!("{stem}-{number}");
        }
        self.0.insert(name.to_lowercase());
        name.parse()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const NAME: &str = "[ab](-[23])?(/[ab](-[23])?){0,2}";

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn a_chosen_name_clashes_with_nothing(existing in prop::collection::vec(NAME, 0..12), wanted in NAME) {
            let branches: Vec<Branch> = existing.iter().map(|name| name.parse().unwrap()).collect();
            let chosen = TakenNames::new(&branches).take_free(&wanted.parse().unwrap()).unwrap().to_string();
            let clash = |a: &str, b: &str| std::path::Path::new(a).starts_with(b) || std::path::Path::new(b).starts_with(a);
            prop_assert!(!existing.iter().any(|name| clash(name, &chosen)));
            prop_assert_eq!(chosen == wanted, !existing.iter().any(|name| clash(name, &wanted)));
        }
    }
}
