//! A tiny repository with a check, in which the user has unsaved work of every kind.

use std::sync::LazyLock;

use super::agents::{BROKEN, Task};
use super::dice::Dice;
use super::remote::Remote;
use crate::support::World;

pub(super) const REMOTE: &str = "../origin.git";
/// Each holds the text of [`users_text`].
pub(super) const USERS_FILES: [&str; 4] = ["README", "staged", "untracked", "notes.ignored"];
pub(super) const USERS_CHANGES: [&str; 3] = [" M README", "A  staged", "?? untracked"];

pub(super) fn users_text(file: &str) -> String {
    format!("the user's {file}\n")
}

static HAS_REFTABLE: LazyLock<bool> =
    LazyLock::new(|| World::empty().script("git init --ref-format=reftable").run().code == Some(0));

#[derive(Debug, Clone, Copy)]
pub(super) struct Variant {
    pub(super) strategy: &'static str,
    pub(super) is_reftable: bool,
    /// A hook that does nothing draws out the moments in which git holds the locks of refs.
    pub(super) has_hook: bool,
}

impl Variant {
    pub(super) fn roll(dice: &mut Dice) -> Variant {
        let strategy = dice.pick(&["merge", "squash", "rebase"]);
        Variant {
            strategy,
            is_reftable: dice.pick(&[false, false, true]) && *HAS_REFTABLE,
            has_hook: dice.pick(&[false, true]),
        }
    }

    pub(super) fn is_possible(self) -> bool {
        !self.is_reftable || *HAS_REFTABLE
    }
}

pub(super) struct Stage {
    pub(super) world: World,
    /// The values of the target that the command is meant to take back.
    pub(super) undone: Vec<String>,
    pub(super) remote: Option<Remote>,
}

impl Stage {
    pub(super) fn new(variant: Variant) -> Stage {
        let world = World::empty();
        // Like a test runner that tidies up, the check exits with 0 when it is signalled. Only a real pass is logged.
        let check = format!(
            r#"trap 'exit 0' INT TERM
            head=$(git rev-parse HEAD)
            git grep -q {BROKEN}
            [ $? = 1 ] && [ "$head" = "$BOOP_COMMIT" ] && echo "$head" >>"$TEST_ROOT/passed""#
        );
        world.write("../check", check);
        world.configure(&format!("[land]\nstrategy = '{}'\nverify = '. \"$TEST_ROOT/check\"'\n", variant.strategy));
        world.write("../markers", "");
        world.write(".gitignore", "*.ignored\n");
        for file in ["README", "shared", "old-a", "old-b"] {
            world.write(file, format!("{file}\n"));
        }
        let format = if variant.is_reftable { "--ref-format=reftable" } else { "" };
        world.sh(&format!(
            "git init -q --template= {format}; git add -A; git commit -qm Start; git rev-parse HEAD >../passed"
        ));
        for file in USERS_FILES {
            world.write(file, users_text(file));
        }
        world.sh("git add staged");
        if variant.has_hook {
            world.write_program(".git/hooks/reference-transaction", "cat >/dev/null");
        }
        Stage { world, undone: Vec::new(), remote: None }
    }

    /// Adds `origin`, on which somebody else has put a commit that passed the check.
    pub(super) fn add_remote(&mut self) {
        let remote = self.remote.insert(Remote::serve(self.world.main.join(REMOTE)));
        self.world.sh(&format!(
            "git clone -q --template= --bare -c core.logAllRefUpdates=true -c receive.autogc=false . {REMOTE}
            git remote add -f origin {}; git branch -qu origin/main
            cd {REMOTE}; git commit-tree -p main -m Elsewhere main: | tee -a ../passed | xargs git update-ref refs/heads/main",
            remote.url()
        ));
    }

    /// In the folder `../tasks`.
    pub(super) fn write_tasks(&self, tasks: &[Task]) {
        for task in tasks {
            self.world.write(format!("../tasks/{}.md", task.name), task.text());
        }
    }

    /// Gives each task a worktree whose worker is done.
    pub(super) fn work_on(&self, tasks: &[Task]) {
        self.write_tasks(tasks);
        let files = tasks.iter().map(|task| format!("../tasks/{}.md", task.name));
        self.world.boop("spawn --wait --no-fetch --agent shell").args(files).ok();
    }
}
