//! The text of a systemd user unit, or of a launchd property list, that keeps a boop command running.

use std::env;
use std::path::{Path, PathBuf};

use super::GRACE_SECONDS;
use super::name::ServiceName;
use crate::error::{Kind, Result, bail};
use crate::files;

const RESTART_SECONDS: u32 = 30;

/// A command that a service manager is to keep running.
pub(crate) struct Unit {
    pub(super) name: ServiceName,
    pub(super) directory: String,
    /// The program first.
    words: Vec<String>,
    path_variable: String,
}

impl Unit {
    /// For this program, with the present `PATH`.
    pub(crate) fn new(name: ServiceName, directory: &Path, arguments: &[String]) -> Result<Unit> {
        let directory = directory.display().to_string();
        let mut words = vec![lasting_program()?.display().to_string(), "-C".to_owned(), directory.clone()];
        words.extend_from_slice(arguments);
        Ok(Unit { name, directory, words, path_variable: env::var("PATH").unwrap_or_default() })
    }

    /// With no `log`, the output goes to the journal.
    pub(crate) fn for_systemd(&self, log: Option<&Path>) -> Result<String> {
        // systemd takes no escapes in the program's own path, so a shell is given that as an argument.
        let needs_shell = self.words[0].contains(|c: char| c.is_control() || "$'\"\\".contains(c));
        let shell = if needs_shell { &["/bin/sh", "-c", r#"exec "$0" "$@""#][..] } else { &[] };
        let words = shell.iter().copied().chain(self.words.iter().map(String::as_str));
        let words: Vec<_> = words.map(|word| systemd_word(word).replace('$', "$$")).collect();
        let output = match log.map(Path::to_string_lossy) {
            Some(log) if log.contains(char::is_control) => {
                bail!(Kind::InvalidInput.because("the path of a unit's log cannot hold control characters"))
            }
            Some(log) => format!("StandardOutput=append:{}\n", log.replace('%', "%%")),
            None => String::new(),
        };
        Ok(format!(
            "[Unit]\nDescription={}\n\n\
             [Service]\nExecStart={}\nEnvironment={}\n{output}Restart=always\nRestartSec={RESTART_SECONDS}\n\
             TimeoutStopSec={GRACE_SECONDS}\nSuccessExitStatus=130\n\
             # Workers outlive a restart, and are adopted after it.\nKillMode=process\n\n\
             [Install]\nWantedBy=default.target\n",
            self.name,
            words.join(" "),
            systemd_word(&format!("PATH={}", self.path_variable)),
        ))
    }

    pub(crate) fn for_launchd(&self, log: &Path) -> Result<String> {
        let arguments = self
            .words
            .iter()
            .map(|word| Ok(format!("    <string>{}</string>\n", xml(word)?)))
            .collect::<Result<String>>()?;
        let log = xml(&log.to_string_lossy())?;
        Ok(format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>{}</string>
  <key>ProgramArguments</key>
  <array>
{arguments}  </array>
  <key>WorkingDirectory</key><string>{}</string>
  <key>EnvironmentVariables</key><dict><key>PATH</key><string>{}</string></dict>
  <key>StandardOutPath</key><string>{log}</string>
  <key>StandardErrorPath</key><string>{log}</string>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>ThrottleInterval</key><integer>{RESTART_SECONDS}</integer>
  <key>ExitTimeOut</key><integer>{GRACE_SECONDS}</integer>
  <key>AbandonProcessGroup</key><true/>
</dict>
</plist>
"#,
            self.name,
            xml(&self.directory)?,
            xml(&self.path_variable)?,
        ))
    }
}

/// This program as `PATH` has it. Package managers put a link there, and delete its target at the next upgrade.
fn lasting_program() -> Result<PathBuf> {
    let running = files::resolve(&env::current_exe()?);
    let mut on_path = which::which_all("git-boop").into_iter().flatten();
    Ok(on_path.find(|path| path.is_absolute() && files::resolve(path) == running).unwrap_or(running))
}

fn systemd_word(word: &str) -> String {
    let escaped = word.chars().map(|c| match c {
        '%' => "%%".to_owned(),
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    });
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=:".contains(c));
    if is_plain { word.to_owned() } else { format!("\"{}\"", escaped.collect::<String>()) }
}

fn xml(text: &str) -> Result<String> {
    if text.contains(|c: char| c.is_control() && !"\t\n".contains(c)) {
        bail!(Kind::InvalidInput.because("a property list cannot hold control characters"));
    }
    Ok(text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}
