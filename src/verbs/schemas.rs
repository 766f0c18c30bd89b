//! Keeps `schema/` in step with the types. `.ci/regenerate` writes it anew.

use std::path::Path;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::cleanup::{CleanupReport, PurgeReport};
use super::config::ConfigReport;
use super::design::DesignReport;
use super::diff::DiffReport;
use super::doctor::DoctorReport;
use super::ensure_checkout::CheckoutReport;
use super::envelope::Envelope;
use super::exec::ExecReport;
use super::init::InitReport;
use super::install::{AgentReport, HookReport, InstallReport};
use super::land::LandReport;
use super::logs::LogsReport;
use super::review::Comparison;
use super::rewind::{CheckpointList, RewindReport};
use super::service::ServiceReport;
use super::spawn::SpawnReport;
use super::status::StatusReport;
use super::switch::ShellFunction;
use super::sync::SyncReport;
use super::task::{NoteReport, TaskDetails};
use super::trust::TrustReport;
use super::undo::{UndoList, UndoReport};
use super::workers::SendReport;
use super::workers::WorkersReport;
use super::worktree::{PathReport, WarmReport};
use super::worktree_report::Worktrees;
use crate::config::Settings;
use crate::files::{self, Access};
use crate::land::LandResults;
use crate::review::report::Report;
use crate::schedule::RunOutcome;
use crate::schedule::fleet::machines::FleetReport;
use crate::store::events::LoggedEvent;

type Describe = fn(&mut SchemaGenerator) -> Schema;

fn output<R: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<Envelope<R>>()
}

/// Each verb, with the reports that it can give.
const VERBS: &[(&str, &[Describe])] = &[
    ("spawn", &[output::<SpawnReport>]),
    ("status", &[output::<StatusReport>]),
    ("logs", &[output::<LogsReport>]),
    ("wait", &[output::<WorkersReport>]),
    ("stop", &[output::<Worktrees>]),
    ("resume", &[output::<WorkersReport>]),
    ("rewind", &[output::<RewindReport>, output::<CheckpointList>]),
    ("diff", &[output::<DiffReport>]),
    ("send", &[output::<SendReport>]),
    ("attach", &[output::<Worktrees>]),
    ("switch", &[output::<PathReport>]),
    ("shell-init", &[output::<ShellFunction>]),
    ("compare", &[output::<Comparison>]),
    ("sync", &[output::<SyncReport>]),
    ("report", &[output::<Report>]),
    (
        "worktree",
        &[
            output::<Worktrees>,
            output::<PathReport>,
            output::<ExecReport>,
            output::<WarmReport>,
            output::<CleanupReport>,
        ],
    ),
    ("land", &[output::<LandReport>, output::<LandResults>]),
    ("cleanup", &[output::<CleanupReport>, output::<PurgeReport>]),
    ("undo", &[output::<UndoReport>, output::<UndoList>]),
    ("revert", &[output::<LandReport>]),
    ("run", &[output::<RunOutcome>]),
    ("task", &[output::<RunOutcome>, output::<TaskDetails>, output::<NoteReport>]),
    ("design", &[output::<DesignReport>]),
    ("fleet", &[output::<FleetReport>]),
    ("loop", &[output::<RunOutcome>]),
    ("init", &[output::<InitReport>]),
    ("doctor", &[output::<DoctorReport>]),
    ("config", &[output::<ConfigReport>]),
    ("trust", &[output::<TrustReport>]),
    ("install", &[output::<InstallReport>, output::<HookReport>, output::<AgentReport>]),
    ("ensure-checkout", &[output::<CheckoutReport>]),
    ("service", &[output::<ServiceReport>]),
];

/// The report of a command that failed before it had done anything.
#[derive(JsonSchema)]
struct Empty {}

fn of_verb(verb: &str, reports: &[Describe]) -> Schema {
    let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut forms: Vec<_> = reports.iter().map(|describe| describe(&mut generator)).collect();
    forms.push(json_schema!({ "allOf": [output::<Empty>(&mut generator)], "required": ["error"], "maxProperties": 3 }));
    json_schema!({
        "$schema": generator.settings().meta_schema,
        "title": format!("git boop {verb} --json"),
        "anyOf": forms,
        "$defs": generator.take_definitions(true),
    })
}

fn of_settings() -> Schema {
    // The types' own defaults are empty. The real ones are in `defaults.toml`.
    let without_defaults = RecursiveTransform(|schema: &mut Schema| drop(schema.remove("default")));
    let generator = SchemaSettings::draft07().with_transform(without_defaults).into_generator();
    generator.into_root_schema_for::<Settings>()
}

#[test]
fn the_schemas_are_current() {
    let event = SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<LoggedEvent>();
    let mut schemas = vec![("boop.toml.json".to_owned(), of_settings()), ("event.json".to_owned(), event)];
    schemas.extend(VERBS.iter().map(|(verb, reports)| (format!("output/{verb}.json"), of_verb(verb, reports))));
    let directory = files::resolve(&Path::new(env!("CARGO_MANIFEST_DIR")).join("schema"));
    for (name, schema) in schemas {
        let (path, content) = (directory.join(&name), format!("{:#}\n", schema.as_value()));
        if std::env::var_os("BOOP_WRITE_SCHEMAS").is_some() {
            files::replace(&path, content.as_bytes(), Access::Usual).unwrap();
        }
        assert!(
            std::fs::read_to_string(&path).is_ok_and(|stored| stored == content),
            "schema/{name} is outdated; run .ci/regenerate"
        );
    }
    assert_eq!(files::children(&directory.join("output")).unwrap().len(), VERBS.len(), "a schema has no verb");
}
