//! What each verb prints, and how it exits, as whole screens. The expected ones are in `screens/`.
//!
//! There, a line from stderr starts with `2>`, and `<…>` stands for whatever varies between runs.

mod cleanup;
mod help;
mod land;
mod placeholders;
mod setup;
mod tasks;
mod terminal;
mod workers;
mod worktree;

use crate::support::World;
use terminal::{Format, Terminal};

/// Plays `scenario` in two new worlds, for the snapshots `NAME.text` and `NAME.json`.
fn assert_text_and_json(name: &str, new_world: fn() -> World, scenario: impl Fn(&World, &mut Terminal)) {
    let transcripts = [("text", Format::Text), ("json", Format::Json)].map(|(suffix, format)| {
        let world = new_world();
        let mut terminal = Terminal::new(&world, format);
        scenario(&world, &mut terminal);
        (format!("{name}.{suffix}"), terminal.into_transcript())
    });
    for (name, transcript) in transcripts {
        assert_snapshot(&name, &transcript);
    }
}

fn assert_snapshot(name: &str, transcript: &str) {
    insta::with_settings!({ snapshot_path => "screens", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, transcript);
    });
}

/// With ports, the offset that a worktree gets would depend on what listens on this machine.
const NO_PORTS: &str = "[ports]\n";

fn world_without_ports() -> World {
    let world = World::new();
    world.configure(NO_PORTS);
    world
}
