//! `worktree add`, for other programs.

use super::error::Error;
use super::workspace::Workspace;
use super::worktree::Worktree;
use crate::branch::base::BaseOptions;
use crate::verbs;
use crate::worktree::add::AddRequest;

/// What [`Workspace::add_worktree`] is asked to make.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AddWorktreeRequest {
    name: String,
    /// A new or existing branch, in place of one that the setting `worktree.branch` names.
    pub branch: Option<String>,
    /// The branch or worktree to start from and to land on, in place of the setting `base`.
    pub base: Option<String>,
    /// Do not contact the remote.
    pub offline: bool,
}

impl AddWorktreeRequest {
    /// A name has letters, digits, `.`, `_` and `-`. `feat/login` gives the worktree `feat-login`, on that branch.
    pub fn new(name: impl Into<String>) -> AddWorktreeRequest {
        AddWorktreeRequest { name: name.into(), branch: None, base: None, offline: false }
    }
}

/// What [`Workspace::add_worktree`] has made.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct AddWorktreeReport {
    /// The worktree.
    pub worktree: Worktree,
    /// What the command would have warned of.
    pub warnings: Vec<String>,
}

impl Workspace {
    /// Makes a worktree that is ready to work in, as `git boop worktree add` does. One of that name is reused.
    ///
    /// # Examples
    ///
    /// ```
    /// # let _scratch = include!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/doc/scratch.rs"));
    /// use git_boop::{AddWorktreeRequest, Workspace};
    ///
    /// let mut request = AddWorktreeRequest::new("login");
    /// request.branch = Some("fix/login".into());
    /// let worktree = Workspace::open(".")?.add_worktree(&request)?.worktree;
    ///
    /// assert_eq!(worktree.branch, "fix/login");
    /// assert_eq!(worktree.target, "main");
    /// assert!(worktree.path.join("README.md").is_file());
    /// assert!(worktree.ports.contains_key("HTTP_PORT"));
    /// # Ok::<(), git_boop::Error>(())
    /// ```
    pub fn add_worktree(&self, request: &AddWorktreeRequest) -> Result<AddWorktreeReport, Error> {
        let (worktree, warnings) = self.call(|call| {
            let mut add = AddRequest::from_word(&request.name)?;
            add.branch = request.branch.as_deref().map(str::parse).transpose()?.or(add.branch);
            add.base = BaseOptions { branch: request.base.clone(), offline: request.offline };
            Worktree::only(verbs::worktree::add(call, &add)?)
        })?;
        Ok(AddWorktreeReport { worktree, warnings })
    }
}
