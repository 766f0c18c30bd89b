//! `git boop spawn` as a small program of its own.

fn main() -> std::process::ExitCode {
    git_boop::spawn_main()
}
