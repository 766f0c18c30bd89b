//! The usual ways of running a check, for agents that judge each command by its first words.

use indexmap::IndexSet;

/// Their first argument says what they do, and the rest is detail.
const WITH_SUBCOMMANDS: [&str; 7] = ["cargo", "go", "dotnet", "mix", "swift", "zig", "deno"];
/// Whatever their arguments, they test or lint.
const TOOLS: [&str; 13] = [
    "pytest", "unittest", "tox", "nox", "mypy", "ruff", "jest", "vitest", "eslint", "tsc", "rspec", "phpunit", "ctest",
];
const PYTHON_MODULES: [&str; 4] = ["pytest", "unittest", "mypy", "ruff"];

/// The beginnings of commands that run the shell line `check`, or a part of it.
pub(super) fn of(check: &str) -> Vec<String> {
    let mut spellings: IndexSet<_> = check.split("&&").map(|part| part.trim().to_owned()).collect();
    for mut words in simple_commands(check) {
        spellings.insert(words.join(" "));
        words.truncate(words.iter().position(|word| is_redirection(word)).unwrap_or(words.len()));
        spellings.insert(words.join(" "));
        let bare = &words[words.iter().take_while(|word| is_assignment(word)).count()..];
        spellings.insert(bare.join(" "));
        for usual in usual_forms(bare) {
            spellings.extend([format!("CI=1 {usual}"), format!("CI=true {usual}"), usual]);
        }
    }
    spellings.into_iter().filter(|spelling| !spelling.is_empty() && !is_only_assignments(spelling)).collect()
}

fn usual_forms(words: &[&str]) -> Vec<String> {
    let name = |word: &str| word.rsplit('/').next().unwrap_or(word).to_owned();
    if let Some(at) = words.iter().position(|word| TOOLS.contains(&name(word).as_str())) {
        let (tool, mut forms) = (name(words[at]), vec![words[..=at].join(" ")]);
        if PYTHON_MODULES.contains(&tool.as_str()) {
            forms.extend([format!("python -m {tool}"), format!("python3 -m {tool}")]);
        }
        return [forms, vec![tool]].concat();
    }
    match words {
        ["npm", "test" | "t", ..] | ["npm", "run", "test", ..] => ["npm test", "npm run test"].map(Into::into).into(),
        [manager @ ("npm" | "bun"), "run", script, ..] => vec![format!("{manager} run {script}")],
        [manager @ ("pnpm" | "yarn"), "run", script, ..] | [manager @ ("pnpm" | "yarn"), script @ "test", ..] => {
            vec![format!("{manager} {script}"), format!("{manager} run {script}")]
        }
        [program, verb, ..] if WITH_SUBCOMMANDS.contains(program) && !verb.starts_with(['-', '+']) => {
            vec![format!("{program} {verb}")]
        }
        _ => Vec::new(),
    }
}

/// The words of each command in a list or a pipeline, with their quotes.
fn simple_commands(line: &str) -> Vec<Vec<&str>> {
    let (mut commands, mut words) = (Vec::new(), Vec::new());
    let (mut start, mut quote, mut previous) = (0, None, ' ');
    for (at, letter) in line.char_indices().chain([(line.len(), '\n')]) {
        let is_escaped = previous == '\\' && quote != Some('\'');
        let ends_command = matches!(letter, ';' | '|' | '\n') || (letter == '&' && !matches!(previous, '>' | '<'));
        match (letter, quote) {
            _ if is_escaped => {}
            ('\'' | '"', None) => quote = Some(letter),
            (_, Some(open)) => quote = quote.filter(|_| letter != open),
            _ if ends_command || letter.is_whitespace() => {
                words.extend(Some(&line[start..at]).filter(|word| !word.is_empty()));
                start = at + letter.len_utf8();
                if ends_command && !words.is_empty() {
                    commands.push(std::mem::take(&mut words));
                }
            }
            _ => {}
        }
        previous = if is_escaped { '_' } else { letter };
    }
    commands
}

fn is_redirection(word: &str) -> bool {
    word.trim_start_matches(|letter: char| letter.is_ascii_digit()).starts_with(['>', '<'])
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| name.chars().all(|letter| letter == '_' || letter.is_alphanumeric()))
}

/// Any command could follow these.
fn is_only_assignments(spelling: &str) -> bool {
    spelling.split_whitespace().all(is_assignment)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_spelled(check: &str, wanted: &[&str], unwanted: &[&str]) {
        let found = of(check);
        assert!(wanted.iter().all(|wanted| found.iter().any(|it| it == wanted)), "{found:?}");
        assert!(!unwanted.iter().any(|unwanted| found.iter().any(|it| it == unwanted)), "{found:?}");
    }

    #[test]
    fn a_check_is_granted_in_its_usual_spellings() {
        assert_spelled("uv run pytest -q", &["uv run pytest", "pytest", "python3 -m pytest", "CI=1 pytest"], &["uv"]);
        assert_spelled("npm ci && npm run test", &["npm ci", "npm test", "npm run test"], &["npm", "npm run"]);
        assert_spelled("cargo test --locked", &["cargo test"], &["cargo"]);
        assert_spelled("pnpm run lint", &["pnpm lint"], &["pnpm"]);
    }

    #[test]
    fn each_command_of_a_line_is_granted() {
        let line = "cd sub && CI=1 make -C .. test; npm test 2>&1 | tail -n 5";
        assert_spelled(line, &["cd sub", "CI=1 make -C .. test", "make -C .. test", "npm test", "tail -n 5"], &["1"]);
        assert_spelled("grep -q 'a; rm | b' \"c && d\" x\\;y", &["grep -q 'a; rm | b' \"c && d\" x\\;y"], &["rm", "y"]);
        assert_spelled("A=1; ./check", &["./check"], &["A=1", ""]);
    }
}
