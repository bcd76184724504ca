//! Holds the number of a shard's records against what is known of it.

use std::collections::HashMap;
use std::sync::Arc;

use super::Shard;
use super::webdataset::LeftOut;
use crate::dataset::{Cursor, Dataset, Outline};
use crate::error::{Error, Result};
use crate::runtime::{Stage, Warnings};

/// How many records each shard has, by its name, if a `dataset_info.json` says.
#[derive(Clone, Debug, Default)]
pub(super) struct Census(pub Arc<HashMap<String, usize>>);

pub(super) fn warn_of(left_out: &LeftOut, shard: &Shard, warnings: &Warnings, stage: Stage) {
    if let Some(text) = left_out.warning() {
        warnings.raise(stage, "left out", &format!("{}: {text}", shard.shown().display()));
    }
}

impl Census {
    /// Records that are known to be lost are an error. An empty shard is valid, though seldom meant.
    pub fn check(&self, shard: &Shard, count: usize, warnings: &Warnings, stage: Stage) -> Result<()> {
        let warn =
            |topic, text: &str| warnings.raise(stage, topic, &format!("{}: {text}", shard.shown().display()));
        match self.0.get(shard.name()) {
            Some(&stated) if stated != count => {
                let text = format!(
                    "it has {count} records, and dataset_info.json lists {stated}: prepare the dataset again"
                );
                if count < stated {
                    return Err(shard.blame(Error::data(text)).ending_pass());
                }
                warn("long shard", &text);
            }
            None if count == 0 => {
                warn("empty shard", "it has no records: if it should, fetch or write it again")
            }
            _ => {}
        }
        Ok(())
    }

    /// A shard's records, checked when they end. `stage` is the one that warns.
    pub fn counting<T: Send + 'static>(
        &self,
        records: Dataset<T>,
        shard: Shard,
        left_out: LeftOut,
        stage: Stage,
    ) -> Dataset<T> {
        let census = self.clone();
        Dataset::stream(Outline::clone(&records.outline), move |pass, from| {
            let (census, shard, run) = (census.clone(), shard.clone(), pass.run.clone());
            let (mut cursor, mut count, left_out) = (records.open(pass, from)?, 0, left_out.clone());
            Ok(Cursor::new(move || {
                let record = cursor.next()?;
                warn_of(&left_out, &shard, &run.warnings, stage);
                match record {
                    Some(_) => count += 1,
                    None => census.check(&shard, count, &run.warnings, stage)?,
                }
                Ok(record)
            }))
        })
    }
}
