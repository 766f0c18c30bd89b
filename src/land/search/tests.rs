//! The search against simulated branches.

use std::collections::HashMap;

use proptest::prelude::*;

use super::*;

/// What a failing run prints.
#[derive(Debug, Clone, Copy)]
enum Output {
    Silent,
    NamesAll,
    NamesFirst,
    NamesLast,
    NamesEverything,
    NamesInnocents,
}

const OUTPUTS: [Output; 6] = [
    Output::Silent,
    Output::NamesAll,
    Output::NamesFirst,
    Output::NamesLast,
    Output::NamesEverything,
    Output::NamesInnocents,
];

/// A commit fails if it has all branches of one fault.
struct Branches {
    count: usize,
    faults: Vec<Vec<usize>>,
    output: Output,
}

#[derive(Debug, Default, PartialEq)]
struct Played {
    landed: Vec<usize>,
    runs: usize,
    /// Runs that are made side by side take one round.
    rounds: usize,
    merges: usize,
}

fn search_among(count: usize, order: Order, longest_batch: usize) -> Search {
    let mut search = Search::new(longest_batch);
    (0..count).for_each(|branch| search.add(branch, order, None));
    search
}

impl Branches {
    fn every_tenth(count: usize, first: usize, output: Output) -> Branches {
        Branches { count, faults: (first..count).step_by(10).map(|bad| vec![bad]).collect(), output }
    }

    /// `None` if it passes.
    fn check(&self, commit: &[usize]) -> Option<Vec<usize>> {
        let present = self.faults.iter().filter(|fault| fault.iter().all(|branch| commit.contains(branch)));
        let guilty: Vec<_> = present.filter_map(|fault| fault.iter().max().copied()).collect();
        let (first, last) = (*guilty.iter().min()?, *guilty.iter().max()?);
        Some(match self.output {
            Output::Silent => Vec::new(),
            Output::NamesAll => guilty,
            Output::NamesFirst => vec![first],
            Output::NamesLast => vec![last],
            Output::NamesEverything => commit.to_vec(),
            Output::NamesInnocents => commit.iter().copied().filter(|it| it % 7 == 0 && !guilty.contains(it)).collect(),
        })
    }

    fn play(&self, jobs: usize, longest_batch: usize) -> Played {
        self.play_in(Order::AsGiven, jobs, longest_batch)
    }

    fn play_in(&self, order: Order, jobs: usize, longest_batch: usize) -> Played {
        let (mut search, mut played) = (search_among(self.count, order, longest_batch), Played::default());
        let (mut results, mut merged) = (HashMap::<Vec<usize>, Option<Vec<usize>>>::new(), BTreeSet::new());
        loop {
            let count = match search.next() {
                Step::Done => return Played { merges: merged.len(), ..played },
                Step::Blame => {
                    let commit = [&played.landed, &search.open[..1]].concat();
                    assert!(self.check(&commit).is_some(), "blamed wrongly");
                    // One that was moved gives a new commit, which the queue runs before it blames.
                    assert!(order == Order::Any || results.contains_key(&commit), "blamed on no run");
                    played.runs += usize::from(!results.contains_key(&commit));
                    search.blamed();
                    continue;
                }
                Step::Try(count) => count,
            };
            assert!(count <= longest_batch);
            let named =
                |named: &[usize], tried: &[usize]| named.iter().copied().filter(|it| tried.contains(it)).collect();
            let tried = search.open[..count].to_vec();
            match results.get(&[&played.landed[..], &tried].concat()) {
                Some(Some(output)) => search.failed(count, named(output, &tried)),
                Some(None) => {
                    played.landed.extend(tried);
                    search.passed(count);
                }
                None => {
                    let mut wanted = Vec::new();
                    let look_up = |landed: &[usize], tried: &[usize]| {
                        let commit = [&played.landed, landed, tried].concat();
                        Ok(match results.get(&commit) {
                            Some(result) => {
                                result.as_ref().map_or(Lookup::Passes, |it| Lookup::Fails(named(it, tried)))
                            }
                            None if wanted.len() == jobs => Lookup::Enough,
                            None => {
                                wanted.push(commit);
                                Lookup::Unknown
                            }
                        })
                    };
                    search.look_ahead(look_up).unwrap();
                    (played.runs, played.rounds) = (played.runs + wanted.len(), played.rounds + 1);
                    for commit in wanted {
                        merged.extend((1..=commit.len()).map(|length| commit[..length].to_vec()));
                        results.insert(commit.clone(), self.check(&commit));
                    }
                }
            }
        }
    }
}

