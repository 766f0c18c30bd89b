//! What a fleet costs its host, and how much faster it is than one machine. All clones are on this machine.

use std::time::Duration;

use crate::lab::Lab;

/// One run of a folder.
struct Figures {
    time: Duration,
    pushes: usize,
    lost_races: usize,
    checks: usize,
    /// The fewest and the most tasks that one machine has landed.
    shares: String,
}

/// Each task after the first wave needs one from the wave before.
fn measure(clones: usize, tasks: usize, task_seconds: usize, check: &str) -> Figures {
    let lab = Lab::source(None, 20);
    lab.sh(&format!(
        "mkdir tasks; for n in $(seq {tasks}); do
           {{ [ $n -le 40 ] || printf -- '---\\nneeds: t%s\\n---\\n' $((n - 40)); echo \"sleep {task_seconds}; touch t$n\"; }} >tasks/t$n.md
         done
         git add -A; git commit -qm Tasks; git clone -q --bare . ../origin.git; : >../checks
         for n in $(seq {clones}); do
           git clone -q ../origin.git ../m$n
           printf '#!/bin/sh\\necho >>%s/pushes\\nexec git-receive-pack \"$@\"\\n' \"$HOME\" >../counted; chmod +x ../counted
           git -C ../m$n config remote.origin.receivepack \"$HOME/counted\"
         done"
    ));
    let time = lab.time(&format!(
        "for n in $(seq {clones}); do
           git -C ../m$n boop -v run tasks --shared --agent shell --jobs 1 --verify '{check}' >../m$n.log 2>&1 & runs=\"$runs $!\"
         done
         for run in $runs; do wait $run || {{ tail ../m*.log; exit 1; }}; done"
    ));
    lab.expect("git -C ../origin.git ls-tree --name-only main | grep -c '^t[0-9]'", tasks);
    let count = |script: &str| lab.sh(script).parse().unwrap();
    Figures {
        time,
        pushes: count("wc -l <../pushes"),
        lost_races: count("cat ../m*.log | grep -c 'lost a race' || true"),
        checks: count("wc -l <../checks"),
        shares: lab.sh("grep -hc '^t[0-9]*: landed' ../m*.log | sort -n | sed -n '1p; $p' | xargs | sed 's/ / to /'"),
    }
}

pub(crate) fn report() {
    println!(
        "| Clones | Tasks | Time | Pushes a task | Lost races | Checks | Tasks a machine |\n|---|---|---|---|---|---|---|"
    );
    for (clones, tasks) in [(3, 30), (20, 100)] {
        let Figures { time, pushes, lost_races, checks, shares } =
            measure(clones, tasks, 2, "echo >>$HOME/checks; sleep 2");
        let (seconds, each) = (time.as_secs(), pushes as f64 / tasks as f64);
        println!("| {clones} | {tasks} | {seconds} s | {each:.2} | {lost_races} | {checks} | {shares} |");
    }
    let [one, five] = [1, 5].map(|clones| measure(clones, 30, 5, "").time.as_secs_f64());
    println!(
        "\n30 tasks that sleep 5 s take {one:.0} s on one machine, and {five:.0} s on five: {:.2} times as fast.",
        one / five
    );
}
