//! One tool: what a client is told of it, and how its arguments become a verb's call and a bounded result.

use std::sync::Arc;

use rmcp::model::{CallToolResult, ContentBlock, JsonObject, ToolAnnotations};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{bounds, schema};
use crate::call::Call;
use crate::error::{Error, Kind, Result};
use crate::verbs::envelope::Envelope;

/// What a tool does to the repository, for the client's hints.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    Reads,
    Adds,
    /// It ends, moves, replaces or removes something.
    Changes,
}

/// A report, and what went wrong after some of the work was done.
type Outcome<R> = Result<(R, Option<Error>)>;
type Run = Box<dyn Fn(&Call, JsonObject) -> Outcome<Value> + Send + Sync>;

/// A tool with its description.
pub(super) struct Tool {
    pub(super) description: rmcp::model::Tool,
    run: Run,
}

impl Tool {
    pub(super) fn new<A: DeserializeOwned + JsonSchema, R: Serialize + JsonSchema>(
        name: &'static str,
        effect: Effect,
        about: &'static str,
        run: impl Fn(&Call, A) -> Result<R> + Send + Sync + 'static,
    ) -> Tool {
        Tool::that_may_partly_fail(name, effect, about, move |call, arguments| Ok((run(call, arguments)?, None)))
    }

    pub(super) fn that_may_partly_fail<A: DeserializeOwned + JsonSchema, R: Serialize + JsonSchema>(
        name: &'static str,
        effect: Effect,
        about: &'static str,
        run: impl Fn(&Call, A) -> Outcome<R> + Send + Sync + 'static,
    ) -> Tool {
        let run = move |call: &Call, arguments| {
            let (report, failure) = run(call, parse(arguments)?)?;
            Ok((serde_json::to_value(report)?, failure))
        };
        Tool::untyped(name, effect, about, (schema::of_arguments::<A>(), schema::of_result::<R>()), Box::new(run))
    }

    pub(super) fn untyped(
        name: &'static str,
        effect: Effect,
        about: &'static str,
        schemas: (JsonObject, JsonObject),
        run: Run,
    ) -> Tool {
        let hints = ToolAnnotations::new().read_only(effect == Effect::Reads).destructive(effect == Effect::Changes);
        let description = rmcp::model::Tool::new(name, about, schemas.0).with_raw_output_schema(Arc::new(schemas.1));
        Tool { description: description.with_annotations(hints), run }
    }

    /// The result is what `--json` prints: the report, the warnings, and any error with its hint.
    pub(super) fn call(
        &self,
        call: &Call,
        arguments: JsonObject,
        warnings: impl FnOnce() -> Vec<String>,
    ) -> CallToolResult {
        let (report, failure) = match (self.run)(call, arguments) {
            Ok((report, failure)) => (Some(report), failure),
            Err(error) => (None, Some(error)),
        };
        let has_report = report.is_some();
        let envelope = Envelope::new(report.unwrap_or(JsonObject::new().into()), warnings(), failure.as_ref());
        let whole = bounds::shortened(serde_json::to_value(envelope).unwrap_or_default());
        let content = vec![ContentBlock::text(whole.to_string())];
        let mut result =
            if failure.is_some() { CallToolResult::error(content) } else { CallToolResult::success(content) };
        result.structured_content = has_report.then_some(whole);
        result
    }
}

/// An error names the argument, and lists those that there are.
pub(super) fn parse<A: DeserializeOwned + JsonSchema>(mut arguments: JsonObject) -> Result<A> {
    // Some models give every argument, and null for those that they do not mean.
    arguments.retain(|_, value| !value.is_null());
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| {
        let schema = schema::of_arguments::<A>();
        let is_required =
            |name: &str| schema.get("required").and_then(Value::as_array).is_some_and(|all| all.contains(&name.into()));
        let describe = |(name, property): (&String, &Value)| {
            let kind = property["type"].as_str().unwrap_or("string");
            format!("{name} ({kind}{})", if is_required(name) { ", required" } else { "" })
        };
        let known: Vec<_> = schema["properties"].as_object().into_iter().flatten().map(describe).collect();
        let hint = if known.is_empty() { "it takes none".to_owned() } else { format!("it takes {}", known.join(", ")) };
        Kind::Usage.because(format!("bad arguments: {error}")).hint(hint).into()
    })
}
