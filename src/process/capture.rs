//! Running a child for its output.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Output};
use std::time::Duration;

use super::cancel::Cancel;
use super::child::{cannot_start, leave_terminal, run_within};
use super::signals;
use crate::error::{Context, Result};

/// A child's standard input.
pub(crate) enum Input {
    Nothing,
    Bytes(Vec<u8>),
    /// An open lock file, which stays locked for as long as the child runs, whatever becomes of boop.
    Lock(File),
}

/// Which signals to boop reach a child too.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Isolation {
    /// Those to its terminal or its process group.
    None,
    /// Only the hang-up of its terminal.
    OwnGroup,
    /// None.
    OwnSession,
}

/// Runs `command` to its end. Only its program, arguments, directory and environment count.
pub(crate) fn capture(command: &Command, input: &Input, isolation: Isolation) -> Result<Output> {
    let expression = expression(command, input, isolation)?.stdout_capture().stderr_capture();
    let output = expression.start().with_context(|| cannot_start(command))?.into_output()?;
    signals::await_own_copy(output.status.signal());
    Ok(output)
}

/// Like [`capture`], for a command that talks to a server. `None` if it was ended, as `limit` has passed.
pub(crate) fn capture_within(command: &mut Command, limit: Duration, cancel: &Cancel) -> Result<Option<Output>> {
    // Files, not pipes: a shared ssh connection keeps them open after the command has ended.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let Some(status) = run_within(command, limit, cancel)? else { return Ok(None) };
    let read = |mut file: File| -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
    };
    Ok(Some(Output { status, stdout: read(stdout)?, stderr: read(stderr)? }))
}

/// Like [`capture`], for output of any size: the handle reads standard output, and then has the status and the errors.
pub(crate) fn stream(command: &Command, input: &Input, isolation: Isolation) -> Result<duct::ReaderHandle> {
    expression(command, input, isolation)?.stderr_capture().reader().with_context(|| cannot_start(command))
}

fn expression(command: &Command, input: &Input, isolation: Isolation) -> Result<duct::Expression> {
    // duct sets the whole environment, and then only a full path lets the child be started without a slow fork.
    let program = which::which(command.get_program()).with_context(|| cannot_start(command))?;
    let mut expression = duct::cmd(program, command.get_args()).unchecked();
    if let Some(directory) = command.get_current_dir() {
        expression = expression.dir(directory);
    }
    for (name, value) in command.get_envs() {
        expression = match value {
            Some(value) => expression.env(name, value),
            None => expression.env_remove(name),
        };
    }
    expression = match input {
        Input::Nothing => expression.stdin_null(),
        Input::Bytes(bytes) => match written_ahead(bytes) {
            Ok(input) => expression.stdin_file(input),
            // Looking must work on a full disk too.
            Err(_) => expression.stdin_bytes(bytes.clone()),
        },
        Input::Lock(file) => expression.stdin_file(file.try_clone()?),
    };
    Ok(expression.before_spawn(move |command| {
        match isolation {
            Isolation::None => command,
            Isolation::OwnGroup => command.process_group(0),
            Isolation::OwnSession => leave_terminal(command),
        };
        Ok(())
    }))
}

/// Input that is whole before the child starts. Were boop killed while feeding a pipe, the child would act on a part,
/// and to `git reset` an empty list of paths means all of them.
fn written_ahead(bytes: &[u8]) -> io::Result<OwnedFd> {
    const ROOM_IN_ANY_PIPE: usize = 4096;
    if bytes.len() <= ROOM_IN_ANY_PIPE {
        let (reader, mut writer) = io::pipe()?;
        return writer.write_all(bytes).map(|()| reader.into());
    }
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes).and_then(|()| file.rewind()).map(|()| file.into())
}
