//! Holds the number of a shard's records against what is known of it.

use std::collections::HashMap;
use std::sync::Arc;

use super::Shard;
use super::webdataset::LeftOut;
use crate::error::{Error, Result};
use crate::pipeline::dataset::{Cursor, Dataset, Outline};

#[derive(Clone, Debug, Default)]
pub(super) struct Census {
    /// How many records each shard has, by its name, if a `dataset_info.json` says.
    pub stated: Arc<HashMap<String, usize>>,
    pub allows_missing: bool,
}

/// The cure for any loss of records.
pub(super) fn allowing(what: &str) -> String {
    format!("call the Shards' allow_missing() to read {what}")
}

impl Census {
    /// Any number of samples may be lost, so each of these errors ends the pass.
    pub fn check(&self, shard: &Shard, count: usize, left_out: &LeftOut) -> Result<()> {
        let reason = match (left_out.path(), self.stated.get(shard.name())) {
            _ if self.allows_missing => return Ok(()),
            (Some(path), _) => {
                format!(
                    "the image {path} is in no record, since its name has no extension: rename such files"
                )
            }
            (None, Some(&stated)) if stated != count => {
                format!(
                    "it has {count} records, and dataset_info.json lists {stated}: prepare the dataset again"
                )
            }
            (None, None) if count == 0 => "it has no records: fetch or write it again".to_owned(),
            _ => return Ok(()),
        };
        Err(shard.blame(Error::data(format!("{reason}, or {}", allowing("what is there")))).ending_pass())
    }

    /// A shard's records, checked when they end.
    pub fn counting<T: Send + 'static>(
        &self,
        records: Dataset<T>,
        shard: Shard,
        left_out: LeftOut,
    ) -> Dataset<T> {
        let census = self.clone();
        Dataset::stream(Outline::clone(&records.outline), move |pass, from| {
            let census = census.clone();
            let shard = shard.clone();
            let left_out = left_out.clone();
            let mut cursor = records.open(pass, from)?;
            let mut count = 0;
            Ok(Cursor::new(move || {
                let record = cursor.next()?;
                match record {
                    Some(_) => count += 1,
                    None => census.check(&shard, count, &left_out)?,
                }
                Ok(record)
            }))
        })
    }
}
