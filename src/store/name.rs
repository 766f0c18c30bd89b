//! Worktree names and port offsets.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Kind, Result, bail};
use crate::text;

/// Safe as a file name, as a part of a branch name and as a shell word.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub(crate) struct Name(String);

impl Name {
    const MAX_BYTES: usize = 100;

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// No user can give such a name, as it starts with a plus sign.
    pub(crate) fn reserved(word: &str) -> Name {
        Name(format!("+{word}"))
    }

    /// Also takes the name of a branch: `feat/login` gives `feat-login`.
    pub(crate) fn from_word(word: &str) -> Result<Name> {
        if word.split('/').all(|part| Name::fault(part).is_none()) {
            word.replace('/', "-").parse()
        } else {
            word.parse()
        }
    }

    fn fault(name: &str) -> Option<String> {
        // macOS spells accents in file names as combining marks.
        let is_allowed = |c: char| c.is_alphanumeric() || "._-".contains(c) || ('\u{300}'..='\u{36f}').contains(&c);
        Some(if name.is_empty() {
            "it is empty".to_owned()
        } else if name.len() > Name::MAX_BYTES {
            format!("it is longer than the limit of {} bytes", Name::MAX_BYTES)
        } else if let Some(other) = name.chars().find(|&c| !is_allowed(c)) {
            format!("it holds '{}'", text::printable(other))
        } else if name.starts_with(['-', '.']) {
            format!("it starts with '{}'", &name[..1])
        } else if name.contains("..") || name.ends_with('.') || name.ends_with(".lock") {
            "git allows no '..' in a branch name, and no '.' or '.lock' at its end".to_owned()
        } else {
            return None;
        })
    }
}

impl FromStr for Name {
    type Err = Error;

    fn from_str(name: &str) -> Result<Name> {
        if let Some(fault) = Name::fault(name) {
            let shown = text::printable(name.chars().take(Name::MAX_BYTES).collect::<String>());
            let hint = "a name is letters, digits, '.', '_' and '-', such as fix-login";
            bail!(Kind::InvalidInput.because(format!("'{shown}' is not a valid name: {fault}")).hint(hint));
        }
        Ok(Name(name.to_owned()))
    }
}

impl TryFrom<String> for Name {
    type Error = Error;

    fn try_from(name: String) -> Result<Name> {
        name.strip_prefix('+').unwrap_or(&name).parse::<Name>()?;
        Ok(Name(name))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A worktree's ports are `base + step * offset`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Offset(pub(crate) u16);

impl Offset {
    pub(crate) const MAX: Offset = Offset(9999);
}

impl FromStr for Offset {
    type Err = Error;

    fn from_str(digits: &str) -> Result<Offset> {
        match digits.parse().map(Offset) {
            Ok(offset) if offset <= Offset::MAX && !digits.starts_with('+') => Ok(offset),
            _ => bail!(
                Kind::InvalidInput
                    .because(format!(
                        "the offset '{}' is not a whole number from 0 to {}",
                        text::printable(digits),
                        Offset::MAX
                    ))
                    .hint("leave it empty, as in w1::task.md, to take the lowest free one")
            ),
        }
    }
}

impl fmt::Display for Offset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::git::Branch;

    proptest! {
        #![proptest_config(crate::unit_tests::seeded_cases())]

        #[test]
        fn a_valid_name_is_a_file_name_a_branch_and_a_shell_word(word in "([aé1._/ $@-]|lock){0,6}") {
            if word.parse::<Name>().is_ok() {
                prop_assert_eq!(std::path::Path::new(&word).file_name(), Some(word.as_ref()));
                prop_assert!(["work/", &word].concat().parse::<Branch>().is_ok());
                prop_assert_eq!(text::quote(&word), word);
            }
        }
    }
}
