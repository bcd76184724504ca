//! Says what each kind of step adds to a plan.

use super::builder::PlanBuilder;
use super::{limits, warps};
use crate::augment::plan::{Erasure, Kernel, Plan, Route, Sampler, Slot, Warp};
use crate::augment::steps::{AffineStep, AugMixChain, Step};
use crate::error::Result;
use crate::image::{Format, Rect, Size};

/// The plan for some steps.
pub(crate) struct FusedSteps {
    pub plan: Plan,
    /// The image's own share in the steps' mixing. It is 1 if they mix nothing.
    pub weight: f32,
}

/// Makes a plan of the steps. `is_erased` says whether the input may have values outside 0 to 1.
///
/// It fails if the steps do not suit the image, or would take too much memory for it.
pub(crate) fn fuse(steps: &[Step], input: Format, is_erased: bool) -> Result<FusedSteps> {
    let mut builder = PlanBuilder::new(input, is_erased);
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

            Step::QuarterTurns { turns } => self.quarter_turns(turns),
            Step::Affine(ref affine) => self.add_sampler(Sampler::Warp(self.warp_for(affine))),
            Step::PillowAffine(ref affine) => {
                self.add_sampler(Sampler::Warp(Warp {
                    is_pillows: true,
                    ..self.warp_for(affine)
                }));
            }
            Step::Perspective {
                corners,
                filter,
                fill,
            } => {
                // Corners that no perspective can reach leave the image as it is.
                if let Some(warp) =
                    warps::perspective(corners, self.size(), filter, self.fill_colour(fill))
                {
                    self.add_sampler(Sampler::Warp(warp));
                }
            }

            Step::GaussianBlur { kernel_size, sigma } => {
                self.filter(Kernel::Gaussian {
                    size: kernel_size,
                    sigma,
                });
            }
            Step::PillowBlur { sigma } => {
                for kernel in Kernel::boxes_like_gaussian(sigma) {
                    self.filter(kernel);
                }
            }
            Step::AdjustSharpness { factor } => {
                self.clamp_erased();
                self.add_sampler(Sampler::Sharpen(factor));
            }

            Step::Adjust(adjustment) => self.adjust(adjustment),
            Step::GaussianNoise { mean, sigma, seed } => self.add_noise(mean, sigma, seed),
            Step::Wgsl { id, numbers } => self.call_wgsl(id, numbers),
            Step::Grayscale { channels } => self.grayscale(channels),
            Step::Normalize { mean, std } => self.normalize(mean, std)?,
            Step::Erase { rect, value } => {
                self.erase(rect, Erasure::Value(self.fill_colour(value)))
            }
            Step::EraseWithNoise { rect, seed } => self.erase(rect, Erasure::Noise(seed)),

            Step::Augmix { weight, ref chains } => self.augmix(weight, chains)?,
            Step::Mixup { weight } => self.mix(weight, None),
            Step::Cutmix { rect, weight } => self.mix(weight, Some(rect)),
        }
        Ok(())
    }

    fn quarter_turns(&mut self, turns: usize) {
        if turns % 2 == 1 {
            self.add_sampler(Sampler::Warp(warps::quarter_turn(self.size())));
        }
        // Half a turn is both flips, which cost nothing.
        if turns >= 2 {
            self.flip_horizontal();
            self.flip_vertical();
        }
    }

    fn warp_for(&self, step: &AffineStep) -> Warp {
        let fill = step.fill.map(|fill| self.fill_colour(fill));
        warps::affine(step, self.size(), fill)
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
