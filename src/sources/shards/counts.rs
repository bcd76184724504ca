//! Checks that a shard which has been read to its end has lost no records.

use std::collections::HashMap;
use std::sync::Arc;

use super::location::Shard;
use crate::error::{Error, Result};

#[derive(Clone, Debug, Default)]
pub struct ExpectedCounts {
    /// How many records each shard has, by its name, if a `dataset_info.json` says.
    pub stated: Arc<HashMap<String, usize>>,
    pub allows_missing: bool,
}

impl ExpectedCounts {
    /// Checks a shard that has `count` records, and perhaps a `stray_image` that is in none. Any
    /// number of samples may be lost, so an error ends the pass.
    pub fn check(&self, shard: &Shard, count: usize, stray_image: Option<&str>) -> Result<()> {
        if self.allows_missing {
            return Ok(());
        }
        let Some(loss) = self.describe_loss(shard, count, stray_image) else {
            return Ok(());
        };
        let reason = format!("{loss}, or call the Shards' allow_missing() to read what is there");
        Err(shard.blame(Error::data(reason)).ending_pass())
    }

    fn describe_loss(
        &self,
        shard: &Shard,
        count: usize,
        stray_image: Option<&str>,
    ) -> Option<String> {
        if let Some(path) = stray_image {
            return Some(format!(
                "the image {path} is in no record, since its name has no extension: \
                 rename such files"
            ));
        }
        match self.stated.get(shard.name()) {
            Some(&stated) if stated != count => Some(format!(
                "it has {count} records, and dataset_info.json lists {stated}: \
                 prepare the dataset again"
            )),
            None if count == 0 => Some("it has no records: fetch or write it again".to_owned()),
            _ => None,
        }
    }
}
