//! Several clones on one tracker and one remote.

use super::states;
use super::tracker::Tracked;
use crate::support::Ran;

#[test]
#[ignore = "needs bd in the directory BOOP_TEST_BEADS, and MySQL in BOOP_TEST_MYSQL"]
fn three_clones_do_and_land_each_issue_once() {
    let tracked = Tracked::new();
    let world = &tracked.world;
    let ids = ["t-1", "t-2", "t-3", "t-4", "t-5", "t-6", "t-7"];
    // No issue ends until each clone has one, so that all three take part and land at the same time.
    let meet = "touch \"$TEST_ROOT/at-${BOOP_MAIN##*/}\"\n\
                until [ $(ls $TEST_ROOT | grep -c ^at-) = 3 ]; do sleep 0.02; done";
    for id in &ids[..6] {
        tracked.issue(id, "", &format!("{meet}\necho {id} >>{id}.out"));
    }
    tracked.issue("t-7", "--deps t-1,t-2,t-3", "cat t-1.out t-2.out t-3.out; echo t-7 >>t-7.out");
    let clones = ["one", "two", "three"].map(|name| {
        world.sh(&format!("git clone -q ../origin.git ../{name}"));
        format!("../{name}")
    });
    let loops = clones.map(|clone| tracked.run_loop("--prefix t --run --land --push -j2 --json").at(clone).start());
    let mut reported = Vec::new();
    for ran in loops.map(Ran::of) {
        assert_eq!(ran.code, Some(0), "{ran:?}");
        reported.extend(states(&ran.json()).split(' ').map(str::to_owned));
    }
    reported.sort();
    assert_eq!(reported, ids.map(|id| format!("{id}:landed")));
    assert_eq!(world.sh("sort ../starts"), ids.join("\n"));
    assert_eq!(world.sh("git pull -q; cat *.out"), ids.join("\n"));
    assert_eq!(tracked.statuses(), ids.map(|id| format!("{id}:closed")).join(" "));
}
