//! `git boop ui`.

use super::answer::Answer;
use super::common::Common;
use crate::console::viewer;
use crate::error::{Kind, Result, bail};
use crate::ui;

/// Follow, steer and land all work on one screen
#[derive(clap::Args)]
pub(super) struct Args;

pub(super) fn run(_: Args, common: &Common) -> Result<Answer> {
    if common.json || !viewer::has_terminal() {
        bail!(
            Kind::Usage.because("the dashboard needs a terminal").hint("`git boop status` needs none, and has --json")
        );
    }
    ui::dashboard(&common.call()?, common.has_colour()).map(|()| Answer::nothing())
}
