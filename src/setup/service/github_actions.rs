//! A workflow for GitHub Actions, with a matrix of machines.

use std::collections::HashSet;

use super::fleet_job::{EngineWords, FleetJob};
use crate::config::VariableName;
use crate::error::Result;

/// Each of `secrets` is given to the machines from the repository's secret of that name.
pub(crate) fn workflow(job: &FleetJob, secrets: &[VariableName]) -> Result<String> {
    let words = EngineWords { server: "$GITHUB_SERVER_URL", path: "\"$GITHUB_REPOSITORY.git\"", index: "$INDEX" };
    // Actions would evaluate it. Only a quoted argument can have it, and there the shell joins the parts again.
    let script = job.script(&words, 10)?.replace("${{", "$''{{");
    let FleetJob { name, image, machines, .. } = job;
    let image = &image.0;
    let indexes = (0..*machines).map(|index| index.to_string()).collect::<Vec<_>>().join(", ");
    // Actions refuses a variable that is set twice, and takes no notice of case.
    let mut taken = HashSet::from(["GIT_TOKEN", "INDEX"].map(str::to_owned));
    let secrets: String = secrets
        .iter()
        .filter(|secret| taken.insert(secret.0.to_uppercase()))
        .map(|VariableName(secret)| format!("          {secret}: ${{{{ secrets.{secret} }}}}\n"))
        .collect();
    // The braces make the linter's directive hold for the whole script.
    Ok(format!(
        r#"name: "{name}"
on: workflow_dispatch
permissions:
  contents: write
# Two jobs must never have one id at a time.
concurrency: "{name}"
jobs:
  machine:
    runs-on: ubuntu-latest
    strategy:
      # The others take over from a machine that fails.
      fail-fast: false
      matrix:
        index: [{indexes}]
    container:
      image: "{image}"
      options: --init
    steps:
      - name: Clone, join and run
        shell: sh
        env:
          INDEX: ${{{{ matrix.index }}}}
          GIT_TOKEN: ${{{{ secrets.GIT_TOKEN || github.token }}}}
{secrets}        run: |
          # shellcheck disable=SC2016
          {{
{script}          }}
"#
    ))
}
