//! Says what each kind of step adds to a plan.

use super::builder::{Overshoot, PlanBuilder};
use super::{distortion, limits, tiles, warps};
use crate::augment::options::{Filter, Padding};
use crate::augment::plan::{
    Erasure, JpegTables, Kernel, Plan, Route, Sampler, Slot, Stencil, Warp, WarpEdge,
};
use crate::augment::steps::{AffineStep, AugMixChain, Distortion, Step};
use crate::error::Result;
use crate::image::{Format, Rect, Size};
use crate::pipeline::random::Rng;

/// A Gaussian with this sigma has equal weights.
const FLAT_SIGMA: f64 = 1e9;

/// The plan for some steps.
pub(crate) struct FusedSteps {
    pub plan: Plan,
    /// The image's own share in the steps' mixing. It is 1 if they mix nothing.
    pub weight: f32,
}

/// Makes a plan of the steps. `range` describes the input's values.
///
/// It fails if the steps do not suit the image, or would take too much memory for it.
pub(crate) fn fuse(steps: &[Step], input: Format, range: Overshoot) -> Result<FusedSteps> {
    let mut builder = PlanBuilder::new(input, range);
    for step in steps {
        builder.add(step)?;
    }
    limits::bound_memory(&mut builder.plan, input.size)?;
    Ok(FusedSteps {
        plan: builder.plan,
        weight: builder.weight,
    })
}

impl PlanBuilder {
    fn add(&mut self, step: &Step) -> Result<()> {
        match *step {
            Step::FlipHorizontal => self.flip_horizontal(),
            Step::FlipVertical => self.flip_vertical(),
            Step::Crop {
                top,
                left,
                height,
                width,
                padding,
            } => {
                self.crop(top, left, Size { height, width }, padding);
            }
            Step::Resize {
                height,
                width,
                filter,
            } => self.resize(Size { height, width }, filter),

            Step::Shrink { factor, filter } => {
                self.shrink(step.size_after(self.size()), factor, filter)
            }

            Step::Transpose => self.add_sampler(Sampler::Transpose),
            Step::QuarterTurns { turns } => self.quarter_turns(turns),
            Step::Affine(ref affine) => self.affine(affine, WarpEdge::Fading),
            Step::PillowAffine(ref affine) => self.affine(affine, WarpEdge::Pillow),
            Step::Perspective {
                corners,
                filter,
                fill,
            } => {
                // Corners that no perspective can reach leave the image as it is.
                if let Some(warp) =
                    warps::perspective(corners, self.size(), filter, self.fill_colour(fill))
                {
                    self.add_warp(warp);
                }
            }
            Step::PerspectiveCrop {
                corners,
                stretched,
                height,
                width,
                filter,
                border,
            } => {
                let warp = warps::stretching(corners, stretched, Size { height, width }, filter);
                self.add_padded_warp(warp, border);
            }
            Step::Distort {
                ref by,
                filter,
                border,
            } => {
                limits::check_area(self.size(), self.input)?;
                self.distort(by, filter, border);
            }

            Step::GaussianBlur {
                kernel_size: width,
                sigma,
                kernel_height,
            } => {
                self.blur(
                    Size {
                        height: kernel_height.unwrap_or(width),
                        width,
                    },
                    sigma,
                );
            }
            Step::BoxBlur { kernel_size } => self.blur([kernel_size; 2].into(), FLAT_SIGMA),
            Step::MotionBlur {
                kernel_size,
                degrees,
                direction,
                shift,
            } => {
                self.add_sampler(Sampler::Stencil(Stencil::line(
                    kernel_size,
                    degrees,
                    direction,
                    shift,
                )));
            }
            Step::PillowBlur { sigma } => {
                for kernel in Kernel::boxes_like_gaussian(sigma) {
                    self.filter(kernel);
                }
            }
            Step::MedianBlur { kernel_size: 1 } => {}
            Step::MedianBlur { kernel_size } => self.sample_clamped(Sampler::Median(kernel_size)),
            Step::AdjustSharpness { factor } => self.sample_clamped(Sampler::Sharpen(factor)),
            Step::Sharpen { alpha, lightness } => {
                self.sample_clamped(Sampler::Stencil(Stencil::sharpening(alpha, lightness)))
            }
            Step::UnsharpMask {
                amount,
                kernel_size,
                sigma,
            } => self.sample_clamped(Sampler::Stencil(Stencil::unsharp(
                amount,
                kernel_size,
                sigma,
            ))),
            Step::Jpeg { quality } => {
                self.sample_clamped(Sampler::Jpeg(Box::new(JpegTables::new(quality))))
            }

            Step::Adjust(adjustment) => self.adjust(adjustment),
            Step::GaussianNoise {
                mean,
                sigma,
                seed,
                shared,
            } => self.add_noise(mean, sigma, seed, shared),
            Step::Equalize { table, luma_only } => self.equalize(table, luma_only),
            Step::Clahe { clip_limit, grid } => self.clahe(clip_limit, grid.into()),
            Step::Wgsl { id, numbers } => self.call_wgsl(id, numbers),
            Step::Grayscale { channels, method } => self.grayscale(channels, method),
            Step::ToRgb => self.set_channels(3),
            Step::Normalize { mean, std } => self.normalize(mean, std)?,
            Step::Erase { rect, value } => {
                self.erase(rect, Erasure::Value(self.fill_colour(value)))
            }
            Step::EraseWithNoise { rect, seed } => self.erase(rect, Erasure::Noise(seed)),
            Step::CoarseDropout {
                ref holes,
                fill,
                seed,
            } => self.cut_holes(holes.clone(), fill, seed),
            Step::GridDropout {
                grid,
                ratio,
                offset,
                fill,
                seed,
            } => {
                limits::check_area(self.size(), self.input)?;
                let holes =
                    tiles::holes(self.size(), grid, ratio, offset, &mut Rng::new(seed.into()));
                self.cut_holes(holes, fill, seed);
            }

            Step::Augmix { weight, ref chains } => self.augmix(weight, chains)?,
            Step::Mixup { weight } => self.mix(weight, None),
            Step::Cutmix { rect, weight } => self.mix(weight, Some(rect)),
        }
        Ok(())
    }

