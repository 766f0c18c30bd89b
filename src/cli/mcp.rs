//! `git boop mcp`.

use std::io::{self, IsTerminal};

use super::answer::Answer;
use super::common::Common;
use crate::error::Result;
use crate::mcp;

/// Serve boop's tools to an agent, over MCP on standard input and output
#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(Args {}: Args, common: &Common) -> Result<Answer> {
    let call = common.call()?;
    if io::stdin().is_terminal() {
        call.reporter
            .hint("this is for an agent to start; `git boop install --agent NAME` sets that up. Ctrl-D ends it");
    }
    mcp::serve(call).map(|()| Answer::nothing())
}
