//! Running a test again with no network but loopback, no variable of the user's, and no process that outlives it.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use super::{assert_has, binaries};

const INSIDE: &str = "BOOP_TEST_IS_ISOLATED";

/// Codex's sandbox leaves `/tmp` writable and bubblewrap's hides it, so the repositories lie in a private `/run`.
/// The shell stays as process 1, to collect orphans.
const SCRIPT: &str = r#"ip link set lo up && mount -t tmpfs none /run && mkdir -m 1777 /run/tests &&
    $2 "$0" --ignored --exact --nocapture "$1"; exit"#;

/// Who the second run is. Agents and sandboxes treat root differently.
#[derive(PartialEq)]
pub(crate) enum As {
    User,
    Root,
}

/// A folder of pinned programs, or a file, by the variable that names it.
pub(crate) fn installed(variable: &str) -> PathBuf {
    env::var_os(variable).unwrap_or_else(|| panic!("set {variable}, as .ci/install does")).into()
}

/// False in the second run, which is the one to do the work. It has `programs` first on its PATH.
pub(crate) fn is_rerun_with(programs: PathBuf, user: As) -> bool {
    if env::var_os(INSIDE).is_some() {
        let interfaces = std::fs::read_to_string("/proc/net/dev").unwrap();
        assert!(!interfaces.contains("eth") && !interfaces.contains(" en"), "{interfaces}");
        return false;
    }
    let inherited = env::var_os("PATH").unwrap();
    let path = [programs].into_iter().chain(env::split_paths(&inherited)).chain(["/usr/sbin".into()]);
    let mut command = Command::new("unshare");
    command.env_clear().env("PATH", env::join_paths(path).unwrap()).env(INSIDE, "1").env("TMPDIR", "/run/tests");
    command.envs(env::vars().filter(|(name, _)| name.starts_with("BOOP_TEST_"))).env("BOOP_BIN", binaries());
    command.args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"));
    command.args(["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "bash", "-c", SCRIPT]);
    command.arg(env::current_exe().unwrap()).arg(std::thread::current().name().unwrap());
    let output =
        command.args((user == As::User).then_some("unshare --map-user=1000 --map-group=1000")).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    println!("{said}");
    assert_has(said.lines().rfind(|line| line.starts_with("test result")).unwrap_or_default(), "ok. 1 passed");
    true
}
