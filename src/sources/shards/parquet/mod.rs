//! Parquet rows as records.

mod features;
mod row;

use std::fs::File;

use parquet::errors::ParquetError;
use parquet::file::reader::FileReader;
use parquet::file::serialized_reader::SerializedFileReader;
use parquet::record::reader::RowIter;

use self::features::class_names;
use self::row::Flattened;
use super::Shard;
use super::record::{Body, Found, NextRecord};
use crate::decode::guarded;
use crate::error::{Error, Result};
use crate::sources::files::ByteLimit;

/// Each row holds an image, so the crate's default of 1,024 would hold far too much.
const ROWS_AT_A_TIME: usize = 16;

fn open(shard: &Shard) -> Result<SerializedFileReader<File>> {
    let file = match shard.local_path() {
        Some(path) => File::open(path)?,
        None => {
            // A Parquet file is read from its end, and then in many small pieces.
            let mut copy = tempfile::tempfile()?;
            std::io::copy(&mut shard.open()?, &mut copy)?;
            copy
        }
    };
    // The parquet crate panics on some damaged files, and on column types that it lacks.
    guarded(|| SerializedFileReader::new(file).map_err(damaged))
}

fn damaged(cause: ParquetError) -> Error {
    Error::data(format!("cannot read it as Parquet: {cause}"))
}

/// The first shard's names for a field's classes, if the local ones agree. Any other would have to be fetched.
pub(super) fn classes(shards: &[Shard], field: &str) -> Result<Vec<String>> {
    let named_in = |shard: &Shard| {
        let names = open(shard).and_then(|file| class_names(file.metadata().file_metadata()).of(field));
        names.map_err(|error| shard.blame(error))
    };
    let (first, rest) = shards.split_first().expect("a location names a shard");
    let classes = named_in(first)?;
    for shard in rest.iter().filter(|shard| shard.local_path().is_some()) {
        if named_in(shard)? != classes {
            return Err(shard.blame(Error::data(format!(
                "it numbers the classes of \"{field}\" otherwise than {} does: give {} a list of them all",
                first.name(),
                "label (in Rust, label_with_classes)"
            ))));
        }
    }
    Ok(classes)
}

pub(super) fn records(shard: &Shard, limit: ByteLimit) -> Result<NextRecord> {
    let reader = open(shard)?;
    let classes = class_names(reader.metadata().file_metadata());
    // Only a group of rows states its size, so that is all that can be refused before it is read.
    for (number, group) in reader.metadata().row_groups().iter().enumerate() {
        let mean = group.total_byte_size().max(0) / group.num_rows().max(1);
        limit.check(mean as u64).map_err(|error| error.with_record(format!("a row of group {number}")))?;
    }
    let mut rows = RowIter::from_file_into(Box::new(reader)).with_batch_size(ROWS_AT_A_TIME);
    Ok(Box::new(move || {
        let row = guarded(|| rows.next().transpose().map_err(damaged))?;
        Ok(row.map(|row| {
            let Flattened { mut fields, nulls } = Flattened::of(&row);
            classes.add_to(&mut fields);
            Found {
                range: None,
                body: limit.check(fields.heap_bytes() as u64).map(|()| Body::Fields { fields, nulls }),
            }
        }))
    }))
}
