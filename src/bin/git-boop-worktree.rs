//! `git boop worktree` as a small program of its own.

fn main() -> std::process::ExitCode {
    git_boop::worktree_main()
}
