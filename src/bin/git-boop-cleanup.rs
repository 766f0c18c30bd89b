//! `git boop cleanup` as a small program of its own.

fn main() -> std::process::ExitCode {
    git_boop::cleanup_main()
}
