//! What a service is called.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Kind, Result, bail};
use crate::text;

/// A pod's host name has 63 characters, and ends in its index.
const LONGEST: usize = 52;
const LONGEST_REPOSITORY: usize = 20;

/// A name that systemd, launchd, Kubernetes and a fleet all accept.
#[derive(Clone)]
pub(crate) struct ServiceName(String);

impl ServiceName {
    /// `identity` is whatever tells this service from the user's others.
    pub(crate) fn derive(repository: &str, verb: &str, identity: &str) -> ServiceName {
        let repository: String = repository.to_lowercase().chars().take(LONGEST_REPOSITORY).collect();
        let whole = format!("git-boop-{repository}-{verb}-{}", &text::digest(identity)[..6]);
        let words = whole.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        ServiceName(words.collect::<Vec<_>>().join("-"))
    }
}

impl FromStr for ServiceName {
    type Err = Error;

    fn from_str(name: &str) -> Result<ServiceName> {
        let is_plain = name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
        if !is_plain || !(1..=LONGEST).contains(&name.len()) || name.starts_with('-') || name.ends_with('-') {
            let message = format!("'{}' cannot name a service", text::printable(name));
            let hint = format!("use at most {LONGEST} lower-case letters and digits, with hyphens between them");
            bail!(Kind::InvalidInput.because(message).hint(hint));
        }
        Ok(ServiceName(name.to_owned()))
    }
}

impl fmt::Display for ServiceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
