//! What each machine of a Job or of a workflow does: it clones, joins the fleet, and runs.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::name::ServiceName;
use crate::error::{Error, Kind, Result, bail};
use crate::git::{Branch, Remote};
use crate::text;

/// The helper holds only the token's name, and answers for one server.
const CLONE: &str = r#"helper='!f() { printf "username=%s\npassword=%s\n" "${GIT_USERNAME:-x-access-token}" "$GIT_TOKEN"; }; f'
git clone --config "credential.$server.helper=$helper" \
  --config "user.name=$machine" --config user.email=boop@machine.invalid \
"#;

/// The name of a container image.
pub(crate) struct Image(pub(super) String);

impl FromStr for Image {
    type Err = Error;

    fn from_str(image: &str) -> Result<Image> {
        let is_plain = image.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:@".contains(c));
        if !is_plain || !image.starts_with(|c: char| c.is_ascii_alphanumeric()) {
            let message = format!("'{}' cannot name an image", text::printable(image));
            bail!(Kind::InvalidInput.because(message).hint("write it as REGISTRY/NAME:TAG"));
        }
        Ok(Image(image.to_owned()))
    }
}

/// Machines that start with nothing but an image, and share a folder of tasks.
pub(crate) struct FleetJob<'a> {
    pub(crate) name: ServiceName,
    pub(crate) image: &'a Image,
    pub(crate) machines: u16,
    /// What a clone is to call its remote, as `.boop.toml` may name it.
    pub(crate) remote: Remote,
    /// What to check out, if not the remote's default.
    pub(crate) branch: Option<Branch>,
    /// What each machine joins with, if not `run.jobs`.
    pub(crate) capacity: Option<NonZeroUsize>,
    /// Where the command runs, from the top of a clone.
    pub(crate) directory: PathBuf,
    /// `run`, with its arguments.
    pub(crate) arguments: &'a [String],
}

/// What each engine tells a machine in its own way, as shell words.
pub(super) struct EngineWords<'a> {
    /// Such as `https://example.com`.
    pub(super) server: &'a str,
    /// Such as `team/app.git`.
    pub(super) path: &'a str,
    pub(super) index: &'a str,
}

impl FleetJob<'_> {
    /// A script for `sh -e`, indented as a YAML block.
    pub(super) fn script(&self, words: &EngineWords, indent: usize) -> Result<String> {
        let EngineWords { server, path, index } = words;
        let arguments: Vec<_> = self.arguments.iter().map(text::quote).collect();
        let branch =
            self.branch.as_ref().map(|branch| format!(" --branch {}", text::quote(branch))).unwrap_or_default();
        let capacity = self.capacity.map(|capacity| format!(" --capacity {capacity}")).unwrap_or_default();
        let script = format!(
            "server={server}\nmachine={}-{index}\n{CLONE}  --origin {}{branch} \"$server\"/{path} repository\n\
             cd {}\ngit-boop trust\ngit-boop fleet join --id \"$machine\"{capacity}\nexec git-boop {}\n",
            self.name,
            text::quote(&self.remote),
            text::quote(Path::new("repository").join(&self.directory).display()),
            arguments.join(" "),
        );
        let is_unprintable = |c: char| c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c);
        if script.contains(|c: char| is_unprintable(c) && !"\t\n".contains(c)) {
            bail!(Kind::InvalidInput.because("a script in YAML cannot hold control characters"));
        }
        Ok(script.lines().map(|line| format!("{:indent$}{line}\n", "")).collect())
    }
}
