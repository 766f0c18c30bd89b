//! What the queue costs with a real check: runs of that check, runs of a fixer, and time in several lanes.

use std::time::Duration;

use crate::lab::Lab;

const SILENT: &str = "! ls bad* >/dev/null 2>&1";

fn lines(lab: &Lab, file: &str) -> usize {
    lab.sh(&format!("wc -l <../{file}")).parse().unwrap()
}

struct Searched {
    runs: usize,
    loose_objects: usize,
    time: Duration,
}

/// Lands `count` branches, of which every `every`th is bad.
fn search(count: usize, every: usize, flags: &str, check: &str) -> Searched {
    let lab = Lab::source(None, 20);
    let names: Vec<_> =
        (1..=count).map(|number| format!("{}{number}", if number % every == 0 { "bad" } else { "ok" })).collect();
    lab.add_one_file_branches(&names);
    let land = format!("git boop land {} --retries 0 {flags} --verify 'echo >>$HOME/runs; {check}'", names.join(" "));
    let time = lab.time(&format!("{land} || [ $? = 3 ]"));
    lab.expect("git ls-files 'ok*' | wc -l; git ls-files 'bad*'", count - count / every);
    Searched {
        runs: lines(&lab, "runs"),
        loose_objects: lab.sh("git count-objects | cut -d' ' -f1").parse().unwrap(),
        time,
    }
}

fn runs_for_ten_commands() -> usize {
    let lab = Lab::source(None, 20);
    lab.add_one_file_branches(&Vec::from_iter((1..=10).map(|number| format!("ok{number}"))));
    lab.time("for n in $(seq 10); do git boop land ok$n --verify 'echo >>$HOME/runs; sleep 1' & done; wait");
    lab.expect("git ls-files 'ok*' | wc -l", 10);
    lines(&lab, "runs")
}

fn fixes_for_twelve_tasks() -> usize {
    let lab = Lab::source(None, 20);
    let fix = "echo >>$HOME/fixes; sleep 1; grep -v '^[<=>]' shared >kept; mv kept shared";
    lab.sh("mkdir ../tasks; touch shared ../fixes; git add shared; git commit -qm Shared");
    for number in 1..=12 {
        let task = format!("if [ $BOOP_PHASE = fix ]; then {fix}; else echo {number} >>shared; fi");
        std::fs::write(lab.repository().join(format!("../tasks/t{number}.md")), task).unwrap();
    }
    // The first check lasts until all tasks have ended, so each of the others conflicts.
    lab.time("git boop run ../tasks --agent shell --jobs 2 --fix --verify '[ -e $HOME/first ] || { touch $HOME/first; sleep 8; }'");
    lab.expect("wc -l <shared", 12);
    lab.settle();
    lines(&lab, "fixes")
}

pub(crate) fn report() {
    println!("| Work | Counted | Result | Target |\n|---|---|---|---|");
    let row = |work: &str, counted: &str, result: String, target: &str| {
        println!("| {work} | {counted} | {result} | {target} |")
    };
    row("100 good branches", "Runs of the check", search(100, 101, "", SILENT).runs.to_string(), "1");
    row("Ten `land` commands at once", "Runs", runs_for_ten_commands().to_string(), "3");
    for (count, output, check, target) in [
        (100, "says nothing", SILENT, "58"),
        (100, "names every bad file", "! ls bad*", "35"),
        (100, "names the first bad file", "! ls bad* 2>/dev/null | head -n 1 | grep .", "35"),
        (300, "says nothing", SILENT, "165"),
    ] {
        let Searched { runs, loose_objects, .. } = search(count, 10, "", check);
        let work = format!("{count} branches, every tenth bad; the output {output}");
        row(&work, "Runs; loose objects", format!("{runs}; {loose_objects}"), target);
    }
    let [one, four] =
        [1, 4].map(|jobs| search(100, 10, &format!("--check-jobs {jobs}"), &format!("sleep 1; {SILENT}")));
    let (slow, quick) = (one.time.as_secs_f64(), four.time.as_secs_f64());
    let result = format!("{:.2}: {quick:.1} s against {slow:.1} s, with {} runs", quick / slow, four.runs);
    row("The silent 100 with a check of one second", "Time at 4 jobs against 1", result, "0.55");
    row("Twelve tasks in one file, at 2 jobs", "Runs of a fixer", fixes_for_twelve_tasks().to_string(), "12");
}
