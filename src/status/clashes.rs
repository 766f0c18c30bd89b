//! Finding the pieces of work that pass the check alone and fail it together, in few runs. Nothing here has an effect.

use crate::error::Result;

/// Merges and checks pieces of work, each known by a number.
pub(super) trait Bench {
    /// Those that can be merged in this order, when each that conflicts is left out.
    fn mergeable(&mut self, pieces: &[usize]) -> Result<Vec<usize>>;

    /// Whether they fail the check together. Asking again costs nothing, and gives the same answer.
    fn fails(&mut self, pieces: &[usize]) -> Result<bool>;
}

/// The groups that fail only as a whole. Most are pairs.
pub(super) fn find(bench: &mut impl Bench, mut pieces: Vec<usize>) -> Result<Vec<Vec<usize>>> {
    let mut groups = Vec::new();
    while pieces.len() > 1 {
        let (good, troubled) = split(bench, &pieces)?;
        // Those that pass alone have yet to meet each other.
        pieces.clear();
        for piece in troubled {
            let mut company = bench.mergeable(&[&[piece], &good[..]].concat())?;
            if company.first() != Some(&piece) || bench.fails(&[piece])? {
                continue;
            }
            pieces.push(piece);
            while bench.fails(&company)? {
                let group = smallest_failing(bench, piece, &company[1..])?;
                company.retain(|&other| other != group[1]);
                if !bench.fails(&group[1..])? {
                    groups.push(group);
                }
            }
        }
    }
    Ok(groups)
}

/// Pieces that pass together, and the others: each conflicts with some of those, or fails on top of them.
fn split(bench: &mut impl Bench, pieces: &[usize]) -> Result<(Vec<usize>, Vec<usize>)> {
    let (mut good, mut rest) = (Vec::new(), pieces.to_vec());
    loop {
        let together = bench.mergeable(&[&good[..], &rest].concat())?;
        if together.len() == good.len() || !bench.fails(&together)? {
            return Ok((together.clone(), pieces.iter().copied().filter(|piece| !together.contains(piece)).collect()));
        }
        let new = &together[good.len()..];
        let first = first_failing(bench, &good, new)?;
        good.extend(&new[..first]);
        rest.retain(|piece| !new[..=first].contains(piece));
    }
}

/// `piece`, which passes alone and fails with all of `pool`, with those of `pool` that it takes.
fn smallest_failing(bench: &mut impl Bench, piece: usize, mut pool: &[usize]) -> Result<Vec<usize>> {
    let mut group = vec![piece];
    while !pool.is_empty() && !bench.fails(&group)? {
        let first = first_failing(bench, &group, pool)?;
        group.push(pool[first]);
        pool = &pool[..first];
    }
    Ok(group)
}

/// The position in `more` at which adding them to `passing` one by one begins to fail. With all of them it does.
fn first_failing(bench: &mut impl Bench, passing: &[usize], more: &[usize]) -> Result<usize> {
    let (mut low, mut high) = (0, more.len() - 1);
    while low < high {
        let middle = (low + high) / 2;
        if bench.fails(&[passing, &more[..=middle]].concat())? { high = middle } else { low = middle + 1 }
    }
    Ok(high)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    type Group = BTreeSet<usize>;

    #[derive(Default)]
    struct Simulated {
        faults: Vec<Group>,
        conflicts: Vec<Group>,
        runs: BTreeSet<Group>,
    }

    impl Bench for Simulated {
        fn mergeable(&mut self, pieces: &[usize]) -> Result<Vec<usize>> {
            let mut merged = Vec::new();
            for &piece in pieces {
                if !merged.iter().any(|&other| self.conflicts.contains(&Group::from([piece, other]))) {
                    merged.push(piece);
                }
            }
            Ok(merged)
        }

        fn fails(&mut self, pieces: &[usize]) -> Result<bool> {
            let all = Group::from_iter(pieces.iter().copied());
            self.runs.insert(all.clone());
            Ok(self.faults.iter().any(|fault| fault.is_subset(&all)))
        }
    }

    #[test]
    fn good_work_costs_one_run_and_a_pair_among_sixteen_few() {
        for (faults, most) in [(vec![], 1), (vec![Group::from([3, 11])], 15)] {
            let mut bench = Simulated { faults: faults.clone(), ..Simulated::default() };
            let found = find(&mut bench, (0..16).collect()).unwrap();
            assert_eq!(Vec::from_iter(found.into_iter().map(Group::from_iter)), faults);
            assert!(bench.runs.len() <= most, "{}", bench.runs.len());
        }
    }

    #[test]
    fn three_that_fail_only_together_are_one_group() {
        let mut bench = Simulated { faults: vec![Group::from([1, 2, 5])], ..Simulated::default() };
        assert_eq!(find(&mut bench, (0..7).collect()).unwrap(), [[5, 2, 1]]);
    }

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]
        #[test]
        fn every_pair_that_passes_alone_and_merges_is_found(
            faults in prop::collection::vec(prop::collection::btree_set(0..10usize, 1..=2), 0..6),
            conflicts in prop::collection::vec(prop::collection::btree_set(0..10usize, 2), 0..2),
        ) {
            let passes_alone = |piece: &usize| !faults.contains(&Group::from([*piece]));
            let is_clash = |fault: &&Group| fault.iter().all(passes_alone) && !conflicts.contains(fault);
            let expected: BTreeSet<_> = faults.iter().filter(is_clash).cloned().collect();
            let found = find(&mut Simulated { faults, conflicts, ..Simulated::default() }, (0..10).collect()).unwrap();
            prop_assert_eq!(BTreeSet::from_iter(found.into_iter().map(Group::from_iter)), expected);
        }
    }
}
