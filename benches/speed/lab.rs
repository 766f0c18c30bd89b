//! A scratch repository to measure in, with a home of its own.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use tempfile::TempDir;

const IDENTITY: &str = "Bench <bench@example.invalid> 1700000000 +0000";

pub(crate) struct Lab {
    root: TempDir,
}

pub(crate) fn median<T: Ord + Copy>(samples: &[T]) -> T {
    let mut sorted = samples.to_vec();
    sorted.sort();
    sorted[sorted.len() / 2]
}

/// With that of its children. It reads `/proc`, so it is for Linux.
pub(crate) fn share_of_a_core(pid: u32, period: Duration) -> f64 {
    let seconds = || {
        let figures = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
        figures.split(' ').skip(13).take(4).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
    };
    let before = seconds();
    thread::sleep(period);
    (seconds() - before) / period.as_secs_f64()
}

/// The same text for the same seed, about as compressible as source code.
fn text(seed: usize, lines: usize) -> String {
    let mut state = seed as u64 + 1;
    (0..lines).fold(String::new(), |mut text, line| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        writeln!(text, "    let value_{line} = compute({}, options);", state >> 44).unwrap();
        text
    })
}

/// One commit for `git fast-import`, on top of `parents`, that writes `files`.
fn commit(branch: &str, parents: &str, files: impl IntoIterator<Item = (String, String)>) -> String {
    let header =
        format!("commit refs/heads/{branch}\ncommitter {IDENTITY}\ndata {}\n{branch}\n{parents}", branch.len());
    let changes =
        files.into_iter().map(|(path, content)| format!("M 100644 inline {path}\ndata {}\n{content}\n", content.len()));
    header + &changes.collect::<String>() + "\n"
}

impl Lab {
    fn empty() -> Lab {
        let lab = Lab { root: tempfile::tempdir().unwrap() };
        fs::create_dir(lab.repository()).unwrap();
        let settings =
            "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";
        fs::write(lab.root.path().join(".gitconfig"), settings).unwrap();
        lab
    }

    /// A copy of the `given` repository, or else a generated one with so many files.
    pub(crate) fn source(given: Option<PathBuf>, files: usize) -> Lab {
        if let Some(given) = given {
            return Lab::clone_of(&given.canonicalize().unwrap());
        }
        let lab = Lab::empty();
        lab.sh("git init -q -b main");
        lab.import(&commit(
            "main",
            "",
            (0..files).map(|file| (format!("src/{}/{file}.rs", file / 25), text(file, 200))),
        ));
        lab.sh("git reset -q --hard");
        lab
    }

    pub(crate) fn clone_of(source: &Path) -> Lab {
        let lab = Lab::empty();
        lab.sh(&format!("git clone -q '{}' . && git switch -qC main && git remote remove origin", source.display()));
        lab.sh("git for-each-ref --format='delete %(refname)' refs/heads | grep -v /main$ | git update-ref --stdin");
        lab
    }

    pub(crate) fn repository(&self) -> PathBuf {
        self.root.path().join("repo")
    }

    fn import(&self, stream: &str) {
        fs::write(self.root.path().join("stream"), stream).unwrap();
        self.sh("git fast-import --quiet <../stream");
    }

    /// Adds so many branches of each kind: merged, squashed and open. Each has two commits.
    pub(crate) fn add_branches(&self, each: usize) {
        let start = format!("from {}\n", self.sh("git rev-parse main"));
        let mut stream = format!("reset refs/heads/main\n{start}\n");
        for number in 0..each {
            for kind in ["merged", "squashed", "open"] {
                let name = format!("{kind}-{number}");
                let file = |lines| [(format!("{kind}/{number}.rs"), text(number, lines))];
                stream += &(commit(&name, &start, file(10)) + &commit(&name, "", file(20)));
                match kind {
                    "merged" => stream += &commit("main", &format!("merge refs/heads/{name}\n"), file(20)),
                    "squashed" => stream += &commit("main", "", file(20)),
                    _ => {}
                }
            }
        }
        self.import(&stream);
        self.sh("git reset -q --hard");
    }

    /// Adds a branch for each name, with one commit that adds the file of that name.
    pub(crate) fn add_one_file_branches(&self, names: &[String]) {
        let start = format!("from {}\n", self.sh("git rev-parse main"));
        self.import(&names.iter().map(|name| commit(name, &start, [(name.clone(), name.clone())])).collect::<String>());
    }

    pub(crate) fn command(&self, script: &str) -> Command {
        let binaries = crate::support::binaries();
        let mut command = Command::new("sh");
        command.args(["-ec", script]).current_dir(self.repository()).env_clear().env("HOME", self.root.path());
        command
            .env("PATH", format!("{}:{}", binaries.display(), env::var("PATH").unwrap()))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command.env("WORKTRUNK_WORKTREE_PATH", "{{ repo_path }}/.worktrees/{{ branch }}");
        command
    }

    /// Runs a script that must succeed, and gives its trimmed output.
    pub(crate) fn sh(&self, script: &str) -> String {
        let output = self.command(script).output().unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// Times a script until it returns, after earlier writes have reached the disk.
    pub(crate) fn time(&self, script: &str) -> Duration {
        self.sh("sync");
        self.time_as_is(script)
    }

    /// The median of several runs of a script that changes nothing.
    pub(crate) fn time_repeatedly(&self, script: &str, runs: usize) -> Duration {
        self.sh("sync");
        median(&(0..runs).map(|_| self.time_as_is(script)).collect::<Vec<_>>())
    }

    fn time_as_is(&self, script: &str) -> Duration {
        // A file, not a pipe, which work left in the background could hold open.
        let log = self.root.path().join("output");
        let output = fs::File::create(&log).unwrap();
        let mut command = self.command(script);
        command.stdout(output.try_clone().unwrap()).stderr(output);
        let began = Instant::now();
        let status = command.status().unwrap();
        let time = began.elapsed();
        assert!(status.success(), "{script}\n{}", fs::read_to_string(log).unwrap());
        time
    }

    /// Checks the work that was just timed.
    pub(crate) fn expect(&self, script: &str, expected: impl ToString) {
        assert_eq!(self.sh(script), expected.to_string(), "{script}");
    }

    /// Lets deletion in the background end, so that the next measurement does not pay for it.
    pub(crate) fn settle(&self) {
        self.sh("while find .git/boop/unswept .git/boop/doomed .git/wt/trash -mindepth 1 -maxdepth 1 2>/dev/null | grep -q .; do sleep 0.1; done");
    }
}
