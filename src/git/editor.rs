//! The user's editor, as git chooses it.

use super::Repo;
use crate::error::{AtPath, Kind, Result};
use crate::files::{self, Access};
use crate::process;

impl Repo {
    /// Opens `content` as a temporary file called `name`. Gives what was saved, even by an editor that then failed.
    pub(crate) fn edit_as_user(&self, name: &str, content: &[u8]) -> Result<(Vec<u8>, Result<()>)> {
        let (editor, directory) = (self.git().args(["var", "GIT_EDITOR"]).text()?, files::scratch_directory()?);
        let file = directory.path().join(name);
        files::replace(&file, content, Access::Private)?;
        let mut command = process::command(process::SHELL, self.main_or_root());
        let status = process::run(command.args(["-c", &format!("{editor} \"$@\""), &editor]).arg(&file), &self.cancel)?;
        let failed =
            || Kind::Failed.because(format!("the editor, {editor}, has failed, so nothing was changed")).into();
        Ok((std::fs::read(&file).at("read", &file)?, if status.success() { Ok(()) } else { Err(failed()) }))
    }
}
