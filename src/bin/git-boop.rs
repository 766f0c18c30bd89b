//! `git boop`, with every verb.

fn main() -> std::process::ExitCode {
    git_boop::main(None)
}
