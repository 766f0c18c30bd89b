//! A Kubernetes Job with one pod for each machine.

use super::GRACE_SECONDS;
use super::fleet_job::{EngineWords, FleetJob};
use crate::error::{Kind, Result, bail};
use crate::git::{self, Remote, Repo};
use crate::text;

/// Where a pod clones from. It holds no credentials.
pub(crate) struct HttpUrl {
    /// Such as `https://example.com`.
    pub(crate) server: String,
    pub(crate) path: String,
}

impl HttpUrl {
    /// A pod has a token and no ssh key, so for any other remote this is where forges serve it over HTTPS.
    pub(crate) fn of(repo: &Repo, remote: &Remote) -> Result<HttpUrl> {
        if let Some(url) = repo.setting(&format!("remote.{remote}.url"))?.and_then(HttpUrl::parse) {
            return Ok(url);
        }
        let Some(address) = repo.address_of(remote)? else {
            let message = format!("a pod cannot clone from {remote}, which names no server");
            bail!(Kind::InvalidInput.because(message).hint("give that remote an https or ssh URL"));
        };
        let port = address.port.map(|port| format!(":{port}")).unwrap_or_default();
        let url = HttpUrl { server: format!("https://{}{port}", address.host), path: format!("{}.git", address.path) };
        repo.reporter.warn(format!("pods log in with a token, so they clone {}/{}", url.server, url.path));
        Ok(url)
    }

    fn parse(url: &str) -> Option<HttpUrl> {
        // Hiding finds the end of the credentials, also where a password was not escaped, but it stops at a space.
        let hidden = git::hide_passwords(&url.trim().replace(char::is_whitespace, "%20"));
        let (scheme, rest) = hidden.split_once("://").filter(|(scheme, _)| ["http", "https"].contains(scheme))?;
        let (host, path) = rest.trim_start_matches("***@").split(['?', '#']).next()?.split_once('/')?;
        Some(HttpUrl { server: format!("{scheme}://{host}"), path: path.to_owned() })
    }
}

pub(crate) fn manifest(job: &FleetJob, url: &HttpUrl) -> Result<String> {
    let (server, path) = (text::quote(&url.server), text::quote(&url.path));
    let words = EngineWords { server: &server, path: &path, index: "$JOB_COMPLETION_INDEX" };
    let script = job.script(&words, 14)?.replace('$', "$$");
    let FleetJob { name, image, machines, .. } = job;
    let image = &image.0;
    Ok(format!(
        r#"apiVersion: batch/v1
kind: Job
metadata:
  name: "{name}"
spec:
  completionMode: Indexed
  completions: {machines}
  parallelism: {machines}
  backoffLimitPerIndex: 6
  # Two pods must never have one id at a time.
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      # A pod that was evicted or deleted is replaced, however often.
      - action: Ignore
        onPodConditions: [{{type: DisruptionTarget}}]
      - action: Ignore
        onExitCodes: {{operator: In, values: [130, 143]}}
      # Bad settings, and tasks that need a person, would end a new pod in the same way.
      - action: FailIndex
        onExitCodes: {{operator: In, values: [2, 3]}}
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: {GRACE_SECONDS}
      # The pod's own first process then collects what agents leave behind.
      shareProcessNamespace: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      volumes:
        - name: work
          emptyDir: {{}}
      containers:
        - name: boop
          image: "{image}"
          workingDir: /boop
          volumeMounts:
            - name: work
              mountPath: /boop
          # GIT_TOKEN, and what the agent logs in with.
          envFrom:
            - secretRef:
                name: "{name}"
          command: [sh, -ec]
          # Kubernetes reads $$ as $.
          args:
            - |
{script}"#
    ))
}
