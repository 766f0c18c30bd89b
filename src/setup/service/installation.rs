//! Installing and removing a service. A file is touched only while it is exactly as boop wrote it.

use std::path::PathBuf;

use super::manager::ServiceManager;
use super::name::ServiceName;
use super::unit::Unit;
use crate::call::Call;
use crate::error::{AtPath, Kind, Result, bail};
use crate::files::{self, Access};
use crate::text;

/// Begins the comment on a file's last line. Two hashes follow: of the service's directory, and of the text above.
const SEAL: &str = "Installed by git boop service:";

/// One service's place with a manager.
pub(crate) struct Installation {
    manager: ServiceManager,
    name: ServiceName,
    pub(crate) file: PathBuf,
    pub(crate) log: PathBuf,
}

/// A file that boop wrote.
struct Sealed {
    content: String,
    directory_hash: String,
}

impl Installation {
    pub(crate) fn of(manager: ServiceManager, name: ServiceName) -> Result<Installation> {
        let (file, log) = (files::resolve_parent(&manager.file(&name)?), files::resolve_parent(&manager.log(&name)?));
        Ok(Installation { manager, name, file, log })
    }

    /// Gives the file's content. If the service does not start, what was there before is put back.
    pub(crate) fn install(&self, call: &Call, unit: &Unit, dry_run: bool) -> Result<String> {
        let (content, earlier) = (self.seal(unit)?, self.read()?);
        let is_known = self.manager.knows(&self.name)?;
        let taken_by = match &earlier {
            Some(earlier) if earlier.directory_hash != short_hash(&unit.directory) => Some("for another directory"),
            None if is_known => Some("that boop did not install"),
            _ => None,
        };
        if let Some(whose) = taken_by {
            let message = format!("there is already a service called {}, {whose}", self.name);
            bail!(Kind::Refused.because(message).hint("choose another with --name"));
        }
        if dry_run {
            return Ok(content);
        }
        let _uncut = call.cancel.critical_section()?;
        files::append_to(&self.log, Access::Private)?;
        if let Err(error) = self.write_and_start(&content) {
            call.reporter.warn_on_error(match earlier {
                Some(earlier) => self.write_and_start(&earlier.content),
                None => self.take_back(),
            });
            return Err(error);
        }
        Ok(content)
    }

    /// Gives what the file held. The log stays.
    pub(crate) fn uninstall(&self, call: &Call, dry_run: bool) -> Result<String> {
        let Some(Sealed { content, .. }) = self.read()? else {
            let message = format!("no service called {} is installed", self.name);
            let hint = format!("--name takes the name of a file in {}", self.file.with_file_name("").display());
            bail!(Kind::NotFound.because(message).hint(hint));
        };
        if !dry_run {
            let _uncut = call.cancel.critical_section()?;
            self.manager.stop(&self.name)?;
            self.remove()?;
        }
        Ok(content)
    }

    fn write_and_start(&self, content: &str) -> Result<()> {
        // launchd refuses a file that others can write.
        files::replace_durably(&self.file, content.as_bytes(), Access::Exactly(0o644))?;
        self.manager.start(&self.name)
    }

    /// The file goes even if the manager refuses to stop what it never started.
    fn take_back(&self) -> Result<()> {
        let stopped = self.manager.stop(&self.name);
        self.remove().and(stopped)
    }

    fn remove(&self) -> Result<()> {
        files::remove(&self.file)?;
        self.manager.forget_removed()
    }

    fn seal(&self, unit: &Unit) -> Result<String> {
        let (body, opening, closing) = match self.manager {
            ServiceManager::Systemd => (unit.for_systemd(Some(&self.log))?, "#", ""),
            ServiceManager::Launchd => (unit.for_launchd(&self.log)?, "<!--", " -->"),
        };
        Ok(format!("{body}{opening} {SEAL} {} {}{closing}\n", short_hash(&unit.directory), short_hash(&body)))
    }

    /// The file, if there is one. Any other than boop's own is refused.
    fn read(&self) -> Result<Option<Sealed>> {
        let Some(found) = files::if_present(self.file.symlink_metadata()).at("read", &self.file)? else {
            return Ok(None);
        };
        let bytes = if found.is_file() { std::fs::read(&self.file).at("read", &self.file)? } else { Vec::new() };
        let Some(sealed) = String::from_utf8(bytes).ok().and_then(Sealed::verify) else {
            let message = format!("{} was not written by `service --install`, or has been edited", self.file.display());
            bail!(Kind::Refused.because(message).hint("stop and remove it yourself, or use another --name"));
        };
        Ok(Some(sealed))
    }
}

impl Sealed {
    fn verify(content: String) -> Option<Sealed> {
        let (body, last_line) = content.split_at(content.trim_end().rfind('\n')? + 1);
        let mut hashes = last_line.split_once(SEAL)?.1.split_whitespace();
        let directory_hash = hashes.next()?.to_owned();
        (hashes.next()? == short_hash(body)).then_some(Sealed { content, directory_hash })
    }
}

fn short_hash(text: &str) -> String {
    text::digest(text)[..12].to_owned()
}
