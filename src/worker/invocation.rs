//! Building the command of one run of an agent.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use super::choose::MODEL_AGENT;
use super::job::{Job, Limits, Rights};
use super::prompt;
use crate::config::agent::{Agent, Capability};
use crate::error::{AtPath, Context, Result};
use crate::files::{self, Access};
use crate::git::{Checkout, FIX_IN_REFLOG, Repo};
use crate::store::{Phase, PlanStatus, Record, RecordDir};
use crate::worktree::environment::Environment;
use crate::worktree::managed_files;
use crate::{process, text};

/// Where an agent's flags go in its command, if not at the end.
const FLAGS: &str = "{flags}";

/// What the placeholders in an agent's description stand for. `{key:json}` escapes for a JSON or TOML string.
#[derive(Clone, Default)]
struct Values(HashMap<&'static str, String>);

impl Values {
    fn with(mut self, key: &'static str, value: impl ToString) -> Values {
        self.0.insert(key, value.to_string());
        self
    }

    fn with_path(self, key: &'static str, path: impl AsRef<Path>) -> Values {
        self.with(key, path.as_ref().display())
    }

    fn fill(&self, template: &str) -> String {
        text::fill(template, |key| match key.strip_suffix(":json") {
            Some(key) => {
                serde_json::to_string(self.0.get(key)?).ok().map(|quoted| quoted[1..quoted.len() - 1].to_owned())
            }
            None => self.0.get(key).cloned(),
        })
    }

    /// Whether the template needs a model, budget or session that this run does not have.
    fn lacks(&self, template: &str) -> bool {
        ["model", "budget", "session"]
            .iter()
            .any(|key| self.0[key].is_empty() && template.contains(&format!("{{{key}}}")))
    }

    /// Fills an argument list, in which the word `slot` stands for all of `spliced`.
    fn fill_all(&self, words: &[String], slot: &str, spliced: &[String]) -> Vec<String> {
        words.iter().flat_map(|word| if word == slot { spliced.to_vec() } else { vec![self.fill(word)] }).collect()
    }

    /// The values for each time that `capability` applies.
    fn uses(&self, capability: Capability, rights: &Rights) -> Vec<Values> {
        let each = |commands: &[String]| commands.iter().map(|command| self.clone().with("command", command)).collect();
        let applies = match capability {
            Capability::Allow => return each(&rights.allow),
            Capability::Deny => return each(&rights.deny),
            Capability::Model => !self.lacks("{model}"),
            Capability::Budget => !self.lacks("{budget}"),
            Capability::Plan => self.0["phase"] == Phase::Plan.to_string(),
            Capability::Work => self.0["phase"] != Phase::Plan.to_string(),
            Capability::Edit => rights.edit,
            Capability::ReadOnly => !rights.edit,
            Capability::Commit => rights.commit,
            Capability::Network => rights.network,
            Capability::Offline => !rights.network,
        };
        Vec::from_iter(applies.then(|| self.clone()))
    }

    fn policy(&self, agent: &Agent, rights: &Rights) -> String {
        text::fill(&agent.policy.text, |key| {
            let (capability, part) = agent.policy.parts.iter().find(|(capability, _)| capability.to_string() == key)?;
            Some(self.uses(*capability, rights).iter().map(|values| values.fill(part)).collect())
        })
    }

    fn flags(&self, agent: &Agent, rights: &Rights) -> Vec<String> {
        let uses = agent.flags.iter().flat_map(|(capability, words)| {
            self.uses(*capability, rights).into_iter().map(move |values| (values, words))
        });
        uses.flat_map(|(values, words)| words.iter().map(move |word| values.fill(word))).collect()
    }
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
}

impl Invocation<'_> {
    /// Writes the run's prompt and policy, and gives its command, with the prompt on standard input.
    pub(super) fn prepare(&self) -> Result<Command> {
        let (job, agent, top) = (self.job, &self.job.agent, &self.checkout.path);
        let (prompt_file, script_file, policy_file) = (
            self.record_dir.0.join("prompt.md"),
            self.record_dir.0.join("script.sh"),
            self.record_dir.0.join("policy.toml"),
        );
        // A planner has no business committing.
        let rights = if self.phase == Phase::Plan { job.rights.clone().without_commit() } else { job.rights.clone() };
        let is_first_run = self.phase == Phase::Work && job.message.is_none();
        let values = Values::default()
            .with("name", self.record.name())
            .with("branch", &self.record.branch)
            .with("target", &self.record.target)
            .with("phase", self.phase)
            .with("model", self.limits.model.as_deref().unwrap_or_default())
            .with("budget", self.limits.budget.map(|budget| budget.to_string()).unwrap_or_default())
            .with("session", job.session.as_deref().unwrap_or_default())
            .with_path("worktree", top)
            .with_path("main", self.repo.main_or_root())
            .with_path("git-dir", &self.checkout.git_dir)
            .with_path("common-dir", self.repo.common_dir())
            .with_path("plan-file", top.join(managed_files::PLAN))
            .with_path("blocked-file", top.join(managed_files::BLOCKED))
            .with_path("task", if is_first_run { top.join(managed_files::TASK) } else { prompt_file.clone() })
            .with_path("prompt-file", &prompt_file)
            .with_path("script", &script_file)
            .with_path("policy-file", &policy_file);

        let task_file = top.join(managed_files::TASK);
        // A hook or an earlier run may have called `git clean -x`, or put a link there that leads out of its sandbox.
        if files::open_plain(&task_file).is_none() {
            let stored = fs::read(self.record_dir.task()).at("read", &self.record_dir.task())?;
            files::replace(&task_file, &stored, Access::Usual)?;
        }
        let task = text::unix_text(&fs::read(&task_file).at("read", &task_file)?);
        let prompt = prompt::compose(job, self.phase, &task, |template| values.fill(template));
        let policy = values.policy(agent, &rights);
        files::replace(&prompt_file, &prompt, Access::Private)?;
        files::replace(&script_file, self.without_plan(&task), Access::Private)?;
        if !policy.is_empty() {
            let in_worktree = agent.policy.file().map(|file| top.join(file));
            files::replace(&in_worktree.unwrap_or(policy_file), policy.as_bytes(), Access::Private)?;
        }
        let values = values.with("prompt", String::from_utf8_lossy(&prompt)).with("policy", policy);

        let mut template = if job.session.is_some() { &agent.resume } else { &agent.command }.clone();
        if !template.iter().any(|word| word == FLAGS) {
            template.push(FLAGS.to_owned());
        }
        let mut words = values.fill_all(&template, FLAGS, &values.flags(agent, &rights));
        let program = words.first_mut().context("the agent's command is empty")?;
        // A wrapper script that is not committed exists only in the main worktree.
        let mut places = [top.as_path(), self.repo.main_or_root()].into_iter().map(|root| root.join(&program));
        if let Some(path) = places.find(|path| program.contains('/') && path.exists()) {
            *program = path.display().to_string();
        }
        let words = [self.sandbox_words(&values, program)?, words].concat();
        let mut command = process::command(&words[0], top);
        command.args(&words[1..]).stdin(File::open(&prompt_file).at("read", &prompt_file)?);
        self.set_environment(&mut command, &values);
        Ok(command)
    }

    /// A plan is prose, which a script must not run.
    fn without_plan<'t>(&self, task: &'t [u8]) -> &'t [u8] {
        let heading = prompt::PLAN_HEADING.as_bytes();
        let start = task.windows(heading.len()).position(|window| window == heading);
        &task[..start.filter(|_| self.record.worker.plan == Some(PlanStatus::Done)).unwrap_or(task.len())]
    }

    fn sandbox_words(&self, values: &Values, program: &str) -> Result<Vec<String>> {
        let Some(sandbox) = &self.job.sandbox else { return Ok(Vec::new()) };
        // Only a file that exists can be mounted read-only; the agent must not get to create this one.
        files::append_to(&self.checkout.git_dir.join("config.worktree"), Access::Private)?;
        let home = std::env::home_dir().unwrap_or_default();
        let values = values
            .clone()
            .with_path("home", &home)
            .with_path("program", which::which(program).map_or(program.into(), |path| files::resolve(&path)));
        let each_path = self.job.agent.state.iter().map(|path| values.clone().with_path("path", home.join(path)));
        let writable: Vec<_> =
            each_path.flat_map(|values| sandbox.writable.iter().map(move |word| values.fill(word))).collect();
        Ok(values.fill_all(&sandbox.command, "{writable}", &writable))
    }

    fn set_environment(&self, command: &mut Command, values: &Values) {
        let top = &self.checkout.path;
        let mut environment = Environment::of(self.repo, self.record)
            .marked(&self.record.worktree)
            .with("BOOP_PHASE", self.phase.to_string())
            .with("BOOP_BLOCKED_FILE", top.join(managed_files::BLOCKED));
        if self.record.worker.plan.is_some() {
            environment = environment.with("BOOP_PLAN_FILE", top.join(managed_files::PLAN));
        }
        if self.phase == Phase::Fix {
            environment = environment.with(FIX_IN_REFLOG.0, FIX_IN_REFLOG.1);
        }
        if let Some(model) = &self.limits.model {
            environment = environment.with("BOOP_MODEL", model).with(MODEL_AGENT, &self.job.agent_name);
        }
        for name in self.job.agent.unset.iter().map(|name| name.0.as_str()).chain(["BOOP_MODEL", MODEL_AGENT]) {
            command.env_remove(name);
        }
        let of_agent = self.job.agent.env.iter().filter(|(_, template)| !values.lacks(template));
        environment.apply(command).envs(of_agent.map(|(name, template)| (&name.0, values.fill(template))));
    }
}
