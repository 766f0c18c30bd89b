use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::Path;
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::common::Common;
use super::output::Answer;
use crate::error::{AtPath, Result};
use crate::worker::transcript;
use crate::{files, notice};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);

/// Show what a worker has printed
#[derive(clap::Args)]
pub(super) struct Args {
    /// The worktree
    name: String,
    /// Go on until the worker ends
    #[arg(short, long, conflicts_with = "json")]
    follow: bool,
    /// The agent's own bytes, not a readable transcript
    #[arg(long)]
    raw: bool,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let workspace = common.open_despite_settings()?;
    let record = workspace.store.get(&args.name.parse()?)?;
    let (folder, lock) = (workspace.store.folder(record.name()), workspace.store.worker_lock(record.name()));
    if common.json {
        // A log may be larger than memory, so scripts get its path.
        return Ok(Answer::new(
            json!({ "name": record.name(), "log": Some(folder.log()).filter(|log| log.exists()) }),
            "",
        ));
    }
    if !folder.log().exists() {
        notice::progress(format!("no worker has run in {} yet", record.name()));
        return Ok(Answer::nothing());
    }
    let rules = transcript::rules_in(&folder)?;
    let may_grow = || Ok(args.follow && lock.is_held()?);
    stream(&folder.log(), may_grow, |line, out| {
        if args.raw { out.write_all(line) } else { out.write_all(transcript::readable(line, &rules).as_bytes()) }
    })?;
    Ok(Answer::nothing())
}

/// Prints a file through `show`, a bounded line at a time, and waits for more for as long as it `may_grow`.
pub(super) fn stream(
    path: &Path,
    may_grow: impl Fn() -> Result<bool>,
    show: impl Fn(&[u8], &mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    let (mut reader, mut line) = (None, Vec::new());
    loop {
        // Asked before reading, so that nothing written before the end is missed.
        let goes_on = may_grow()?;
        if reader.is_none() {
            reader = files::if_present(File::open(path)).at("read", path)?.map(BufReader::new);
        }
        while reader.as_mut().map_or(Ok(false), |reader| transcript::read_line(reader, &mut line))? {
            show(&line, &mut out)?;
            line.clear();
        }
        if !goes_on {
            show(&line, &mut out)?;
            return Ok(out.flush()?);
        }
        out.flush()?;
        thread::sleep(FOLLOW_INTERVAL);
    }
}
