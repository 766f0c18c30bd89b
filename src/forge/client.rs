//! One HTTP request, made by the forge's own program. That has the login, so boop never sees a token.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Output};

use serde::Deserialize;
use serde_json::Value;

use crate::config::{self, ForgeKind};
use crate::error::{Context, Error, Failure, Kind, Obstacle, Result, bail};
use crate::files::{self, Access};
use crate::git::Address;
use crate::workspace::Workspace;
use crate::{process, text};

/// The methods that boop uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    Get,
    Post,
    Put,
    Patch,
}

/// What to ask.
pub(super) struct Request<'a> {
    pub(super) method: Method,
    /// From the API's root, with its query.
    pub(super) path: &'a str,
    /// An object, or null. A field that is null is left out.
    pub(super) fields: Value,
    pub(super) flags: &'a [&'a str],
}

/// What the forge answered, be that an error.
pub(super) struct Reply {
    pub(super) status: u16,
    /// By their names in lower case.
    pub(super) headers: HashMap<String, String>,
    pub(super) body: String,
}

/// `gh`, `glab` or `tea`, for one server.
pub(super) struct Client<'a> {
    pub(super) workspace: &'a Workspace,
    kind: ForgeKind,
    /// With its port, if it has one.
    pub(super) host: String,
    /// Which of its logins `tea` is to use. With none, it takes one from its variables.
    login: Option<String>,
}

impl<'a> Client<'a> {
    pub(super) fn new(workspace: &'a Workspace, kind: ForgeKind, address: &Address) -> Result<Client<'a>> {
        let host = address.port.map_or(address.host.clone(), |port| format!("{}:{port}", address.host));
        let mut client = Client { workspace, kind, host, login: None };
        if which::which(client.program()).is_err() {
            let message = format!("boop talks to {} through `{}`, which is not on PATH", client.host, client.program());
            bail!(Kind::NotFound.because(message).hint(format!("install it, and {}", client.how_to_log_in())));
        }
        if kind == ForgeKind::Gitea {
            client.login = client.tea_login(address)?;
        }
        Ok(client)
    }

    fn program(&self) -> &'static str {
        match self.kind {
            ForgeKind::GitHub => "gh",
            ForgeKind::GitLab => "glab",
            ForgeKind::Gitea => "tea",
        }
    }

    fn how_to_log_in(&self) -> String {
        match self.kind {
            ForgeKind::Gitea => "log in with `tea login add`".to_owned(),
            _ => format!("log in with `{} auth login --hostname {}`", self.program(), text::quote(&self.host)),
        }
    }

    pub(super) fn not_logged_in(&self) -> Failure {
        let message = format!("`{}` has no valid login for {}", self.program(), self.host);
        Kind::Refused.because(message).hint(self.how_to_log_in())
    }

