//! What the tests inside the crate share.

use std::path::Path;
use std::{env, thread};

use proptest::test_runner::{Config, RngSeed};

use crate::{files, process};

/// The same cases in every run.
pub(crate) fn seeded_cases() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), cases: 1024, failure_persistence: None, ..Config::default() }
}

/// Runs the calling test again in a process with a cleared environment, and only there does `test` get a repository.
pub(crate) fn in_clean_process(test: impl FnOnce(&Path)) {
    if let Some(repository) = env::var_os("TEST_ROOT") {
        return test(&files::resolve(repository.as_ref()));
    }
    let root = tempfile::tempdir().unwrap();
    let mut again = process::shell(
        r#"git init -qb main && git -c user.name=T -c user.email=t@example.invalid commit -qm Start --allow-empty &&
        git branch other && exec "$0" --exact "$1""#,
        root.path(),
    );
    again.arg(env::current_exe().unwrap()).arg(thread::current().name().unwrap()).env_clear();
    again.envs(env::var_os("PROPTEST_CASES").map(|cases| ("PROPTEST_CASES", cases)));
    again.env("PATH", env::var_os("PATH").unwrap()).env("HOME", root.path()).env("TEST_ROOT", root.path());
    let said = String::from_utf8(again.env("GIT_CONFIG_NOSYSTEM", "1").output().unwrap().stdout).unwrap();
    assert!(said.contains("ok. 1 passed"), "{said}");
}
