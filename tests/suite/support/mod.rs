//! A temporary repository with a cleared environment, driven through the real `git`.

pub(crate) mod containers;
mod fixture;
pub(crate) mod http;
pub(crate) mod isolation;
mod pane;
mod processes;
mod run;
pub(crate) mod schema;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

pub(crate) use pane::Pane;
use predicates::prelude::*;
pub(crate) use processes::is_alive;
pub(crate) use run::{Cmd, Ran};
use serde_json::Value;
use tempfile::TempDir;

/// A script that waits until the test calls [`World::open_gate`].
pub(crate) const GATE: &str = "until [ -e \"$TEST_ROOT/gate\" ]; do sleep 0.02; done\n";

/// Has a debug build do without what macOS lacks. `.ci/like-macos` sets it.
const LIKE_MACOS: &str = "BOOP_TEST_LIKE_MACOS";

/// A directory with a home and the repository `app`. Dropping it ends every process started in it.
pub(crate) struct World {
    directory: TempDir,
    pub(crate) root: PathBuf,
    /// The main worktree, where commands run by default.
    pub(crate) main: PathBuf,
}

impl World {
    /// `app` is on `main`, with one commit that has `README` and a `.gitignore`.
    pub(crate) fn new() -> World {
        World::initialised_with("")
    }

    pub(crate) fn initialised_with(options: &str) -> World {
        let world = World::empty();
        world.sh(&format!("git init -q {options}"));
        world.write(".gitignore", "*.ignored\nnode_modules/\n");
        world.commit("README", "hello\n");
        world
    }

    /// `app` is an empty directory.
    pub(crate) fn empty() -> World {
        // A shell ignores Ctrl-C in a job that it starts with `&`, and every child of the tests would inherit that.
        // SAFETY: the default action runs no code of this program.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        let world = World { directory, main: root.join("app"), root };
        for name in ["app", "tmp"] {
            fs::create_dir(world.root.join(name)).unwrap();
        }
        let settings = "[user]\nname = Tester\nemail = tester@example.invalid\n[init]\ndefaultBranch = main\n\
                        [gc]\nauto = 0\n[maintenance]\nauto = false\n";
        world.write("../home/.gitconfig", settings);
        world
    }

    /// With the bare remote `../origin.git`, which has `main`.
    pub(crate) fn with_origin() -> World {
        let world = World::new();
        world.sh("git init -q --bare ../origin.git && git remote add origin \"$TEST_ROOT/origin.git\" && git push -qu origin main");
        world
    }

