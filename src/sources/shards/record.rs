//! One record of any format, and how it becomes a sample.

use super::fields::{FieldClasses, FieldRoles, Fields};
use super::formats::{RawRecord, RecordBody, parse_example};
use super::location::Shard;
use crate::error::Result;
use crate::sample::Sample;

pub struct ShardRecord {
    pub shard: Shard,
    /// Its place in the shard, from 0.
    pub number: usize,
    body: RecordBody,
}

impl ShardRecord {
    /// Fails if the record is damaged, with an error that says where it is.
    pub fn new(shard: &Shard, number: usize, raw: RawRecord) -> Result<Self> {
        let error = match raw.body {
            Ok(body) => {
                return Ok(Self {
                    shard: shard.clone(),
                    number,
                    body,
                });
            }
            Err(error) => error,
        };
        let place = match raw.range {
            Some(range) => format!("record {number} at offset {}", range.start),
            None => format!("record {number}"),
        };
        Err(shard.blame(error).with_record(place))
    }

    /// Takes the image and the name out of the record's fields. The rest are the sample's label.
    pub fn into_sample(self, roles: &FieldRoles, classes: &FieldClasses) -> Result<Sample<Fields>> {
        let Self {
            shard,
            number,
            body,
        } = self;
        let parse = || {
            let (mut fields, nulls) = match body {
                RecordBody::Example(bytes) => (parse_example(&bytes)?, Vec::new()),
                RecordBody::Fields { fields, nulls } => (fields, nulls),
            };
            classes.add_names_to(&mut fields);
            let name = roles
                .name_in(&fields)?
                .unwrap_or_else(|| format!("{}#{number}", shard.name()));
            let image_field = roles.image_field_in(&fields, &nulls)?;
            let image = fields.take_bytes(&image_field)?;
            Ok(Sample::encoded(name, image, fields).read_from(shard.shown()))
        };
        parse().map_err(|error| shard.blame(error).with_record(format!("record {number}")))
    }

    pub fn heap_bytes(&self) -> usize {
        self.body.len()
    }
}
