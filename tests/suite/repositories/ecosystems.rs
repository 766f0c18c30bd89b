//! Small projects with their real tools, each set up by nothing but `init`.

use serde_json::json;

use super::{SAVE, only_result};
use crate::support::{World, column};

/// A project whose tests import `core`, through a package that the tool installs as a link to the checkout.
struct Project {
    files: &'static [(&'static str, &'static str)],
    /// Makes the lock file, and the main worktree's own environment.
    install: &'static str,
    activate: &'static str,
    /// The agent's own way to run the tests.
    test: &'static str,
    core: &'static str,
    comment: &'static str,
}

fn tools_path(world: &World, with_uv: bool) -> String {
    let tools = std::env::var("BOOP_TEST_TOOLS").expect("BOOP_TEST_TOOLS is set by .ci/install");
    let tools = tools.split(':').filter(|folder| with_uv || !folder.ends_with("/uv/bin"));
    let cargo = std::path::Path::new(env!("CARGO")).parent().unwrap().to_owned();
    let git = world.sh("dirname $(command -v git)");
    let all = [crate::support::binaries(), git.into()].into_iter().chain(tools.map(Into::into)).chain([
        cargo,
        "/usr/bin".into(),
        "/bin".into(),
    ]);
    std::env::join_paths(all).unwrap().into_string().unwrap()
}

/// A script that has the tools, and no network.
fn with_tools(world: &World, with_uv: bool, script: &str) -> crate::support::Cmd {
    let wheels = std::env::var("BOOP_TEST_WHEELS").unwrap();
    let offline =
        [("PIP_NO_INDEX", "1"), ("UV_OFFLINE", "1"), ("npm_config_offline", "true"), ("CARGO_NET_OFFLINE", "true")];
    let quiet = [
        ("npm_config_update_notifier", "false"),
        ("npm_config_audit", "false"),
        ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
        ("PIP_COMPILE", "0"),
    ];
    let command =
        offline.into_iter().chain(quiet).fold(world.script(script), |command, (name, value)| command.env(name, value));
    command.env("PATH", tools_path(world, with_uv)).env("PIP_FIND_LINKS", &wheels).env("UV_FIND_LINKS", &wheels)
}

fn runs_three_tasks_and_rejects_a_broken_import(project: Project) {
    let world = World::new();
    let sh = |script: &str| with_tools(&world, project.install.starts_with("uv"), script);
    world.write(".gitignore", "node_modules/\ntarget/\n__pycache__/\n.venv/\n");
    for (path, content) in project.files {
        world.write(path, content);
    }
    sh(&format!("{} && {} && {SAVE}", project.install, project.test)).ok();
    sh("git boop init && git boop doctor --check").ok();

    let Project { core, comment, test, activate, .. } = project;
    for (name, needs) in [("one", "[]"), ("two", "[one]"), ("three", "[two]")] {
        world.write(
            format!("../tasks/{name}.md"),
            format!("---\nneeds: {needs}\n---\nset -e; echo '{comment} {name}' >>{core}; {test}"),
        );
    }
    let ran = sh(&format!("{activate}; git boop run ../tasks --agent shell --json")).ok().json();
    assert_eq!((column(&ran["tasks"], "state"), &ran["warnings"]), (vec!["landed".to_owned(); 3], &json!([])));

    sh(&format!("git boop spawn --wait --agent shell broken -m 'echo >{core}; {SAVE}'")).ok();
    for before in [":", activate] {
        // The main worktree is built last, so that its output is the newest.
        only_result(sh(&format!("{before}; {test} >&2; git boop land broken --json")).exits(3).json(), "verify-failed");
    }
    sh(test).ok();
}

const PYTHON: Project = Project {
    files: &[
        (
            "pyproject.toml",
            "[project]\nname = 'app'\nversion = '1'\ndescription = 'x'\nrequires-python = '>=3.11'\n\
          [dependency-groups]\ndev = ['pytest']\n[build-system]\nrequires = ['flit_core']\nbuild-backend = 'flit_core.buildapi'\n",
        ),
        ("src/app/__init__.py", "from .core import ANSWER\n"),
        ("src/app/core.py", "ANSWER = 42\n"),
        ("tests/test_app.py", "import app\ndef test_answer() -> None:\n    assert app.ANSWER == 42\n"),
    ],
    install: "uv sync --quiet",
    activate: ". .venv/bin/activate",
    test: ".venv/bin/pytest -q",
    core: "src/app/core.py",
    comment: "#",
};

