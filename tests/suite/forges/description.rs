//! Holding requests and replies against a forge's published OpenAPI description.

use serde_json::Value;

use crate::support::isolation::installed;

pub(super) struct Description {
    document: Value,
}

impl Description {
    pub(super) fn of_github() -> Description {
        let text = std::fs::read(installed("BOOP_TEST_GITHUB_API")).unwrap();
        Description { document: serde_json::from_slice(&text).unwrap() }
    }

    fn follow<'a>(&'a self, node: &'a Value) -> &'a Value {
        node["$ref"].as_str().map_or(node, |place| self.follow(self.document.pointer(&place[1..]).unwrap()))
    }

    /// What is wrong with an exchange. A reply may leave keys out, but has none that is not described.
    pub(super) fn faults(
        &self,
        method: &str,
        path: &str,
        query: &str,
        body: &Value,
        (status, reply): (u16, &Value),
    ) -> Vec<String> {
        let matches = |template: &str| {
            template.split('/').count() == path.split('/').count()
                && template
                    .split('/')
                    .zip(path.split('/'))
                    .all(|(wanted, part)| wanted == part || wanted.starts_with('{'))
        };
        let paths = self.document["paths"].as_object().unwrap().iter().filter(|(template, _)| matches(template));
        let closest = paths.min_by_key(|(template, _)| template.matches('{').count());
        let Some(operation) = closest.and_then(|(_, methods)| methods.get(method.to_lowercase())) else {
            return vec![format!("{method} {path} is not described")];
        };
        let parameters = operation["parameters"].as_array().into_iter().flatten().map(|it| self.follow(it));
        let mut faults = Vec::new();
        for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
            match parameters.clone().find(|it| it["name"] == name).map(|it| it["schema"]["enum"].as_array()) {
                Some(allowed) if allowed.is_none_or(|allowed| allowed.contains(&value.into())) => {}
                _ => faults.push(format!("?{name}={value}")),
            }
        }
        let schema_of = |node: &Value| self.follow(&self.follow(node)["content"]["application/json"]["schema"]).clone();
        if let Some(fields) = body.as_object() {
            let schema = schema_of(&operation["requestBody"]);
            let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            faults.extend(required.filter(|key| !fields.contains_key(*key)).map(|key| format!("no {key}")));
            faults.extend(self.misfit(body, &schema));
        }
        match operation["responses"].get(status.to_string()) {
            None => faults.push(format!("status {status}")),
            Some(described) if status < 300 && !reply.is_null() => {
                faults.extend(self.misfit(reply, &schema_of(described)))
            }
            Some(_) => {}
        }
        faults.into_iter().map(|fault| format!("{method} {path}: {fault}")).collect()
    }

    fn misfit(&self, value: &Value, schema: &Value) -> Option<String> {
        let schema = self.follow(schema);
        if let Some(choices) = ["oneOf", "anyOf", "allOf"].iter().find_map(|key| schema[key].as_array()) {
            return choices.iter().map(|choice| self.misfit(value, choice)).min().flatten();
        }
        let kind = match value {
            Value::Object(fields) => {
                return fields.iter().find_map(|(key, field)| match schema["properties"].get(key) {
                    Some(described) => self.misfit(field, described).map(|fault| format!("{key}: {fault}")),
                    None => Some(format!("{key} is not described")),
                });
            }
            Value::Array(items) if schema["type"] == "array" => {
                return items.iter().find_map(|item| self.misfit(item, &schema["items"]));
            }
            Value::Null if schema["nullable"] == true => return None,
            Value::String(_) => "string",
            Value::Number(_) => "integer",
            Value::Bool(_) => "boolean",
            _ => "something else",
        };
        let fits = schema["type"] == kind && schema["enum"].as_array().is_none_or(|allowed| allowed.contains(value));
        (!fits).then(|| format!("{value} does not fit"))
    }
}
