//! The `decode` stage, and what it does early when it knows the recipe that follows.

use std::sync::Arc;

use super::augmenter::Augmenter;
use crate::dataset::{Dataset, Pass, Tag};
use crate::decode::{self, Decode, Decoded};
use crate::error::Result;
use crate::image::{Content, Format, Sample};
use crate::profile::Role;
use crate::runtime::Pool;

/// Decoded samples wait in about this many batches: one in the decoder's window, one being
/// augmented, and as much again for the tensors.
const BATCHES_IN_FLIGHT: usize = 4;

impl<L: Send + 'static> Dataset<Sample<L>> {
    /// Reads and decodes images in parallel, to upright 8-bit RGB. The format is taken from the
    /// content: JPEG, PNG, WebP, GIF, BMP, PNM or TIFF. A file that is damaged, truncated or of
    /// another kind is a bad sample.
    pub fn decode(&self) -> Self {
        self.decode_with(Decode::new())
    }

    /// As [`decode`](Self::decode), with options.
    pub fn decode_with(&self, options: Decode) -> Self {
        let choices = [options.grey, options.deep, options.upright, options.reduced].map(u64::from);
        let outline = self.outline.then("decode", Role::ParallelMap, choices).in_parallel(options.calls);
        let (calls, pool) = (Some(options.calls), Pool::default());
        let decode = move |pass: &Pass, tag: &Tag, mut sample: Sample<L>| {
            sample.content =
                content(pass, tag, &sample, &options, &pool).map_err(|error| sample.blame(error))?;
            Ok(sample)
        };
        self.defer(outline, calls, Pass::without_hint, decode).weigh_with(Sample::heap_bytes)
    }
}

fn content<L>(pass: &Pass, tag: &Tag, sample: &Sample<L>, options: &Decode, pool: &Pool) -> Result<Content> {
    let next = pass.hint.clone().and_then(|hint| hint.downcast::<Augmenter>().ok());
    // A recipe that cannot be drawn for this sample says so in its own stage.
    let first_phase =
        |next: &Arc<Augmenter>, format| next.draw(pass, tag, format).ok()?.phases.into_iter().next();
    let most_reduction = |format| {
        let phase = next.as_ref().filter(|_| options.reduced).and_then(|next| first_phase(next, format));
        phase.map_or(1, |phase| phase.plan.most_reduction())
    };
    let Decoded { image, full_size } = match sample.encoded_bytes() {
        Some(bytes) => decode::decode(bytes, options, pool, most_reduction)?,
        None => decode::conform(sample.image()?.clone(), options)
            .map(|image| Decoded { full_size: image.format().size, image })?,
    };
    let Some(next) = next else { return Ok(Content::Decoded(image)) };

    let (decoded, original) = (image.format(), Format { size: full_size, ..image.format() });
    let strains_budget =
        decoded.bytes().saturating_mul(next.batch_size) > pass.run.memory.limit / BATCHES_IN_FLIGHT;
    let phase = (decoded != original || strains_budget).then(|| first_phase(&next, original)).flatten();
    Ok(match phase.filter(|phase| decoded != original || phase.output.bytes() < decoded.bytes()) {
        Some(mut phase) => {
            phase.plan.reduce_input(full_size, decoded.size);
            Content::Augmented { unrounded: next.run_on_cpu(&phase.plan, &image, phase.output), original }
        }
        None => Content::Decoded(image),
    })
}
