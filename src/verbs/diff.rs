//! `diff`.

use std::ffi::OsString;
use std::process::Command;

use schemars::JsonSchema;
use serde::Serialize;

use super::open::open;
use crate::branch::resolve;
use crate::call::Call;
use crate::error::{Kind, Result, bail};
use crate::git::{DiffArguments, LineCounts, ScratchStore};
use crate::review::span::{Span, Spans};
use crate::store::Name;
use crate::text::{self, ShownPath};
use crate::workspace::Workspace;

/// What `diff` is asked to show.
pub(crate) struct DiffRequest {
    /// Up to two names. As for git, paths may follow them without a `--`.
    pub(crate) words: Vec<String>,
    pub(crate) options: Vec<OsString>,
    pub(crate) paths: Vec<OsString>,
}

/// Each diff that was asked for.
#[derive(Serialize, JsonSchema)]
pub(crate) struct DiffReport {
    diffs: Vec<Diff>,
}

/// The work of one worktree, or the difference between that of two.
#[derive(Serialize, JsonSchema)]
struct Diff {
    /// `ONE..OTHER` for two.
    name: String,
    landed: bool,
    /// All that differ, whatever paths were given.
    files: Vec<ShownPath>,
    lines: LineCounts,
    /// What git prints with the given options and paths.
    output: String,
}

/// The commands that print the diffs, for a front end with a terminal. They work only during the call that gets them.
pub(crate) struct Printing {
    pub(crate) pager: Option<String>,
    /// Each has its name, where there may be several.
    pub(crate) commands: Vec<(Option<String>, Command)>,
}

pub(crate) fn report(call: &Call, request: &DiffRequest) -> Result<DiffReport> {
    with_spans(call, request, |_, scratch, arguments, spans, _| {
        let pairs: Vec<_> = spans.iter().map(|span| (span.from, span.to)).collect();
        let mut diffs = Vec::new();
        for (span, pair) in spans.into_iter().zip(pairs) {
            let files = scratch.changes(&[pair])?.concat().into_iter().map(|change| ShownPath(change.path)).collect();
            let (lines, output) =
                (scratch.lines(&[pair])?.pop().unwrap_or_default(), scratch.diff_text(arguments, pair)?);
            diffs.push(Diff { name: span.name, landed: span.has_landed, files, lines, output });
        }
        Ok(DiffReport { diffs })
    })
}

pub(crate) fn print<T>(call: &Call, request: &DiffRequest, run: impl FnOnce(Printing) -> Result<T>) -> Result<T> {
    with_spans(call, request, |workspace, scratch, arguments, spans, is_overview| {
        let command =
            |span: Span| (is_overview.then_some(span.name), scratch.diff_command(arguments, (span.from, span.to)));
        run(Printing { pager: workspace.repo.diff_pager()?, commands: spans.into_iter().map(command).collect() })
    })
}

/// `use_them` also hears whether they are those of all worktrees.
fn with_spans<T>(
    call: &Call,
    request: &DiffRequest,
    use_them: impl FnOnce(&Workspace, &ScratchStore, &DiffArguments, Vec<Span>, bool) -> Result<T>,
) -> Result<T> {
    let workspace = open(call)?;
    let scratch = ScratchStore::new(&workspace.repo);
    let (finder, mut named, mut paths) = (Spans::new(&workspace, &scratch)?, Vec::new(), Vec::new());
    for word in &request.words {
        // After a name, `.` is a path, as it is for git.
        let may_be_name = paths.is_empty() && named.len() < 2 && (word != "." || named.is_empty());
        match may_be_name.then(|| finder.named(word)).transpose()?.flatten() {
            Some(span) => named.push(span),
            None if call.directory.join(word).exists() => paths.push(OsString::from(word)),
            None if named.len() == 2 => {
                bail!(Kind::Usage.because("diff takes two names at most").hint("put `--` before paths"))
            }
            None => {
                let names = workspace.store.names()?;
                let nearest = text::similar(word, names.iter().map(Name::as_str));
                let hint = nearest
                    .map_or("`git boop status` lists the worktrees".into(), |it| format!("the nearest name is {it}"));
                bail!(resolve::not_found(word).hint(format!("{hint}; put `--` before a path")))
            }
        }
    }
    if named.is_empty()
        && let Some(current) = resolve::find_worktree(&workspace, ".")?
    {
        named.push(finder.of_worktree(current)?);
    }
    let is_overview = named.is_empty();
    let spans = match named.as_slice() {
        [] => open_work(&workspace, &finder)?,
        [one, other] => {
            vec![Span { name: format!("{}..{}", one.name, other.name), from: one.to, to: other.to, has_landed: false }]
        }
        _ => named,
    };
    paths.extend(request.paths.iter().cloned());
    let arguments = DiffArguments { directory: &call.directory, options: &request.options, paths: &paths };
    use_them(&workspace, &scratch, &arguments, spans, is_overview)
}

fn open_work(workspace: &Workspace, finder: &Spans) -> Result<Vec<Span>> {
    let spans = workspace.store.records()?.into_iter().map(|record| finder.of_worktree(record));
    let readable = spans.filter_map(|span| workspace.reporter.warn_on_error(span));
    let open: Vec<_> = readable.filter(|span| !span.has_landed && span.from != span.to).collect();
    if open.is_empty() {
        workspace.reporter.progress("no worktree has anything to land");
    }
    Ok(open)
}

impl DiffReport {
    pub(crate) fn into_output(self) -> String {
        self.diffs.into_iter().map(|diff| diff.output).collect()
    }
}
