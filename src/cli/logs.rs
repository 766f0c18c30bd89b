//! `git boop logs`.

use std::io::{self, BufWriter, Write};

use super::answer::Answer;
use super::common::Common;
use crate::error::Result;
use crate::verbs::logs::{self, LogsRequest};

/// Show what a worker has printed
#[derive(clap::Args)]
pub(super) struct Args {
    /// A worktree, also one that has landed or is in the trash
    name: String,
    /// Go on until the worker ends
    #[arg(short, long, conflicts_with = "json")]
    follow: bool,
    /// The agent's own bytes, not a readable transcript
    #[arg(long)]
    raw: bool,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let request = LogsRequest { name: args.name, follow: args.follow, raw: args.raw };
    let mut stdout = BufWriter::new(io::stdout().lock());
    let out: Option<&mut dyn Write> = if common.json { None } else { Some(&mut stdout) };
    Ok(Answer::new(&logs::logs(&common.call()?, &request, out)?, ""))
}
