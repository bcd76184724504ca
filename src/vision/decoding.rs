//! The `decode` stage, and what it does early when it knows the recipe that follows.

use std::sync::Arc;

use super::augmenter::Augmenter;
use crate::augment::DrawnPhase;
use crate::dataset::{Dataset, Pass, Tag};
use crate::decode::{self, Decode, Decoded, Decoder, File, Needed, Part};
use crate::error::Result;
use crate::image::{Content, Format, Preparation, Sample};
use crate::profile::{Meter, Role, Span};
use crate::runtime::{Auto, Simd, Stage};

/// Decoded samples wait in about this many batches: one in the decoder's window, one being
/// augmented, and as much again for the tensors.
const BATCHES_IN_FLIGHT: usize = 4;
/// With fewer, the cores that wait for a batch's last image would lose more than postponing saves.
const LEAST_POSTPONED_A_THREAD: usize = 16;

impl<L: Send + 'static> Dataset<Sample<L>> {
    /// Reads and decodes images in parallel, to upright 8-bit RGB. The format is taken from the
    /// content: JPEG, PNG, WebP, GIF, BMP, PNM or TIFF. A file that is damaged, truncated or of
    /// another kind is a bad sample.
    ///
    /// An ordinary JPEG is indexed when it is first seen, so that later passes decode it faster, and
    /// only the part that the next stage's recipe reads. Indexes take about 3% of the files' size, and
    /// at most half of the [memory budget](Self::memory_budget). They change no pixel.
    pub fn decode(&self) -> Self {
        self.decode_with(Decode::new())
    }

    /// As [`decode`](Self::decode), with options.
    pub fn decode_with(&self, options: Decode) -> Self {
        let choices = [options.grey, options.deep, options.upright, options.reduced].map(u64::from);
        let outline = self.outline.then("decode", Role::ParallelMap, choices).in_parallel(options.calls);
        let (calls, stage) = (Some(options.calls), outline.stage());
        let decoder = match Simd::new() {
            Ok(simd) => Arc::new(Decoder::new(options, simd)),
            Err(reason) => return Self::refused(outline, reason),
        };
        let decode = move |pass: &Pass, tag: &Tag, mut sample: Sample<L>| {
            let next = pass.hint.clone().and_then(|hint| hint.downcast::<Augmenter>().ok());
            sample.content =
                match next.as_ref().and_then(|next| postponed(pass, tag, &sample, &decoder, next, stage)) {
                    Some(postponed) => postponed,
                    None => content(pass, tag, &sample, &decoder, next.as_deref())
                        .map_err(|error| sample.blame(error))?,
                };
            pass.run.count_kept(stage, decoder.index_bytes());
            Ok(sample)
        };
        self.defer(outline, calls, Pass::without_hint, decode).weigh_with(Sample::heap_bytes)
    }
}

fn index_limit(pass: &Pass) -> usize {
    pass.run.memory.limit / 2
}

/// Leaves a file to a batch on the CPU, so that its pixels go from decoding to the tensor within one
/// core's cache. Only a file that cannot fail will do, since a batch is made of good samples.
fn postponed<L>(
    pass: &Pass,
    tag: &Tag,
    sample: &Sample<L>,
    decoder: &Arc<Decoder>,
    next: &Augmenter,
    stage: Stage,
) -> Option<Content> {
    let Decode { calls, reduced, .. } = decoder.options;
    let pays = next.engines.gpu.is_none() && next.batch_size / pass.run.threads >= LEAST_POSTPONED_A_THREAD;
    let Content::Encoded(bytes) = &sample.content else { return None };
    if !pays || reduced || calls != Auto.into() {
        return None;
    }
    let (id, index_limit) = (tag.key.id, index_limit(pass));
    let original = decoder.format_if_indexed(File { bytes, id, index_limit })?;
    let (file_bytes, bytes, decoder, meter) =
        (bytes.capacity(), bytes.clone(), decoder.clone(), pass.run.meter(stage));
    let decode = move |region| {
        let span = meter.clone().map(Meter::start);
        let decoded = decoder.decode(File { bytes: &bytes, id, index_limit }, |_| Needed::Region(region))?;
        span.into_iter().for_each(Span::end_uncounted);
        Ok(decoded.image)
    };
    Some(Content::Postponed { file_bytes, original, decode: Arc::new(decode) })
}

fn content<L>(
    pass: &Pass,
    tag: &Tag,
    sample: &Sample<L>,
    decoder: &Decoder,
    next: Option<&Augmenter>,
) -> Result<Content> {
    let (options, index_limit) = (&decoder.options, index_limit(pass));
    // A recipe that cannot be drawn for this sample says so in its own stage.
    let first_phase = |format| next?.draw(pass, tag, format).ok()?.phases.into_iter().next();
    let needed = |format| match first_phase(format).map(|phase| phase.plan) {
        Some(plan) if options.reduced && plan.most_reduction() > 1 => Needed::Shrunk(plan.most_reduction()),
        Some(mut plan) => Needed::Region(plan.narrow()),
        None => Needed::All,
    };
    let Decoded { image, part } = match sample.encoded_bytes() {
        Some(bytes) => decoder.decode(File { bytes, id: tag.key.id, index_limit }, needed)?,
        None => Decoded { image: decode::conform(sample.image()?.clone(), options)?, part: Part::All },
    };
    let Some(next) = next else { return Ok(Content::Decoded(image)) };

    let (original, is_shrunk) = match part {
        Part::All => (image.format(), false),
        Part::Region(size) => (Format { size, ..image.format() }, false),
        Part::Shrunk(size, _) => (Format { size, ..image.format() }, true),
    };
    let bytes = image.format().bytes();
    let strains_budget = bytes.saturating_mul(next.batch_size) > pass.run.memory.limit / BATCHES_IN_FLIGHT;
    let phase = (is_shrunk || strains_budget).then(|| first_phase(original)).flatten();
    Ok(match (phase.filter(|phase| is_shrunk || phase.output.bytes() < bytes), part) {
        (Some(DrawnPhase { mut plan, output, .. }), part) => {
            match part {
                Part::All => {}
                Part::Region(_) => {
                    plan.narrow();
                    plan.crop_input();
                }
                Part::Shrunk(_, reduction) => plan.reduce_input(reduction),
            }
            Content::Prepared {
                image: next.run_on_cpu(&plan, &image, output),
                original,
                step: Preparation::Augmented,
            }
        }
        (None, Part::Region(_)) => Content::Prepared { image, original, step: Preparation::Cropped },
        (None, _) => Content::Decoded(image),
    })
}
