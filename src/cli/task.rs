//! `git boop task`.

use std::path::PathBuf;

use super::answer::Answer;
use super::common::{Common, DryRun, read_text};
use super::output::{self, BOLD, DIM};
use super::tasks;
use crate::error::Result;
use crate::review::page;
use crate::schedule::files::{KeyChanges, StateEdit};
use crate::store::TaskId;
use crate::text;
use crate::verbs::task::{self, AddRequest, ChangeOptions, EditRequest, TaskDetails};

/// List and change the tasks of `run`, also while it runs
#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show each task's state
    List {
        /// By default, every folder that has been run or added to
        #[arg(value_name = "DIR")]
        folder: Option<PathBuf>,
    },
    /// Show one task's text, its notes and its changes
    Show {
        /// An id or a task file
        id: String,
        /// The task's folder, if there are several
        #[arg(long = "dir", value_name = "DIR")]
        folder: Option<PathBuf>,
    },
    /// Add tasks: all of them, or none if any is wrong
    Add {
        /// Task files to copy into the folder; or, with -m, the new task's id
        #[arg(value_name = "FILE|ID", required = true)]
        words: Vec<String>,
        /// The task's text; - reads it from standard input
        #[arg(short = 'm', long, value_name = "TEXT", allow_hyphen_values = true)]
        text: Option<String>,
        #[command(flatten)]
        keys: KeyFlags,
        /// Run it only after `task accept`
        #[arg(long)]
        draft: bool,
        /// Why, for the timeline
        #[arg(long)]
        reason: Option<String>,
        #[command(flatten)]
        place: Place,
    },
    /// Change a task that is neither running nor landed; with no flag, in your editor
    Edit {
        /// An id or a task file
        id: String,
        /// In place of its text; - reads that from standard input
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        text: Option<String>,
        #[command(flatten)]
        keys: KeyFlags,
        #[command(flatten)]
        why: Why,
    },
    /// Put a note on the timeline. The task's next worker gets it too
    Note {
        /// An id, a task file or a folder
        id: String,
        /// The note
        #[arg(required_unless_present = "message")]
        text: Option<String>,
        /// The note, if it starts with a dash
        #[arg(short, long, value_name = "TEXT", conflicts_with = "text", allow_hyphen_values = true)]
        message: Option<String>,
        #[command(flatten)]
        place: Place,
    },
    /// Let these drafts run, such as the tasks that workers have proposed
    Accept(Which),
    /// Never run these tasks, and let those that need them go on
    Cancel(Which),
    /// Run these tasks again, each in a fresh worktree
    Retry(Which),
}

#[derive(clap::Args)]
struct KeyFlags {
    /// The tasks that must land first, with commas between them; '' for none
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    needs: Option<Vec<String>>,
    /// A number, or critical, high, medium or low
    #[arg(long, allow_negative_numbers = true)]
    priority: Option<String>,
    /// For this task, in place of the configured agent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// For this task, in place of the configured model
    #[arg(long)]
    model: Option<String>,
}

impl KeyFlags {
    fn changes(self) -> KeyChanges {
        let needs = self.needs.map(|ids| ids.iter().map(|id| TaskId(id.trim().to_owned())).collect());
        KeyChanges { needs, priority: self.priority, agent: self.agent, model: self.model, ..KeyChanges::default() }
    }
}

#[derive(clap::Args)]
struct Place {
    /// The tasks' folder, if there are several
    #[arg(long = "dir", value_name = "DIR")]
    folder: Option<PathBuf>,
    #[command(flatten)]
    dry_run: DryRun,
}

impl Place {
    fn options(self, reason: Option<String>) -> Result<ChangeOptions> {
        Ok(ChangeOptions {
            folder: self.folder,
            reason: reason.map(read_text).transpose()?,
            dry_run: self.dry_run.dry_run,
        })
    }
}

#[derive(clap::Args)]
struct Why {
    /// Why, for the timeline
    #[arg(short = 'm', long, allow_hyphen_values = true)]
    reason: Option<String>,
    #[command(flatten)]
    place: Place,
}

#[derive(clap::Args)]
struct Which {
    /// Ids or task files, which a folder may precede
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    #[command(flatten)]
    why: Why,
}

pub(super) fn run(args: Args, common: &Common) -> Result<Answer> {
    let call = common.call()?;
    let change_states =
        |edit, Which { ids, why }| task::change_states(&call, edit, &ids, &why.place.options(why.reason)?);
    let outcome = match args.action {
        Action::List { folder } => return Ok(tasks::whole_listing(&task::list(&call, folder.as_deref())?)),
        Action::Show { id, folder } => {
            return task::show(&call, folder.as_deref(), &id).map(|it| Answer::new(&it, page(&it)));
        }
        Action::Note { id, text, message, place } => {
            let report = task::note(&call, &id, &place.options(text.or(message))?)?;
            let lines = report.timeline.iter().map(|entry| text::printable_lines(&entry.describe()) + "\n");
            return Ok(Answer::new(&report, lines.collect::<String>()).unless_quiet(common));
        }
        Action::Add { words, text, keys, draft, reason, place } => {
            let keys = KeyChanges { is_draft: draft.then_some(true), ..keys.changes() };
            task::add(
                &call,
                &AddRequest { words, text: text.map(read_text).transpose()?, keys, options: place.options(reason)? },
            )
        }
        Action::Edit {
            id,
            text: None,
            keys: KeyFlags { needs: None, priority: None, agent: None, model: None },
            why,
        } => task::edit_by_hand(&call, &id, &why.place.options(why.reason)?),
        Action::Edit { id, text, keys, why } => {
            let options = why.place.options(why.reason)?;
            task::edit(
                &call,
                &EditRequest { word: id, text: text.map(read_text).transpose()?, keys: keys.changes(), options },
            )
        }
        Action::Accept(which) => change_states(StateEdit::Accept, which),
        Action::Cancel(which) => change_states(StateEdit::Cancel, which),
        Action::Retry(which) => change_states(StateEdit::Retry, which),
    };
    Ok(tasks::listing(&outcome?).unless_quiet(common))
}

fn page(details: &TaskDetails) -> String {
    let mut page = tasks::table(details.tasks.iter(), |_| None);
    for task in &details.tasks {
        let needs = Vec::from_iter(task.needs.iter().map(ToString::to_string)).join(", ");
        let facts = [
            ("file", details.file.to_string()),
            ("needs", needs),
            ("priority", task.priority.to_string()),
            ("branch", task.branch.iter().map(ToString::to_string).collect()),
        ];
        for (label, fact) in facts.iter().filter(|(_, fact)| !fact.is_empty()) {
            page += &format!("{} {}\n", output::paint(DIM, format!("{label}:")), text::printable(fact));
        }
    }
    page += &format!("\n{}\n", text::printable_lines(details.text.trim()));
    if !details.timeline.is_empty() {
        page += &format!("\n{}\n", output::paint(BOLD, "Timeline"));
    }
    for entry in &details.timeline {
        page += &output::indented(&format!("{}  {}", page::time_of(entry), entry.describe()), "  ");
        page.extend(entry.earlier.iter().map(|file| output::indented(&format!("it was {file}"), "    ")));
    }
    page
}
