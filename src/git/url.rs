//! Remote URLs: which ones name the same repository, and how to show one safely.

use std::path::Path;

use crate::files;

/// Where a server has a repository.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Address {
    pub(crate) host: String,
    /// That of a web server. The port of ssh says nothing about the API's.
    pub(crate) port: Option<u16>,
    pub(crate) is_ssh: bool,
    /// Such as `team/app`.
    pub(crate) path: String,
}

impl Address {
    pub(crate) fn parse(url: &str) -> Option<Address> {
        let parsed = gix::url::parse(url).ok()?;
        let (is_ssh, path) = (parsed.scheme == gix::url::Scheme::Ssh, trimmed(&parsed.path.to_string()));
        Some(Address { host: parsed.host()?.to_lowercase(), port: parsed.port.filter(|_| !is_ssh), is_ssh, path })
    }
}

fn trimmed(path: &str) -> String {
    let path = path.trim_end_matches('/');
    path.strip_suffix(".git").unwrap_or(path).trim_matches('/').to_owned()
}

/// Replaces the credentials of every URL in `text`. A token may stand where the user name does.
pub(crate) fn hide_passwords(text: &str) -> String {
    let mut pieces = text.split("://");
    let mut hidden = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_ssh = hidden.ends_with("ssh");
        let word = piece.split(char::is_whitespace).next().unwrap_or_default();
        let authority = word.split('/').next().unwrap_or_default();
        // A password that holds a slash was not escaped, and is a secret all the same.
        let has_password = authority.split_once(':').is_some_and(|(_, after)| after.parse::<u16>().is_err());
        let searched = if has_password { word } else { authority };
        hidden.push_str("://");
        match searched.rfind('@') {
            Some(at) if has_password || !is_ssh => hidden.extend(["***", &piece[at..]]),
            _ => hidden.push_str(piece),
        }
    }
    hidden
}

/// What stays the same across the https, ssh and scp spellings of one repository.
pub(crate) fn repository_identity(url: &str, relative_to: &Path) -> String {
    let parsed = gix::url::parse(url).ok();
    let path = parsed.as_ref().map_or(url.to_owned(), |parsed| parsed.path.to_string());
    match parsed.as_ref().and_then(|parsed| parsed.host()) {
        Some(host) => format!("{}:{}", host.to_lowercase(), trimmed(&path)),
        None => trimmed(&files::resolve(&relative_to.join(path)).to_string_lossy()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_repository_agree() {
        let identity = |url| repository_identity(url, Path::new("/"));
        let expected = identity("https://example.invalid/team/app");
        for url in [
            "https://u:p@Example.invalid/team/app.git/",
            "git@example.invalid:team/app.git",
            "ssh://git@example.invalid:22/team/app",
        ] {
            assert_eq!(identity(url), expected, "{url}");
        }
        for url in ["https://example.invalid/team/app2", "https://other.invalid/team/app", "/team/app"] {
            assert_ne!(identity(url), expected, "{url}");
        }
    }

    #[test]
    fn credentials_are_hidden_and_the_rest_stays() {
        assert_eq!(
            hide_passwords("at 'https://u:p@ss@h/x' and http://token@h"),
            "at 'https://***@h/x' and http://***@h"
        );
        assert_eq!(hide_passwords("https://u:a/b@h/x"), "https://***@h/x");
        assert_eq!(hide_passwords("ssh://git@h/x https://h:80/a@b"), "ssh://git@h/x https://h:80/a@b");
    }
}
