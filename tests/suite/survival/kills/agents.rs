//! The scripts that stand in for agents. Each can be run again, wherever it was cut short.

/// Every marker starts so. No script has it whole, since boop keeps copies of the scripts.
pub(super) const MARKER: &str = "work:";
/// The check fails a commit that has this line.
pub(super) const BROKEN: &str = "BROKEN";

/// Each run writes markers of its own, so that running again cannot hide a loss.
/// A commit is tried for a while, as a killed git may hold a lock until the next boop command.
pub(super) const TOOLS: &str = r#"set -e
mark() {
    printf '%s:%s:%s:%s\n' work "$name" "$1" $$ >>"$1"
    printf '%s:%s:%s:%s\n' work "$name" "$1" $$ >>"$TEST_ROOT/markers"
}
commit() {
    tries=0
    until git add -A && git commit -q --allow-empty -m "Work of $name"; do
        [ $((tries += 1)) -lt 100 ]
        sleep 0.05
    done
}
mark "$name"
mark notes.ignored
rm -f "old-$name"
"#;

#[derive(Clone, Copy)]
pub(super) enum Work {
    Committed,
    Uncommitted,
    /// Conflicts with every other of its kind.
    Conflicting,
    /// Conflicts with the task `a`, and ends after it. Fails the check instead if it starts from `a`'s work.
    Late,
    FailingCheck,
}

#[derive(Clone, Copy)]
pub(super) enum Fixer {
    Good,
    /// Resolves nothing, and exits with 0.
    Idle,
    Failing,
}

#[derive(Clone, Copy)]
pub(super) struct Task {
    pub(super) name: &'static str,
    work: Work,
    fixer: Fixer,
    needs: &'static [&'static str],
}

impl Task {
    pub(super) fn new(name: &'static str, work: Work) -> Task {
        Task { name, work, fixer: Fixer::Good, needs: &[] }
    }

    pub(super) fn fixed_by(self, fixer: Fixer) -> Task {
        Task { fixer, ..self }
    }

    pub(super) fn needing(self, needs: &'static [&'static str]) -> Task {
        Task { needs, ..self }
    }

    pub(super) fn text(self) -> String {
        let work = match self.work {
            Work::Committed => "commit".to_owned(),
            Work::Uncommitted => "mkdir -p new; mark \"new/$name\"".to_owned(),
            Work::Conflicting => "mark shared; commit".to_owned(),
            Work::Late => format!(
                "[ ! -e a ] || echo {BROKEN} >broken; mark shared; commit
                until [ -e \"$BOOP_MAIN/a\" ]; do sleep 0.02; done"
            ),
            Work::FailingCheck => format!("echo {BROKEN} >broken; commit"),
        };
        let fix = match self.fixer {
            Fixer::Good => r#"sed '/^[<=>]/d' shared >"$TMPDIR/$$"; mv "$TMPDIR/$$" shared; rm -f broken; commit"#,
            Fixer::Idle => "exit 0",
            Fixer::Failing => "exit 1",
        };
        let front_matter = match self.needs {
            [] => String::new(),
            needs => format!("---\nneeds: [{}]\n---\n", needs.join(", ")),
        };
        format!(
            "{front_matter}name={}\n{TOOLS}if [ \"$BOOP_PHASE\" = fix ]; then\n{fix}\nelse\n{work}\nfi\n",
            self.name
        )
    }
}
