//! One trial: a command is killed and repeated until it ends by itself, and what is left is judged.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::time::Duration;

use super::attempt::{Attempt, Threat};
use super::companion;
use super::dice::Dice;
use super::kill::Kill;
use super::oracle::{self, Rule, Violation};
use super::plan::{Plan, Repeat, Scenario};
use super::stage::{Stage, Variant};
use super::{PATIENCE, within};
use crate::support::World;
use crate::survival::setting;

const MOST_KILLS: usize = 10;

pub(super) struct Trial {
    pub(super) scenario: &'static Scenario,
    number: usize,
    dice: Dice,
    variant: Variant,
    pub(super) attempts: Vec<Attempt>,
    pub(super) violations: Vec<Violation>,
    kept_in: Option<PathBuf>,
}

impl Trial {
    /// `span` is how long the command takes when it is left alone. With none, it is left alone.
    pub(super) fn play(scenario: &'static Scenario, number: usize, span: Option<Duration>, keeps: bool) -> Trial {
        let mut dice = Dice::new(scenario.name, number);
        let variant = Variant::roll(&mut dice);
        let mut trial =
            Trial { scenario, number, dice, variant, attempts: Vec::new(), violations: Vec::new(), kept_in: None };
        let mut stage = Stage::new(variant);
        if let Some(plan) = trial.catching(Rule::StageIsSet, |_| (scenario.set_up)(&mut stage)) {
            trial.catching(Rule::RepeatFinishes, |trial| trial.kill_and_repeat(&stage.world, &plan, span));
            if let Some(found) = trial.catching(Rule::RepositoryIsSound, |_| oracle::judge(&stage, PATIENCE)) {
                trial.violations.extend(found);
            }
            trial.catching(Rule::RepeatFinishes, |_| (plan.assert_done)(&stage.world));
        }
        if keeps && !trial.violations.is_empty() {
            stage.world.keep();
            trial.kept_in = Some(stage.world.root.clone());
        }
        trial
    }

    pub(super) fn kills(&self) -> impl Iterator<Item = Kill> {
        self.attempts.iter().filter_map(Attempt::killed_by)
    }

    /// A failed assertion in `step` is a violation of `rule`, and ends neither the trial nor the round.
    fn catching<T>(&mut self, rule: Rule, step: impl FnOnce(&mut Trial) -> T) -> Option<T> {
        let result = panic::catch_unwind(AssertUnwindSafe(|| step(self)));
        if let Err(panic) = &result {
            let text = panic.downcast_ref::<&str>().map(ToString::to_string);
            let detail = text.or_else(|| panic.downcast_ref::<String>().cloned()).unwrap_or_default();
            self.violations.push(Violation { rule, detail });
        }
        result.ok()
    }

    fn kill_and_repeat(&mut self, world: &World, plan: &Plan, span: Option<Duration>) {
        let mut resumed = Vec::new();
        loop {
            let threat = span.filter(|_| self.kills().count() < MOST_KILLS).map(|span| self.next_threat(span));
            // Who gets the turn, and who is served, depends on who comes first.
            let start = |arguments: &&str| {
                companion::start(world, arguments, span.unwrap_or_default().mul_f64(self.dice.fraction() / 8.0))
            };
            let companions: Vec<_> = plan.companions.iter().map(start).collect();
            let attempt = self.attempt(world, plan.arguments, threat);
            let may_be_killed = threat.is_some_and(|threat| threat.kill == Kill::Everything);
            companions.into_iter().for_each(|companion| companion::finish(companion, may_be_killed));
            let (killed_by, code, has_reported) = (attempt.killed_by(), attempt.code(), !attempt.stdout.is_empty());
            if let Some(kill) = killed_by {
                if plan.repeat == Repeat::UnlessReported && has_reported {
                    // Whatever the next command settles must leave the reported result standing.
                    return assert_eq!(self.attempt(world, "status", None).code(), Some(0), "the next command's exit");
                }
                if kill == Kill::Everything {
                    resumed.clear();
                }
                if self.dice.pick(&[false, true]) {
                    let has_git = || world.processes().iter().any(|process| process.name == "git");
                    assert!(within(PATIENCE, || !has_git()), "an orphaned git never ends");
                }
            } else if let Some(name) = self.lost_worker(plan).filter(|name| !resumed.contains(name)) {
                assert_eq!(self.attempt(world, &format!("resume {name}"), None).code(), Some(0), "the exit of resume");
                resumed.push(name);
            } else {
                let is_repeat = self.kills().count() > 0;
                return assert!(plan.exit.allows(code, is_repeat), "the exit was {code:?}, not {:?}", plan.exit);
            }
        }
    }

    fn attempt(&mut self, world: &World, arguments: &str, threat: Option<Threat>) -> &Attempt {
        self.attempts.push(Attempt::make(world, self.attempts.len(), arguments, threat));
        self.attempts.last().unwrap()
    }

    /// The first moment is anywhere in the command. A repeat has less to do, and begins with the recovery.
    fn next_threat(&mut self, span: Duration) -> Threat {
        let spent: Duration = self.attempts.iter().map(|attempt| attempt.took).sum();
        let left = span.saturating_sub(spent / 2).max(span / 2);
        let part = self.dice.pick(&[1, 1, 3]);
        let window = if self.attempts.is_empty() { span } else { left / part };
        Threat { kill: self.dice.pick(&Kill::ALL), delay: window.mul_f64(self.dice.fraction()) }
    }

    /// The worker that the last attempt asks to have resumed. Only killing everything may lose one.
    fn lost_worker(&self, plan: &Plan) -> Option<String> {
        let stderr = &self.attempts.last()?.stderr;
        let may_be_lost = plan.repeat == Repeat::ResumingLost && self.kills().any(|kill| kill == Kill::Everything);
        let (name, _) = stderr.split_once("`git boop resume ")?.1.split_once('`')?;
        (may_be_lost && stderr.contains("is lost")).then(|| name.to_owned())
    }
}

impl fmt::Display for Trial {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (seed, name, number) = (setting("BOOP_TEST_SEED", 0), self.scenario.name, self.number);
        writeln!(out, "==== BOOP_TEST_SEED={seed} BOOP_TEST_SCENARIO={name} BOOP_TEST_TRIAL={number}")?;
        writeln!(out, "{:?}", self.variant)?;
        self.attempts.iter().try_for_each(|attempt| write!(out, "{attempt}"))?;
        for Violation { rule, detail } in &self.violations {
            writeln!(out, "VIOLATED in {name}: {rule:?}: {detail}")?;
        }
        self.kept_in.iter().try_for_each(|folder| writeln!(out, "kept in {}", folder.display()))
    }
}
