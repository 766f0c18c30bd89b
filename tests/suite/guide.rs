//! The commands of `docs/guide.md`, run in order, and the output that it shows for them.

use crate::support::{World, assert_has};

const GUIDE: &str = include_str!("../../docs/guide.md");

/// Does each of the guide's tasks, and answers as Claude Code does.
const CLAUDE: &str = r#"set -e
prompt=$(cat)
work() { echo "$2" >>"$1"; git add -A; git commit -qm "$2"; words=$2; }
case $BOOP_NAME:$prompt in
readme:*'Mention uv'*) work README 'The README now says uv run pytest.' ;;
readme:*) work README 'The README says how to run the tests.' ;;
routes-json:*) work routes 'Added flask routes --json.' ;;
routes-docs:*) test -e routes; work cli.rst 'Documented it in docs/cli.rst.' ;;
old-names:*'Keep them'*) work api.rst 'Kept them.' ;;
old-names:*) echo 'Extensions still use some. Remove those too?' >"$BOOP_BLOCKED_FILE" ;;
*) exit 1 ;;
esac
printf '{"type":"assistant","message":{"content":[{"text":"%s"}]}}\n' "$words"
echo '{"type":"result","session_id":"S1"}'"#;

/// As much of Flask as `init` and the check look at.
fn flask() -> World {
    let world = World::new();
    world.write_program("../bin/claude", CLAUDE);
    world.write_program("../bin/uv", r#"[ "$1" = sync ] || [ "$(cat src/flask/__init__.py)" = 'import os' ]"#);
    world.write("pyproject.toml", "[project]\nname = 'flask'\n[dependency-groups]\ntests = ['pytest']\n");
    world.write("uv.lock", "");
    world.commit("src/flask/__init__.py", "import os\n");
    world
}

/// Without the padding, ids, times and sizes, which differ from run to run.
fn steady_lines(output: &str) -> Vec<String> {
    let is_id = |word: &str| word.len() >= 8 && word.chars().all(|it| it.is_ascii_hexdigit());
    let is_time = |word: &str| word.strip_suffix('s').is_some_and(|seconds| seconds.parse::<u32>().is_ok());
    let is_size = |word: &str| word.starts_with(['+', '-']) && word.parse::<i32>().is_ok();
    let is_steady = |word: &&str| !is_id(word) && !is_time(word) && !is_size(word);
    output.lines().map(|line| Vec::from_iter(line.split_whitespace().filter(is_steady)).join(" ")).collect()
}

#[test]
fn the_guide_leads_from_init_to_a_night_whose_work_has_all_landed() {
    let world = flask();
    let mut printed = String::new();
    for block in GUIDE.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", commands) => {
                // The night ends with a task that needs a person.
                let code = if commands.contains("--on-limit wait") { 3 } else { 0 };
                printed = world.script(&format!("exec 2>&1\n{commands}")).exits(code).stdout;
            }
            ("text", sample) => {
                let mut lines = steady_lines(&printed).into_iter();
                for shown in steady_lines(sample) {
                    assert!(lines.any(|line| line == shown), "the guide shows `{shown}`, but boop printed:\n{printed}");
                }
            }
            ("toml", settings) => {
                let written = world.read(".boop.toml");
                settings.lines().for_each(|line| assert_has(&written, line.split('#').next().unwrap().trim()));
            }
            (language, _) => panic!("the guide has a `{language}` block, which nothing tests"),
        }
    }
    assert_eq!(
        world.sh("git show main:routes main:cli.rst main:api.rst"),
        "Added flask routes --json.\nDocumented it in docs/cli.rst.\nKept them."
    );
    assert_has(world.sh("git show main:README"), "uv run pytest");
    assert_eq!(world.branches(), ["main"]);
}
