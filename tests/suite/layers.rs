//! The shape that docs/architecture.md describes.

use std::fs;
use std::path::Path;

/// From the top down. A module may use only those after it.
const MODULES: [&str; 21] = [
    "cli", "recovery", "setup", "schedule", "spawn", "status", "cleanup", "land", "worker", "worktree", "project",
    "config", "store", "git", "crash", "process", "files", "notice", "text", "error", "bin",
];

/// Each source file's top-level module, its path, and its code without its tests.
fn sources() -> Vec<(String, String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |file: std::path::PathBuf| {
        let path = file.strip_prefix(&root).unwrap().display().to_string();
        let code = fs::read_to_string(&file).unwrap().split("#[cfg(test)]").next().unwrap().to_owned();
        (path.split(['/', '.']).next().unwrap().to_owned(), path, code)
    };
    files
        .filter(|file| file.extension().is_some_and(|extension| extension == "rs") && !file.ends_with("lib.rs"))
        .map(read)
        .collect()
}

#[test]
fn imports_go_one_way() {
    for (module, path, code) in sources() {
        let above = &MODULES[..MODULES.iter().position(|known| *known == module).unwrap()];
        for rest in code.split("crate::").skip(1) {
            let named = rest
                .strip_prefix('{')
                .map_or(rest.split(|c: char| !c.is_alphanumeric()).next(), |list| list.split('}').next());
            let upward = named.unwrap().split(',').find(|name| above.contains(&name.trim()));
            assert_eq!(upward, None, "{path}");
        }
    }
}

#[test]
fn one_module_each_starts_children_names_gix_and_prints() {
    for (module, path, code) in sources() {
        for (owner, signs) in [
            ("process", &["Command::new(", ".spawn()"][..]),
            ("git", &["gix::", "command(\"git\""]),
            ("cli", &["println!", "print!"]),
        ] {
            assert!(
                module == owner || !signs.iter().any(|sign| code.contains(sign)),
                "{path} does what only {owner} may"
            );
        }
    }
}
