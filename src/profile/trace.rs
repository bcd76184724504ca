//! The recording in the Trace Event format: one track for each lane of each row.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::meter::Recording;

pub(super) fn events(recording: &Recording) -> Value {
    let mut events = vec![json!({"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "feedline"}})];
    let mut tracks = HashMap::new();
    for (number, row) in recording.rows_in_order() {
        for lane in 0..row.lanes.len() as u32 {
            let track = tracks.len() + 2;
            tracks.insert((number, lane), track);
            events.push(
                json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": track, "args": {"name": row.name}}),
            );
        }
    }
    events.extend(recording.spans.iter().map(|span| {
        let (name, track) = (&recording.rows[span.row as usize].name, tracks[&(span.row, span.lane)]);
        // Whole microseconds, so that rounding cannot make neighbours overlap.
        let (start, end) = (span.start as u64, span.end as u64);
        json!({"ph": "X", "name": name, "pid": 1, "tid": track, "ts": start, "dur": end - start})
    }));
    json!({"traceEvents": events, "displayTimeUnit": "ms"})
}