    fn quarter_turns(&mut self, turns: usize) {
        if turns % 2 == 1 {
            self.add_sampler(Sampler::Transpose);
            self.flip_vertical();
        }
        // Half a turn is both flips, which cost nothing.
        if turns >= 2 {
            self.flip_horizontal();
            self.flip_vertical();
        }
    }

    fn affine(&mut self, step: &AffineStep, edge: WarpEdge) {
        let warp = warps::affine(step, self.size());
        if let Some(border) = step.border {
            self.add_padded_warp(warp, border);
            return;
        }
        let fill = step.fill.map(|fill| self.fill_colour(fill));
        self.add_warp(Warp { edge, fill, ..warp });
    }

    fn distort(&mut self, by: &Distortion, filter: Filter, border: Padding) {
        let warp = Warp {
            displacement: Some(Box::new(distortion::displacement(by, self.size()))),
            ..Warp::identity(self.size(), filter)
        };
        let is_torchvisions = matches!(by, Distortion::Elastic(field) if !field.repeats_edges);
        match self.colour_of(border) {
            fill @ Some(_) if is_torchvisions => self.add_warp(Warp { fill, ..warp }),
            _ => self.add_padded_warp(warp, border),
        }
    }

    /// Adds a warp with OpenCV's edges.
    fn add_padded_warp(&mut self, warp: Warp, border: Padding) {
        self.add_warp(Warp {
            edge: WarpEdge::Padded(border.into()),
            fill: self.colour_of(border),
            ..warp
        });
    }

    fn add_warp(&mut self, mut warp: Warp) {
        warp.clamps &= !self.range.is_normalized;
        if warp.filter == Filter::PillowBicubic && warp.edge == WarpEdge::Fading {
            warp.edge = WarpEdge::Pillow;
        }
        self.add_sampler(Sampler::Warp(warp));
    }

    /// Adds a sampler that is defined only for values from 0 to 1.
    fn sample_clamped(&mut self, sampler: Sampler) {
        self.clamp_erased();
        self.add_sampler(sampler);
    }

    fn mix(&mut self, weight: f32, rect: Option<Rect>) {
        self.add_sampler(Sampler::Mix { weight, rect });
        self.weight = weight;
    }

    /// Puts the image aside, runs each chain on it, and blends each result with the blend so far.
    fn augmix(&mut self, own_weight: f32, chains: &[AugMixChain]) -> Result<()> {
        self.clamp_erased();
        // Before the first chain, the blend is the image itself.
        let mut blend = Slot::Original;
        let mut blended_weight = own_weight;
        for chain in chains {
            self.open_mut().route.output = Some(blend);
            self.begin_sweep();
            self.open_mut().route.input = Some(Slot::Original);
            for step in &chain.steps {
                self.add(step)?;
            }

            // The blend is a weighted mean, of which this chain gets its share of the weight so
            // far.
            blended_weight += chain.weight;
            let share = chain.weight / blended_weight.max(f32::MIN_POSITIVE);
            self.begin_sweep();
            let blending = self.open_mut();
            blending.sampler = Sampler::Mix {
                weight: share,
                rect: None,
            };
            blending.route = Route {
                partner: Some(blend),
                ..Route::default()
            };
            blend = Slot::Blend;
        }
        Ok(())
    }
}
