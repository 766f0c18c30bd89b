//! A terminal, in a tmux server of the world's own.

use std::time::{Duration, Instant};

use super::{Cmd, World};

const PATIENCE: Duration = Duration::from_secs(90);

/// A shell, and whatever is started in it.
pub(crate) struct Pane<'a> {
    world: &'a World,
    id: String,
}

impl<'a> Pane<'a> {
    /// 80 by 24, with `sh`.
    pub(crate) fn new(world: &'a World) -> Pane<'a> {
        Pane::running(world, &["env", "PS1=$ ", "sh"], [])
    }

    pub(crate) fn running(
        world: &'a World,
        words: &[&str],
        variables: impl IntoIterator<Item = (&'static str, String)>,
    ) -> Pane<'a> {
        world.write("../tmux.conf", "set -g status off\nset -s escape-time 0\nset -g default-shell /bin/sh\n");
        let tmux = variables.into_iter().fold(Pane::tmux(world), |tmux, (name, value)| tmux.env(name, value));
        let start = ["-f", "../tmux.conf", "new-session", "-d", "-P", "-F", "#{pane_id}", "-x", "80", "-y", "24"];
        Pane { world, id: tmux.args(start).args(words).ok().stdout.trim().to_owned() }
    }

    fn tmux(world: &World) -> Cmd {
        world.command("tmux").env("LANG", "C.UTF-8").args(["-L", "user"])
    }

    fn ask(&self, verb: &str, arguments: &[&str]) -> String {
        Pane::tmux(self.world).args([verb, "-t", &self.id]).args(arguments).ok().stdout
    }

    /// By tmux's names, with spaces between them.
    pub(crate) fn press(&self, keys: &str) {
        self.ask("send-keys", &Vec::from_iter(keys.split(' ')));
    }

    pub(crate) fn write(&self, text: &str) {
        self.ask("send-keys", &["-l", "--", text]);
    }

    pub(crate) fn enter(&self, line: &str) {
        self.write(line);
        self.press("Enter");
    }

    pub(crate) fn resize(&self, columns: u16, rows: u16) {
        self.ask("resize-window", &["-x", &columns.to_string(), "-y", &rows.to_string()]);
    }

    /// One of tmux's formats, such as `#{alternate_on}`.
    pub(crate) fn format(&self, format: &str) -> String {
        self.ask("display-message", &["-p", format]).trim().to_owned()
    }

    pub(crate) fn screen(&self) -> String {
        self.ask("capture-pane", &["-p", "-J"])
    }

    pub(crate) fn styled_screen(&self) -> String {
        self.ask("capture-pane", &["-p", "-e"])
    }

    /// Waits for a screen of which that holds, and gives it.
    #[track_caller]
    pub(crate) fn awaits(&self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let began = Instant::now();
        loop {
            let screen = self.screen();
            if holds(&screen) {
                return screen;
            }
            assert!(began.elapsed() < PATIENCE, "still waiting for {what}, in:\n{screen}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    #[track_caller]
    pub(crate) fn shows(&self, text: &str) -> String {
        self.awaits(text, |screen| screen.contains(text))
    }

    /// Waits for the shell to be back, and asserts that its terminal is as it should be.
    #[track_caller]
    pub(crate) fn assert_restored(&self) {
        self.awaits("the prompt", |screen| screen.trim_end().ends_with('$'));
        assert_eq!(self.format("#{alternate_on} #{mouse_any_flag} #{cursor_flag}"), "0 0 1");
        let settings = self.world.sh(&format!("stty -a <{}", self.format("#{pane_tty}")));
        assert!(settings.contains(" icanon") && settings.contains(" echo "), "{settings}");
    }
}
