//! Generated histories, landed by boop and merged by git.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::assert_settled;
use crate::support::World;

const PATHS: [&str; 6] = ["a", "b", "list.union", "dir/c", "dir/d", "other"];
const BRANCHES: [&str; 4] = ["main", "one", "two", "three"];

/// A shell line that changes some files. One that does not apply fails, and is skipped.
fn change() -> impl Strategy<Value = String> {
    let path = || prop::sample::select(&PATHS[..]);
    prop_oneof![
        8 => (path(), 1..12, any::<u8>()).prop_map(|(path, line, text)| {
            format!("sed '{line}s/$/ {text}/' {path} >../edited && cat ../edited >{path}")
        }),
        2 => (path(), 0..2).prop_map(|(path, suffix)| format!("git mv {path} {path}{suffix}")),
        1 => path().prop_map(|path| format!("git rm -r {path}")),
        1 => path().prop_map(|path| format!("chmod +x {path}")),
        1 => path().prop_map(|path| format!("rm {path} && mkdir {path} && echo inner >{path}/inner")),
        1 => (0..2, 0..2).prop_map(|(name, text)| format!("echo {text} >dir/new{name}")),
        1 => Just("git mv dir moved".to_owned()),
        3 => prop::sample::select(&BRANCHES[..]).prop_map(|other| format!("git merge -q {other} || git merge --abort")),
    ]
}

fn world_with(history: &[(&str, String)]) -> World {
    let world = World::new();
    world.write(".gitattributes", "*.union merge=union\n");
    for path in PATHS {
        world.write(path, (0..12).map(|line| format!("{path} line {line}\n")).collect::<String>());
    }
    let commits = history.iter().map(|(branch, change)| {
        format!("git switch -q {branch}; ({change}) || true; git add -A; git commit -q --allow-empty -m Change\n")
    });
    world.sh(&format!(
        "git add -A; git commit -qm Files; git branch one; git branch two; git branch three\n{}git switch -q main",
        commits.collect::<String>()
    ));
    world
}

/// Git names a file that it moves aside after the side that it came from, as in `a~HEAD`.
fn without_labels<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    paths.filter_map(|path| path.split('~').next()).collect()
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(4), cases: 24, max_shrink_iters: 32, failure_persistence: None, ..Config::default()
    })]

    #[test]
    #[ignore = "slow: many generated histories"]
    fn trees_and_conflicts_agree_with_git_merge(
        history in vec((prop::sample::select(&BRANCHES[..]), change()), 6..14),
        squashes in any::<bool>(),
    ) {
        // A squash leaves no trace of the commits that two branches share.
        let history: Vec<_> = history.into_iter().filter(|(_, change)| !(squashes && change.contains("merge"))).collect();
        let world = world_with(&history);
        world.sh("git worktree add -q --detach ../by-git main");
        let (strategy, flag) = if squashes { ("squash", "--squash") } else { ("merge", "") };
        let report = world.boop(&format!("land one two three --json --strategy {strategy}")).run().json();
        for (name, result) in BRANCHES[1..].iter().zip(report["results"].as_array().unwrap()) {
            let merge = format!("git merge {flag} {name} && git commit --allow-empty -m Merged");
            if world.script(&merge).at("../by-git").run().code == Some(0) {
                let commit = result["commit"].as_str().unwrap_or_else(|| panic!("git merges it: {result}"));
                prop_assert_eq!(world.rev(&format!("{commit}^{{tree}}")), world.sh("git -C ../by-git write-tree"));
            } else {
                let unmerged = world.sh("cd ../by-git; git diff --name-only --diff-filter=U; git reset -q --hard");
                let files = result["files"].as_array().unwrap().iter().map(|file| file.as_str().unwrap());
                prop_assert_eq!(&result["outcome"], "conflict");
                prop_assert_eq!(without_labels(files), without_labels(unmerged.lines()));
            }
        }
        prop_assert_eq!(world.rev("main^{tree}"), world.sh("git -C ../by-git write-tree"));
        assert_settled(&world);
    }
}
