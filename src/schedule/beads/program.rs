//! Running `bd` within a time limit, and telling a refusal from a tracker that is out of service.

use std::path::PathBuf;
use std::process::Output;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use humantime::format_duration;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Context, Error, Failure, Kind, Obstacle, Result, bail};
use crate::process::{self, Cancel};
use crate::reporter::Reporter;
use crate::text;
use crate::workspace::Workspace;

/// bd's exit code while it takes no writes, as during a migration.
const RETRY_LATER: i32 = 14;
/// How many time limits that is waited out for.
const LIMITS_TO_WAIT: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// bd exits with 1 whatever is wrong, so only its words, and those of its SQL driver, tell.
const SIGNS_OF_NO_SERVER: [&str; 8] = [
    "server unreachable",
    "dial tcp",
    "dial unix",
    "invalid connection",
    "bad connection",
    "connection reset",
    "i/o timeout",
    "circuit breaker is open",
];

/// `bd`, on the main checkout's database.
pub(super) struct Program {
    main: PathBuf,
    pub(super) database: PathBuf,
    limit: Duration,
    reporter: Reporter,
    cancel: Cancel,
    /// An embedded database admits one process at a time.
    turn: Option<Mutex<()>>,
}

/// Whether the tracker is in service, and has turned down this one request.
pub(super) fn is_refusal(error: &Error) -> bool {
    Kind::of(error) == Kind::Tracker && Obstacle::of(error).is_none()
}

/// A failure that is about no issue in particular, and so ends the loop.
pub(super) fn out_of_service(message: String) -> Failure {
    Kind::Tracker.because(message).owing_to(Obstacle::RemoteUnreachable)
}

impl Program {
    pub(super) fn find(workspace: &Workspace) -> Result<Program> {
        let main = workspace.repo.main_or_root().to_owned();
        if which::which("bd").is_err() {
            bail!(
                Kind::NotFound
                    .because("`loop` needs the beads tracker, and `bd` is not on PATH")
                    .hint("install beads, or use `git boop run` with a folder of task files")
            );
        }
        let database =
            crate::config::variable("BEADS_DIR").map_or(main.join(".beads"), |given| workspace.directory.join(given));
        if !database.is_dir() {
            bail!(
                Kind::NotFound
                    .because(format!("there is no beads database at {}", database.display()))
                    .hint("run `bd init` in the main worktree")
            );
        }
        let (reporter, cancel) = (workspace.reporter.clone(), workspace.cancel.clone());
        let limit = workspace.config.run.tracker_timeout;
        Ok(Program { main, database, limit, reporter, cancel, turn: Some(Mutex::default()) })
    }

    /// For a server. The renewals of a hundred leases would otherwise leave the loop no turn.
    pub(super) fn let_calls_overlap(&mut self) {
        self.turn = None;
    }

    /// Any failure is an error, so that a dead server never looks like an empty queue. Only `ends_it` cuts bd short.
    pub(super) fn call<T: DeserializeOwned>(&self, actor: &str, words: &[&str], ends_it: &Cancel) -> Result<T> {
        let (verb, began, mut pause) = (words[0], Instant::now(), FIRST_PAUSE);
        loop {
            let output = self.run(actor, words, ends_it)?;
            if output.status.success() {
                return answer_of(&output.stdout)
                    .with_context(|| Kind::Tracker.because(format!("cannot read the answer of `bd {verb}`")));
            }
            let said = complaint_of(&output);
            if output.status.code() != Some(RETRY_LATER) {
                bail!(failure_of(verb, &said));
            }
            if began.elapsed() >= self.limit.saturating_mul(LIMITS_TO_WAIT) {
                bail!(
                    out_of_service(format!("the tracker still takes no writes: {said}")).hint("run this again later")
                );
            }
            self.reporter.warn_once(format!("waiting for the tracker, which takes no writes for now: {said}"));
            // Between two tries, Ctrl-C cuts nothing in two.
            self.cancel.sleep(pause)?;
            ends_it.check()?;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    fn run(&self, actor: &str, words: &[&str], ends_it: &Cancel) -> Result<Output> {
        let _turn = self.turn.as_ref().map(|turn| turn.lock().unwrap_or_else(PoisonError::into_inner));
        log::debug!("bd {}", words.iter().map(text::quote).collect::<Vec<_>>().join(" "));
        let mut command = process::command("bd", &self.main);
        // A note may quote a check's output, and no argument can hold a NUL.
        let words_to_pass = words.iter().map(|word| word.replace('\0', "\u{fffd}"));
        command.env("BEADS_DIR", &self.database).args(words_to_pass).args(["--json", "--actor", actor]);
        let output = process::capture_within(process::leave_terminal(&mut command), self.limit, ends_it)?;
        Ok(output.ok_or_else(|| {
            out_of_service(format!("`bd {}` gave no answer in {}", words[0], format_duration(self.limit)))
                .hint("its server may hang, or another bd hold its database; run.tracker-timeout sets the limit")
        })?)
    }
}

fn answer_of<T: DeserializeOwned>(printed: &[u8]) -> serde_json::Result<T> {
    let mut answer: Value = serde_json::from_slice(printed)?;
    // Later versions of bd add a version, and may wrap the answer.
    if let Some(object) = answer.as_object_mut().filter(|object| object.contains_key("schema_version")) {
        object.remove("schema_version");
        answer = object.remove("data").unwrap_or(answer);
    }
    serde_json::from_value(answer)
}

/// bd complains on either stream, in plain words or in JSON.
fn complaint_of(output: &Output) -> String {
    let words_of = |bytes: &[u8]| {
        let in_json = answer_of::<Value>(bytes).ok().and_then(|answer| Some(answer["error"].as_str()?.to_owned()));
        in_json.unwrap_or_else(|| String::from_utf8_lossy(bytes).into_owned())
    };
    let said = text::one_line(&format!("{} {}", words_of(&output.stderr), words_of(&output.stdout)));
    if said.is_empty() { output.status.to_string() } else { said }
}

fn failure_of(verb: &str, said: &str) -> Failure {
    if SIGNS_OF_NO_SERVER.iter().any(|sign| said.contains(sign)) {
        return out_of_service(format!("the tracker's server is down, or cannot be reached: {said}"))
            .hint("`bd dolt show` has its address, and `bd dolt start` starts a local one; then run this again");
    }
    let message = format!("`bd {verb}` failed: {said}");
    let failure =
        if said.contains("failed to open database") { out_of_service(message) } else { Kind::Tracker.because(message) };
    failure.hint("`bd doctor` checks the tracker; then run this again")
}
