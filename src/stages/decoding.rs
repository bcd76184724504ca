//! The `decode` stage.

use std::sync::Arc;

use crate::decode::{self, Checked, Decode, Decoded, Decoder, FileBytes, Placement};
use crate::error::Result;
use crate::gpu::FileSlot;
use crate::pipeline::dataset::{Call, Dataset, Request};
use crate::pipeline::profile::Role;
use crate::pipeline::runtime::{Run, Simd};
use crate::sample::{Content, FlawReporter, Picture, Sample};

const NOT_REDUCED: &str = "decode: reduced_scale has no effect, and the pixels are those of the full scale, \
    because the images do not go straight to a recipe: remove it, or put the resize before any cache, map, filter, \
    zip, concat, unbatch, or replace_errors on a stream";

impl<L: Send + 'static> Dataset<Sample<L>> {
    /// Reads and decodes images in parallel, to upright 8-bit RGB. The format is taken from the
    /// content: JPEG, PNG, WebP, GIF, BMP, PNM or TIFF. A file that is damaged, truncated or of
    /// another kind is a bad sample.
    ///
    /// An ordinary JPEG is indexed when it is first seen, so that later passes decode it faster, and
    /// only the part that the next stage's recipe reads. Indexes change no pixel, and take about 3% of
    /// the files' size. Ranks and later runs share them in the user's cache folder, which
    /// `FEEDLINE_CACHE_DIR` moves. See also [`Decode::index_folder`] and [`Decode::indexes_in_memory`].
    pub fn decode(&self) -> Self {
        self.decode_with(Decode::new())
    }

    /// As [`decode`](Self::decode), with options.
    pub fn decode_with(&self, options: Decode) -> Self {
        let options = if self.outline.has_generator { options.for_a_generator() } else { options };
        let calls = options.calls;
        let may_use_shaders = options.suits_shaders() && options.placement != Placement::Cpu;
        let ask = if may_use_shaders { Request::for_files } else { Request::eager };
        let mut outline =
            self.outline.with_transform("decode", Role::ParallelMap, options.choices()).in_parallel(calls);
        let decoder = match options.check().and_then(|()| Simd::new()) {
            Ok(simd) => Arc::new(Decoder::new(options, outline.stage(), simd)),
            Err(reason) => return Self::refused(outline, reason),
        };
        outline.kept.push(decoder.index_bytes());
        let (stage, reporter) = (outline.stage(), FlawReporter::new(&mut outline));
        let decode = move |call: Call, sample: Sample<L>| {
            if decoder.options.reduced && !(call.request.accepts_lazy && call.request.may_reduce) {
                call.run.warnings.raise(stage, "reduced_scale", NOT_REDUCED);
            }
            match picture_of(&sample.content, &decoder, call) {
                Ok(Decoded { value, damage }) => {
                    if let Some(damage) = damage {
                        reporter.report(call, &sample, damage);
                    }
                    Ok(sample.with_picture(value))
                }
                Err(error) => Err(sample.blame(error)),
            }
        };
        self.defer(outline, Some(calls), ask, decode).weighed_by(Sample::heap_bytes)
    }
}

fn picture_of(content: &Content, decoder: &Arc<Decoder>, call: Call) -> Result<Decoded<Picture>> {
    let Call { run, request, .. } = call;
    let value = match content {
        Content::Encoded(file) if request.accepts_lazy => {
            return Ok(decoder.check(run, file, request.may_reduce)?.map(Picture::from));
        }
        Content::Encoded(file) => return Ok(decoder.decode(run, file)?.map(Picture::Pixels)),
        Content::Offered(file, slot) => return check_and_keep(decoder, run, file, slot),
        Content::Resident(file) => Picture::ResidentFile(file.clone().decoded_by(decoder.clone())?),
        Content::Decoded(picture @ Picture::Resident(image, _)) if decoder.options.is_met_by(image) => {
            picture.clone()
        }
        Content::Decoded(picture) => {
            Picture::Pixels(decode::conform(picture.image()?.clone(), &decoder.options)?)
        }
    };
    Ok(Decoded { value, damage: None })
}

fn check_and_keep(
    decoder: &Arc<Decoder>,
    run: &Run,
    file: &FileBytes,
    slot: &FileSlot,
) -> Result<Decoded<Picture>> {
    let checked = decoder.check(run, file, false)?;
    // A `decode` that is not lenient may share the cache, and must not find a damaged file there.
    if checked.damage.is_none()
        && let Checked::Lazy(image) = &checked.value
    {
        let indexed = image.indexed();
        slot.fill(run, &indexed.jpeg, indexed.in_file)?;
    }
    Ok(checked.map(Picture::from))
}
