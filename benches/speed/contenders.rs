//! The same work, as each contender does it.

use std::time::{Duration, Instant, SystemTime};

use crate::lab::{Lab, median};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Contender {
    Git,
    Worktrunk,
    Boop,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Work {
    Make,
    MakeOnAllCores,
    Warm,
    MakeFromSpares,
    Status,
    StatusUncommitted,
    Land,
    CleanUp,
    CleanUpWhole,
    Prune,
    IdleCleanup,
    Path,
}

/// `w1 w2 ...`
pub(crate) fn names(first: usize, last: usize) -> String {
    (first..=last).map(|number| format!("w{number} ")).collect()
}

/// Gives each worktree a commit of its own, and the fresh index that working in one leaves.
pub(crate) fn work_in(lab: &Lab, names: &str) {
    lab.sh(&format!("sleep 1; git status; for w in {names}; do (cd .worktrees/$w; git status; echo $w >$w.txt; git add $w.txt; git commit -qm $w); done"));
}

impl Contender {
    fn choose<T>(self, git: T, worktrunk: T, boop: T) -> T {
        match self {
            Contender::Git => git,
            Contender::Worktrunk => worktrunk,
            Contender::Boop => boop,
        }
    }

    pub(crate) fn make(self, names: &str) -> String {
        self.choose(
            format!("for w in {names}; do git worktree add -q -b $w .worktrees/$w main; done"),
            format!("for w in {names}; do wt switch --create $w --no-cd; done"),
            format!("git boop spawn --agent shell {names} -m true"),
        )
    }

    pub(crate) fn measure(self, source: &Lab) -> Vec<(Work, Duration)> {
        let mut times = self.main_job(&Lab::clone_of(&source.repository()));
        times.extend(self.prune(source, 100).map(|time| (Work::Prune, time)));
        let small = Lab::source(None, 20);
        if self == Contender::Git {
            times.push((Work::IdleCleanup, small.time_repeatedly("git status; git status; git status", 51)));
        } else if self == Contender::Boop {
            small.sh("git boop worktree add w");
            times.push((Work::IdleCleanup, small.time_repeatedly("git boop cleanup -q", 51)));
            times.push((Work::Path, small.time_repeatedly("git boop worktree path w", 51)));
        }
        times
    }

    fn main_job(self, lab: &Lab) -> Vec<(Work, Duration)> {
        let all = names(1, 16);
        lab.sh("echo /.worktrees >>.git/info/exclude");
        let made = lab.time(&self.make(&names(1, 8)));
        let mut times = vec![(Work::Make, made)];
        let more = names(9, 16);
        match self {
            Contender::Git => {
                let cores = std::thread::available_parallelism().unwrap();
                let script = format!(
                    "for w in {more}; do git worktree add -q --no-checkout -b $w .worktrees/$w main; done
                    printf '.worktrees/%s\\n' {more} | xargs -P {cores} -I @ git -C @ reset -q --hard"
                );
                times.push((Work::MakeOnAllCores, lab.time(&script)));
            }
            Contender::Worktrunk => drop(lab.sh(&self.make(&more))),
            Contender::Boop => {
                times.extend([(Work::MakeOnAllCores, made), (Work::Warm, lab.time("git boop worktree warm 8"))]);
                lab.settle();
                lab.expect("ls .git/boop/spares | wc -l", 8);
                times.push((Work::MakeFromSpares, lab.time(&self.make(&more))));
                lab.expect("git boop wait >/dev/null; ls .git/boop/spares | wc -l", 0);
            }
        }
        // With a new index, git compares the content of every file.
        let differences = "git read-tree HEAD; git status --porcelain";
        lab.expect(
            &format!("for w in {all}; do (cd .worktrees/$w; {differences}); done; git worktree list | wc -l"),
            17,
        );
        work_in(lab, &all);

        let by_git = format!(
            "for w in {all}; do echo $w; git -C .worktrees/$w status --porcelain; git rev-list --left-right --count main...$w; done"
        );
        let status = self.choose(&*by_git, "wt list", "git boop status");
        times.push((Work::Status, lab.time_repeatedly(status, 15)));
        let is_one_ahead = self.choose("^0.1$", "w[0-9].*↑1", "^w[0-9].* 1  *+1 -0");
        lab.expect(&format!("grep -c '{is_one_ahead}' ../output"), 16);
        lab.sh(&format!("for w in {all}; do echo $w >.worktrees/$w/$w.draft; done"));
        times.push((Work::StatusUncommitted, lab.time_repeatedly(status, 15)));
        lab.sh("rm .worktrees/*/*.draft");

        times.push((
            Work::Land,
            lab.time(&self.choose(
                format!("for w in {all}; do git merge -q --no-edit $w; done"),
                format!("for w in {all}; do wt -C .worktrees/$w merge main --no-remove --no-squash; done"),
                "git boop land --all".to_owned(),
            )),
        ));
        lab.expect("git status --porcelain; git ls-files 'w[0-9]*.txt' | wc -l", 16);

        let by_git = format!("for w in {all}; do git worktree remove .worktrees/$w; git branch -qd $w; done");
        let returned = lab.time(&self.choose(by_git, format!("wt remove {all}"), "git boop cleanup".to_owned()));
        let since = Instant::now();
        lab.settle();
        times.extend([(Work::CleanUp, returned), (Work::CleanUpWhole, returned + since.elapsed())]);
        lab.expect("git worktree list | wc -l; git branch | wc -l; find . -path './.worktrees/w*' | wc -l", "1\n1\n0");
        times
    }

    /// In megabytes, by what the file system has left. `du` would count shared blocks for each file.
    pub(crate) fn disk_use_of_8(self, source: &Lab) -> u64 {
        let lab = Lab::clone_of(&source.repository());
        let free = || {
            lab.sh("sync");
            let space = rustix::fs::statvfs(lab.repository()).unwrap();
            space.f_bfree * space.f_frsize
        };
        let before = free();
        lab.sh(&self.make(&names(1, 8)));
        lab.sh(self.choose("true", "true", "git boop wait"));
        before.saturating_sub(free()) / 1_000_000
    }

    /// Plain git cannot tell that a branch was squashed.
    pub(crate) fn prune(self, source: &Lab, each: usize) -> Option<Duration> {
        let script = self.choose(None, Some("wt step prune --min-age 0s"), Some("git boop cleanup --all-branches"))?;
        let lab = Lab::clone_of(&source.repository());
        lab.add_branches(each);
        let time = lab.time(script);
        lab.settle();
        lab.expect("git branch --list 'open-*' | wc -l; git branch | wc -l", format!("{each}\n{}", each + 1));
        Some(time)
    }
}

/// How soon `wait` notices an exit, and how large the program is.
pub(crate) fn wait_and_size() -> String {
    let lab = Lab::source(None, 20);
    let delay = |number| {
        lab.sh(&format!(
            "git boop spawn --agent shell w{number} -m 'sleep 0.3; exec touch last'; git boop wait w{number}"
        ));
        let ended = lab.repository().join(format!(".worktrees/w{number}/last")).metadata().unwrap().modified().unwrap();
        SystemTime::now().duration_since(ended).unwrap()
    };
    let size = std::fs::metadata(crate::support::binaries().join("git-boop")).unwrap().len();
    format!(
        "`wait` returns {} ms after the agent's last act.\ngit-boop is {:.1} MB.",
        median(&(0..5).map(delay).collect::<Vec<_>>()).as_millis(),
        size as f64 / 1e6,
    )
}
