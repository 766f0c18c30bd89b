//! For generated states of a worktree, removing and undoing changes nothing.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const PATHS: &[&str] =
    &["README", "new", "src/a", "src/deep/b", "src", "sp ace/é", "-dash", "key.ignored", "text.crlf"];

/// Each acts on the path `$f`, and may fail on what an earlier one left.
const ACTIONS: &[&str] = &[
    r#"mkdir -p "$(dirname "$f")"; echo "step $step" >>"$f""#,
    r#"mkdir -p "$(dirname "$f")"; printf 'a\000\r\n%s' $step >"$f"; git add -f "$f""#,
    r#"rm -rf "$f""#,
    r#"rm -rf "$f"; mkdir -p "$f""#,
    r#"rm -rf "$f"; ln -s nowhere "$f""#,
    r#"chmod 750 "$f""#,
    r#"touch "$f"; git add -N "$f""#,
    r#"git rm -rq --cached "$f""#,
    r#"git mv "$f" "$f.moved""#,
    r#"git update-index --skip-worktree "$f"; echo hidden >>"$f""#,
    r#"git update-index --assume-unchanged "$f"; rm "$f""#,
    r#"git add -A; git commit -qm "Step $step""#,
    "git switch -q --detach",
    "git update-index --split-index",
    "git sparse-checkout set src/deep",
];

fn scripts() -> impl Strategy<Value = String> {
    let line = |(step, (path, action))| format!("step={step} f='./{path}'; {{ {action}; }} || true\n");
    prop::collection::vec((select(PATHS), select(ACTIONS)), 4..20)
        .prop_map(move |steps| steps.into_iter().enumerate().map(line).collect())
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1),
        cases: 24,
        max_shrink_iters: 40,
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    #[ignore = "slow: many generated worktrees"]
    fn remove_then_undo_is_the_identity(script in scripts(), format in select(&["sha1", "sha256"])) {
        let world = World::initialised_with(&format!("--object-format={format}"));
        for path in ["src/a", "src/deep/b", "sp ace/é", "-dash", "text.crlf"] {
            world.write(path, format!("{path}\n"));
        }
        world.commit(".gitattributes", "*.crlf eol=crlf\n");
        add(&world, "w");
        world.sh_in("w", &script);
        assert_goes_and_returns(&world, "worktree remove --force w", "");
    }
}
