//! boop alone, on each kind of work and on ten times as much of it.

use std::time::Duration;

use crate::contenders::{Contender, names, work_in};
use crate::lab::{Lab, median};

/// The time, and the peak memory of the largest process in KiB, if GNU time is installed to tell.
type Cost = (Duration, Option<u64>);

fn cost(lab: &Lab, command: &str) -> Cost {
    let timer = which::which("time").map_or(String::new(), |time| format!("{} -o ../peak -f %M", time.display()));
    let time = lab.time(&format!("{timer} {command}"));
    (time, lab.sh("cat ../peak 2>/dev/null || true").parse().ok())
}

fn main_job(files: usize, worktrees: usize) -> Vec<(&'static str, Cost)> {
    let (lab, all) = (Lab::source(None, files), names(1, worktrees));
    let spawn = cost(&lab, &Contender::Boop.make(&all));
    lab.sh("git boop wait");
    work_in(&lab, &all);
    let (status, land, cleanup) =
        (cost(&lab, "git boop status"), cost(&lab, "git boop land --all"), cost(&lab, "git boop cleanup"));
    lab.expect("git ls-files 'w*.txt' | wc -l; git branch | wc -l", format!("{worktrees}\n1"));
    lab.settle();
    vec![("spawn", spawn), ("status", status), ("land", land), ("cleanup", cleanup)]
}

fn branches(count: usize) -> Vec<(&'static str, Cost)> {
    let lab = Lab::source(None, 20);
    lab.add_branches(count / 3);
    let cleanup = cost(&lab, "git boop cleanup --all-branches");
    lab.expect("git branch | wc -l", count / 3 + 1);
    lab.settle();
    vec![("cleanup", cleanup)]
}

fn tasks(count: usize) -> Vec<(&'static str, Cost)> {
    let lab = Lab::source(None, 20);
    lab.sh("mkdir ../tasks");
    for number in 0..count {
        // They rewrite a few files, so that the checkout does not grow with them.
        let needs = number.checked_sub(20).map_or(String::new(), |earlier| format!("needs: t{earlier}\n"));
        std::fs::write(
            lab.repository().join(format!("../tasks/t{number}.md")),
            format!("---\n{needs}---\necho {number} >lane{}", number % 20),
        )
        .unwrap();
    }
    let run = cost(&lab, "git boop run ../tasks --agent shell --jobs 8");
    lab.expect("git rev-list --no-merges --count main", count + 1);
    lab.settle();
    vec![("run", run)]
}

/// For each verb, the run that took the median time.
fn typical(rounds: Vec<Vec<(&'static str, Cost)>>) -> Vec<(&'static str, Cost)> {
    (0..rounds[0].len()).map(|verb| median(&rounds.iter().map(|round| round[verb]).collect::<Vec<_>>())).collect()
}

pub(crate) fn report(rounds: usize) {
    type Scenario = fn(usize) -> Vec<(&'static str, Cost)>;
    let scenarios: [(&str, usize, Scenario); 4] = [
        ("files, in 2 worktrees", 5000, |files| main_job(files, 2)),
        ("worktrees", 16, |count| main_job(20, count)),
        ("branches", 300, branches),
        ("tasks", 200, tasks),
    ];
    println!("| Size | Verb | Time | At ten times | Factor | Memory | At ten times |\n|---|---|---|---|---|---|---|");
    for (unit, size, scenario) in scenarios {
        let (small, large) = (0..rounds).map(|_| (scenario(size), scenario(size * 10))).unzip();
        for ((verb, (small, less)), (_, (large, more))) in typical(small).into_iter().zip(typical(large)) {
            let [less, more] = [less, more]
                .map(|peak| peak.map_or(String::new(), |kib| format!("{:.0} MB", kib as f64 * 1024.0 / 1e6)));
            let (small, large) = (small.as_secs_f64(), large.as_secs_f64());
            println!(
                "| {size} {unit} | `{verb}` | {small:.2} s | {large:.2} s | {:.1} | {less} | {more} |",
                large / small
            );
        }
    }
}
