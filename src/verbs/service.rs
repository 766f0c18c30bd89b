//! `service`.

use std::env;

use schemars::JsonSchema;
use serde::Serialize;

use crate::call::Call;
use crate::error::Result;
use crate::setup::service::Service;

/// A program that keeps services running.
#[derive(Clone, Copy)]
pub(crate) enum ServiceManager {
    Systemd,
    Launchd,
}

/// Which command to keep running, and by what.
pub(crate) struct ServiceRequest {
    /// By default, this system's own.
    pub(crate) manager: Option<ServiceManager>,
    /// A verb of the command line, with its arguments.
    pub(crate) arguments: Vec<String>,
}

/// A service's file, which nothing has saved yet.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ServiceReport {
    /// Where it belongs.
    file: String,
    pub(crate) content: String,
}

pub(crate) fn service(call: &Call, request: &ServiceRequest) -> Result<ServiceReport> {
    let directory = call.directory.display().to_string();
    let name = format!("git-boop-{}", call.repo()?.name()).replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let mut words = vec![env::current_exe()?.display().to_string(), "-C".to_owned(), directory.clone()];
    words.extend(request.arguments.iter().cloned());
    let service = Service { name: name.clone(), directory, words, path_variable: env::var("PATH").unwrap_or_default() };
    let native = if cfg!(target_os = "macos") { ServiceManager::Launchd } else { ServiceManager::Systemd };
    let (content, file, start) = match request.manager.unwrap_or(native) {
        ServiceManager::Launchd => {
            let file = format!("~/Library/LaunchAgents/{name}.plist");
            (service.launchd_plist()?, file.clone(), format!("launchctl load {file}"))
        }
        ServiceManager::Systemd => (
            service.systemd_unit(),
            format!("~/.config/systemd/user/{name}.service"),
            format!("systemctl --user enable --now {name}"),
        ),
    };
    call.reporter.hint(format!("save this as {file}, then run `{start}`"));
    Ok(ServiceReport { file, content })
}
