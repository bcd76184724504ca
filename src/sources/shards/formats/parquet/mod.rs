//! Parquet rows as records.

mod features;
mod row;

use std::fs::File;

use parquet::errors::ParquetError;
use parquet::file::reader::FileReader;
use parquet::file::serialized_reader::SerializedFileReader;
use parquet::record::reader::RowIter;

use self::features::classes_in;
use self::row::FlatRow;
use super::raw_record::{RawRecord, RecordBody, RecordReader};
use crate::decode::guarded;
use crate::error::{Error, Result};
use crate::sources::files::ByteLimit;
use crate::sources::shards::fields::FieldClasses;
use crate::sources::shards::location::Shard;

/// Each row holds an image, so the crate's default of 1,024 would take far too much memory.
const ROWS_AT_A_TIME: usize = 16;

pub struct ParquetReader {
    rows: RowIter<'static>,
    classes: FieldClasses,
    limit: ByteLimit,
}

impl ParquetReader {
    pub fn open(file: File, limit: ByteLimit) -> Result<Self> {
        let file = read_footer(file)?;
        // Only a group of rows states its size, so its mean is all that can be refused unread.
        for (number, group) in file.metadata().row_groups().iter().enumerate() {
            let mean = group.total_byte_size().max(0) / group.num_rows().max(1);
            limit
                .check(mean as u64)
                .map_err(|error| error.with_record(format!("a row of group {number}")))?;
        }
        let classes = classes_in(file.metadata().file_metadata());
        let rows = RowIter::from_file_into(Box::new(file)).with_batch_size(ROWS_AT_A_TIME);
        Ok(Self {
            rows,
            classes,
            limit,
        })
    }
}

impl RecordReader for ParquetReader {
    fn next_record(&mut self) -> Result<Option<RawRecord>> {
        let Some(row) = guarded(|| self.rows.next().transpose().map_err(damaged))? else {
            return Ok(None);
        };
        let FlatRow { mut fields, nulls } = FlatRow::of(&row);
        self.classes.add_names_to(&mut fields);
        let within_limit = self.limit.check(fields.heap_bytes() as u64);
        let body = within_limit.map(|()| RecordBody::Fields { fields, nulls });
        Ok(Some(RawRecord { range: None, body }))
    }
}

/// Returns the first shard's names for a field's classes, provided that the local shards agree.
/// Remote ones are not compared, since each would have to be fetched.
pub fn parquet_classes(shards: &[Shard], field: &str) -> Result<Vec<String>> {
    let names_in = |shard: &Shard| {
        let file = shard.open_as_file().and_then(read_footer);
        let names = file.and_then(|file| classes_in(file.metadata().file_metadata()).of(field));
        names.map_err(|error| shard.blame(error))
    };
    let (first, rest) = shards.split_first().expect("a location names a shard");
    let classes = names_in(first)?;
    for shard in rest.iter().filter(|shard| shard.local_path().is_some()) {
        if names_in(shard)? != classes {
            return Err(shard.blame(Error::data(format!(
                "it numbers the classes of \"{field}\" otherwise than {} does: \
                 give label (in Rust, label_with_classes) a list of them all",
                first.name(),
            ))));
        }
    }
    Ok(classes)
}

fn read_footer(file: File) -> Result<SerializedFileReader<File>> {
    // The parquet crate panics on some damaged files, and on column types that it lacks.
    guarded(|| SerializedFileReader::new(file).map_err(damaged))
}

fn damaged(cause: ParquetError) -> Error {
    Error::data(format!("cannot read it as Parquet: {cause}"))
}
