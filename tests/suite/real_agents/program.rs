//! What differs between the agents' programs: how each is pointed at a server, and what its tools are called.

use std::collections::VecDeque;
use std::path::Path;

use serde_json::json;

use super::model::Step;
use super::wire::Answer;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Program {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Copilot,
    Qwen,
    Pi,
    Aider,
}

use Program::*;

impl std::fmt::Display for Program {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Program {
    pub(super) const ALL: [Program; 8] = [Claude, Codex, Gemini, Opencode, Copilot, Qwen, Pi, Aider];

    /// In US dollars, for one answer. `None` where the program reports no cost.
    pub(super) fn price(self) -> Option<f64> {
        match self {
            Claude => Some(0.006),
            Opencode | Pi | Aider => Some(0.0045),
            Codex | Gemini | Copilot | Qwen => None,
        }
    }

    /// Whether it refuses a command that was not granted.
    pub(super) fn has_command_list(self) -> bool {
        !matches!(self, Codex | Pi | Aider)
    }

    pub(super) fn has_mcp(self) -> bool {
        !matches!(self, Pi | Aider)
    }

    pub(super) fn variables(self, url: &str) -> Vec<(&'static str, String)> {
        let (address, settings): (_, &[_]) = match self {
            Claude => (
                Some(("ANTHROPIC_BASE_URL", "")),
                &[
                    ("ANTHROPIC_API_KEY", "dummy"),
                    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                    ("CLAUDE_CODE_MAX_RETRIES", "1"),
                ],
            ),
            Codex => (None, &[("SCRIPTED_KEY", "dummy")]),
            Gemini => (Some(("GOOGLE_GEMINI_BASE_URL", "")), &[("GEMINI_API_KEY", "dummy")]),
            Opencode => (
                None,
                &[
                    ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
                    ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                    ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
                    ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
                    ("npm_config_offline", "true"),
                ],
            ),
            Copilot => (
                Some(("COPILOT_PROVIDER_BASE_URL", "/v1")),
                &[("COPILOT_PROVIDER_API_KEY", "dummy"), ("COPILOT_MODEL", "m"), ("COPILOT_OFFLINE", "true")],
            ),
            Qwen => (Some(("OPENAI_BASE_URL", "/v1")), &[("OPENAI_API_KEY", "dummy"), ("OPENAI_MODEL", "m")]),
            Pi => (None, &[("PI_OFFLINE", "1"), ("PI_TELEMETRY", "0")]),
            Aider => (
                Some(("OPENAI_API_BASE", "/v1")),
                &[("OPENAI_API_KEY", "dummy"), ("AIDER_MODEL", "openai/m"), ("LITELLM_LOCAL_MODEL_COST_MAP", "True")],
            ),
        };
        let address = address.map(|(name, path)| (name, format!("{url}{path}")));
        settings.iter().map(|(name, value)| (*name, value.to_string())).chain(address).collect()
    }

    /// Its settings, by their paths from the home directory.
    pub(super) fn files(self, url: &str) -> Vec<(&'static str, String)> {
        let (url, quiet) = (format!("{url}/v1"), json!({ "usageStatisticsEnabled": false }));
        let logged_in = |kind: &str| {
            let general = json!({ "enableAutoUpdate": false, "maxAttempts": 2 });
            let (security, model) =
                (json!({ "auth": { "selectedType": kind } }), json!({ "generationConfig": { "maxRetries": 0 } }));
            let mut settings = json!({ "security": security, "privacy": quiet, "general": general });
            if self == Qwen {
                settings["model"] = model;
            }
            settings.to_string()
        };
        match self {
            Claude | Copilot => Vec::new(),
            Codex => {
                let provider =
                    format!("name = 's', base_url = '{url}', env_key = 'SCRIPTED_KEY', wire_api = 'responses'");
                let settings =
                    format!("model_provider = 's'\nanalytics.enabled = false\nmodel_providers.s = {{ {provider} }}\n");
                vec![(".codex/config.toml", settings)]
            }
            Gemini => {
                let rule = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'wc'\ndecision = 'deny'\npriority = 100\n";
                vec![
                    (".gemini/settings.json", logged_in("gemini-api-key")),
                    (".gemini/policies/own.toml", rule.to_owned()),
                ]
            }
            Qwen => vec![(".qwen/settings.json", logged_in("openai"))],
            Opencode => {
                let model =
                    json!({ "cost": { "input": 3, "output": 15 }, "limit": { "context": 200_000, "output": 8000 } });
                let options = json!({ "baseURL": url, "apiKey": "dummy" });
                let provider =
                    json!({ "npm": "@ai-sdk/openai-compatible", "options": options, "models": { "m": model } });
                // A user's own rules must neither hide boop's nor undo them.
                let permission = json!({ "bash": { "git commit *": "allow", "*": "allow" } });
                let settings = json!({ "model": "s/m", "enabled_providers": ["s"], "provider": { "s": provider }, "permission": permission });
                vec![(".config/opencode/opencode.json", settings.to_string())]
            }
            Pi => {
                let model = json!({ "id": "m", "cost": { "input": 3, "output": 15, "cacheRead": 0, "cacheWrite": 0 } });
                let provider =
                    json!({ "baseUrl": url, "api": "openai-completions", "apiKey": "dummy", "models": [model] });
                let settings = json!({ "defaultProvider": "s", "defaultModel": "m", "retry": { "baseDelayMs": 10 } });
                vec![
                    (".pi/agent/models.json", json!({ "providers": { "s": provider } }).to_string()),
                    (".pi/agent/settings.json", settings.to_string()),
                ]
            }
            Aider => {
                let model = json!({ "input_cost_per_token": 3e-6, "output_cost_per_token": 15e-6, "max_input_tokens": 200_000 });
                vec![(".aider.model.metadata.json", json!({ "openai/m": model }).to_string())]
            }
        }
    }

