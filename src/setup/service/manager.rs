//! The user's service manager: where it keeps a service, and the commands that start and stop one.

use std::env;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::GRACE_SECONDS;
use super::name::ServiceName;
use crate::error::{Context, Kind, Result, bail};
use crate::process::{self, Cancel, POLL};
use crate::{files, text};

/// Stopping a service may take all of its grace.
const PATIENCE: Duration = Duration::from_secs(GRACE_SECONDS as u64 + 30);

/// A program that keeps services running.
#[derive(Clone, Copy)]
pub(crate) enum ServiceManager {
    Systemd,
    Launchd,
}

impl ServiceManager {
    pub(crate) const NATIVE: ServiceManager =
        if cfg!(target_os = "macos") { ServiceManager::Launchd } else { ServiceManager::Systemd };

    pub(crate) fn file(self, name: &ServiceName) -> Result<PathBuf> {
        Ok(match self {
            ServiceManager::Systemd => xdg("XDG_CONFIG_HOME", ".config")?.join("systemd/user").join(unit(name)),
            ServiceManager::Launchd => home()?.join(format!("Library/LaunchAgents/{name}.plist")),
        })
    }

    pub(crate) fn log(self, name: &ServiceName) -> Result<PathBuf> {
        Ok(match self {
            ServiceManager::Systemd => xdg("XDG_STATE_HOME", ".local/state")?.join(format!("boop/logs/{name}.log")),
            ServiceManager::Launchd => home()?.join(format!("Library/Logs/{name}.log")),
        })
    }

    /// Whether it has a service of that name, from whatever file. An error if it does not answer.
    pub(super) fn knows(self, name: &ServiceName) -> Result<bool> {
        match self {
            ServiceManager::Systemd => {
                Ok(!self.ask(&["show", "--property=FragmentPath", "--value", &unit(name)])?.trim().is_empty())
            }
            ServiceManager::Launchd => {
                self.ask(&["print", &domain()])?;
                Ok(self.ask(&["print", &target(name)]).is_ok())
            }
        }
    }

    /// Starts the service as its file now has it, and at each login. One that is running is stopped first.
    pub(super) fn start(self, name: &ServiceName) -> Result<()> {
        match self {
            ServiceManager::Systemd => {
                self.ask(&["enable", &unit(name)])?;
                self.ask(&["restart", &unit(name)])?;
            }
            ServiceManager::Launchd => {
                self.stop(name)?;
                self.ask(&["bootstrap", &domain(), &self.file(name)?.to_string_lossy()])?;
            }
        }
        Ok(())
    }

    /// Returns when the service has ended.
    pub(super) fn stop(self, name: &ServiceName) -> Result<()> {
        match self {
            ServiceManager::Systemd => drop(self.ask(&["disable", "--now", &unit(name)])?),
            ServiceManager::Launchd if self.knows(name)? => {
                // It may return, even with an error, while the service is still ending.
                let (asked, began) = (self.ask(&["bootout", &target(name)]), Instant::now());
                while self.knows(name)? {
                    if began.elapsed() > PATIENCE {
                        asked?;
                        bail!("launchd has not stopped {name}");
                    }
                    std::thread::sleep(POLL);
                }
            }
            ServiceManager::Launchd => {}
        }
        Ok(())
    }

    /// Tells it that a service's file is gone.
    pub(super) fn forget_removed(self) -> Result<()> {
        match self {
            ServiceManager::Systemd => self.ask(&["daemon-reload"]).map(drop),
            ServiceManager::Launchd => Ok(()),
        }
    }

    fn ask(self, arguments: &[&str]) -> Result<String> {
        let (program, scope) = match self {
            ServiceManager::Systemd => ("systemctl", &["--user"][..]),
            ServiceManager::Launchd => ("launchctl", &[][..]),
        };
        let mut command = process::command(program, Path::new("/"));
        // A Ctrl-C must not leave a service half installed.
        process::leave_terminal(command.args(scope).args(arguments));
        let line = format!("{program} {}", [scope, arguments].concat().join(" "));
        match process::capture_within(&mut command, PATIENCE, &Cancel::default())? {
            Some(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            Some(output) => {
                let said = text::last_lines(&String::from_utf8_lossy(&output.stderr), 3);
                let hint = "this needs your own service manager, as a login has it; `service` alone prints the file";
                bail!(Kind::Failed.because(format!("`{line}` failed: {}", said.trim())).hint(hint))
            }
            None => bail!("`{line}` gave no answer within {}", humantime::format_duration(PATIENCE)),
        }
    }
}

fn unit(name: &ServiceName) -> String {
    format!("{name}.service")
}

/// The user's login session, which has the keychain that agents log in with.
fn domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

fn target(name: &ServiceName) -> String {
    format!("{}/{name}", domain())
}

fn home() -> Result<PathBuf> {
    env::var_os("HOME").map(PathBuf::from).filter(|home| home.is_absolute()).context("HOME is not set")
}

fn xdg(variable: &str, in_home: &str) -> Result<PathBuf> {
    files::xdg_directory(variable, in_home).context("HOME is not set")
}
