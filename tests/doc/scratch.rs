// Each doctest starts with this expression. It moves the doctest's process into a new repository, away from the
// user's settings, and gives a guard that deletes it.
{
    use std::process::{Command, ExitCode};
    use std::{env, fs};

    // `cargo test --doc` builds no programs, so the doctest stands in for `git-boop` when it is started as that.
    const MARK: &str = "DOCTEST_IS_GIT_BOOP";
    if env::var_os(MARK).is_some() {
        std::process::exit(i32::from(git_boop::main(None) != ExitCode::SUCCESS));
    }

    struct Scratch(tempfile::TempDir);

    impl Drop for Scratch {
        fn drop(&mut self) {
            // This waits for the sweeper, which may still be at work in the trash.
            let _ = Command::new("git-boop").args(["cleanup", "--quiet", "--purge"]).output();
        }
    }

    let scratch = Scratch(tempfile::tempdir().unwrap());
    let (root, outer_path) = (scratch.0.path(), env::var_os("PATH").unwrap());
    let path = env::join_paths([root.to_owned()].into_iter().chain(env::split_paths(&outer_path))).unwrap();
    std::os::unix::fs::symlink(env::current_exe().unwrap(), root.join("git-boop")).unwrap();
    fs::write(root.join(".gitconfig"), "[user]\nname = A test\nemail = test@example.invalid\n").unwrap();

    // rustdoc's variables pick the doctest, and the loader's find the standard library.
    let stays = |name: &str| ["RUSTDOC", "LD_", "DYLD_", "TMPDIR"].iter().any(|start| name.starts_with(start));
    // SAFETY: each doctest has a process of its own, which has only one thread so far.
    unsafe {
        for (name, _) in env::vars_os().filter(|(name, _)| !name.to_str().is_some_and(stays)) {
            env::remove_var(name);
        }
        env::set_var(MARK, "1");
        env::set_var("PATH", path);
        env::set_var("HOME", root);
        env::set_var("GIT_CONFIG_NOSYSTEM", "1");
        env::set_var("GIT_CEILING_DIRECTORIES", root.parent().unwrap());
    }

    let start = "git init -qb main app && cd app && echo '# App' >README.md && git add . && git commit -qm Start";
    assert!(Command::new("sh").args(["-c", start]).current_dir(root).status().unwrap().success());
    env::set_current_dir(root.join("app")).unwrap();
    scratch
}
