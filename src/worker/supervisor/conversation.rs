//! An interactive run: whether the agent works or waits, typing messages to it, and keeping its screen for others.

use std::time::{Duration, Instant};

use super::context::Supervisor;
use crate::console::host::Host;
use crate::error::Result;
use crate::files::{self, Access};
use crate::git::{Checkout, Oid, ScratchStore};
use crate::store::{Activity, Phase, Record, State};
use crate::worker::hook_reports::HookReports;
use crate::worker::inbox;
use crate::worker::options::Shown;
use crate::worktree::leftovers::Leftovers;
use crate::worktree::notify::NotifyEvent;
use crate::{crash, process, text};

const INTERVAL: Duration = Duration::from_millis(250);
/// How long an agent's start waits for the viewer that is on its way, so that a real terminal answers its questions.
const VIEWER_WAIT: Duration = Duration::from_secs(3);
/// An agent at work keeps something moving. One that does not shows a question for which it has no hook.
const STILLNESS: Duration = Duration::from_secs(10);
/// An Enter after which no turn has begun for so long was for a command of the agent's own.
const TURN_START: Duration = Duration::from_secs(5);
/// How long an agent waits, with no key pressed, before the `notify` hook tells of it.
const UNATTENDED: Duration = Duration::from_secs(30);

/// How a conversation went.
#[derive(Clone, Copy)]
pub(super) struct Talk {
    pub(super) has_changed_files: bool,
    pub(super) ended_mid_turn: bool,
}

/// One run of an agent on the worker's terminal.
pub(super) struct Conversation<'a> {
    supervisor: &'a Supervisor<'a>,
    console: &'a Host,
    record: &'a Record,
    checkout: &'a Checkout,
    work_before: Option<Oid>,
    reports: HookReports,
    /// By the last hook. `None` for an agent without hooks.
    told: Option<(Activity, Instant)>,
    /// Without a hook for the start of a turn, Enter stands for it.
    reports_working: bool,
    /// It was started with a prompt, so being ready is not waiting.
    is_first_turn_due: bool,
    shown: Option<(Activity, Instant)>,
    /// Keys up to then were for a question, and are no draft.
    answered_at: Option<Instant>,
    has_notified: bool,
    screen_saved_at: Option<Instant>,
}

impl Supervisor<'_> {
    pub(super) fn open_console(&self) -> Result<()> {
        let Some(terminal) = &self.job.terminal else { return Ok(()) };
        let host = Host::open(terminal.size, self.log.try_clone()?, self.name.to_string())?;
        let socket = self.console.get_or_init(|| host).socket();
        let worker = self.update(|worker| worker.terminal.get_or_insert_default().socket = Some(socket))?.worker;
        let delay = match worker.state {
            State::Queued => Some(worker.reason.unwrap_or("waiting for a free slot".to_owned())),
            _ => (worker.phase == Some(Phase::Setup)).then(|| "running setup".to_owned()),
        };
        if let Some((console, delay)) = self.console.get().zip(delay) {
            console.announce(&format!("{delay}; the agent starts here after that, and Ctrl-Z leaves"));
        }
        self.release_launcher()
    }

    pub(super) fn close_console(&self) {
        if let Some(console) = self.console.get() {
            files::remove_file(&self.record_dir.screen());
            console.close();
        }
    }
}

