//! Building the command of one run of an agent.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::choose::MODEL_AGENT;
use super::hook_reports::HookReports;
use super::inbox::Message;
use super::job::{Job, Limits};
use super::options::Shown;
use super::permissions::Permissions;
use super::prompt;
use super::rights::Rights;
use crate::error::{AtPath, Context, Result};
use crate::files::{self, Access};
use crate::git::{Checkout, FIX_IN_REFLOG, Repo};
use crate::store::{Phase, PlanStatus, Record, RecordDir};
use crate::worktree::environment::Environment;
use crate::worktree::managed_files;
use crate::worktree::placeholders::Placeholders;
use crate::worktree::runner::Guest;
use crate::{config, text};

/// Where an agent's flags go in its command, if not at the end.
const FLAGS: &str = "{flags}";
/// Linux takes 128 KiB in one argument.
const MAX_ARGUMENT_BYTES: usize = 100_000;

/// An id for an agent that would tell its own only at the end, which a stopped one never reaches.
pub(super) fn new_session(job: &Job) -> Option<String> {
    let takes_one = job.agent.command.iter().any(|word| word.contains("{new-session}"));
    (takes_one && job.session.is_none()).then(|| uuid::Uuid::new_v4().to_string())
}

/// All that one run of an agent is made from.
pub(super) struct Invocation<'a> {
    pub(super) repo: &'a Repo,
    pub(super) record: &'a Record,
    pub(super) checkout: &'a Checkout,
    pub(super) record_dir: &'a RecordDir,
    pub(super) job: &'a Job,
    pub(super) phase: Phase,
    /// The job's limits, with what is left of the budget.
    pub(super) limits: Limits,
    pub(super) new_session: Option<&'a str>,
    pub(super) messages: &'a [Message],
    /// The script that connects to the worker's server, if this run has one.
    pub(super) mcp: Option<&'a Path>,
}

