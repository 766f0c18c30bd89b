//! Keeping, through a rewrite, the parts of a document that only a later release understands.

use serde_json::Value;

/// Merges three ways. `understood` is `stored` as this release reads it, and `new` is what it wants to write.
pub(super) fn carry_over(stored: &Value, understood: &Value, new: &mut Value) {
    match (stored, understood, new) {
        _ if stored == understood => {}
        (Value::Object(stored), Value::Object(understood), Value::Object(new)) => {
            for (key, value) in stored {
                match (understood.get(key), new.get_mut(key)) {
                    (Some(understood), Some(new)) => carry_over(value, understood, new),
                    (None, None) => drop(new.insert(key.clone(), value.clone())),
                    _ => {}
                }
            }
        }
        (Value::Array(stored), Value::Array(understood), Value::Array(new)) => {
            // One write either edits items where they stand, or adds and removes some.
            let is_in_place = new.len() == understood.len();
            for (place, item) in new.iter_mut().enumerate() {
                let earlier = if is_in_place { Some(place) } else { understood.iter().position(|other| other == item) };
                if let Some((stored, understood)) = earlier.and_then(|at| stored.get(at).zip(understood.get(at))) {
                    carry_over(stored, understood, item);
                }
            }
        }
        (_, _, new) if new == understood => *new = stored.clone(),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn unknown_keys_and_states_stay_with_their_items() {
        let stored = json!({ "state": "paused", "extra": 1, "items": [{ "id": 1, "x": 1 }, { "id": 2, "x": 2 }] });
        let understood = json!({ "state": "newer", "items": [{ "id": 1 }, { "id": 2 }] });
        for (mut new, expected) in [
            (understood.clone(), stored.clone()),
            (
                json!({ "state": "done", "items": [{ "id": 2 }] }),
                json!({ "state": "done", "extra": 1, "items": [{ "id": 2, "x": 2 }] }),
            ),
            (
                json!({ "state": "newer", "items": [{ "id": 1 }, { "id": 3 }] }),
                json!({ "state": "paused", "extra": 1, "items": [{ "id": 1, "x": 1 }, { "id": 3, "x": 2 }] }),
            ),
        ] {
            super::carry_over(&stored, &understood, &mut new);
            assert_eq!(new, expected);
        }
    }
}
