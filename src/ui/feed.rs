//! The threads that work for the screen, and what they tell it.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Instant;

use super::actions::Reply;
use super::pane::{Content, Subject};
use super::theme::Tone;
use crate::call::Call;
use crate::error::{Context, Error};
use crate::reporter::{Level, Listener, Reporter};
use crate::verbs::board::{self, Board};

/// Something that a thread has found or done.
pub(super) enum News {
    Board(Board),
    Pane(Subject, Content),
    Reply(Reply),
    /// The board can no longer be kept up to date.
    Broken(Error),
}

/// Turns a call's notices into news.
struct Herald {
    news: Sender<News>,
    only_warnings: bool,
}

impl Listener for Herald {
    fn notice(&self, level: Level, text: &str) {
        if level == Level::Warning || (level != Level::Live && !self.only_warnings) {
            let tone = if level == Level::Warning { Tone::Needy } else { Tone::Plain };
            let _ = self.news.send(News::Reply(Reply::Said(tone, text.to_owned())));
        }
    }

    fn shows_progress(&self) -> bool {
        false
    }
}

/// Dropping it ends its threads. A command gets to a point at which it can stop.
pub(super) struct Feed {
    call: Call,
    sender: Sender<News>,
    pub(super) news: Receiver<News>,
    wanted: Option<Sender<Subject>>,
    lookers: Vec<JoinHandle<()>>,
    commands: Vec<JoinHandle<()>>,
}

impl Feed {
    pub(super) fn start(call: &Call) -> Feed {
        let ((sender, news), (wanted, subjects)) = (mpsc::channel(), mpsc::channel::<Subject>());
        let reporter = Reporter::new(Arc::new(Herald { news: sender.clone(), only_warnings: true }));
        let call = Call { reporter, cancel: call.cancel.part(), ..call.clone() };

        let (watching, to_screen) = (call.clone(), sender.clone());
        let watcher = thread::spawn(move || {
            if let Err(error) =
                board::watch(&watching, |board| to_screen.send(News::Board(board)).ok().context("the screen is gone"))
            {
                let _ = to_screen.send(News::Broken(error));
            }
        });
        let (reading, to_screen) = (call.clone(), sender.clone());
        let reader = thread::spawn(move || {
            while let Ok(first) = subjects.recv() {
                let (subject, began) = (subjects.try_iter().last().unwrap_or(first), Instant::now());
                let content = subject.read(&reading);
                let _ = to_screen.send(News::Pane(subject, content));
                // A log that never rests must not take a whole core.
                thread::sleep(began.elapsed().min(crate::process::POLL * 10));
            }
        });
        Feed { call, sender, news, wanted: Some(wanted), lookers: vec![watcher, reader], commands: Vec::new() }
    }

    /// Only the latest request is answered.
    pub(super) fn request(&self, subject: Subject) {
        self.wanted.iter().for_each(|wanted| drop(wanted.send(subject.clone())));
    }

    /// A call whose notices are shown.
    pub(super) fn call(&self) -> Call {
        Call {
            reporter: Reporter::new(Arc::new(Herald { news: self.sender.clone(), only_warnings: false })),
            ..self.call.clone()
        }
    }

    pub(super) fn run(&mut self, command: impl FnOnce(&Call) -> Reply + Send + 'static) {
        let (call, news) = (self.call(), self.sender.clone());
        let run = move || drop(news.send(News::Reply(command(&call))));
        self.commands.push(thread::spawn(run));
    }

    pub(super) fn running_commands(&mut self) -> usize {
        self.commands.retain(|command| !command.is_finished());
        self.commands.len()
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.call.cancel.request();
        self.wanted = None;
        self.commands.drain(..).chain(self.lookers.drain(..)).for_each(|thread| drop(thread.join()));
    }
}
