//! `git boop fleet`.

use std::num::NonZeroUsize;

use super::answer::Answer;
use super::common::{self, Common, DryRun};
use super::output::{BOLD, DIM, GOOD, UNSURE};
use super::table::{Table, cell, styled};
use crate::branch::base::BaseOptions;
use crate::error::Result;
use crate::schedule::fleet::machines::{Approval, FleetReport, Joining, MachineState};
use crate::store::MachineId;
use crate::text;
use crate::verbs::fleet::{self, FleetRequest};

/// Enrol, approve and list the machines that share a folder of tasks
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
    /// The target whose .boop-fleet.toml counts
    #[arg(long, value_name = "BRANCH", global = true)]
    base: Option<String>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Record this clone as a machine, or change what it says of itself
    Join {
        /// By default the one that it has, or a random one
        #[arg(long)]
        id: Option<String>,
        /// For people to know it by; by default the host's name
        #[arg(long, value_name = "TEXT")]
        label: Option<String>,
        /// Who looks after it; by default git's user.name
        #[arg(long, value_name = "TEXT")]
        operator: Option<String>,
        /// It takes the tasks with this role; by default implement
        #[arg(long = "role", value_name = "ROLE", value_delimiter = ',')]
        roles: Vec<String>,
        /// How many workers it runs at a time; by default run.jobs
        #[arg(long, value_name = "N")]
        capacity: Option<NonZeroUsize>,
        #[command(flatten)]
        dry_run: DryRun,
    },
    /// List machines in .boop-fleet.toml, for you to commit
    Approve {
        /// The machines
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
        /// In place of the roles that it reports
        #[arg(long = "role", value_name = "ROLE", value_delimiter = ',')]
        roles: Vec<String>,
        /// In place of the capacity that it reports
        #[arg(long, value_name = "N")]
        capacity: Option<usize>,
        /// The most that its agents may do; by default your agent.grants
        #[arg(long = "grant", value_name = "GRANT")]
        grants: Option<Vec<String>>,
        #[command(flatten)]
        dry_run: DryRun,
    },
    /// Show each machine, and what it is working on
    List,
    /// Take machines out of the fleet; others take their tasks over at once
    Remove {
        /// The machines
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
        #[command(flatten)]
        dry_run: DryRun,
    },
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let parsed = |ids: Vec<String>| ids.iter().map(|id| id.parse()).collect::<Result<Vec<MachineId>>>();
    let (request, dry_run) = match args.action {
        Action::Join { id, label, operator, roles, capacity, dry_run } => (
            FleetRequest::Join(Joining { id: common::parse_if_given(id)?, label, operator, roles, capacity }),
            dry_run.dry_run,
        ),
        Action::Approve { ids, roles, capacity, grants, dry_run } => {
            let grants = serde_json::from_value(grants.into())?;
            (FleetRequest::Approve(Approval { ids: parsed(ids)?, roles, capacity, grants }), dry_run.dry_run)
        }
        Action::List => (FleetRequest::List, false),
        Action::Remove { ids, dry_run } => (FleetRequest::Remove(parsed(ids)?), dry_run.dry_run),
    };
    let call = common.call()?;
    let report = fleet::fleet(&call, &request, &BaseOptions { branch: args.base, offline: false }, dry_run)?;
    if dry_run {
        call.reporter.progress("this was a dry run: nothing was changed");
    }
    if report.machines.is_empty() {
        call.reporter
            .progress("no machine has joined; `git boop run DIR --shared` or `git boop fleet join` enrols one");
    }
    for machine in report.machines.iter().filter(|it| it.is_this_clone && it.state == MachineState::Pending) {
        call.reporter
            .hint(format!("it takes work once `git boop fleet approve {}` has reached the target", machine.id));
    }
    let answer = Answer::new(&report, table(&report));
    Ok(if matches!(request, FleetRequest::List) { answer } else { answer.unless_quiet(common) })
}

fn table(report: &FleetReport) -> String {
    let mut table =
        Table::with_headings(&["MACHINE", "LABEL", "OPERATOR", "STATE", "ROLES", "CAPACITY", "RUN", "TASKS"]);
    for machine in &report.machines {
        table.row([
            styled(BOLD, format!("{}{}", machine.id, if machine.is_this_clone { " (here)" } else { "" })),
            cell(&machine.label),
            cell(&machine.operator),
            styled(if machine.state == MachineState::Approved { GOOD } else { UNSURE }, machine.state),
            cell(machine.roles.join(",")),
            cell(machine.capacity),
            if machine.alive { styled(GOOD, "alive") } else { styled(DIM, "none") },
            cell(text::list(&machine.tasks)),
        ]);
    }
    table.render()
}
