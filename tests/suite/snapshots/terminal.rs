//! Running commands, and writing down what a user would see.

use std::os::unix::fs::symlink;
use std::path::Path;

use super::placeholders::Placeholders;
use crate::support::schema::assert_fits;
use crate::support::{Cmd, Ran, World, binaries};

/// All that commands find on PATH besides boop, so that no installed agent or tracker shows.
const PROGRAMS: [&str; 4] = ["git", "sh", "sleep", "cat"];

const SCHEMAS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/schema/output");

/// Whether two commits of the same content are one must not depend on the clock.
const COMMIT_DATE: &str = "2026-01-01T00:00:00Z";

#[derive(Clone, Copy)]
pub(super) enum Format {
    Text,
    Json,
}

pub(super) struct Terminal<'a> {
    world: &'a World,
    format: Format,
    placeholders: Placeholders,
    transcript: String,
}

impl<'a> Terminal<'a> {
    pub(super) fn new(world: &'a World, format: Format) -> Terminal<'a> {
        let bin = world.root.join("bin");
        std::fs::create_dir_all(&bin).unwrap();
        for program in PROGRAMS {
            symlink(which::which(program).unwrap(), bin.join(program)).unwrap();
        }
        Terminal { world, format, placeholders: Placeholders::new(world), transcript: String::new() }
    }

    /// Says in the transcript what the next commands are about.
    pub(super) fn note(&mut self, text: &str) {
        self.transcript += &format!("# {text}\n\n");
    }

    /// Runs `git boop ARGUMENTS`.
    pub(super) fn boop(&mut self, arguments: &str) {
        let line = match (self.format, arguments.split_once(" -- ")) {
            (Format::Text, _) => format!("git boop {arguments}"),
            (Format::Json, None) => format!("git boop {arguments} --json"),
            (Format::Json, Some((own, passed_on))) => format!("git boop {own} --json -- {passed_on}"),
        };
        let ran = self.command(&line).run();
        if matches!(self.format, Format::Json) && ran.stdout.starts_with("{\n") {
            let verb = arguments.split(' ').find(|word| Path::new(SCHEMAS).join(format!("{word}.json")).exists());
            // A command that names no verb fails as every verb can.
            assert_fits(&format!("output/{}", verb.unwrap_or("status")), &ran.json());
        }
        let stderr = if arguments.starts_with("land ") { checks_first(&ran.stderr) } else { ran.stderr.clone() };
        let (stdout, stderr) = (self.placeholders.apply(&ran.stdout), self.placeholders.apply(&stderr));
        self.transcript += &screen(&line, &Ran { stdout, stderr, ..ran });
    }

    pub(super) fn into_transcript(self) -> String {
        self.transcript
    }

    fn command(&self, line: &str) -> Cmd {
        let words = shlex::split(line).unwrap();
        let bin = self.world.root.join("bin");
        let command = self.world.command(bin.join(&words[0])).args(&words[1..]);
        let path = std::env::join_paths([bin, binaries()]).unwrap();
        command.env("PATH", path).env("GIT_AUTHOR_DATE", COMMIT_DATE).env("GIT_COMMITTER_DATE", COMMIT_DATE)
    }
}

/// The queue starts its next check while another thread tells the last verdicts, so either may be printed first.
fn checks_first(stderr: &str) -> String {
    let mut lines: Vec<_> = stderr.split_inclusive('\n').collect();
    lines.sort_by_key(|line| !line.starts_with("checking "));
    lines.concat()
}

pub(super) fn screen(line: &str, ran: &Ran) -> String {
    let stderr: String = ran.stderr.split_inclusive('\n').map(|line| format!("2> {line}")).collect();
    let ending = ran.code.map_or("killed".to_owned(), |code| format!("exit {code}"));
    format!("$ {line}\n{}{}[{ending}]\n\n", ran.stdout, stderr.replace("2> \n", "2>\n"))
}
