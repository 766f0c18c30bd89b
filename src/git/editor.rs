//! The user's editor, as git chooses it.

use super::Repo;
use crate::error::{AtPath, Kind, Result, bail};
use crate::files::{self, Access};
use crate::process;

impl Repo {
    /// Opens `content` as a temporary file called `name`, and gives what the user has made of it.
    pub(crate) fn edit_as_user(&self, name: &str, content: &[u8]) -> Result<Vec<u8>> {
        let (editor, directory) = (self.git().args(["var", "GIT_EDITOR"]).text()?, files::scratch_directory()?);
        let file = directory.path().join(name);
        files::replace(&file, content, Access::Private)?;
        let mut command = process::command(process::SHELL, self.main_or_root());
        if !process::run(command.args(["-c", &format!("{editor} \"$@\""), &editor]).arg(&file), &self.cancel)?.success()
        {
            bail!(Kind::Failed.because(format!("the editor, {editor}, has failed, so nothing was changed")));
        }
        std::fs::read(&file).at("read", &file)
    }
}
