//! All of a batch but its images' values as bytes, so that the values can travel without a copy.
//!
//! Pickles of batches hold these bytes, and users store those. So a change needs a new version.

use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::captions::classes_in_usual_label;
use super::tensor::ForeignBytes;
use super::{Batch, Mix, Tensor};
use crate::augment::Parameters;
use crate::error::{Error, Result};
use crate::image::{DType, Format, Layout, Size};
use crate::pipeline::dataset::{Mark, PackedTag, Tag};
use crate::sample::SampleOrigin;

const FORMAT_VERSION: u8 = 1;

#[derive(Serialize, Deserialize)]
struct PackedBatch<L> {
    height: usize,
    width: usize,
    channels: usize,
    dtype: DType,
    layout: Layout,
    rows: Vec<PackedRow<L>>,
    /// Its members are the batch's.
    tag: PackedTag,
    class_names: Option<Arc<[String]>>,
}

#[derive(Serialize, Deserialize)]
struct PackedRow<L> {
    label: L,
    name: String,
    mark: Mark,
    parameters: String,
    /// The means and deviations, which a preview undoes.
    normalization: Option<([f32; 3], [f32; 3])>,
    /// A partner and a weight for each mixing operation.
    mixes: Vec<(usize, f32)>,
}

/// Packs a batch, with these `labels` in the place of its own.
pub fn pack_batch<L: Serialize>(batch: &Batch<L>, labels: Vec<L>) -> Result<Vec<u8>> {
    let mut rows = Vec::with_capacity(labels.len());
    for (row, label) in labels.into_iter().enumerate() {
        let mixes = batch.mixes.iter().map(|mixing| mixing[row]);
        rows.push(PackedRow {
            label,
            name: batch.origins[row].name.clone(),
            mark: batch.marks[row],
            parameters: batch.parameters[row].to_string(),
            normalization: batch.parameters[row].normalization(),
            mixes: mixes.map(|mix| (mix.partner, mix.weight)).collect(),
        });
    }
    let format = batch.images.format;
    let packed = PackedBatch {
        height: format.size.height,
        width: format.size.width,
        channels: format.channels,
        dtype: batch.images.dtype(),
        layout: format.layout,
        rows,
        tag: PackedTag::of(Tag {
            members: batch.members.clone(),
            ..Tag::default()
        }),
        class_names: batch.class_names.clone(),
    };
    postcard::to_io(&packed, vec![FORMAT_VERSION]).map_err(Error::invalid)
}

/// Undoes [`pack_batch`]. The batch keeps `values` as its images, and each label becomes what
/// `relabel` makes of its row's number and of it.
pub fn unpack_batch<L: DeserializeOwned + 'static>(
    bytes: &[u8],
    values: ForeignBytes,
    mut relabel: impl FnMut(usize, L) -> L,
) -> Result<Batch<L>> {
    let Some((&FORMAT_VERSION, bytes)) = bytes.split_first() else {
        return Err(Error::invalid(
            "this batch is from a later release: upgrade feedline",
        ));
    };
    let packed: PackedBatch<L> = postcard::from_bytes(bytes).map_err(|_| damaged())?;
    if !packed.is_sound(&values) {
        return Err(damaged());
    }
    let len = packed.rows.len();
    let mut batch = Batch {
        images: Tensor::foreign(len, packed.format(), values),
        labels: Vec::with_capacity(len),
        origins: Vec::with_capacity(len),
        names: OnceLock::new(),
        marks: Vec::with_capacity(len),
        parameters: Vec::with_capacity(len),
        mixes: vec![Vec::new(); packed.rows[0].mixes.len()],
        members: packed.tag.unpack().members,
        class_names: packed.class_names,
        classes_of: classes_in_usual_label,
    };
    for (number, row) in packed.rows.into_iter().enumerate() {
        batch.labels.push(relabel(number, row.label));
        batch.origins.push(SampleOrigin::named(row.name));
        batch.marks.push(row.mark);
        let parameters = Parameters::from_text(row.parameters, row.normalization);
        batch.parameters.push(parameters);
        for (mixing, (partner, weight)) in batch.mixes.iter_mut().zip(row.mixes) {
            mixing.push(Mix { partner, weight });
        }
    }
    Ok(batch)
}

impl<L> PackedBatch<L> {
    fn format(&self) -> Format {
        Format {
            size: Size {
                height: self.height,
                width: self.width,
            },
            channels: self.channels,
            depth: self.dtype.into(),
            layout: self.layout,
        }
    }

    /// Whether its parts fit each other and the `values`, which others read by its shape alone.
    fn is_sound(&self, values: &[u8]) -> bool {
        let len = self.rows.len();
        let value_bytes = self.format().depth.bytes();
        let bytes = [len, self.height, self.width, self.channels]
            .into_iter()
            .try_fold(value_bytes, usize::checked_mul);
        let has_sound_mixes = |row: &PackedRow<L>| {
            row.mixes.len() == self.rows[0].mixes.len()
                && row.mixes.iter().all(|&(partner, _)| partner < len)
        };
        bytes == Some(values.len())
            && !values.is_empty()
            && values.as_ptr().addr().is_multiple_of(value_bytes)
            && self.rows.iter().all(has_sound_mixes)
    }
}

fn damaged() -> Error {
    Error::data("this batch was damaged on its way, or where it was stored")
}