#[test]
fn good_branches_cost_one_run_at_any_number_of_jobs() {
    for jobs in [1, 4] {
        assert_eq!(Branches { count: 100, faults: Vec::new(), output: Output::Silent }.play(jobs, usize::MAX).runs, 1);
    }
}

#[test]
fn one_bad_branch_among_sixteen_costs_at_most_six_runs() {
    for bad in 0..16 {
        for output in [Output::Silent, Output::NamesAll, Output::NamesEverything] {
            let runs = Branches { count: 16, faults: vec![vec![bad]], output }.play(1, usize::MAX).runs;
            assert!(runs <= 6, "{runs} runs for {bad}, {output:?}");
        }
    }
}

#[test]
fn every_tenth_being_bad_costs_few_runs_and_few_merges() {
    for (count, output, most) in [
        (100, Output::Silent, 57),
        (100, Output::NamesAll, 25),
        (100, Output::NamesFirst, 34),
        (100, Output::NamesLast, 34),
        (100, Output::NamesEverything, 62),
        (100, Output::NamesInnocents, 66),
        (300, Output::Silent, 164),
    ] {
        for first in 0..10 {
            let Played { runs, merges, .. } = Branches::every_tenth(count, first, output).play(1, usize::MAX);
            assert!(runs <= most && merges <= 5 * count, "{runs} runs, {merges} merges: {count}, {first}, {output:?}");
        }
    }
}

#[test]
fn four_jobs_take_half_the_rounds() {
    for first in 0..10 {
        let [one, four] =
            [1, 4].map(|jobs| Branches::every_tenth(100, first, Output::Silent).play(jobs, usize::MAX).rounds);
        assert!(four * 2 <= one + 2, "{four} rounds against {one}, from {first}");
    }
}

#[test]
fn batches_shrink_when_all_fail_and_grow_again() {
    let branches = Branches { count: 600, faults: (0..40).map(|bad| vec![bad]).collect(), output: Output::Silent };
    let runs = branches.play(1, usize::MAX).runs;
    assert!(runs <= 110, "{runs}");
}

#[test]
fn a_latecomer_does_not_restart_the_batch_that_is_being_checked() {
    let mut search = search_among(2, Order::AsGiven, usize::MAX);
    search.add(2, Order::AsGiven, Some(1));
    search.add(3, Order::AsGiven, Some(1));
    assert_eq!(search.next(), Step::Try(2));
    search.passed(2);
    assert_eq!((search.next(), search.open()), (Step::Try(2), &[2, 3][..]));
}

#[test]
fn in_any_order_one_run_passes_all_but_the_suspect() {
    for bad in 0..16 {
        let branches = Branches { count: 16, faults: vec![vec![bad]], output: Output::NamesAll };
        // One that came last has failed on top of the others already.
        assert_eq!(branches.play_in(Order::Any, 1, usize::MAX).runs, if bad == 15 { 2 } else { 3 });
    }
}

#[test]
fn a_search_goes_on_where_it_was_when_the_target_moves() {
    let mut search = search_among(16, Order::AsGiven, usize::MAX);
    search.failed(4, Vec::new());
    search.target_moved();
    assert_eq!(search.next(), Step::Try(2));
}

proptest! {
    #![proptest_config(crate::unit_tests::seeded_cases())]
    #[test]
    fn exactly_what_would_land_one_by_one_lands(
        count in 0..24usize,
        faults in prop::collection::vec(prop::collection::vec(0..24usize, 1..3), 0..6),
        output in prop::sample::select(&OUTPUTS[..]),
        jobs in 1..5usize,
        longest_batch in prop::sample::select(&[1, 3, usize::MAX][..]),
    ) {
        let (branches, mut expected) = (Branches { count, faults, output }, Vec::new());
        for branch in 0..count {
            expected.push(branch);
            if branches.check(&expected).is_some() {
                expected.pop();
            }
        }
        prop_assert_eq!(branches.play(jobs, longest_batch).landed, expected);

        let landed = branches.play_in(Order::Any, jobs, longest_batch).landed;
        prop_assert!(branches.check(&landed).is_none());
        for rejected in (0..count).filter(|branch| !landed.contains(branch)) {
            prop_assert!(branches.check(&[&landed[..], &[rejected]].concat()).is_some());
        }
    }
}
