//! `service`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use crate::branch::base::{self, BaseOptions};
use crate::call::Call;
use crate::error::{Kind, Result, bail};
use crate::setup::service::fleet_job::{FleetJob, Image};
use crate::setup::service::github_actions;
use crate::setup::service::installation::Installation;
use crate::setup::service::kubernetes::{self, HttpUrl};
use crate::setup::service::manager::ServiceManager;
use crate::setup::service::name::ServiceName;
use crate::setup::service::unit::Unit;
use crate::workspace::Workspace;

/// What to do, and with which command.
pub(crate) struct ServiceRequest {
    pub(crate) action: ServiceAction,
    /// By default, one that is made from the command.
    pub(crate) name: Option<ServiceName>,
    /// Only removing a service by its name needs none.
    pub(crate) command: Option<ServiceCommand>,
    pub(crate) dry_run: bool,
}

/// What `service` can do.
pub(crate) enum ServiceAction {
    Print(ServiceManager),
    Install(ServiceManager),
    Uninstall(ServiceManager),
    PrintFleet { engine: FleetEngine, image: Image, machines: u16 },
}

/// What starts the machines of a fleet.
#[derive(Clone, Copy)]
pub(crate) enum FleetEngine {
    Kubernetes,
    GithubActions,
}

/// A command line of boop's.
pub(crate) struct ServiceCommand {
    /// All of it, but for the program.
    pub(crate) arguments: Vec<String>,
    pub(crate) verb: String,
    /// What it works on, such as the folder of a run. With other flags for the same subject, it is the same service.
    pub(crate) subject: String,
    /// Its `--base` and its `--jobs`.
    pub(crate) base: Option<String>,
    pub(crate) jobs: Option<NonZeroUsize>,
}

/// A service's file.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ServiceReport {
    pub(crate) name: String,
    /// Where it belongs.
    pub(crate) file: String,
    pub(crate) content: String,
    /// The file that gets the command's output, unless the engine keeps that itself.
    pub(crate) log: Option<PathBuf>,
}

pub(crate) fn service(call: &Call, request: &ServiceRequest) -> Result<ServiceReport> {
    match &request.action {
        ServiceAction::Print(manager) => print(call, request, *manager),
        ServiceAction::Install(manager) => manage(call, request, *manager, |installation, name| {
            call.repo()?;
            let unit = Unit::new(name, &call.directory, &request.command()?.arguments)?;
            installation.install(call, &unit, request.dry_run)
        }),
        ServiceAction::Uninstall(manager) => {
            manage(call, request, *manager, |installation, _| installation.uninstall(call, request.dry_run))
        }
        ServiceAction::PrintFleet { engine, image, machines } => print_fleet(call, request, *engine, image, *machines),
    }
}

impl ServiceRequest {
    fn command(&self) -> Result<&ServiceCommand> {
        let missing = || Kind::Usage.because("there is no command").hint("after `--` comes a verb of git boop");
        Ok(self.command.as_ref().ok_or_else(missing)?)
    }

    fn name(&self, call: &Call) -> Result<ServiceName> {
        if let Some(name) = &self.name {
            return Ok(name.clone());
        }
        let ServiceCommand { verb, subject, .. } = self.command()?;
        Ok(ServiceName::derive(&call.repo()?.name(), verb, &format!("{}\0{subject}", call.directory.display())))
    }
}

fn print(call: &Call, request: &ServiceRequest, manager: ServiceManager) -> Result<ServiceReport> {
    let name = request.name(call)?;
    let unit = Unit::new(name.clone(), &call.directory, &request.command()?.arguments)?;
    let (content, log, file, start) = match manager {
        ServiceManager::Launchd => {
            let (file, log) = (format!("~/Library/LaunchAgents/{name}.plist"), manager.log(&name)?);
            (unit.for_launchd(&log)?, Some(log), file.clone(), format!("launchctl load {file}"))
        }
        ServiceManager::Systemd => (
            unit.for_systemd(None)?,
            None,
            format!("~/.config/systemd/user/{name}.service"),
            format!("systemctl --user enable --now {name}"),
        ),
    };
    call.reporter.hint(format!("save this as {file}, then run `{start}`; or have --install do both"));
    Ok(ServiceReport { name: name.to_string(), file, content, log })
}

fn manage(
    call: &Call,
    request: &ServiceRequest,
    manager: ServiceManager,
    change: impl FnOnce(&Installation, ServiceName) -> Result<String>,
) -> Result<ServiceReport> {
    let name = request.name(call)?;
    let installation = Installation::of(manager, name.clone())?;
    let content = change(&installation, name.clone())?;
    let Installation { file, log, .. } = installation;
    Ok(ServiceReport { name: name.to_string(), file: file.display().to_string(), content, log: Some(log) })
}

fn print_fleet(
    call: &Call,
    request: &ServiceRequest,
    engine: FleetEngine,
    image: &Image,
    machines: u16,
) -> Result<ServiceReport> {
    let (workspace, name) = (Workspace::read(call)?, request.name(call)?);
    let Some(remote) = workspace.remote()? else {
        bail!(Kind::NotFound.because("there is no remote for machines to clone").hint("add one with `git remote add`"));
    };
    let top = call.directory.ancestors().find(|directory| workspace.repo.checkout_at(directory).is_some());
    let directory = top.and_then(|top| call.directory.strip_prefix(top).ok()).map(PathBuf::from).unwrap_or_default();
    let ServiceCommand { arguments, base, jobs, .. } = request.command()?;
    let options = BaseOptions { branch: base.clone(), offline: true };
    let is_named = base.is_some() || workspace.config.base.is_some();
    let branch = is_named.then(|| base::target_for(&workspace, &options)).transpose()?;
    let job = FleetJob { name: name.clone(), image, machines, remote, branch, capacity: *jobs, directory, arguments };
    let (content, file) = match engine {
        FleetEngine::Kubernetes => {
            let (url, file) = (HttpUrl::of(&workspace.repo, &job.remote)?, format!("{name}.yaml"));
            let content = kubernetes::manifest(&job, &url)?;
            call.reporter.hint(format!(
                "write GIT_TOKEN and the agent's login to a FILE, and run \
                 `kubectl create secret generic {name} --from-env-file=FILE`; \
                 then save this as {file}, and run `kubectl create -f {file}`"
            ));
            (content, file)
        }
        FleetEngine::GithubActions => {
            let (secrets, file) = (&workspace.config.agent.pass_env, format!(".github/workflows/{name}.yml"));
            let content = github_actions::workflow(&job, secrets)?;
            if secrets.is_empty() {
                call.reporter.warn("the agent gets no login: name its variables in agent.pass-env");
            }
            call.reporter.hint(format!("push this as {file}, then run `gh workflow run {name}.yml`"));
            (content, file)
        }
    };
    Ok(ServiceReport { name: name.to_string(), file, content, log: None })
}
