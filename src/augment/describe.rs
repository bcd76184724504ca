//! Prints an operation or a step as the call that it stands for, from its serialized form.

use serde::Serialize;
use serde_json::Value;

pub(super) fn call(item: &impl Serialize) -> String {
    describe(&value_of(item))
}

pub(super) fn name(item: &impl Serialize) -> String {
    describe(&value_of(item)["op"])
}

fn value_of(item: &impl Serialize) -> Value {
    // Through text, where an `f32` keeps its short form.
    serde_json::to_string(item).and_then(|json| serde_json::from_str(&json)).unwrap_or_default()
}

fn describe(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(describe).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) if fields.contains_key("start") => {
            format!("{}..={}", value["start"], value["end"])
        }
        Value::Object(fields) => {
            let arguments = fields.iter().filter(|(name, _)| *name != "op");
            let arguments: Vec<_> =
                arguments.map(|(name, value)| format!("{name}={}", describe(value))).collect();
            format!("{}({})", fields.get("op").map(describe).unwrap_or_default(), arguments.join(", "))
        }
        Value::Null => "none".into(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}
