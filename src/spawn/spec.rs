//! `NAME:OFFSET:TASK`, and the task that it names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::error::{Kind, Result, bail};
use crate::store::{AssignedTask, Name, Offset};
use crate::worker::MAX_TASK_BYTES;
use crate::workspace::Workspace;
use crate::{files, text};

const MAX_SPECS: usize = 200;
const EXAMPLES: &str = "a spec is a task file, as in fix-login.md, or NAME:OFFSET:TASK, as in w1:0:task.md or w1::task.md; `NAME -m TEXT` gives the task inline";

#[derive(Debug, PartialEq, Eq)]
struct Words<'a> {
    name: &'a str,
    offset: &'a str,
    task: &'a str,
}

/// One argument of `spawn`, with its task read.
pub(super) struct SpawnSpec {
    pub(super) name: Name,
    pub(super) offset: Option<Offset>,
    pub(super) task: Option<(AssignedTask, Vec<u8>)>,
    /// Its position in `--agent A,B`.
    pub(super) agent: usize,
    /// The name that they share, and each one's own.
    pub(super) rivals: Option<(Name, Vec<Name>)>,
}

fn split<'a>(spec: &'a str, has_inline_task: bool, is_file: impl Fn(&str) -> bool) -> Option<Words<'a>> {
    let parts: Vec<_> = spec.splitn(3, ':').collect();
    let bare = || Words {
        name: Path::new(spec).file_stem().and_then(|stem| stem.to_str()).unwrap_or(spec),
        offset: "",
        task: spec,
    };
    match parts[..] {
        [name] if has_inline_task => Some(Words { name, offset: "", task: "" }),
        [name, offset] if has_inline_task => Some(Words { name, offset, task: "" }),
        [_] => Some(bare()),
        [directory, ..] if directory.contains('/') && is_file(spec) => Some(bare()),
        [name, offset, task] => Some(Words { name, offset, task }),
        _ => None,
    }
}

pub(super) fn require_within_limit(count: usize) -> Result<()> {
    if count > MAX_SPECS {
        let message = format!("{count} specs are more than the limit of {MAX_SPECS}");
        bail!(Kind::InvalidInput.because(message).hint("spawn them in several batches"));
    }
    Ok(())
}

/// Reads and checks a whole batch.
pub(super) fn read_all(workspace: &Workspace, specs: &[String], inline: Option<&str>) -> Result<Vec<SpawnSpec>> {
    if specs.is_empty() && inline.is_some() {
        bail!(Kind::InvalidInput.because("the task given with -m has no name").hint("put one before it: NAME -m TEXT"));
    }
    if specs.is_empty() {
        bail!(Kind::InvalidInput.because("there is no spec to spawn").hint(EXAMPLES));
    }
    require_within_limit(specs.len())?;
    let specs = specs.iter().map(|spec| read(workspace, spec, inline)).collect::<Result<Vec<_>>>()?;
    let (mut names, mut offsets) = (HashSet::new(), HashSet::new());
    for spec in &specs {
        // Some file systems take W1 and w1 for one directory.
        if !names.insert(spec.name.as_str().to_lowercase()) {
            bail!(
                Kind::InvalidInput
                    .because(format!("two specs have the name {}", spec.name))
                    .hint("give each a name of its own, as in NAME::TASK")
            );
        }
        if let Some(offset) = spec.offset.filter(|offset| !offsets.insert(*offset)) {
            bail!(
                Kind::InvalidInput
                    .because(format!("two specs have the offset {offset}"))
                    .hint("leave offsets empty, as in w1::task.md, to take free ones")
            );
        }
    }
    Ok(specs)
}

fn read(workspace: &Workspace, spec: &str, inline: Option<&str>) -> Result<SpawnSpec> {
    let Some(words) = split(spec, inline.is_some(), |path| workspace.find(path, Path::exists).is_some()) else {
        bail!(
            Kind::InvalidInput
                .because(format!("the spec '{}' is malformed: it has only one colon", text::printable(spec)))
                .hint(EXAMPLES)
        );
    };
    let is_bare = words.task == spec;
    let name = Name::from_word(words.name);
    let task = match (words.task, inline) {
        _ if name.is_err() && !is_bare => None,
        ("", None) => None,
        ("", Some(text)) => {
            Some((None, format!("{text}{}", if text.ends_with('\n') { "" } else { "\n" }).into_bytes()))
        }
        (file, None) => Some(read_file(workspace, Path::new(file))?),
        (_, Some(_)) => bail!(
            Kind::InvalidInput
                .because(format!("'{}' names a task file, and -m gives a task too", text::printable(spec)))
                .hint("leave one out")
        ),
    };
    let name = name.map_err(|error| {
        if is_bare {
            Kind::InvalidInput
                .because(error.to_string())
                .hint(format!("give it a name: {}", text::quote(format!("NAME::{spec}"))))
                .into()
        } else {
            error
        }
    })?;
    if let Some((file, _)) = task.as_ref().filter(|(_, content)| text::unix_text(content).trim_ascii().is_empty()) {
        let what = file
            .as_ref()
            .map_or("the task given with -m".to_owned(), |file| format!("the task file {}", file.display()));
        bail!(Kind::InvalidInput.because(format!("{what} is empty")).hint("write in it what the agent should do"));
    }
    Ok(SpawnSpec {
        agent: 0,
        rivals: None,
        name,
        offset: Some(words.offset).filter(|digits| !digits.is_empty()).map(str::parse).transpose()?,
        task: task.map(|(file, content)| (AssignedTask::new(file, &content), content)),
    })
}

fn read_file(workspace: &Workspace, file: &Path) -> Result<(Option<PathBuf>, Vec<u8>)> {
    let shown = text::printable(file.display());
    let missing = || {
        Kind::NotFound
            .because(format!("the task file {shown} was not found, here or in the repository's root"))
            .hint(EXAMPLES)
    };
    let path = workspace.find(file, Path::exists).ok_or_else(missing)?;
    workspace.refuse_escapes(&[&path])?;
    if path.is_dir() {
        bail!(
            Kind::InvalidInput
                .because(format!("the task {shown} is a directory"))
                .hint("name the files in it, as in tasks/*.md")
        );
    }
    let content = files::read_limited(&path, MAX_TASK_BYTES, Kind::InvalidInput)?.ok_or_else(missing)?;
    let from_root = files::resolve(&path).strip_prefix(workspace.repo.root()).map_or(path.clone(), Path::to_owned);
    Ok((Some(from_root), content))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_bare_file_is_named_by_its_stem() {
        assert_eq!(
            split("tasks/fix.v2.md", false, |_| true),
            Some(Words { name: "fix.v2", offset: "", task: "tasks/fix.v2.md" })
        );
        assert_eq!(split("a:b/x.md", false, |_| true), None);
        assert_eq!(split("./a:b/x.md", false, |_| true).map(|words| words.name), Some("x"));
    }

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn only_the_first_two_colons_split(name in "[a-z.]{0,4}", offset in "-?[0-9]{0,3}", task in "[a-z:/ ]{0,8}") {
            let spec = format!("{name}:{offset}:{task}");
            prop_assert_eq!(split(&spec, false, |_| true), Some(Words { name: &name, offset: &offset, task: &task }));
        }
    }
}