    /// Whether a request is for the next step, and not for a title or the like.
    pub(super) fn asks_for_work(self, body: &str) -> bool {
        let asides =
            ["one-line Git commit messages", "single-line task title", "SUGGESTION MODE", "## Existing memory files"];
        !asides.iter().any(|words| body.contains(words)) && (self == Aider || body.contains("\"tools\":[{"))
    }

    /// Takes the next step. `None` is no answer at all.
    pub(super) fn next_answer(self, steps: &mut VecDeque<Step>, worktree: &Path) -> Option<Answer> {
        if self == Aider {
            return whole_files(steps).map(Answer::Text);
        }
        let (shell, write, read, path_key, content_key) = match self {
            Claude => ("Bash", "Write", "Read", "file_path", "content"),
            Gemini | Qwen => ("run_shell_command", "write_file", "read_file", "file_path", "content"),
            Opencode => ("bash", "write", "read", "filePath", "content"),
            Copilot => ("bash", "create", "view", "path", "file_text"),
            Pi | Codex | Aider => ("bash", "write", "read", "path", "content"),
        };
        // Codex has one tool, which takes JavaScript.
        let script = |function: &str, input| {
            Answer::Call("exec".into(), format!("text(await tools.{function}({input}))").into())
        };
        Some(match (steps.pop_front().unwrap_or(Step::Say("The script is used up.".into())), self) {
            (Step::Hang | Step::Fail(_), _) => return None,
            (Step::Say(text), _) => Answer::Text(text),
            (Step::Tool(tool, input), Codex) => script(&format!("mcp__boop__{tool}"), input),
            (Step::Tool(tool, input), Gemini) => Answer::Call(format!("mcp_boop_{tool}"), input),
            (Step::Tool(tool, input), Opencode) => Answer::Call(format!("boop_{tool}"), input),
            (Step::Tool(tool, input), Copilot) => Answer::Call(format!("boop-{tool}"), input),
            (Step::Tool(tool, input), _) => Answer::Call(format!("mcp__boop__{tool}"), input),
            (Step::Run(command), Codex) => script("exec_command", json!({ "cmd": command })),
            (Step::Read(path), Codex) => script("exec_command", json!({ "cmd": format!("cat {path}") })),
            (Step::Write(path, content), Codex) => {
                script("apply_patch", json!(format!("*** Begin Patch\n*** Add File: {path}\n+{content}*** End Patch")))
            }
            (Step::Run(command), _) => {
                Answer::Call(shell.into(), json!({ "command": command, "description": "Run it" }))
            }
            (Step::Read(path), _) => Answer::Call(read.into(), json!({ path_key: worktree.join(path) })),
            (Step::Write(path, content), _) => {
                Answer::Call(write.into(), json!({ path_key: worktree.join(path), content_key: content }))
            }
        })
    }
}

/// Aider has no tools. One answer holds all files up to the end of the turn, and aider commits them.
fn whole_files(steps: &mut VecDeque<Step>) -> Option<String> {
    let mut answer = String::new();
    while let Some(step) = steps.pop_front() {
        match step {
            Step::Write(path, content) => answer += &format!("{path}\n```\n{content}```\n\n"),
            Step::Say(text) => return Some(answer + &text),
            Step::Run(_) | Step::Read(_) | Step::Tool(..) => {}
            Step::Hang | Step::Fail(_) => return None,
        }
    }
    Some("The script is used up.".to_owned())
}
