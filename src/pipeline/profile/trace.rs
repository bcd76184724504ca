//! The recording in the Trace Event format: one track for each lane of each row.

use std::collections::HashMap;
use std::io::{self, Write};

use serde_json::json;

use super::meter::Recording;

/// Writes an event at a time, since a million of them would take gigabytes as one JSON value.
pub(super) fn write(recording: &Recording, out: &mut dyn Write) -> io::Result<()> {
    let process =
        json!({"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "feedline"}});
    write!(out, r#"{{"displayTimeUnit":"ms","traceEvents":[{process}"#)?;
    let mut tracks = HashMap::new();
    for (number, row) in recording.rows_in_order() {
        for lane in 0..row.lanes.len() as u32 {
            let track = tracks.len() + 2;
            tracks.insert((number, lane), track);
            let event = json!({
                "ph": "M",
                "name": "thread_name",
                "pid": 1,
                "tid": track,
                "args": {"name": row.name},
            });
            write!(out, ",{event}")?;
        }
    }
    let quoted_names: Vec<_> = recording
        .rows
        .iter()
        .map(|row| json!(row.name).to_string())
        .collect();
    for span in &recording.spans {
        let name = &quoted_names[span.row as usize];
        let track = tracks[&(span.row, span.lane)];
        // Whole microseconds, so that rounding cannot make neighbours overlap.
        let start = span.start as u64;
        let length = span.end as u64 - start;
        write!(
            out,
            r#",{{"ph":"X","name":{name},"pid":1,"tid":{track},"ts":{start},"dur":{length}}}"#
        )?;
    }
    out.write_all(b"]}")
}