impl<'a> Conversation<'a> {
    /// `None` for a worker without a terminal.
    pub(super) fn begin(
        supervisor: &'a Supervisor,
        record: &'a Record,
        checkout: &'a Checkout,
        has_prompt: bool,
    ) -> Result<Option<Conversation<'a>>> {
        let (Some(console), Some(terminal)) = (supervisor.console.get(), &supervisor.job.terminal) else {
            return Ok(None);
        };
        let began = Instant::now();
        while terminal.shown != Shown::Nowhere && !console.has_viewer() && began.elapsed() < VIEWER_WAIT {
            std::thread::sleep(process::POLL);
        }
        let told = supervisor.job.agent.interactive.has_hooks().then(|| (Activity::Working, Instant::now()));
        let mut conversation = Conversation {
            supervisor,
            console,
            record,
            checkout,
            work_before: None,
            reports: HookReports::of(checkout),
            told,
            reports_working: false,
            is_first_turn_due: has_prompt,
            shown: None,
            answered_at: None,
            has_notified: false,
            screen_saved_at: None,
        };
        conversation.work_before = conversation.work();
        Ok(Some(conversation))
    }

    /// A commit that stands for all that a visited worktree holds.
    fn work(&self) -> Option<Oid> {
        let repo = self.supervisor.job.visited.as_ref().map(|_| self.supervisor.repo)?;
        let tip = repo.head_commit(self.checkout).ok()??;
        Leftovers::find(repo, self.checkout, Some(self.record)).ok()?.into_commit(&ScratchStore::new(repo), tip).ok()
    }

    /// Does what is due, and gives the time to be called again.
    pub(super) fn attend(&mut self) -> Instant {
        let reporter = &self.supervisor.repo.reporter;
        reporter.warn_once_on_error(self.hear_hooks());
        reporter.warn_once_on_error(self.type_message());
        reporter.warn_once_on_error(self.show_activity());
        reporter.warn_once_on_error(self.save_screen());
        Instant::now() + INTERVAL
    }

    fn hear_hooks(&mut self) -> Result<()> {
        for report in self.reports.take_new(&self.supervisor.job.agent.interactive)? {
            if self.told.is_some_and(|(told, _)| told == Activity::Asking) {
                self.answered_at = Some(Instant::now());
            }
            self.is_first_turn_due &= report.activity.is_none();
            if !self.is_first_turn_due {
                self.told = Some((report.activity.unwrap_or(Activity::Waiting), Instant::now()));
            }
            self.reports_working |= report.activity == Some(Activity::Working);
            if report.session.is_some() || report.message.is_some() {
                let words = report.message.map(|words| self.supervisor.as_note(words.trim()));
                self.supervisor.update(|worker| {
                    worker.session = report.session.or(worker.session.take());
                    worker.last_words = words.or(worker.last_words.take());
                })?;
            }
        }
        Ok(())
    }

    fn activity(&self) -> Option<Activity> {
        let ((told, mut since), times) = (self.told?, self.console.times());
        match times.enter.filter(|enter| *enter > since) {
            Some(enter) if told == Activity::Asking || !self.reports_working => since = enter,
            Some(enter) if enter.elapsed() < TURN_START => return Some(Activity::Working),
            _ if told != Activity::Working => return Some(told),
            _ => {}
        }
        let is_still = times.output.map_or(since, |output| output.max(since)).elapsed() >= STILLNESS;
        Some(if is_still { Activity::Asking } else { Activity::Working })
    }

    /// A message waits for the end of the turn, as its Enter would answer a question, or submit what a person is typing.
    fn type_message(&mut self) -> Result<()> {
        let (supervisor, activity) = (self.supervisor, self.activity());
        let mut messages = supervisor.new_messages();
        let has_draft = self.console.times().draft > self.answered_at;
        let is_ready = activity.is_none_or(|activity| activity == Activity::Waiting) && !has_draft;
        if messages.is_empty()
            || self.console.is_typing_message()
            || !supervisor.job.agent.reads_keys()
            || !(is_ready || messages.iter().any(|it| it.is_urgent))
        {
            return Ok(());
        }
        let interrupts = activity != Some(Activity::Waiting) && messages.iter().any(|message| message.is_urgent);
        let keys = if interrupts { supervisor.job.agent.interactive.interrupt.as_str() } else { "" };
        messages.truncate(if activity.is_some() { messages.len() } else { 1 });
        let text = Vec::from_iter(messages.iter().map(|message| message.text.as_str())).join("\n\n");
        text.lines().for_each(|line| supervisor.say(&format!("message: {line}")));
        if self.console.would_cut(&text) {
            let file = self.reports.path(&format!("message-{}.md", text::random_hex(6)));
            files::replace(&file, text.as_bytes(), Access::Private)?;
            self.console.enter(keys, &format!("Do what {} says.", file.display()));
        } else {
            self.console.enter(keys, &text);
        }
        self.show_activity()?;
        inbox::remove(&supervisor.record_dir, &messages)
    }

    fn show_activity(&mut self) -> Result<()> {
        let (supervisor, Some(activity)) = (self.supervisor, self.activity()) else { return Ok(()) };
        match self.shown {
            Some((shown, since)) if shown == activity => {
                let is_unattended = self.console.times().key.map_or(since, |key| key.max(since)).elapsed()
                    >= crash::shortened_for_tests(UNATTENDED);
                if activity != Activity::Working && is_unattended && !std::mem::replace(&mut self.has_notified, true) {
                    supervisor.notify(NotifyEvent::Waiting, &format!("is {activity} in its terminal"));
                }
            }
            _ => {
                (self.shown, self.has_notified) = (Some((activity, Instant::now())), false);
                self.console.set_title(format!("{} ({activity})", supervisor.name));
                supervisor.update(|worker| worker.terminal.get_or_insert_default().activity = Some(activity))?;
            }
        }
        Ok(())
    }

    fn save_screen(&mut self) -> Result<()> {
        let drawn = self.console.times().output;
        if std::mem::replace(&mut self.screen_saved_at, drawn) == drawn {
            return Ok(());
        }
        files::replace(&self.supervisor.record_dir.screen(), (self.console.text() + "\n").as_bytes(), Access::Private)
    }

    pub(super) fn finish(mut self) -> Talk {
        self.supervisor.repo.reporter.warn_once_on_error(self.hear_hooks());
        Talk {
            has_changed_files: self.work_before.is_none() || self.work() != self.work_before,
            ended_mid_turn: self.reports_working && self.told.is_some_and(|(told, _)| told != Activity::Waiting),
        }
    }
}
