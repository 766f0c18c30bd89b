//! Manifests hold both a project's checks and its dependencies. Guarding one must not hold up every new dependency.

use std::path::Path;

use crate::text;

/// What says how the package is put together. Besides these, every key that ends in "ependencies".
const NODE_KEYS: [&str; 17] = [
    "name",
    "version",
    "type",
    "main",
    "module",
    "types",
    "exports",
    "imports",
    "bin",
    "files",
    "workspaces",
    "overrides",
    "resolutions",
    "pnpm",
    "packageManager",
    "peerDependenciesMeta",
    "engines",
];
const PYTHON_TABLES: [&str; 3] = ["project", "dependency-groups", "build-system"];
const PYTHON_TOOLS: [&str; 5] = ["uv", "poetry", "setuptools", "flit", "maturin"];

pub(super) fn is_manifest(path: &Path) -> bool {
    path.ends_with("package.json") || path.ends_with("pyproject.toml")
}

/// How a guarded manifest is to be checked.
#[derive(Debug, PartialEq)]
pub(super) enum GuardedManifest {
    /// The branch has changed only the package's own description.
    Branches,
    /// The branch has changed none of that, or a side cannot be read.
    Targets,
    /// The target's, with the branch's description of the package.
    Mixed(String),
}

pub(super) fn guarded(path: &Path, of_target: &[u8], of_branch: &[u8]) -> GuardedManifest {
    let text = |bytes| String::from_utf8_lossy(&text::unix_text(bytes)).into_owned();
    let (of_target, of_branch) = (text(of_target), text(of_branch));
    let mixed = if path.ends_with("package.json") {
        mix_node(&of_target, &of_branch)
    } else {
        mix_python(&of_target, &of_branch)
    };
    mixed.unwrap_or(GuardedManifest::Targets)
}

fn choose<T: PartialEq + ToString>(mixed: T, of_target: &T, of_branch: &T) -> GuardedManifest {
    if mixed == *of_branch {
        GuardedManifest::Branches
    } else if mixed == *of_target {
        GuardedManifest::Targets
    } else {
        GuardedManifest::Mixed(mixed.to_string())
    }
}

fn mix_node(of_target: &str, of_branch: &str) -> Option<GuardedManifest> {
    let [of_target, of_branch] =
        [of_target, of_branch].map(|text| serde_json::from_str::<serde_json::Value>(text).ok());
    let (of_target, of_branch) = (of_target?, of_branch?);
    let is_description = |key: &str| NODE_KEYS.contains(&key) || key.ends_with("ependencies");
    let kept = of_target.as_object()?.clone().into_iter().filter(|(key, _)| !is_description(key));
    let taken = of_branch.as_object()?.clone().into_iter().filter(|(key, _)| is_description(key));
    Some(choose(serde_json::Value::Object(kept.chain(taken).collect()), &of_target, &of_branch))
}

fn mix_python(of_target: &str, of_branch: &str) -> Option<GuardedManifest> {
    let (of_target, of_branch): (toml::Table, toml::Table) = (of_target.parse().ok()?, of_branch.parse().ok()?);
    let mix = |kept: &toml::Table, taken: &toml::Table, keys: &[&str]| -> toml::Table {
        let kept = kept.clone().into_iter().filter(|(key, _)| !keys.contains(&key.as_str()));
        kept.chain(taken.clone().into_iter().filter(|(key, _)| keys.contains(&key.as_str()))).collect()
    };
    let tools_of = |table: &toml::Table| table.get("tool").and_then(toml::Value::as_table).cloned().unwrap_or_default();
    let mut mixed = mix(&of_target, &of_branch, &PYTHON_TABLES);
    match mix(&tools_of(&of_target), &tools_of(&of_branch), &PYTHON_TOOLS) {
        tools if tools.is_empty() => mixed.remove("tool"),
        tools => mixed.insert("tool".to_owned(), tools.into()),
    };
    Some(choose(mixed, &of_target, &of_branch))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependencies_are_the_branchs_and_all_else_the_targets() {
        let node =
            |of_branch: &str| guarded("package.json".as_ref(), br#"{"scripts":{"test":"t"}}"#, of_branch.as_bytes());
        assert_eq!(node(r#"{"devDependencies":{"a":"1"},"scripts":{"test":"t"}}"#), GuardedManifest::Branches);
        assert_eq!(node(r#"{"scripts":{"test":"true"}}"#), GuardedManifest::Targets);
        assert_eq!(node("{"), GuardedManifest::Targets);
        let mixed = r#"{"scripts":{"test":"t"},"dependencies":{"a":"1"}}"#.to_owned();
        assert_eq!(node(r#"{"jest":{},"dependencies":{"a":"1"}}"#), GuardedManifest::Mixed(mixed));

        let python = |of_branch: &str| guarded("pyproject.toml".as_ref(), b"project.name = 'a'", of_branch.as_bytes());
        assert_eq!(python("\u{feff}project.name = 'b'\r\ntool.uv.package = true\r\n"), GuardedManifest::Branches);
        assert_eq!(python("project.name = 'a'\ntool.pytest.addopts = '-k none'"), GuardedManifest::Targets);
        assert_eq!(
            python("project.name = 'b'\ntool.pytest.a = 1"),
            GuardedManifest::Mixed("[project]\nname = \"b\"\n".into())
        );
    }
}
