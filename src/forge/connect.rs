//! Finding the forge that the repository's remote is on.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Deref;

use super::client::Client;
use super::gitea::Gitea;
use super::github::GitHub;
use super::gitlab::GitLab;
use super::model::{Forge, Head, Issue, User};
use crate::config::ForgeKind;
use crate::error::{Error, Kind, Obstacle, Result, bail};
use crate::git::{Address, Branch, Oid, Remote};
use crate::process;
use crate::store::Number;
use crate::workspace::Workspace;

/// The repository's forge, for the length of one look at it.
pub(crate) struct Connection<'a> {
    workspace: &'a Workspace,
    pub(crate) remote: Remote,
    address: Address,
    forge: Box<dyn Forge + 'a>,
    writers: RefCell<HashMap<User, bool>>,
}

impl<'a> Connection<'a> {
    /// `None` if no forge is known. It fails if the forge's program is missing, and asks the forge nothing.
    pub(crate) fn find(workspace: &'a Workspace) -> Result<Option<Connection<'a>>> {
        let Some(remote) = workspace.remote()? else { return Ok(None) };
        let Some(address) = address_of(workspace, &remote)? else { return Ok(None) };
        let Some(kind) = workspace.config.forge.kind.or(kind_of(&address.host)) else { return Ok(None) };
        let client = Client::new(workspace, kind, &address)?;
        let forge: Box<dyn Forge> = match kind {
            ForgeKind::GitHub => Box::new(GitHub::new(client, &address.path)),
            ForgeKind::GitLab => Box::new(GitLab::new(client, &address.path)),
            ForgeKind::Gitea => Box::new(Gitea::new(client, &address.path)),
        };
        Ok(Some(Connection { workspace, remote, address, forge, writers: RefCell::default() }))
    }

    /// `flag` is what needs one.
    pub(crate) fn require(workspace: &'a Workspace, flag: &str) -> Result<Connection<'a>> {
        let unknown = Kind::Refused
            .because(format!("{flag} needs a forge, and the remote's URL names none that boop knows"))
            .hint("if it is one, set forge.kind to \"github\", \"gitlab\" or \"gitea\"");
        Ok(Connection::find(workspace)?.ok_or(unknown)?)
    }

    /// What the forge calls `branch` of `remote`, which may be a fork.
    pub(crate) fn head(&self, remote: &Remote, branch: &Branch) -> Result<Head> {
        let address =
            if *remote == self.remote { Some(self.address.clone()) } else { address_of(self.workspace, remote)? };
        match address.filter(|address| address.host == self.address.host) {
            Some(address) => Ok(Head { repository: address.path, branch: branch.clone() }),
            None => bail!(
                Kind::Refused
                    .because(format!("git pushes this branch to {remote}, which is not on {}", self.address.host))
                    .hint("set remote.pushDefault to your fork there, or unset it")
            ),
        }
    }

    /// Asks the remote, through git.
    pub(crate) fn query_ref(&self, name: &str) -> Result<Option<Oid>> {
        let Workspace { repo, config, .. } = self.workspace;
        repo.query_ref(&self.remote, name, config.remote_timeout).map_err(|error| self.cut_off(&error))
    }

    /// For a failure of git to talk to the remote, which may pass.
    pub(crate) fn cut_off(&self, error: &Error) -> Error {
        Kind::Git
            .because(format!("cannot reach {}: {error:#}", self.remote))
            .owing_to(Obstacle::RemoteUnreachable)
            .into()
    }

    /// Fetches `head` of a pull request, unless it is here.
    pub(crate) fn fetch_head(&self, number: Number, head: Oid) -> Result<()> {
        let (repo, limit) = (&self.workspace.repo, self.workspace.config.transfer_timeout());
        if !repo.has_commit(head) {
            repo.fetch_commits(&self.remote, &self.pull_ref(number), limit).map_err(|error| self.cut_off(&error))?;
        }
        if !repo.has_commit(head) {
            let failure = Kind::Forge.because(format!("#{number} has changed while it was fetched")).hint("try again");
            bail!(failure.owing_to(Obstacle::RemoteUnreachable));
        }
        Ok(())
    }

    /// Whether that user's words may go to an agent. Each is asked about once.
    pub(crate) fn is_writer(&self, user: &User) -> Result<bool> {
        if !self.writers.borrow().contains_key(user) {
            let can_write = self.forge.can_write(user)?;
            self.writers.borrow_mut().insert(user.clone(), can_write);
        }
        Ok(self.writers.borrow()[user])
    }

    pub(crate) fn is_by_writer(&self, issue: &Issue) -> Result<bool> {
        issue.author.as_ref().map_or(Ok(false), |author| self.is_writer(author))
    }
}

impl<'a> Deref for Connection<'a> {
    type Target = dyn Forge + 'a;

    fn deref(&self) -> &Self::Target {
        &*self.forge
    }
}

/// With the real host in place of a name from `~/.ssh/config`.
fn address_of(workspace: &Workspace, remote: &Remote) -> Result<Option<Address>> {
    let Some(mut address) = workspace.repo.address_of(remote)? else { return Ok(None) };
    if address.is_ssh && which::which("ssh").is_ok() {
        let mut command = process::command("ssh", workspace.repo.main_or_root());
        command.args(["-G", "--", &address.host]);
        let output = process::capture_within(&mut command, workspace.config.remote_timeout, &workspace.cancel)?;
        let settings = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
        let real = settings.lines().find_map(|line| line.strip_prefix("hostname ")).unwrap_or(&address.host);
        // These two take ssh on the port of HTTPS.
        address.host = real.replace("ssh.github.com", "github.com").replace("altssh.gitlab.com", "gitlab.com");
    }
    Ok(Some(address))
}

fn kind_of(host: &str) -> Option<ForgeKind> {
    host.split(['.', '-']).find_map(|word| match word {
        "github" | "ghe" => Some(ForgeKind::GitHub),
        "gitlab" => Some(ForgeKind::GitLab),
        "gitea" | "forgejo" | "codeberg" => Some(ForgeKind::Gitea),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_url_tells_the_forge_and_the_repository() {
        for (url, kind, port, path) in [
            ("git@github.com:team/app.git", Some(ForgeKind::GitHub), None, "team/app"),
            ("https://u:p@GitLab.example.invalid:8443/a/b/app/", Some(ForgeKind::GitLab), Some(8443), "a/b/app"),
            ("ssh://git@codeberg.org:2222/team/app", Some(ForgeKind::Gitea), None, "team/app"),
            ("https://notgithub.invalid/team/app", None, None, "team/app"),
        ] {
            let address = Address::parse(url).unwrap();
            assert_eq!((kind_of(&address.host), address.port, address.path.as_str()), (kind, port, path));
        }
        assert_eq!(Address::parse("/srv/github.com/app.git"), None);
    }
}
