//! The shape that docs/architecture.md describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// From the top down. A module may use only those after it.
const MODULES: [&str; 35] = [
    "api",
    "cli",
    "mcp",
    "ui",
    "present",
    "verbs",
    "recovery",
    "setup",
    "design",
    "schedule",
    "recycle",
    "undo",
    "spawn",
    "review",
    "status",
    "cleanup",
    "trash",
    "land",
    "worker",
    "compat",
    "worktree",
    "branch",
    "forge",
    "workspace",
    "call",
    "config",
    "console",
    "store",
    "git",
    "crash",
    "process",
    "files",
    "reporter",
    "text",
    "error",
];

/// A module's path without `crate`, such as `["land", "queue"]`.
type Module = Vec<String>;

/// Each of the library's files by its module, without its tests.
fn sources() -> BTreeMap<Module, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = BTreeMap::new();
    for file in walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path()) {
        let path = file.strip_prefix(&root).unwrap().display().to_string();
        let Some(path) = path.strip_suffix(".rs").filter(|path| {
            !["lib", "unit_tests"].contains(path) && !path.starts_with("bin/") && !path.ends_with("/tests")
        }) else {
            continue;
        };
        let code = fs::read_to_string(&file).unwrap().split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        sources.insert(path.trim_end_matches("/mod").split('/').map(str::to_owned).collect(), code);
    }
    sources
}

/// Each path that the `use` statements, or else the `pub use` ones, bring in, from the crate's root if it is the crate's.
fn imports(module: &Module, code: &str, exported: bool) -> Vec<Module> {
    static STATEMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^(pub\S* )?use ([\w:]+)(?:\{([^}]*)\})?").unwrap());
    let mut paths = Vec::new();
    for found in STATEMENT.captures_iter(code).filter(|found| found.get(1).is_some() == exported) {
        for item in found.get(3).map_or("", |items| items.as_str()).split(',') {
            paths.push(absolute(module, &format!("{}{}", &found[2], item.trim())));
        }
    }
    paths
}

fn absolute(module: &Module, path: &str) -> Module {
    let mut absolute = module.clone();
    for part in path.split("::").filter(|part| !["", "self"].contains(part)) {
        match part {
            "crate" => absolute.clear(),
            "super" => drop(absolute.pop()),
            _ => absolute.push(part.to_owned()),
        }
    }
    absolute
}

/// The file that defines what `path` names, through any `pub use`.
fn defining_file(sources: &BTreeMap<Module, String>, path: &[String]) -> Option<Module> {
    let length = (1..=path.len()).rev().find(|&length| sources.contains_key(&path[..length]))?;
    let file = path[..length].to_vec();
    let exported = imports(&file, &sources[&file], true).into_iter().find(|export| export.last() == path.get(length));
    match exported {
        Some(export) if export[..export.len() - 1] != file => defining_file(sources, &export),
        _ => Some(file),
    }
}

/// The other files that each file names something of.
fn dependencies() -> BTreeMap<Module, BTreeSet<Module>> {
    let sources = sources();
    let (qualified, ignored) =
        (Regex::new(r"\b([a-z_]+)((?:::\w+)+)").unwrap(), Regex::new(r"//.*|(?m:^)(pub\S* )?use [^;]*;").unwrap());
    let mut dependencies = BTreeMap::new();
    for (module, code) in &sources {
        let imported = imports(module, code, false);
        // An imported module counts by the items that are then named in it.
        let mut named: Vec<_> = imported.iter().filter(|path| !sources.contains_key(*path)).cloned().collect();
        for found in qualified.captures_iter(&ignored.replace_all(code, "")) {
            named.push(match imported.iter().find(|path| path.last().is_some_and(|last| *last == found[1])) {
                Some(path) => absolute(path, &found[2]),
                None => absolute(module, &found[0]),
            });
        }
        let files = named.iter().filter_map(|path| defining_file(&sources, path));
        dependencies.insert(module.clone(), files.filter(|file| file != module).collect());
    }
    dependencies
}

#[test]
fn imports_go_down_the_list_of_modules() {
    let place =
        |module: &Module| MODULES.iter().position(|known| *known == module[0]).unwrap_or_else(|| panic!("{module:?}"));
    for (file, used) in dependencies() {
        for other in used {
            assert!(place(&other) >= place(&file), "{file:?} uses {other:?}");
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut left = dependencies();
    assert!(left.values().map(BTreeSet::len).sum::<usize>() > 1000, "the imports were not understood");
    // What imports nothing that is left, or is imported by nothing that is, lies on no circle.
    loop {
        let before = left.clone();
        left.retain(|file, used| {
            used.iter().any(|other| before.contains_key(other)) && before.values().any(|used| used.contains(file))
        });
        if left.len() == before.len() {
            break;
        }
    }
    let within = |used: &BTreeSet<Module>| {
        Vec::from_iter(used.iter().filter(|other| left.contains_key(*other)).map(|other| other.join("::")))
    };
    let circles: Vec<_> =
        left.iter().map(|(file, used)| format!("{} -> {}", file.join("::"), within(used).join(", "))).collect();
    assert!(circles.is_empty(), "{}", circles.join("\n"));
}

#[test]
fn every_module_and_every_type_that_other_files_see_has_a_doc_comment() {
    let visible_type = Regex::new(r"^pub\S* (struct|enum|trait|type) ").unwrap();
    let mut missing = Vec::new();
    for (module, code) in sources() {
        if !code.starts_with("//! ") {
            missing.push(module.join("::"));
        }
        let lines: Vec<_> = code.lines().filter(|line| !line.starts_with("#[")).collect();
        let bare = lines.windows(2).filter(|pair| visible_type.is_match(pair[1]) && !pair[0].starts_with("//"));
        missing.extend(bare.map(|pair| format!("{}: {}", module.join("::"), pair[1])));
    }
    assert!(missing.is_empty(), "{}", missing.join("\n"));
}

#[test]
fn one_module_each_starts_children_names_gix_prints_and_opens_a_workspace() {
    for (module, code) in sources() {
        for (owners, signs) in [
            (&["process"][..], &["Command::new(", ".spawn()", "duct::"][..]),
            (&["git"], &["gix::", "command(\"git\""]),
            (&["cli"], &["println!", "print!", "io::stdout()"]),
            (&["verbs", "setup", "workspace"], &["Workspace::read"]),
        ] {
            let is_allowed = owners.contains(&module[0].as_str());
            assert!(
                is_allowed || !signs.iter().any(|sign| code.contains(sign)),
                "{module:?} does what only {owners:?} may"
            );
        }
    }
}
