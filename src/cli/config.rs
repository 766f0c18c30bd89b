//! `git boop config`.

use super::answer::Answer;
use super::common::Common;
use super::output::{self, DIM, UNSURE};
use crate::config::PROJECT_FILE;
use crate::error::Result;
use crate::text;
use crate::verbs::config::{self, ConfigRequest, Distrust, Setting};

/// Show each setting in effect, and where it came from
#[derive(clap::Args)]
pub(super) struct Args {
    /// Only this key or table, such as land or agents.claude
    key: Option<String>,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let report = config::config(&common.call()?, &ConfigRequest { key: args.key })?;
    Ok(Answer::new(&report, report.settings.iter().map(render).collect::<String>()))
}

fn render(Setting { key, value, origin, distrust, .. }: &Setting) -> String {
    let note = match distrust {
        None => output::paint(DIM, format!("# {origin}")),
        Some(Distrust::Value) => output::paint(UNSURE, format!("# {origin}, not trusted")),
        Some(Distrust::Link(error)) => output::paint(UNSURE, format!("# {origin}; {error}")),
        Some(Distrust::Ignored(ignored)) => {
            output::paint(UNSURE, format!("# {origin}; {ignored} in {PROJECT_FILE} keeps less, and is not trusted"))
        }
    };
    // JSON's spelling keeps a string on one line, even if it holds several.
    let spelled = value.as_str().map_or(value.to_string(), |text| serde_json::Value::from(text).to_string());
    format!("{}  {note}\n", text::printable(format!("{key} = {spelled}")))
}
