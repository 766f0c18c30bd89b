//! The schemas of a tool, in the plain form that every client and model takes.

use rmcp::model::JsonObject;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

use crate::verbs::envelope::Envelope;

pub(super) fn of_arguments<A: JsonSchema>() -> JsonObject {
    let mut schema = generate::<A>(SchemaSettings::draft2020_12().with_transform(RecursiveTransform(simplify)));
    schema.remove("description");
    schema.entry("properties").or_insert(JsonObject::new().into());
    schema
}

pub(super) fn of_result<R: JsonSchema>() -> JsonObject {
    generate::<Envelope<R>>(SchemaSettings::draft2020_12().for_serialize())
}

fn generate<T: JsonSchema>(settings: SchemaSettings) -> JsonObject {
    // Some clients refuse a `format` such as `uint`, or a `$schema` that they do not have.
    let settings = settings.with_transform(RecursiveTransform(|schema: &mut Schema| drop(schema.remove("format"))));
    let settings = settings.with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.insert("type".to_owned(), "object".into());
    std::mem::take(schema.ensure_object())
}

/// An argument that may be left out need not be offered as null too, which some models' APIs cannot say.
fn simplify(schema: &mut Schema) {
    if let Some(Value::Array(types)) = schema.get("type")
        && let Some(only) = types.iter().find(|name| *name != "null").cloned()
    {
        schema.insert("type".to_owned(), only);
    }
    schema.remove("default");
}
