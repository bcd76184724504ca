//! Prints an operation or a step as the call that it stands for.
//!
//! The text is made from the serialized form, so a new operation needs no code here.

use serde::Serialize;
use serde_json::{Map, Value};

/// The field that holds an operation's or a step's name.
const NAME: &str = "op";

/// Returns text such as `hue(turns=-0.1..=0.1)`.
pub(super) fn call(item: &impl Serialize) -> String {
    describe(&value_of(item))
}

/// Returns the name alone, such as `hue`.
pub(super) fn name(item: &impl Serialize) -> String {
    describe(&value_of(item)[NAME])
}

fn value_of(item: &impl Serialize) -> Value {
    // `to_value` would widen an `f32`, and print 0.1 as 0.10000000149. Text keeps the short form.
    let json = serde_json::to_string(item).unwrap_or_default();
    serde_json::from_str(&json).unwrap_or_default()
}

fn describe(value: &Value) -> String {
    match value {
        Value::Null => "none".into(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(describe).collect();
            format!("[{}]", items.join(", "))
        }
        // serde writes a range as an object with a start and an end.
        Value::Object(fields) if fields.contains_key("start") => {
            format!("{}..={}", value["start"], value["end"])
        }
        Value::Object(fields) => describe_call(fields),
    }
}

fn describe_call(fields: &Map<String, Value>) -> String {
    let mut name = String::new();
    let mut arguments = Vec::new();
    for (key, value) in fields {
        if key == NAME {
            name = describe(value);
        } else {
            arguments.push(format!("{key}={}", describe(value)));
        }
    }
    format!("{name}({})", arguments.join(", "))
}
