//! The messages of TensorFlow's `example.proto` and `feature.proto`.

use std::collections::BTreeMap;

use prost::{Message, Oneof};

use crate::error::{Error, Result};
use crate::sources::shards::Fields;
use crate::sources::shards::values::Values;

#[derive(Message)]
struct Example {
    #[prost(message, optional, tag = "1")]
    features: Option<Features>,
}

#[derive(Message)]
struct Features {
    #[prost(btree_map = "string, message", tag = "1")]
    by_name: BTreeMap<String, Feature>,
}

#[derive(Message, PartialEq)]
struct Feature {
    #[prost(oneof = "List", tags = "1, 2, 3")]
    list: Option<List>,
}

#[derive(Oneof, PartialEq)]
enum List {
    #[prost(message, tag = "1")]
    Bytes(BytesList),
    #[prost(message, tag = "2")]
    Floats(FloatList),
    #[prost(message, tag = "3")]
    Integers(Int64List),
}

#[derive(Message, PartialEq)]
struct BytesList {
    #[prost(bytes = "vec", repeated, tag = "1")]
    values: Vec<Vec<u8>>,
}

#[derive(Message, PartialEq)]
struct FloatList {
    #[prost(float, repeated, tag = "1")]
    values: Vec<f32>,
}

#[derive(Message, PartialEq)]
struct Int64List {
    #[prost(int64, repeated, tag = "1")]
    values: Vec<i64>,
}

pub(in crate::sources::shards) fn parse_example(bytes: &[u8]) -> Result<Fields> {
    let example = Example::decode(bytes)
        .map_err(|cause| Error::data(format!("it is not a tf.train.Example: {cause}")))?;
    let values = |feature: Feature| match feature.list {
        Some(List::Bytes(list)) => Values::Bytes(list.values.into_iter().map(Into::into).collect()),
        Some(List::Floats(list)) => Values::Floats(list.values.into_iter().map(Into::into).collect()),
        Some(List::Integers(list)) => Values::Integers(list.values),
        None => Values::Bytes(Vec::new()),
    };
    Ok(Fields::of(
        example
            .features
            .unwrap_or_default()
            .by_name
            .into_iter()
            .map(|(name, feature)| (name, values(feature))),
    ))
}

/// With the feature names of TensorFlow's own ImageNet records.
pub(super) fn encode_example(name: &str, image: Vec<u8>, label: i64) -> Vec<u8> {
    let string = |value| List::Bytes(BytesList { values: vec![value] });
    let features = [
        ("image/encoded", string(image)),
        ("image/filename", string(name.into())),
        ("image/class/label", List::Integers(Int64List { values: vec![label] })),
    ];
    let by_name =
        features.into_iter().map(|(name, list)| (name.to_owned(), Feature { list: Some(list) })).collect();
    Example { features: Some(Features { by_name }) }.encode_to_vec()
}
