//! The caller's variables that lead into another checkout, as an activated virtualenv does.
//!
//! Left as they are, they would have an agent or a check run that checkout's code in place of its own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::seed::linked_packages;
use super::tool_directory::{self, ToolDirectory};
use crate::files;
use crate::git::{Checkout, Repo};

/// Each says where a tool finds code. Any other variable is changed only if it leads into a tool's directory.
const SOURCES: &[&str] = &[
    "PATH",
    "PYTHONPATH",
    "MYPYPATH",
    "UV_PROJECT",
    "PIPENV_PIPFILE",
    "PIXI_PROJECT_MANIFEST",
    "PIXI_PROJECT_ROOT",
    "NODE_PATH",
    "INIT_CWD",
    "PROJECT_CWD",
    "npm_config_local_prefix",
    "npm_package_json",
    "CARGO_MANIFEST_DIR",
    "GOWORK",
    "GOPATH",
    "CLASSPATH",
    "MAVEN_BASEDIR",
    "BUNDLE_GEMFILE",
    "RUBYLIB",
    "PERL5LIB",
    "COMPOSE_FILE",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "LIBRARY_PATH",
    "CPATH",
    "PKG_CONFIG_PATH",
];
/// Each names a directory that its tool makes if there is none.
const OUTPUTS: &[&str] =
    &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "UV_PROJECT_ENVIRONMENT", "GOBIN"];
/// Where a worktree's own Python environment is looked for.
const PYTHON_NAMES: [&str; 2] = [".venv", "venv"];

/// The inherited variables, as they should be in one worktree.
#[derive(Default)]
pub(super) struct Redirection {
    /// Those that change.
    pub(super) variables: Vec<(String, OsString)>,
    /// For each place in another checkout that is still used, as the worktree has none of its own: a variable that leads there.
    leaks: BTreeMap<PathBuf, String>,
}

impl Redirection {
    /// It depends on what the worktree at `top` has now, which `setup` may change.
    pub(super) fn to(repo: &Repo, top: &Path) -> Redirection {
        let mut redirection = Redirection::default();
        for (name, value) in env::vars_os() {
            let is_bookkeeping = |name: &&str| name.starts_with("BOOP_") || ["PWD", "OLDPWD", "_"].contains(name);
            let Some(name) = name.to_str().filter(|name| !is_bookkeeping(name)) else { continue };
            let before: Vec<_> = env::split_paths(&value).collect();
            let after: Vec<_> = before.iter().flat_map(|path| redirection.replace(repo, top, name, path)).collect();
            if after != before
                && let Ok(joined) = env::join_paths(after)
            {
                redirection.variables.push((name.to_owned(), joined));
            }
        }
        redirection
    }

    /// What takes the place of one path in the variable `name`.
    fn replace(&mut self, repo: &Repo, top: &Path, name: &str, path: &Path) -> Vec<PathBuf> {
        if !path.is_absolute() {
            return vec![path.to_owned()];
        }
        let elsewhere = |path: &Path| in_other_checkout(repo, top, path);
        if OUTPUTS.contains(&name)
            && let Some(inside) = elsewhere(path)
        {
            return vec![top.join(inside)];
        }
        let is_foreign = |python: &&Path| {
            let imports_elsewhere =
                || tool_directory::editable_sources(python).iter().any(|source| elsewhere(source).is_some());
            elsewhere(python).is_some() || (!python.starts_with(top) && imports_elsewhere())
        };
        let python = path.ancestors().find(|above| ToolDirectory::at(above) == Some(ToolDirectory::Python));
        let (foreign, own) = if let Some(python) = python.filter(is_foreign) {
            let places: Vec<_> =
                elsewhere(python).into_iter().chain(PYTHON_NAMES.map(PathBuf::from)).map(|it| top.join(it)).collect();
            let own =
                places.iter().find(|own| !own.is_symlink() && ToolDirectory::at(own) == Some(ToolDirectory::Python));
            let moved =
                |own: &Path| own.join(path.strip_prefix(python).unwrap_or(path)).components().collect::<PathBuf>();
            match own {
                Some(own) => return vec![moved(own)],
                None => (Some(python), moved(&places[0])),
            }
        } else if let Some(inside) = elsewhere(path) {
            let is_packages = inside.iter().any(|part| part == "node_modules");
            if !is_packages && !SOURCES.contains(&name) {
                return vec![path.to_owned()];
            }
            let own: PathBuf = top.join(&inside).components().collect();
            let is_plain_path = name == "PATH" && !is_packages;
            if own.exists() && !(is_plain_path && has_untracked_files(repo, path)) {
                return vec![own];
            }
            (Some(path).filter(|path| !is_plain_path && path.exists()), own)
        } else {
            return vec![path.to_owned()];
        };
        if let Some(foreign) = foreign {
            // VIRTUAL_ENV says more than PATH does.
            let known = self.leaks.entry(foreign.to_owned()).or_insert(name.to_owned());
            if known == "PATH" || name == "VIRTUAL_ENV" {
                *known = name.to_owned();
            }
        }
        // In a list, the worktree's own goes first, and counts as soon as it is made.
        if name.ends_with("PATH") && name != "GOPATH" { vec![own, path.to_owned()] } else { vec![path.to_owned()] }
    }
}

