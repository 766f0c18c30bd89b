//! How an interactive agent's hooks say what it is doing: through files in the worktree's git directory, which
//! every sandbox can write to.

use std::io::{BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::output;
use crate::config::agent::Interactive;
use crate::error::Result;
use crate::files::{self, Access};
use crate::git::Checkout;
use crate::store::Activity;
use crate::text;
use crate::worktree::placeholders::Placeholders;

/// `sh HOOK ACTIVITY [JSON]`, where `-` for the JSON means standard input.
const HOOK: &str = r#"json=${2-}
[ "$json" != - ] || json=$(tr -d '\n')
printf '%s %s\n' "$1" "$json" >>{reports}
"#;

/// The directory of one session.
pub(super) struct HookReports {
    directory: PathBuf,
    read_up_to: u64,
}

/// What one hook has said.
pub(super) struct Report {
    /// `None` for `started`: it is ready for input.
    pub(super) activity: Option<Activity>,
    pub(super) session: Option<String>,
    pub(super) message: Option<String>,
}

impl HookReports {
    pub(super) fn of(checkout: &Checkout) -> HookReports {
        HookReports { directory: checkout.git_dir.join("boop-session"), read_up_to: 0 }
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    /// Writes the directory anew, and gives `values` its paths.
    pub(super) fn prepare(&self, hook: &Path, interactive: &Interactive, values: Placeholders) -> Result<Placeholders> {
        let values = values.with_path("hook", hook).with_path("files", &self.directory);
        files::remove(&self.directory)?;
        files::make_directories(&self.directory)?;
        let script = HOOK.replace("{reports}", &text::quote(self.path("reports").display()));
        files::replace(hook, script.as_bytes(), Access::Private)?;
        for (name, text) in &interactive.files {
            files::replace(&self.directory.join(&name.0), values.fill(text).as_bytes(), Access::Private)?;
        }
        Ok(values)
    }

    /// Those that have come since the last call.
    pub(super) fn take_new(&mut self, interactive: &Interactive) -> Result<Vec<Report>> {
        let Some(mut file) = files::open_plain(&self.directory.join("reports")) else { return Ok(Vec::new()) };
        file.seek(SeekFrom::Start(self.read_up_to))?;
        let (mut reader, mut line, mut reports) = (BufReader::new(file), Vec::new(), Vec::new());
        while output::read_line(&mut reader, &mut line)? {
            self.read_up_to += line.len() as u64;
            reports.extend(parse(&String::from_utf8_lossy(&line), interactive));
            line.clear();
        }
        Ok(reports)
    }
}

fn parse(line: &str, interactive: &Interactive) -> Option<Report> {
    let (word, json) = line.split_once(' ')?;
    let activity = serde_json::from_value(word.into()).ok().filter(|activity| *activity != Activity::Newer);
    if activity.is_none() && word != "started" {
        return None;
    }
    let json: Value = serde_json::from_str(json).unwrap_or_default();
    let text = |key: &str| json[key].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    // It becomes an argument of the agent's next command.
    let session = text(&interactive.session_key).filter(|session| !session.starts_with('-'));
    Some(Report { activity, session, message: text(&interactive.message_key) })
}
