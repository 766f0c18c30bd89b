//! The planning tools: for the one feature of a `design` session, or for a lead agent with the argument `dir`.

use rmcp::model::JsonObject;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::bounds::{self, TextPage, Window};
use super::schema;
use super::tool::{self, Effect, Tool};
use crate::call::Call;
use crate::design::context::Plan;
use crate::design::planner::{Planned, Planner};
use crate::error::{Kind, Result, bail};
use crate::schedule::files::DocumentName;
use crate::store::TaskId;
use crate::verbs::design::{self, FeaturePlace, Part};

pub(super) fn tools(session: Option<FeaturePlace>) -> Vec<Tool> {
    let tools = Tools(session);
    vec![
        tools.on_feature(
            "get_context",
            Effect::Reads,
            "The feature's phase, what to do next, its documents, its tasks with their states, and its latest changes. \
             With `document` or `task`, that one's text.",
            |call, place, arguments: GetContext| {
                arguments.answer(|part| design::read(call, place, part), || design::overview(call, place), |plan| Some(plan))
            },
        ),
        tools.change(
            "write_document",
            Effect::Changes,
            "Write the feature's brief or its spec, or replace a passage in one. Every worker gets them.",
            |planner, arguments| planner.write_document(arguments),
        ),
        tools.change(
            "add_tasks",
            Effect::Adds,
            "Add tasks, also while the folder is being run. If any is wrong, as with a cycle or an unknown id, none is added.",
            |planner, arguments| planner.add_tasks(arguments),
        ),
        tools.change(
            "update_task",
            Effect::Changes,
            "Change a task that is neither running nor landed. One that has had an attempt starts afresh if its text changes.",
            |planner, arguments| planner.update_task(arguments),
        ),
        tools.change(
            "cancel_task",
            Effect::Changes,
            "Cancel a task that is neither running nor landed. The tasks that need it then run without it.",
            |planner, arguments| planner.cancel_task(arguments),
        ),
        tools.change(
            "record_note",
            Effect::Adds,
            "Put a note on the feature's timeline, or record a decision. A change of plan starts with a decision.",
            |planner, arguments| planner.record_note(arguments),
        ),
        tools.change(
            "complete_phase",
            Effect::Adds,
            "Go on from specification to tasks, which needs a spec; to run, which needs a task; or to shipped, \
             which needs every task landed or cancelled.",
            |planner, arguments| planner.complete_phase(arguments),
        ),
        tools.change(
            "start_map",
            Effect::Changes,
            "For a feature too big for one conversation: write its map, and add research tasks for its open questions. \
             Call it again to bring the map up to date.",
            |planner, arguments| planner.start_map(arguments),
        ),
    ]
}

/// Makes the tools, for the session's feature if there is one.
struct Tools(Option<FeaturePlace>);

impl Tools {
    fn change<A: DeserializeOwned + JsonSchema + 'static>(
        &self,
        name: &'static str,
        effect: Effect,
        about: &'static str,
        change: fn(&Planner, A) -> Result<Planned>,
    ) -> Tool {
        self.on_feature(name, effect, about, move |call, place, arguments| {
            design::plan(call, place, |planner| change(planner, arguments))
        })
    }

    fn on_feature<A: DeserializeOwned + JsonSchema, R: Serialize + JsonSchema>(
        &self,
        name: &'static str,
        effect: Effect,
        about: &'static str,
        run: impl Fn(&Call, &FeaturePlace, A) -> Result<R> + Send + Sync + 'static,
    ) -> Tool {
        let (session, mut arguments) = (self.0.clone(), schema::of_arguments::<A>());
        if session.is_none() {
            let about = "The feature's folder, such as features/login. It is made if need be.";
            arguments["properties"]["dir"] = json!({ "description": about, "type": "string" });
            arguments
                .entry("required")
                .or_insert(json!([]))
                .as_array_mut()
                .into_iter()
                .for_each(|all| all.push("dir".into()));
        }
        let run = move |call: &Call, mut arguments: JsonObject| {
            let place = session.clone().map_or_else(|| take_dir(&mut arguments), Ok)?;
            Ok((serde_json::to_value(run(call, &place, tool::parse(arguments)?)?)?, None))
        };
        Tool::untyped(name, effect, about, (arguments, schema::of_result::<R>()), Box::new(run))
    }
}

fn take_dir(arguments: &mut JsonObject) -> Result<FeaturePlace> {
    let Some(Value::String(folder)) = arguments.remove("dir") else {
        bail!(
            Kind::Usage
                .because("bad arguments: `dir` is missing")
                .hint("give the feature's folder, such as features/login")
        );
    };
    Ok(FeaturePlace { folder: folder.into(), session: None })
}

/// The arguments of `get_context`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GetContext {
    /// Read this document: brief, spec, decisions, map, or another that `documents` lists.
    document: Option<DocumentName>,
    /// Read the task with this id.
    task: Option<TaskId>,
    /// The `next_offset` of the page before.
    #[serde(default)]
    offset: usize,
}

/// An overview with a page of its tasks, or a page of one text.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Context<O> {
    Overview(bounds::Paged<O>),
    Text(TextPage),
}

impl GetContext {
    pub(super) fn answer<O>(
        self,
        read: impl FnOnce(&Part) -> Result<String>,
        overview: impl FnOnce() -> Result<O>,
        plan_of: fn(&mut O) -> Option<&mut Plan>,
    ) -> Result<Context<O>> {
        let part = match (self.document, self.task) {
            (Some(name), None) => Part::Document(name),
            (None, Some(id)) => Part::Task(id),
            (Some(_), Some(_)) => {
                bail!(Kind::Usage.because("it reads one text at a time").hint("leave out `document` or `task`"))
            }
            (None, None) => {
                let mut report = overview()?;
                let next_offset = plan_of(&mut report).and_then(|plan| bounds::page(&mut plan.tasks, self.offset));
                return Ok(Context::Overview(bounds::Paged { report, next_offset }));
            }
        };
        Window::page_of(&read(&part)?, self.offset).map(Context::Text)
    }
}