/// A way in which a check uses another checkout's environment.
pub(crate) struct Leak {
    /// What the check would use.
    place: PathBuf,
    pub(crate) cause: String,
    pub(crate) fix: &'static str,
}

/// Those of the worktree at `top`, as it is now.
pub(crate) fn leaks(repo: &Repo, top: &Path, seeded: &[PathBuf]) -> Vec<Leak> {
    let links = seeded.iter().filter(|path| linked_packages::is_linked(&top.join(path)));
    leaks_through(repo, top, links)
}

/// Those of a worktree that has no environment of its own, and these `links`.
pub(crate) fn leaks_before_setup(repo: &Repo, links: &[PathBuf]) -> Vec<Leak> {
    // The worktree for checks gets no link to Cargo's directory.
    let is_linked =
        |link: &&PathBuf| ToolDirectory::at(&repo.main_or_root().join(link)) != Some(ToolDirectory::CargoTarget);
    let mut leaks = leaks_through(repo, &repo.common_dir().join("no-such-worktree"), links.iter().filter(is_linked));
    // A variable that leads to tracked files is no leak, as any worktree has those.
    leaks.retain(|leak| leak.place.ancestors().any(|above| ToolDirectory::at(above).is_some()));
    leaks
}

fn leaks_through<'a>(repo: &Repo, top: &Path, links: impl Iterator<Item = &'a PathBuf>) -> Vec<Leak> {
    const HARM: &str = "so a broken branch may pass the check";
    let of_variables = Redirection::to(repo, top).leaks.into_iter().map(|(place, name)| Leak {
        cause: format!("{name} leads to {}, which belongs to another checkout, {HARM}", place.display()),
        fix: "have hooks.setup give each worktree its own, or land from a shell without it",
        place,
    });
    let of_links = links.filter(|path| ToolDirectory::at(&repo.main_or_root().join(path)).is_some()).map(|path| Leak {
        cause: format!("worktree.link shares {} with the main worktree, {HARM}", path.display()),
        fix: "take it out of worktree.link, and have hooks.setup install each worktree's own",
        place: repo.main_or_root().join(path),
    });
    of_variables.chain(of_links).collect()
}

/// Cargo's target directory, if that is set to a place outside the worktree at `top`.
pub(super) fn shared_cargo_target(top: &Path, variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    let in_file = |directory: PathBuf| {
        let config: toml::Table = fs::read_to_string(directory.join("config.toml")).ok()?.parse().ok()?;
        Some(directory.parent()?.join(config.get("build")?.get("target-dir")?.as_str()?))
    };
    let home = variable("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let given = variable("CARGO_TARGET_DIR").or_else(|| variable("CARGO_BUILD_TARGET_DIR")).map(|path| top.join(path));
    given.or_else(|| in_file(top.join(".cargo"))).or_else(|| in_file(home?)).filter(|path| !path.starts_with(top))
}

fn checkout_around(repo: &Repo, path: &Path) -> Option<Checkout> {
    path.ancestors().filter(|above| files::exists(&above.join(".git"))).find_map(|above| {
        repo.checkout_at(&files::resolve(above)).map(|found| Checkout { path: above.to_owned(), ..found })
    })
}

/// Where `path` lies, from the top of a checkout of the repository that is not the one at `top`.
fn in_other_checkout(repo: &Repo, top: &Path, path: &Path) -> Option<PathBuf> {
    let checkout = checkout_around(repo, path).filter(|checkout| files::resolve(&checkout.path) != top)?;
    Some(path.strip_prefix(&checkout.path).ok()?.to_owned())
}

/// A `bin` of tracked scripts may hold downloaded tools too, which only that checkout has.
fn has_untracked_files(repo: &Repo, directory: &Path) -> bool {
    let Some(checkout) = checkout_around(repo, directory) else { return false };
    let tops = checkout.untracked_tops().unwrap_or_default().into_iter().map(|top| checkout.path.join(top));
    tops.into_iter().any(|top| top.starts_with(directory) || directory.starts_with(&top))
}
