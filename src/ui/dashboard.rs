//! The dashboard's loop: news and keys in, frames and commands out.

use super::actions::Intent;
use super::draw;
use super::feed::Feed;
use super::screen::Screen;
use super::state::State;
use super::theme::{Theme, Tone};
use crate::call::Call;
use crate::crash;
use crate::error::Result;
use crate::present;
use crate::store::Name;
use crate::verbs::attach::{self, AttachRequest};
use crate::worker::{AgentOptions, Shown};

pub(crate) fn dashboard(call: &Call, has_colour: bool) -> Result<()> {
    // Dropped in the reverse order: a signal ends the process only once the terminal is back and the commands have ended.
    let _critical = call.cancel.critical_section()?;
    let (mut feed, mut state, mut requested) = (Feed::start(call), State::new(Theme { has_colour }), None);
    state.hear(feed.news.recv()?)?;
    let (mut screen, mut is_outdated) = (Screen::take()?, true);
    while !call.cancel.is_cancelled() {
        for news in feed.news.try_iter() {
            state.hear(news)?;
            is_outdated = true;
        }
        if std::mem::take(&mut is_outdated) {
            screen.draw(|frame| draw::draw(frame, &mut state))?;
            crash::panic_point("dashboard-drawn");
            if let Some(subject) = state.subject().filter(|subject| requested.as_ref() != Some(subject)) {
                feed.request(requested.insert(subject).clone());
            }
        }
        let Some(event) = screen.next_event()? else { continue };
        (is_outdated, state.running_commands) = (true, feed.running_commands());
        match state.handle(&event) {
            Some(Intent::Quit) => break,
            Some(Intent::Run(action)) => {
                state.said = Some((Tone::Faint, "…".to_owned()));
                feed.run(|call| action.run(call));
            }
            Some(Intent::Attach { name, takes_over }) => {
                drop(screen);
                state.said =
                    visit(&feed.call(), &name, takes_over).err().map(|error| (Tone::Bad, present::error(&error)));
                screen = Screen::take()?;
            }
            None => {}
        }
    }
    Ok(())
}

fn visit(call: &Call, name: &Name, takes_over: bool) -> Result<()> {
    let request = AttachRequest {
        name: name.to_string(),
        agent: AgentOptions::default(),
        fresh: false,
        shown: Shown::Here,
        dry_run: false,
    };
    attach::prepare(call, &request, |_| Ok(takes_over))?;
    attach::show(call, name).map(drop)
}
