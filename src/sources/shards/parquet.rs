//! Parquet rows as records.

use std::fs::File;

use parquet::file::reader::FileReader;
use parquet::file::serialized_reader::SerializedFileReader;
use parquet::record::Field;
use parquet::record::reader::RowIter;

use super::fields::Values;
use super::record::{Body, Found, NextRecord};
use super::{Fields, Shard};
use crate::error::{Error, ErrorKind, Result, catch_panic};
use crate::sources::files::ByteLimit;

/// Each row holds an image, so the crate's default of 1,024 would hold far too much.
const ROWS_AT_A_TIME: usize = 16;

pub(super) fn records(shard: &Shard, limit: ByteLimit) -> Result<NextRecord> {
    let file = match shard.local_path() {
        Some(path) => File::open(path)?,
        None => {
            // A Parquet file is read from its end, and then in many small pieces.
            let mut copy = tempfile::tempfile()?;
            std::io::copy(&mut shard.open()?, &mut copy)?;
            copy
        }
    };
    let damaged = |cause| Error::data(format!("cannot read it as Parquet: {cause}"));
    // The parquet crate panics on some damaged files, and on column types that it lacks.
    let reader = catch_panic(ErrorKind::Data, || SerializedFileReader::new(file).map_err(damaged))?;
    // Only a group of rows states its size, so that is all that can be refused before it is read.
    for (number, group) in reader.metadata().row_groups().iter().enumerate() {
        let mean = group.total_byte_size().max(0) / group.num_rows().max(1);
        limit.check(mean as u64).map_err(|error| error.with_record(format!("a row of group {number}")))?;
    }
    let mut rows = RowIter::from_file_into(Box::new(reader)).with_batch_size(ROWS_AT_A_TIME);
    Ok(Box::new(move || {
        let row = catch_panic(ErrorKind::Data, || rows.next().transpose().map_err(damaged))?;
        Ok(row.map(|row| {
            let mut fields = Fields::default();
            for (name, value) in row.get_column_iter() {
                add(&mut fields, name, value);
            }
            Found {
                range: None,
                body: limit.check(fields.heap_bytes() as u64).map(|()| Body::Fields(fields)),
            }
        }))
    }))
}

fn add(fields: &mut Fields, name: &str, value: &Field) {
    let integer = |value: i64| Values::Integers(vec![value]);
    let values = match *value {
        Field::Null => return,
        Field::Group(ref members) => {
            // Hugging Face's image is a struct of `bytes` and `path`; the bytes take the column's name.
            let name_of =
                |member: &str| if member == "bytes" { name.to_owned() } else { format!("{name}.{member}") };
            for (member, value) in members.get_column_iter() {
                add(fields, &name_of(member), value);
            }
            return;
        }
        Field::ListInternal(ref list) if list.elements().is_empty() && fields.has(name) => return,
        Field::ListInternal(ref list) if list.elements().is_empty() => Values::Bytes(Vec::new()),
        Field::ListInternal(ref list) => {
            for item in list.elements() {
                add(fields, name, item);
            }
            return;
        }
        Field::Bytes(ref bytes) => Values::string(bytes.data().to_vec()),
        Field::Str(ref text) => Values::string(text.clone().into()),
        Field::Bool(value) => integer(value.into()),
        Field::Byte(value) => integer(value.into()),
        Field::Short(value) => integer(value.into()),
        Field::Int(value) => integer(value.into()),
        Field::Long(value) => integer(value),
        Field::UByte(value) => integer(value.into()),
        Field::UShort(value) => integer(value.into()),
        Field::UInt(value) => integer(value.into()),
        Field::Float16(value) => Values::Floats(vec![value.into()]),
        Field::Float(value) => Values::Floats(vec![value.into()]),
        Field::Double(value) => Values::Floats(vec![value]),
        // As text, which `integers` and `floats` read where it spells a number.
        ref other => Values::string(other.to_string().into()),
    };
    fields.add(name, values);
}
