//! Running a program in a Docker or Podman container, as the user and at the same paths.

use rustix::process::{getegid, geteuid};
use serde::{Deserialize, Serialize};

use super::guest::Guest;
use super::mounts;
use crate::config::agent::Sandbox;
use crate::config::{self, Config};
use crate::error::{Kind, Result, bail};
use crate::process::Engine;
use crate::text;
use crate::worktree::environment::Environment;
use crate::worktree::ports;

/// git takes these before its configuration.
const IDENTITY: [&str; 4] = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];

/// All that a container is made from, besides its guest.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Container {
    pub(super) engine: Engine,
    image: String,
    arguments: Vec<String>,
    state: Vec<String>,
    pass_env: Vec<String>,
    /// False where `worktree.secrets` keeps the main worktree's `.env` from agents.
    sees_main: bool,
    /// The engine runs as the user, who is then root inside it.
    is_rootless: bool,
}

impl Container {
    /// Refuses an engine that does not answer, and an image that it does not have.
    pub(super) fn new(config: &Config, engine: Engine, sandbox: &Sandbox) -> Result<Container> {
        let is_name = |image: &String| !image.is_empty() && !image.starts_with('-');
        let Some(image) = config.agent.image.clone().filter(is_name) else {
            let hint = "set agent.image to one that has git and the agent; examples/Containerfile builds one";
            bail!(Kind::Config.because(format!("the sandbox {engine} needs an image")).hint(hint));
        };
        if which::which(engine.to_string()).is_err() {
            let message = format!("the sandbox is not installed: `{engine}` is not an executable on PATH");
            bail!(Kind::NotFound.because(message).hint("install it, or change agent.sandbox"));
        }
        let security = if engine == Engine::Docker { "{{.SecurityOptions}}" } else { "{{.Host.Security.Rootless}}" };
        let security = engine.ask(&["info", "--format", security]).map_err(|error| {
            let hint = format!("start it; `{engine} info` shows whether you can reach it");
            Kind::Refused.because(format!("{engine} does not answer: {error}")).hint(hint)
        })?;
        if engine.ask(&["image", "inspect", &image]).is_err() {
            let hint = format!("build it, or fetch it with `{engine} pull {}`", text::quote(&image));
            bail!(Kind::NotFound.because(format!("{engine} has no image {}", text::printable(&image))).hint(hint));
        }
        Ok(Container {
            engine,
            image,
            arguments: sandbox.arguments.clone(),
            state: sandbox.state.clone(),
            pass_env: config.agent.pass_env.iter().map(|name| name.0.clone()).collect(),
            sees_main: config.worktree.secrets,
            is_rootless: security.contains("rootless") || security.trim() == "true",
        })
    }

    /// Refuses an image that lacks one of `programs`.
    pub(super) fn require_programs(&self, programs: &[&str]) -> Result<()> {
        let (engine, image) = (self.engine, text::printable(&self.image));
        let script = "for name; do command -v \"$name\" >/dev/null || echo \"$name\"; done";
        let run = ["run", "--rm", "--pull=never", "--network=none", &self.image, "sh", "-c", script, "sh"];
        let missing = engine.ask(&[&run, programs].concat()).map_err(|error| {
            Kind::Refused.because(format!("{engine} cannot run `sh` in the image {image}: {error}"))
        })?;
        let missing: Vec<_> = missing.lines().filter(|line| programs.contains(line)).collect();
        if !missing.is_empty() {
            let message = format!("the image {image} lacks {}", text::list(missing));
            bail!(Kind::NotFound.because(message).hint("add it to the image; examples/Containerfile shows how"));
        }
        Ok(())
    }

    pub(crate) fn gets_a_variable(&self) -> bool {
        self.pass_env.iter().any(|name| config::variable(name).is_some())
    }

    /// The words that go before the guest's own. The engine takes the variables from `environment`, as `ps` shows words.
    pub(super) fn words(&self, guest: &Guest, environment: &mut Environment) -> Result<Vec<String>> {
        for setting in guest.repo.settings_for_elsewhere()? {
            *environment = std::mem::take(environment).with_git_setting(&setting);
        }
        let home = std::env::home_dir().unwrap_or_else(|| "/tmp".into());
        let mut words = vec![self.engine.to_string()];
        words.extend(["run", "--rm", "--interactive", "--init", "--pull=never", "--cap-drop=ALL"].map(str::to_owned));
        // The engine's own copy of the output would be a second raw log, and SELinux would hide every mount.
        words.extend(
            ["--log-driver=none", "--security-opt=no-new-privileges", "--security-opt=label=disable"]
                .map(str::to_owned),
        );
        words.push(format!("--label={}", Engine::label(&guest.worktree.id)));
        words.push(format!("--workdir={}", guest.checkout.path.display()));
        if guest.has_keyboard {
            // The usual keys for detaching begin with Ctrl-P, which the engine would then hold back.
            words.extend(["--tty", "--detach-keys=ctrl-z"].map(str::to_owned));
        }
        words.extend(self.user());
        words.extend(mounts::arguments(guest, &guest.prepare_mounts(&self.state)?, &home, self.sees_main));
        words.extend(self.published_ports(guest));
        if self.engine == Engine::Podman {
            // It would pass these on by itself, and they may hold a password.
            words.push("--http-proxy=false".to_owned());
        }
        words.push(format!("--env=HOME={}", home.display()));
        let passed = self.pass_env.iter().map(String::as_str).chain(IDENTITY);
        let names = environment.portable_names().chain(passed.filter(|name| std::env::var_os(name).is_some()));
        words.extend(names.collect::<indexmap::IndexSet<_>>().iter().map(|name| format!("--env={name}")));
        words.extend(self.arguments.iter().map(|word| guest.placeholders.fill(word)));
        words.push(self.image.clone());
        Ok(words)
    }

    fn user(&self) -> Vec<String> {
        let ids = format!("--user={}:{}", geteuid().as_raw(), getegid().as_raw());
        match (self.is_rootless, self.engine) {
            (false, _) => vec![ids],
            (true, Engine::Podman) => vec![ids, "--userns=keep-id".to_owned()],
            (true, Engine::Docker) => vec!["--user=0:0".to_owned()],
        }
    }

    /// A port that is taken, as by a database that `setup` has started, would keep the container from starting.
    fn published_ports(&self, guest: &Guest) -> Vec<String> {
        let arguments = format!("{} ", self.arguments.join(" ").replace('=', " "));
        let has_network =
            |name| ["--network", "--net"].iter().any(|flag| arguments.contains(&format!("{flag} {name} ")));
        if has_network("host") || has_network("none") {
            return Vec::new();
        }
        let free = guest.worktree.ports.values().filter(|&&port| !ports::is_listening(port));
        free.map(|port| format!("--publish=127.0.0.1:{port}:{port}")).collect()
    }
}
