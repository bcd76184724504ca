//! TFRecord: a file of framed records, each of which is a `tf.train.Example`.

mod example;
mod framing;
mod writer;

pub use self::example::parse_example;
pub use self::framing::{HEADER_BYTES, TfRecordReader, refusal_of_array_record, stated_len};
pub use self::writer::TfRecordWriter;
