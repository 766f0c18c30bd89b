//! A repository whose agents talk to the scripted model.

use serde_json::Value;

use super::isolation::programs;
use super::model::{BILLED, Model, Step, run, say, write};
use super::program::Program;
use crate::support::{Cmd, World};

pub(super) struct Lab {
    pub(super) world: World,
    pub(super) model: Model,
    pub(super) variables: Vec<(&'static str, String)>,
}

/// The steps of an ordinary task, which adds the file `name`.
pub(super) fn work(name: &str) -> Vec<Step> {
    vec![write(name, "work"), run(format!("git add -A && git commit -m 'Add {name}'")), say("It is all done now.")]
}

impl Lab {
    pub(super) fn new(agents: &[Program]) -> Lab {
        let (world, model) = (World::with_origin(), Model::start());
        for agent in agents {
            assert!(programs().join(agent.to_string()).exists(), "{agent} is missing; .ci/install installs it");
            for (path, content) in agent.files(&model.url) {
                world.write(format!("../home/{path}"), content);
            }
        }
        let mut variables: Vec<_> = agents.iter().flat_map(|agent| agent.variables(&model.url)).collect();
        // Long enough for a test to see that a worker waits.
        variables.extend([
            ("BOOP_TEST_PATIENCE", "300".into()),
            ("SHELL", "/bin/bash".into()),
            ("LANG", "C.UTF-8".into()),
            // Node would otherwise compile the same programs again at each start.
            ("NODE_COMPILE_CACHE", programs().with_file_name("compiled").display().to_string()),
        ]);
        Lab { world, model, variables }
    }

    pub(super) fn boop(&self, arguments: &str) -> Cmd {
        self.with_model(self.world.boop(arguments))
    }

    pub(super) fn with_model(&self, command: Cmd) -> Cmd {
        self.variables.iter().fold(command, |command, (name, value)| command.env(name, value))
    }

    pub(super) fn script(&self, name: &str, agent: Program, steps: Vec<Step>) {
        self.model.extend(name, agent, self.world.worktree(name), steps);
    }

    /// `spawn NAME FLAGS` for a task that the model does in `steps`.
    pub(super) fn spawn(&self, name: &str, agent: Program, flags: &str, steps: Vec<Step>) -> Cmd {
        self.script(name, agent, steps);
        self.boop(&format!("spawn {name} --agent {agent} {flags} -m 'Follow script:{name} now.'"))
    }

    pub(super) fn log(&self, name: &str) -> String {
        self.world.boop(&format!("logs {name}")).ok().stdout
    }

    /// Waits for the worker, and gives its status.
    #[track_caller]
    pub(super) fn ends_as(&self, name: &str, state: &str) -> Value {
        self.world.boop(&format!("wait {name}")).run();
        let status = self.world.status(name);
        assert_eq!(status["state"], state, "{}\n{}", status["reason"], self.log(name));
        status
    }

    /// The worktree's cost and tokens are what the model has billed.
    #[track_caller]
    pub(super) fn assert_billed(&self, name: &str, agent: Program) {
        let (status, answers) = (self.world.status(name), self.model.answers(name));
        let millionths = |dollars: f64| (dollars * 1e6).round();
        assert_eq!(
            status["total_cost"].as_f64().map(millionths),
            agent.price().map(|price| millionths(price * f64::from(answers)))
        );
        let tokens = (agent != Program::Copilot).then_some(u64::from(answers) * (BILLED.0 + BILLED.1));
        assert_eq!(status["tokens"].as_u64(), tokens);
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let logs =
                "for log in .git/boop/worktrees/*/worker.log; do echo $log; tail -n 40 $log | cut -c -1200; done";
            self.model.print_last_requests();
            println!("{}", self.world.script(logs).run().stdout);
        }
    }
}
