//! The shards themselves, as a source.

use std::borrow::Cow;
use std::sync::Arc;

use super::location::Shard;
use crate::error::Result;
use crate::pipeline::dataset::Source;
use crate::sources::files;

pub struct ShardList(pub Arc<[Shard]>);

impl Source for ShardList {
    type Item = Shard;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, index: usize) -> Result<Shard> {
        Ok(self.0[index].clone())
    }

    fn name(&self, index: usize) -> Option<Cow<'_, str>> {
        Some(self.0[index].identity().into())
    }

    fn origin(&self, index: usize) -> Option<u64> {
        Some(files::origin(self.0[index].shown()))
    }

    fn version(&self, index: usize) -> u64 {
        self.0[index].version()
    }
}