    /// Left to itself, `tea` would fall back to its default login, which may be for another server.
    fn tea_login(&self, address: &Address) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Login {
            name: String,
            url: String,
            #[serde(default, alias = "sshhost")]
            ssh_host: String,
        }
        let is_server = |url: &str| {
            Address::parse(&format!("{url}/"))
                .is_some_and(|it| it.host == address.host && (address.is_ssh || it.port == address.port))
        };
        if config::variable("GITEA_INSTANCE_URL").is_some_and(|url| is_server(&url)) {
            return Ok(None);
        }
        let listed = self.run(self.command().args(["logins", "list", "--output", "json"]))?.stdout;
        let logins: Vec<Login> = serde_json::from_slice(&listed).context("cannot read the logins of `tea`")?;
        let has_ssh_host = |login: &Login| address.is_ssh && login.ssh_host.split(':').next() == Some(&address.host);
        let login = logins.into_iter().find(|login| is_server(&login.url) || has_ssh_host(login));
        Ok(Some(login.ok_or_else(|| self.not_logged_in())?.name))
    }

    /// It runs in no repository, where it could take the server from a remote of its own choice.
    fn command(&self) -> Command {
        let mut command = process::command(self.program(), Path::new("/"));
        for name in ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "GLAB_DEBUG_HTTP", "DEBUG"] {
            command.env_remove(name);
        }
        command.env("NO_COLOR", "1").env("GH_PROMPT_DISABLED", "1").env("GH_NO_UPDATE_NOTIFIER", "1");
        command.env("GLAB_CHECK_UPDATE", "false").env("GH_HOST", &self.host).env("GITLAB_HOST", &self.host);
        command
    }

    fn run(&self, command: &mut Command) -> Result<Output> {
        let limit = self.workspace.config.remote_timeout.saturating_mul(3);
        let output = process::capture_within(command, limit, &self.workspace.cancel)?;
        output.ok_or_else(|| self.unreachable(&format!("no answer within {}", humantime::format_duration(limit))))
    }

    pub(super) fn unreachable(&self, cause: &str) -> Error {
        let failure = Kind::Forge.because(format!("cannot reach {}: {}", self.host, text::printable(cause)));
        failure.hint("check the connection, and try again").owing_to(Obstacle::RemoteUnreachable).into()
    }

    pub(super) fn send(&self, request: &Request) -> Result<Reply> {
        let (mut command, method) = (self.command(), format!("{:?}", request.method).to_uppercase());
        log::debug!("{} api -X {method} {}", self.program(), request.path);
        command.args(["api", "--include", "--method", &method]).args(request.flags);
        command.args(self.login.iter().map(|login| format!("--login={login}")));
        let scratch = files::scratch_directory()?;
        if let Value::Object(mut fields) = request.fields.clone() {
            fields.retain(|_, value| !value.is_null());
            command.args(self.body_arguments(fields, scratch.path())?);
        }
        let output = self.run(command.arg(request.path))?;
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let whole = match self.kind {
            ForgeKind::Gitea => format!("{}\n\n{stdout}", stderr[stderr.find("HTTP/").unwrap_or(0)..].trim_end()),
            _ => stdout.into_owned(),
        };
        Reply::parse(&whole).ok_or_else(|| {
            let cause = Vec::from_iter(stderr.split_whitespace()).join(" ");
            let lacks_login = ["auth login", "Unauthenticated", "GH_TOKEN"].iter().any(|sign| cause.contains(sign));
            if lacks_login { self.not_logged_in().into() } else { self.unreachable(&text::shortened(&cause, 300)) }
        })
    }

    /// Text goes in files, where no client can take it for a flag, a list or a placeholder.
    fn body_arguments(&self, fields: serde_json::Map<String, Value>, scratch: &Path) -> Result<Vec<String>> {
        let file = |name: &str, content: &str| -> Result<String> {
            files::replace(&scratch.join(name), content.as_bytes(), Access::Private)?;
            Ok(scratch.join(name).display().to_string())
        };
        if self.kind != ForgeKind::Gitea {
            let input = file("body.json", &Value::Object(fields).to_string())?;
            return Ok(vec![format!("--input={input}"), "--header=Content-Type: application/json".to_owned()]);
        }
        let argument = |(key, value): (String, Value)| match value {
            Value::String(text) => Ok(format!("--Field={key}=@{}", file(&key, &text)?)),
            other => Ok(format!("--Field={key}={other}")),
        };
        fields.into_iter().map(argument).collect()
    }
}

impl Reply {
    /// Reads a status line, headers, an empty line and a body.
    fn parse(whole: &str) -> Option<Reply> {
        let mut lines = whole.split_inclusive('\n');
        let status = lines.next()?.strip_prefix("HTTP/")?.split_whitespace().nth(1)?.parse().ok()?;
        let headers = lines.by_ref().take_while(|line| !line.trim().is_empty()).filter_map(|line| line.split_once(':'));
        let headers = headers.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
        Some(Reply { status, headers, body: lines.collect() })
    }

    pub(super) fn number_in(&self, header: &str) -> Option<i64> {
        self.headers.get(header)?.parse().ok()
    }
}
