//! The message of a squash. git and forges read trailers only in the last paragraph, so all of them go there.

use std::collections::HashSet;

use indexmap::IndexSet;

use crate::git::Commit;

/// The words with which GitHub, GitLab and Gitea close an issue.
const CLOSING_WORDS: [&str; 9] =
    ["close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved"];

/// `given`, or else the messages in order; then their trailers, and one for each further author.
pub(super) fn compose(given: Option<&str>, first: &Commit, commits: &[&Commit]) -> Vec<u8> {
    let others = commits.iter().copied().filter(|commit| commit.id != first.id);
    let messages: Vec<_> = [first].into_iter().chain(others).map(|commit| commit.message.as_slice()).collect();
    let authors = commits.iter().map(|commit| commit.author()).filter(|author| *author != first.author());
    join(given, &messages, authors.map(|author| format!("Co-authored-by: {author}").into_bytes()).collect())
}

fn join(given: Option<&str>, messages: &[&[u8]], co_authors: Vec<Vec<u8>>) -> Vec<u8> {
    let (bodies, trailers): (Vec<_>, Vec<_>) = messages.iter().map(|message| split(message)).unzip();
    let mut trailers = trailers.concat();
    let mut message = match given.map(|given| split(given.as_bytes())) {
        Some((body, own_trailers)) => {
            trailers.splice(0..0, own_trailers);
            let kept = bodies.iter().flat_map(|body| lines(body)).filter(|line| is_read_by_tools(line));
            let kept: IndexSet<_> = kept.filter(|line| !lines(body).any(|own| own == *line)).collect();
            [body].into_iter().chain(kept).collect::<Vec<_>>().join(&b"\n\n"[..])
        }
        None => bodies.join(&b"\n\n* "[..]),
    };
    let mut seen = HashSet::new();
    // Gerrit takes one `Change-Id` for a commit.
    let identity = |trailer: &[u8]| {
        if trailer.starts_with(b"Change-Id:") { b"Change-Id".to_vec() } else { trailer.to_ascii_lowercase() }
    };
    let distinct: Vec<_> =
        trailers.into_iter().chain(co_authors).filter(|trailer| seen.insert(identity(trailer))).collect();
    if !distinct.is_empty() {
        message.extend([b"\n\n".to_vec(), distinct.join(&b'\n')].concat());
    }
    message.push(b'\n');
    message
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n')
}

/// A message without its trailers, and each of those with its continuation lines.
fn split(message: &[u8]) -> (&[u8], Vec<Vec<u8>>) {
    let message = message.trim_ascii_end();
    let Some(gap) = message.windows(2).rposition(|pair| pair == b"\n\n") else { return (message, Vec::new()) };
    let mut trailers: Vec<Vec<u8>> = Vec::new();
    for line in lines(&message[gap + 2..]) {
        let key = line.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'-').count();
        match trailers.last_mut() {
            _ if (key > 0 && line[key..].starts_with(b": ")) || line.starts_with(b"(cherry picked from") => {
                trailers.push(line.to_vec())
            }
            Some(last) if line.first().is_some_and(u8::is_ascii_whitespace) => last.extend([b"\n", line].concat()),
            // With this among them, git takes the paragraph for trailers whatever else it holds.
            _ if lines(&message[gap + 2..]).any(|line| line.starts_with(b"Signed-off-by: ")) => {
                trailers.push(line.to_vec())
            }
            _ => return (message, Vec::new()),
        }
    }
    (message[..gap].trim_ascii_end(), trailers)
}

/// Whether the line closes an issue, or tells a release tool of a breaking change.
fn is_read_by_tools(line: &[u8]) -> bool {
    let text = String::from_utf8_lossy(line).to_lowercase();
    let words: Vec<_> = text.split_whitespace().collect();
    let is_issue = |word: &str| {
        word.split_once('#').is_some_and(|(_, number)| number.starts_with(|c: char| c.is_ascii_digit()))
            || word.contains("/issues/")
    };
    line.starts_with(b"BREAKING CHANGE:")
        || words.windows(2).any(|pair| CLOSING_WORDS.contains(&pair[0].trim_matches(['(', ':'])) && is_issue(pair[1]))
}

#[cfg(test)]
mod tests {
    use super::join;

    const MESSAGES: [&[u8]; 3] = [
        b"One\n\nCloses #4\n\nSigned-off-by: A <a@x>\nChange-Id: I1\n",
        b"Two: not a trailer\n",
        b"Three\n\nRefs: one\n  two\nChange-Id: I2\nCo-Authored-By: B <b@x>\nSigned-off-by: A <a@x>\n",
    ];
    const TRAILERS: &str = "Signed-off-by: A <a@x>\nChange-Id: I1\nRefs: one\n  two\nCo-Authored-By: B <b@x>\n";

    fn joined(given: Option<&str>) -> String {
        String::from_utf8(join(given, &MESSAGES, vec![b"Co-authored-by: B <b@x>".to_vec()])).unwrap()
    }

    #[test]
    fn trailers_gather_at_the_end_once_each() {
        assert_eq!(joined(None), format!("One\n\nCloses #4\n\n* Two: not a trailer\n\n* Three\n\n{TRAILERS}"));
    }

    #[test]
    fn a_given_message_keeps_what_tools_read() {
        assert_eq!(joined(Some("All\n\nAcked-by: C")), format!("All\n\nCloses #4\n\nAcked-by: C\n{TRAILERS}"));
    }
}
