//! The messages of TensorFlow's `example.proto` and `feature.proto`.

use std::collections::BTreeMap;

use prost::{Message, Oneof};

use crate::error::{Error, Result};
use crate::sources::shards::fields::{FieldValues, Fields};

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
    #[prost(oneof = "FeatureList", tags = "1, 2, 3")]
    list: Option<FeatureList>,
}

#[derive(Oneof, PartialEq)]
enum FeatureList {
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

/// Parses a `tf.train.Example`. Its features become fields, in the order of their names.
pub fn parse_example(bytes: &[u8]) -> Result<Fields> {
    let example = Example::decode(bytes)
        .map_err(|cause| Error::data(format!("it is not a tf.train.Example: {cause}")))?;
    let mut fields = Fields::default();
    for (name, feature) in example.features.unwrap_or_default().by_name {
        fields.insert(name, values_of(feature));
    }
    Ok(fields)
}

fn values_of(feature: Feature) -> FieldValues {
    match feature.list {
        Some(FeatureList::Bytes(list)) => {
            FieldValues::Bytes(list.values.into_iter().map(Into::into).collect())
        }
        Some(FeatureList::Floats(list)) => {
            FieldValues::Floats(list.values.into_iter().map(f64::from).collect())
        }
        Some(FeatureList::Integers(list)) => FieldValues::Integers(list.values),
        None => FieldValues::Bytes(Vec::new()),
    }
}

/// Encodes a sample with the feature names of TensorFlow's own ImageNet records.
pub fn encode_example(name: &str, image: Vec<u8>, label: i64) -> Vec<u8> {
    let string = |value| {
        FeatureList::Bytes(BytesList {
            values: vec![value],
        })
    };
    let lists = [
        ("image/encoded", string(image)),
        ("image/filename", string(name.into())),
        (
            "image/class/label",
            FeatureList::Integers(Int64List {
                values: vec![label],
            }),
        ),
    ];
    let by_name =
        BTreeMap::from(lists.map(|(name, list)| (name.to_owned(), Feature { list: Some(list) })));
    Example {
        features: Some(Features { by_name }),
    }
    .encode_to_vec()
}
