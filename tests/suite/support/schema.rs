//! Holding real output against the schemas in `schema/`.

use std::path::Path;

use serde_json::Value;

/// Why `document` does not fit the schema `NAME.json`, if it does not.
pub(crate) fn violation(name: &str, document: &Value) -> Option<String> {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("schema/{name}.json"));
    let mut schemas = boon::Schemas::new();
    let schema = boon::Compiler::new().compile(file.to_str().unwrap(), &mut schemas).unwrap();
    schemas.validate(document, schema).err().map(|error| format!("{error:#}"))
}

#[track_caller]
pub(crate) fn assert_fits(name: &str, document: &Value) {
    assert_eq!(violation(name, document), None, "{document:#}");
}
