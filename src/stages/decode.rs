//! The `decode` stage.
//!
//! Its values are finished pixels. It also offers them unfinished: a baseline JPEG is then only
//! checked and indexed, and the augmenter that takes the offer decodes just the crop that it reads.

use std::sync::Arc;

use super::resident::ResidentFile;
use crate::decode::{self, Decode, Decoded, Decoder, FileBytes, Placement};
use crate::error::{Error, Result};
use crate::pipeline::dataset::{Call, Dataset, Outline};
use crate::pipeline::profile::Role;
use crate::pipeline::runtime::Run;
use crate::sample::{DamageReporter, Sample, SampleImage};
use crate::simd::Simd;

const NOT_REDUCED: &str = "decode: reduced_scale has no effect, and the pixels are those of the \
    full scale, because the images do not go straight to a recipe: remove it, or put the resize \
    before any cache, map, filter, zip or flat_map";

impl<L: Send + 'static> Dataset<Sample<L>> {
    /// Reads and decodes images in parallel, to upright 8-bit RGB. The format is taken from the
    /// content: JPEG, PNG, WebP, GIF, BMP, PNM or TIFF. A file that is damaged, truncated or of
    /// another kind is a bad sample.
    ///
    /// An ordinary JPEG is indexed when it is first seen, so that later passes decode it faster,
    /// and only the part that the next stage's recipe reads. Indexes change no pixel, and take
    /// about 3% of the files' size. Ranks and later runs share them in the user's cache folder,
    /// which `FEEDLINE_CACHE_DIR` moves. See also [`Decode::index_folder`] and
    /// [`Decode::indexes_in_memory`].
    pub fn decode(&self) -> Self {
        self.decode_with(Decode::new())
    }

    /// As [`decode`](Self::decode), with options.
    pub fn decode_with(&self, mut options: Decode) -> Self {
        if self.outline.has_generator() {
            options = options.for_a_generator();
        }
        let mut outline = self
            .outline
            .with_transform("decode", Role::ParallelMap, options.choices())
            .in_parallel(options.calls);
        let may_use_shaders = options.suits_shaders() && options.placement != Placement::Cpu;
        let decoder = match options.check().and_then(|()| Simd::new()) {
            Ok(simd) => Arc::new(Decoder::new(options, outline.stage(), simd)),
            Err(reason) => return Self::refused(outline, reason),
        };
        outline.facts.values.are_decoded = true;
        outline.last.kept = Some(decoder.index_bytes());
        let reporter = DamageReporter::new(&mut outline);
        let stage = Arc::new(DecodeStage {
            outline,
            decoder,
            reporter,
        });

        let finished = stage.over(self, DecodeDepth::AllPixels);
        let input = self.clone();
        let offered = finished.offering(move || {
            // `cache_on` offers files that are in a GPU's memory, which only shaders can decode.
            let files = if may_use_shaders {
                input.unfinished()
            } else {
                input.clone()
            };
            stage.over(&files, DecodeDepth::CheckOnly)
        });
        offered.weighed_by(Sample::heap_bytes)
    }
}

/// How much of the decoding the stage does.
#[derive(Clone, Copy, PartialEq)]
enum DecodeDepth {
    AllPixels,
    /// As little as tells whether the file is good.
    CheckOnly,
}

/// What both forms of the stage share.
struct DecodeStage {
    outline: Outline,
    decoder: Arc<Decoder>,
    reporter: DamageReporter,
}

impl DecodeStage {
    fn over<L: Send + 'static>(
        self: &Arc<Self>,
        input: &Dataset<Sample<L>>,
        depth: DecodeDepth,
    ) -> Dataset<Sample<L>> {
        let this = self.clone();
        let calls = Some(self.decoder.options.calls);
        input.defer(
            self.outline.clone(),
            calls,
            move |call: Call, mut sample: Sample<L>| {
                let damage = this
                    .decode(call.run, &mut sample.image, depth)
                    .map_err(|error| sample.blame(error))?;
                if let Some(damage) = damage {
                    this.reporter.report(call, sample.blame(damage));
                }
                Ok(sample)
            },
        )
    }

    /// Decodes an image in place. Returns what is wrong with it, if it was loaded though damaged.
    fn decode(
        &self,
        run: &Run,
        image: &mut SampleImage,
        depth: DecodeDepth,
    ) -> Result<Option<Error>> {
        let options = &self.decoder.options;
        if options.reduced && depth == DecodeDepth::AllPixels {
            run.warnings
                .raise(self.outline.stage(), "reduced_scale", NOT_REDUCED);
        }
        if let SampleImage::File(file) = image {
            let Decoded { value, damage } = self.decode_file(run, file, depth)?;
            *image = value;
            return Ok(damage);
        }
        if let SampleImage::PartOfFile(file, part) = image {
            let Decoded {
                value: whole,
                damage,
            } = self.decode_file(run, file, DecodeDepth::CheckOnly)?;
            part.check_meets(whole.format()?.size)?;
            *image = SampleImage::Pixels(part.cut_from(run, &whole)?);
            return Ok(damage);
        }
        if let Some(file) = image.on_device::<ResidentFile>()
            && file.decoding().is_none()
        {
            file.decode_with(&self.decoder)?;
            return Ok(None);
        }
        // It is decoded already, and may have to be converted.
        let is_as_asked = image
            .pixels()
            .is_some_and(|pixels| options.is_met_by(pixels));
        if !is_as_asked {
            *image = SampleImage::Pixels(decode::conform(image.to_pixels(run)?, options)?);
        }
        Ok(None)
    }

    fn decode_file(
        &self,
        run: &Run,
        file: &FileBytes,
        depth: DecodeDepth,
    ) -> Result<Decoded<SampleImage>> {
        Ok(match depth {
            DecodeDepth::AllPixels => self.decoder.decode(run, file)?.map(SampleImage::Pixels),
            DecodeDepth::CheckOnly => self.decoder.check(run, file)?.map(SampleImage::from),
        })
    }
}
