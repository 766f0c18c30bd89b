//! A verb that is about to be cut short, and what must hold afterwards.

use super::{assert_kept, git_locks};
use crate::support::{World, column, eventually};

#[derive(Debug, Clone, Copy, Hash)]
pub(super) enum Verb {
    Spawn,
    Land,
    Cleanup,
    UndoCleanup,
    UndoLand,
}

/// A repository in which `verb` has work to do, and in which the user has unsaved work of every kind.
pub(super) struct Scene {
    pub(super) world: World,
    verb: Verb,
    /// The tips of the workers' branches.
    tips: Vec<String>,
}

pub(super) const NAMES: [&str; 2] = ["a", "b"];
pub(super) const SPAWN: &str = "spawn --agent shell a::../task b::../task";
pub(super) const TASK: &str =
    "set -e; mkdir $BOOP_NAME; echo work >>$BOOP_NAME/file; seq 5000 >$BOOP_NAME/long; git rm -q old-$BOOP_NAME
git add -A; git commit -qm $BOOP_NAME; echo notes >notes.ignored";
const USERS_CHANGES: &str = "M README\nA  staged\n?? untracked";

impl Scene {
    pub(super) fn before(verb: Verb) -> Scene {
        let world = World::new();
        world.write("../task", TASK);
        world.sh("seq 4000 >old-a; echo b >old-b; echo .env >>.gitignore; git add -A; git commit -qm Old
            echo edited >README; echo staged >staged; git add staged; echo untracked >untracked; echo KEY=1 >.env");
        let earlier: &[&str] = match verb {
            Verb::Spawn => &[],
            Verb::Land => &[SPAWN, "wait"],
            Verb::Cleanup | Verb::UndoLand => &[SPAWN, "wait", "land --all"],
            Verb::UndoCleanup => &[SPAWN, "wait", "land --all", "cleanup"],
        };
        let mut tips = Vec::new();
        for &arguments in earlier {
            world.boop(arguments).ok();
            if arguments == "wait" {
                tips.extend(NAMES.map(|name| world.sh_in(name, "git rev-parse HEAD")));
            }
        }
        Scene { world, verb, tips }
    }

    pub(super) fn arguments(&self) -> &'static str {
        match self.verb {
            Verb::Spawn => SPAWN,
            Verb::Land => "land --all --verify true",
            Verb::Cleanup => "cleanup",
            Verb::UndoCleanup | Verb::UndoLand => "undo",
        }
    }

    /// What has to hold after the next command, whatever became of the one before.
    pub(super) fn assert_whole(&self) {
        let world = &self.world;
        world.boop("wait").run();
        // A git command that writes to the checkout outlives boop, and recovery waits for it.
        eventually("recovery", || world.boop("status").ok().code == Some(0) && !world.exists(".git/boop/landing.json"));
        eventually("git's locks to go", || git_locks(world).is_empty());
        assert_eq!(world.sh("git status --porcelain"), USERS_CHANGES);
        assert_eq!(world.sh("cat README staged untracked .env"), "edited\nstaged\nuntracked\nKEY=1");
        assert_kept(world, &self.tips);
    }

    pub(super) fn assert_repeating_finishes(&self) {
        let world = &self.world;
        let has_worktrees = || NAMES.iter().all(|name| world.worktree(name).exists());
        // Only an `undo` that has run to its end is followed by one that goes further back.
        let is_undone = match self.verb {
            Verb::UndoCleanup => has_worktrees(),
            Verb::UndoLand => !world.exists("a"),
            _ => false,
        };
        if !is_undone || world.exists(".git/boop/undo.json") {
            world.boop(self.arguments()).ok();
        }
        world.boop("wait").ok();
        let is_landed = !matches!(self.verb, Verb::Spawn | Verb::UndoLand);
        for name in NAMES {
            assert_eq!((world.exists(name), world.exists(format!("old-{name}"))), (is_landed, !is_landed));
        }
        if let Verb::Cleanup = self.verb {
            world.assert_nothing_made();
            for name in NAMES {
                world.boop("undo").arg(name).ok();
            }
        }
        for name in NAMES {
            let found = world.sh_in(name, &format!("cat {name}/file notes.ignored; head -n1 .env; git status -s"));
            assert_eq!(found, "work\nnotes\nKEY=1");
        }
        assert_eq!(column(&world.boop("status").json()["worktrees"], "state"), ["done"; 2]);
        self.assert_whole();
    }
}
