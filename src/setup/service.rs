//! `service`: a systemd user unit or a launchd property list that keeps a boop command running.

use crate::error::{Kind, Result, bail};

const RESTART_SECONDS: u32 = 30;

/// A command that a service manager is to keep running.
pub(crate) struct Service {
    /// Letters, digits and hyphens.
    pub(crate) name: String,
    pub(crate) directory: String,
    /// The program first.
    pub(crate) words: Vec<String>,
    pub(crate) path_variable: String,
}

impl Service {
    pub(crate) fn systemd_unit(&self) -> String {
        let words: Vec<_> = self.words.iter().map(|word| systemd_word(word).replace('$', "$$")).collect();
        format!(
            "[Unit]\nDescription={}\n\n\
             [Service]\nExecStart={}\nEnvironment={}\nRestart=always\nRestartSec={RESTART_SECONDS}\n\
             # Workers outlive a restart, and are adopted after it.\nKillMode=process\n\n\
             [Install]\nWantedBy=default.target\n",
            self.name,
            words.join(" "),
            systemd_word(&format!("PATH={}", self.path_variable)),
        )
    }

    pub(crate) fn launchd_plist(&self) -> Result<String> {
        let arguments = self
            .words
            .iter()
            .map(|word| Ok(format!("    <string>{}</string>\n", xml(word)?)))
            .collect::<Result<String>>()?;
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
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>ThrottleInterval</key><integer>{RESTART_SECONDS}</integer>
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