    /// Leaves the directory on the disk when this is dropped.
    pub(crate) fn keep(&mut self) {
        self.directory.disable_cleanup(true);
    }

    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Cmd {
        let inherited = std::env::var_os("PATH").unwrap();
        let path = [self.root.join("bin"), binaries()].into_iter().chain(std::env::split_paths(&inherited));
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.main).env("PATH", std::env::join_paths(path).unwrap());
        command.env("HOME", self.root.join("home")).env("TMPDIR", self.root.join("tmp")).env("TEST_ROOT", &self.root);
        command.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_CEILING_DIRECTORIES", &self.root).env("TZ", "UTC");
        command.env("BOOP_TEST_PATIENCE", "0").env("TMUX_TMPDIR", self.root.join("tmp"));
        command.envs(std::env::var_os(LIKE_MACOS).map(|value| (LIKE_MACOS, value)));
        Cmd::new(command)
    }

    /// `git boop ARGUMENTS`, split as a shell would. Nothing runs until `.ok()`, `.json()` and so on.
    pub(crate) fn boop(&self, arguments: &str) -> Cmd {
        self.command("git").arg("boop").args(shlex::split(arguments).unwrap())
    }

    pub(crate) fn script(&self, script: &str) -> Cmd {
        self.command("sh").args(["-ec", script])
    }

    /// Runs a script that must succeed, and gives its trimmed output.
    pub(crate) fn sh(&self, script: &str) -> String {
        self.script(script).ok().stdout.trim().to_owned()
    }

    /// Like [`World::sh`], in the worktree called `name`.
    pub(crate) fn sh_in(&self, name: &str, script: &str) -> String {
        self.script(script).at(self.worktree(name)).ok().stdout.trim().to_owned()
    }

    pub(crate) fn rev(&self, revision: &str) -> String {
        self.sh(&format!("git rev-parse '{revision}'"))
    }

    /// Paths are from the main worktree.
    pub(crate) fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.main.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub(crate) fn write_program(&self, path: impl AsRef<Path>, script: &str) {
        // Written by a child: a file that a thread of this process has had open may be "busy" to exec.
        fs::create_dir_all(self.main.join(&path).parent().unwrap()).unwrap();
        self.script("cat >\"$0\" && chmod +x \"$0\"").arg(path.as_ref()).stdin(format!("#!/bin/sh\n{script}\n")).ok();
    }

    #[track_caller]
    pub(crate) fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.main.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    pub(crate) fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.main.join(path).symlink_metadata().is_ok()
    }

    pub(crate) fn mode(&self, path: impl AsRef<Path>) -> u32 {
        self.main.join(path).metadata().unwrap().permissions().mode() & 0o777
    }

    /// Commits a file, and anything else that is new, in the main worktree.
    pub(crate) fn commit(&self, path: &str, content: &str) {
        self.write(path, content);
        self.script("git add -A && git commit -qm \"Change $0\"").arg(path).ok();
    }

    /// Writes the user's own configuration, which needs no trust.
    pub(crate) fn configure(&self, toml: &str) {
        self.write("../home/.config/boop/config.toml", toml);
    }

    pub(crate) fn worktree(&self, name: &str) -> PathBuf {
        self.main.join(".worktrees").join(name)
    }

    /// Starts a `shell` worker whose task is `script`.
    pub(crate) fn spawn(&self, name: &str, script: &str) -> Value {
        self.boop(&format!("spawn --agent shell {name} -m")).arg(script).json()["worktrees"][0].take()
    }

    /// A finished worker that ran `script` and committed the result.
    pub(crate) fn worked(&self, name: &str, script: &str) {
        let task = format!("set -e\n{script}\ngit add -A\ngit commit -qm 'Work of {name}'");
        self.boop(&format!("spawn --wait --agent shell {name} -m")).arg(task).ok();
    }

    pub(crate) fn status(&self, name: &str) -> Value {
        self.boop(&format!("status {name}")).json()["worktrees"][0].take()
    }

    pub(crate) fn branch_of(&self, name: &str) -> String {
        self.boop(&format!("worktree path {name}")).json()["worktrees"][0]["branch"].as_str().unwrap().to_owned()
    }

    pub(crate) fn branches(&self) -> Vec<String> {
        self.sh("git for-each-ref --format='%(refname:strip=2)' refs/heads").lines().map(str::to_owned).collect()
    }

    pub(crate) fn open_gate(&self) {
        self.write("../gate", "");
    }

    /// Waits for a file with a whole line in it, and gives that.
    #[track_caller]
    pub(crate) fn await_line(&self, path: impl AsRef<Path>) -> String {
        let path = self.main.join(path);
        eventually(&path.display().to_string(), || fs::read_to_string(&path).is_ok_and(|text| text.ends_with('\n')));
        self.read(path).trim().to_owned()
    }

    /// Nothing but `main` and its checkout, as in a new world.
    #[track_caller]
    pub(crate) fn assert_nothing_made(&self) {
        assert_eq!(self.branches(), ["main"]);
        assert_eq!(self.sh("git worktree list | wc -l"), "1");
        assert_eq!(self.sh("ls .worktrees .git/boop/worktrees 2>/dev/null | grep -v -e : -e '^$' || true"), "");
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.kill_everything();
    }
}

/// The folder `BOOP_BIN`, or else that of the binaries which cargo built.
pub(crate) fn binaries() -> PathBuf {
    let program = match std::env::var_os("BOOP_BIN") {
        // Were the program missing there, an installed one would be tested in its place.
        Some(folder) => Path::new(&folder).join("git-boop").canonicalize().expect("BOOP_BIN has no git-boop"),
        None => env!("CARGO_BIN_EXE_git-boop").into(),
    };
    program.parent().unwrap().to_owned()
}

/// Waits until `holds`. The deadline only turns a hang into a failure.
#[track_caller]
pub(crate) fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < run::PATIENCE, "still waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// One key of each object in a JSON list, as text.
#[track_caller]
pub(crate) fn column(list: &Value, key: &str) -> Vec<String> {
    let items = list.as_array().unwrap_or_else(|| panic!("not a list: {list}"));
    items.iter().map(|item| item[key].as_str().map_or_else(|| item[key].to_string(), str::to_owned)).collect()
}

#[track_caller]
pub(crate) fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(predicate::str::contains(part).eval(&text), "expected `{part}` in:\n{text}");
}
