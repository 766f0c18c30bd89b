//! `git boop land` as a small program of its own.

fn main() -> std::process::ExitCode {
    git_boop::land_main()
}
