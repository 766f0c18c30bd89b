//! Settings that are checked as they are read, so that an error has its file and line.

use std::path::{Component, Path, PathBuf};

use globset::{Glob, GlobMatcher};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::git::Branch;
use crate::text;

/// The name of an environment variable.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub(crate) struct VariableName(pub(crate) String);

impl TryFrom<String> for VariableName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || !name.starts_with(|c: char| !c.is_ascii_digit()) {
            return Err(format!("'{name}' is not a variable name: use letters, digits and '_'"));
        }
        Ok(VariableName(name))
    }
}

/// A glob for a branch or a directory.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, with = "String")]
pub(crate) struct Pattern {
    glob: Glob,
    /// Most commands never match, and compiling takes longer than they do.
    matcher: std::sync::OnceLock<GlobMatcher>,
}

impl Pattern {
    pub(crate) fn matches(&self, path: impl AsRef<Path>) -> bool {
        if self.glob.glob().contains(['*', '?', '[', '{', '\\']) {
            self.matcher.get_or_init(|| self.glob.compile_matcher()).is_match(path)
        } else {
            path.as_ref() == Path::new(self.glob.glob())
        }
    }
}

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        Ok(Pattern { glob: Glob::new(pattern.trim_matches('/'))?, matcher: Default::default() })
    }
}

/// A path that stays inside a worktree and out of its `.git`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "PathBuf")]
#[schemars(inline)]
pub(crate) struct InsidePath(pub(crate) PathBuf);

impl TryFrom<PathBuf> for InsidePath {
    type Error = String;

    fn try_from(path: PathBuf) -> Result<Self, String> {
        let plain: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
        if plain.as_os_str().is_empty() || !stays_inside(&plain) {
            return Err(format!("'{}' is not a path inside the worktree", path.display()));
        }
        Ok(InsidePath(plain))
    }
}

pub(super) fn stays_inside(path: &Path) -> bool {
    path.components().all(|part| match part {
        Component::Normal(name) => !name.eq_ignore_ascii_case(".git"),
        other => other == Component::CurDir,
    })
}

/// What `{name}`, `{date}` and `{repo}` stand for.
pub(crate) struct Naming<'a> {
    pub(crate) name: &'a str,
    pub(crate) date: &'a str,
    pub(crate) repo: &'a str,
}

impl Naming<'_> {
    const SAMPLE: Naming<'static> = Naming { name: "name", date: "2000-01-01", repo: "repo" };

    pub(crate) fn value(&self, key: &str) -> Option<String> {
        [("name", self.name), ("date", self.date), ("repo", self.repo)]
            .iter()
            .find(|(known, _)| *known == key)
            .map(|(_, value)| value.to_string())
    }

    fn fill(&self, template: &str) -> String {
        text::fill(template, |key| self.value(key))
    }

    fn check(template: &str) -> Result<(), String> {
        if !template.contains("{name}") {
            return Err(format!("'{template}' must contain {{name}}"));
        }
        if Naming::SAMPLE.fill(template).contains(['{', '}']) {
            return Err(format!("'{template}' has an unknown placeholder: there are {{name}}, {{date}} and {{repo}}"));
        }
        Ok(())
    }
}

/// A path with `{name}` in it, and perhaps `{date}` and `{repo}`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub(crate) struct DirTemplate(String);

impl DirTemplate {
    pub(crate) fn fill(&self, naming: &Naming) -> PathBuf {
        let filled = naming.fill(&self.0);
        match filled.strip_prefix("~/").zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => filled.into(),
        }
    }
}

impl TryFrom<String> for DirTemplate {
    type Error = String;

    fn try_from(template: String) -> Result<Self, String> {
        Naming::check(&template).map(|()| DirTemplate(template))
    }
}

/// A branch name with `{name}` in it, and perhaps `{date}` and `{repo}`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub(crate) struct BranchTemplate(String);

impl BranchTemplate {
    pub(crate) fn fill(&self, naming: &Naming) -> crate::error::Result<Branch> {
        naming.fill(&self.0).parse()
    }
}

impl TryFrom<String> for BranchTemplate {
    type Error = String;

    fn try_from(template: String) -> Result<Self, String> {
        Naming::check(&template)?;
        let template = BranchTemplate(template);
        template.fill(&Naming::SAMPLE).map_err(|_| format!("'{}' does not give valid branch names", template.0))?;
        Ok(template)
    }
}

/// An amount of US dollars above zero.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline)]
pub(crate) struct Dollars(pub(crate) f64);

impl TryFrom<f64> for Dollars {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        if amount.is_finite() && amount > 0.0 {
            Ok(Dollars(amount))
        } else {
            Err("expected an amount of US dollars above zero, such as 5 or 0.50")
        }
    }
}

impl std::str::FromStr for Dollars {
    type Err = &'static str;

    fn from_str(amount: &str) -> Result<Self, Self::Err> {
        amount.parse().unwrap_or(f64::NAN).try_into()
    }
}

/// What `{date}` stands for.
pub(crate) fn today() -> String {
    jiff::ZonedDateTime::now().date().to_string()
}

/// A whole number from `MIN` to `MAX`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "i64")]
pub(crate) struct Bounded<const MIN: usize, const MAX: usize>(usize);

/// Extra runs of a failing check. With many, a check that mostly fails would pass.
pub(crate) type Retries = Bounded<0, 10>;
/// Checks at a time. Each has a whole worktree.
pub(crate) type CheckJobs = Bounded<1, 64>;

impl<const MIN: usize, const MAX: usize> Bounded<MIN, MAX> {
    pub(crate) fn get(self) -> usize {
        self.0
    }
}

impl<const MIN: usize, const MAX: usize> Default for Bounded<MIN, MAX> {
    fn default() -> Self {
        Bounded(MIN)
    }
}

impl<const MIN: usize, const MAX: usize> TryFrom<i64> for Bounded<MIN, MAX> {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        let fitting = usize::try_from(number).ok().filter(|number| (MIN..=MAX).contains(number));
        fitting.map(Bounded).ok_or(format!("it must be a whole number from {MIN} to {MAX}"))
    }
}

impl<const MIN: usize, const MAX: usize> std::str::FromStr for Bounded<MIN, MAX> {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        word.parse::<i64>().unwrap_or(-1).try_into()
    }
}