#[test]
#[ignore = "needs uv and Python"]
fn python_with_uv() {
    runs_three_tasks_and_rejects_a_broken_import(PYTHON);
}

#[test]
#[ignore = "needs Python"]
fn python_with_pip() {
    runs_three_tasks_and_rejects_a_broken_import(Project {
        install: "python3 -m venv .venv && .venv/bin/pip -q install -e . pytest",
        ..PYTHON
    });
}

const NODE: Project = Project {
    files: &[
        ("package.json", r#"{"name": "root", "private": true, "workspaces": ["packages/*"]}"#),
        ("packages/core/package.json", r#"{"name": "core", "version": "1.0.0"}"#),
        ("packages/core/index.js", "exports.answer = () => 42\n"),
        (
            "packages/app/package.json",
            r#"{"name": "app", "dependencies": {"core": "1.0.0"}, "scripts": {"test": "node test.js"}}"#,
        ),
        ("packages/app/test.js", "require('core').answer()\n"),
        ("pnpm-workspace.yaml", "packages: ['packages/*']\nlinkWorkspacePackages: true\n"),
    ],
    install: "npm install --silent",
    activate: "export PATH=$PWD/node_modules/.bin:$PATH NODE_PATH=$PWD/node_modules",
    test: "node packages/app/test.js",
    core: "packages/core/index.js",
    comment: "//",
};

#[test]
#[ignore = "needs npm"]
fn an_npm_workspace() {
    runs_three_tasks_and_rejects_a_broken_import(NODE);
}

#[test]
#[ignore = "needs pnpm"]
fn a_pnpm_workspace() {
    runs_three_tasks_and_rejects_a_broken_import(Project { install: "pnpm install --silent", ..NODE });
}

#[test]
#[ignore = "needs the tools of .ci/install"]
fn a_cargo_workspace() {
    runs_three_tasks_and_rejects_a_broken_import(Project {
        files: &[
            ("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['base', 'app']\n"),
            ("base/Cargo.toml", "[package]\nname = 'base'\nedition = '2021'\n[lib]\ndoctest = false\n"),
            ("base/src/lib.rs", "pub const NAME: &str = \"data\";\n"),
            (
                "app/Cargo.toml",
                "[package]\nname = 'app'\nedition = '2021'\n[lib]\ndoctest = false\n[dependencies]\nbase.path = '../base'\n",
            ),
            (
                "app/src/lib.rs",
                "#[test]\nfn data() { std::fs::read(format!(\"{}/{}\", env!(\"CARGO_MANIFEST_DIR\"), base::NAME)).unwrap(); }\n",
            ),
            ("app/data", ""),
        ],
        install: "cargo generate-lockfile --quiet",
        activate: "export CARGO_TARGET_DIR=$PWD/target",
        test: "cargo test --quiet",
        core: "base/src/lib.rs",
        comment: "//",
    });
}

#[test]
#[ignore = "needs Compose, Node and Python"]
fn values_in_env_read_back_the_same_everywhere() {
    let world = World::new();
    let values = [
        "plain",
        "two words # not a comment",
        "it's",
        "\"x\" $5 `id`",
        "a\\nb",
        "C:\\dir",
        "é\nsecond",
        " padded ",
        "",
    ];
    let names: Vec<_> = (0..values.len()).map(|number| format!("V{number}")).collect();
    world.configure(
        &names.iter().zip(values).map(|(name, value)| format!("env.{name} = {}\n", json!(value))).collect::<String>(),
    );
    world.commit("compose.yaml", "services:\n  app:\n    image: none\n    env_file: .env\n");
    world.boop("worktree add w").ok();
    for reader in [
        "PYTHONPATH=$(echo $PIP_FIND_LINKS/python_dotenv*.whl) python3 -c 'import dotenv, json; print(json.dumps(dotenv.dotenv_values(\".env\")))'",
        "node --env-file=.env -p 'JSON.stringify(process.env)'",
        "docker-compose config --format json | sed 's/\\$\\$/$/g' | node -p 'JSON.stringify(JSON.parse(fs.readFileSync(0)).services.app.environment)'",
    ] {
        let read: serde_json::Value =
            serde_json::from_str(&with_tools(&world, false, reader).at(world.worktree("w")).ok().stdout).unwrap();
        assert_eq!(names.iter().map(|name| read[name].as_str().unwrap()).collect::<Vec<_>>(), values, "{reader}");
    }
}