impl Invocation<'_> {
    /// Writes the run's prompt and policy, and gives its command, with the prompt on standard input.
    pub(super) fn prepare(&self) -> Result<Command> {
        let (job, agent, top) = (self.job, &self.job.agent, &self.checkout.path);
        let is_planning = self.phase == Phase::Plan;
        let rights = if is_planning { job.rights.clone().for_planning() } else { job.rights.clone() };
        let commit_paths = self.repo.places_of_a_commit(self.checkout);
        let permissions = Permissions { agent, rights: &rights, is_planning, worktree: top, commit_paths };
        let values = self.placeholders(&rights);
        let mcp_config = self.mcp.map(|_| values.fill(&agent.mcp.config));
        if let Some((file, config)) = agent.mcp.file.as_ref().zip(mcp_config.as_ref()) {
            files::replace(&self.record_dir.mcp_settings(), config.as_bytes(), Access::Private)?;
            files::replace(&top.join(&file.0), config.as_bytes(), Access::Private)?;
        }
        let values = values.with_optional("mcp-config", mcp_config);

        let task = self.task()?;
        let prompt = prompt::compose(job, self.phase, &task, self.messages, |template| values.fill(template));
        let policy = permissions.policy(&values);
        files::replace(&self.prompt_file(), &prompt, Access::Private)?;
        files::replace(&self.script_file(), self.without_plan(&task), Access::Private)?;
        if !policy.is_empty() {
            let in_worktree = agent.policy.file().map(|file| top.join(file));
            files::replace(&in_worktree.unwrap_or(self.policy_file()), policy.as_bytes(), Access::Private)?;
        }
        let mut values = values.with("prompt", String::from_utf8_lossy(&prompt)).with("policy", policy);

        let mut template = if job.session.is_some() { &agent.resume } else { &agent.command }.clone();
        if !template.iter().any(|word| word == FLAGS) {
            template.push(FLAGS.to_owned());
        }
        if job.terminal.is_some() {
            values = HookReports::of(self.checkout).prepare(&self.hook_file(), &agent.interactive, values)?;
            if prompt.len() > MAX_ARGUMENT_BYTES {
                values = values.with("prompt", format!("Do what {} says.", self.prompt_file().display()));
            }
            if self.has_prompt() {
                template.extend(agent.interactive.prompt.iter().cloned());
            }
        }
        let mut words = values.fill_all(&template, FLAGS, &permissions.flags(&values));
        let program = words.first_mut().context("the agent's command is empty")?;
        // A wrapper script that is not committed exists only in the main worktree.
        let mut places = [top.as_path(), self.repo.main_or_root()].into_iter().map(|root| root.join(&program));
        if let Some(path) = places.find(|path| program.contains('/') && path.exists()) {
            *program = path.display().to_string();
        }

        let environment = self.environment(&values);
        let mut guest = Guest::new(self.repo, &self.record.worktree, self.checkout);
        (guest.placeholders, guest.state, guest.settings) = (values, &agent.state, &agent.settings);
        guest.has_keyboard = job.terminal.is_some() && agent.reads_keys();
        let mut command = job.runner.command(&words, environment, &guest)?;
        command.stdin(File::open(self.prompt_file()).at("read", &self.prompt_file())?);
        Ok(command)
    }

    /// On a terminal, a person who attaches speaks first.
    pub(super) fn has_prompt(&self) -> bool {
        self.job.message.is_none() || !self.messages.is_empty()
    }

    fn prompt_file(&self) -> PathBuf {
        self.record_dir.0.join("prompt.md")
    }

    fn script_file(&self) -> PathBuf {
        self.record_dir.0.join("script.sh")
    }

    /// An agent may run it outside its own sandbox, so it lies where nothing in there can write.
    fn hook_file(&self) -> PathBuf {
        self.record_dir.0.join("hook.sh")
    }

    fn policy_file(&self) -> PathBuf {
        self.record_dir.0.join("policy.toml")
    }

    fn placeholders(&self, rights: &Rights) -> Placeholders {
        let (job, top) = (self.job, &self.checkout.path);
        let is_first_run = self.phase == Phase::Work && job.message.is_none() && self.messages.is_empty();
        let tools = prompt::about_tools(job, self.mcp.is_some(), &top.join(managed_files::PROPOSALS));
        Placeholders::of(self.repo, &self.record.worktree, self.checkout)
            .with("branch", &self.record.branch)
            .with("target", &self.record.target)
            .with("phase", self.phase)
            .with("rights", Vec::from_iter([rights.describe(&job.agent)].into_iter().chain(tools)).join("\n"))
            .with_optional("mcp", self.mcp.map(Path::display))
            .with("how-to-block", prompt::how_to_block(job, &top.join(managed_files::BLOCKED)))
            .with_optional("model", self.limits.model.as_ref())
            .with_optional("budget", self.limits.budget)
            .with_optional("max-turns", self.limits.max_turns)
            .with_optional("check", rights.check.as_ref())
            .with_optional("session", job.session.as_ref())
            .with_optional("new-session", self.new_session)
            .with_path("plan-file", top.join(managed_files::PLAN))
            .with_path("blocked-file", top.join(managed_files::BLOCKED))
            .with_path("task", if is_first_run { top.join(managed_files::TASK) } else { self.prompt_file() })
            .with_path("prompt-file", self.prompt_file())
            .with_path("script", self.script_file())
            .with_path("policy-file", self.policy_file())
    }

    fn task(&self) -> Result<Vec<u8>> {
        if self.record.task.is_none() {
            return Ok(Vec::new());
        }
        let file = self.checkout.path.join(managed_files::TASK);
        // A hook or an earlier run may have called `git clean -x`, or put a link there that leads out of its sandbox.
        if files::open_plain(&file).is_none() {
            let stored = fs::read(self.record_dir.task()).at("read", &self.record_dir.task())?;
            files::replace(&file, &stored, Access::Usual)?;
        }
        Ok(text::unix_text(&fs::read(&file).at("read", &file)?))
    }

    /// A plan is prose, which a script must not run.
    fn without_plan<'t>(&self, task: &'t [u8]) -> &'t [u8] {
        let heading = prompt::PLAN_HEADING.as_bytes();
        let start = task.windows(heading.len()).position(|window| window == heading);
        &task[..start.filter(|_| self.record.worker.plan == Some(PlanStatus::Done)).unwrap_or(task.len())]
    }

    fn environment(&self, values: &Placeholders) -> Environment {
        let (agent, top) = (&self.job.agent, &self.checkout.path);
        let mut environment = Environment::of(self.repo, self.record)
            .marked(&self.record.worktree)
            .with("BOOP_PHASE", self.phase.to_string())
            .with("BOOP_PROPOSALS_DIR", top.join(managed_files::PROPOSALS))
            .with("BOOP_BLOCKED_FILE", top.join(managed_files::BLOCKED));
        if self.record.worker.plan.is_some() {
            environment = environment.with("BOOP_PLAN_FILE", top.join(managed_files::PLAN));
        }
        if self.phase == Phase::Fix {
            environment = environment.with(FIX_IN_REFLOG.0, FIX_IN_REFLOG.1);
        }
        if let Some(terminal) = &self.job.terminal {
            let own = config::variable("TERM").filter(|kind| kind != "dumb").unwrap_or("xterm-256color".to_owned());
            let kind = if terminal.shown == Shown::InTmux { "screen-256color" } else { &own };
            environment = environment.with("TERM", kind).with("BOOP_HOOK", self.hook_file());
        }
        if let Some(model) = &self.limits.model {
            environment = environment.with("BOOP_MODEL", model).with(MODEL_AGENT, &self.job.agent_name);
        }
        // An agent's shell may find another git than the one that started boop.
        let exec_path = (!agent.runs_scripts() && self.repo.has_set_exec_path()).then_some("GIT_EXEC_PATH");
        let unset = agent.unset.iter().map(|name| name.0.as_str()).chain(["BOOP_MODEL", MODEL_AGENT]).chain(exec_path);
        let for_server = agent.mcp.env.iter().filter(|_| self.mcp.is_some());
        let of_agent = agent.env.iter().chain(for_server).filter(|(_, template)| !values.lacks(template));
        of_agent.fold(unset.fold(environment, Environment::without), |environment, (name, template)| {
            environment.with(&name.0, values.fill(template))
        })
    }
}
