//! Packs steps into as few sweeps as give the same pixels.
//!
//! Crops and flips cost nothing: they fold into the view before a sampler, or into the sampler's
//! tables or matrix after it. A step that needs neighbours, or a statistic, of pixels that have
//! already been sampled begins a new sweep.

mod geometry;

use super::plan::Route;
use super::step::Chain;
use super::taps::Kernel;
use super::{Colour, DrawnPhase, Erasure, Plan, Sampler, Slot, Step, Sweep, Warp};
use crate::error::{Error, Result};
use crate::image::{Format, Rect, Size};

struct Fuser {
    /// Steps go into its last sweep.
    plan: Plan,
    /// Whether erasing may have left values outside 0..=1, which the next colour step must clamp.
    is_erased: bool,
    /// The image's own share in the mixing.
    weight: f32,
}

pub(super) fn fuse(steps: &[Step], input: Format, is_erased: bool) -> Result<DrawnPhase> {
    let mut fuser = Fuser { plan: Plan::copying(input.size, input.channels), is_erased, weight: 1.0 };
    for step in steps {
        fuser.add(step)?;
    }
    let Fuser { mut plan, weight, .. } = fuser;
    plan.bound(input.size)?;
    let output = Format { size: plan.last().size(), channels: plan.last().written, ..input.unrounded() };
    Ok(DrawnPhase { plan, output, weight })
}

impl Fuser {
    fn add(&mut self, step: &Step) -> Result<()> {
        match *step {
            Step::FlipHorizontal => self.flip(true, false),
            Step::FlipVertical => self.flip(false, true),
            Step::Crop { top, left, height, width, padding } => {
                self.crop(top, left, Size { height, width }, padding);
            }
            Step::Resize { height, width, filter } => self.resize(Size { height, width }, filter),
            Step::GaussianBlur { kernel_size, sigma } => {
                self.filter(Kernel::Gaussian { size: kernel_size, sigma }, self.open().size());
            }
            Step::QuarterTurns { turns } => self.quarter_turns(turns),
            Step::Affine(ref affine) => {
                let fill = affine.fill.map(|fill| self.suited(fill));
                self.sample(Sampler::Warp(Warp::affine(affine, self.open().size(), fill)));
            }
            Step::PillowAffine(ref affine) => {
                let warp =
                    Warp::affine(affine, self.open().size(), affine.fill.map(|fill| self.suited(fill)));
                self.sample(Sampler::Warp(Warp { is_pillows: true, ..warp }));
            }
            Step::Perspective { corners, filter, fill } => {
                if let Some(warp) = Warp::perspective(corners, self.open().size(), filter, self.suited(fill))
                {
                    self.sample(Sampler::Warp(warp));
                }
            }
            Step::PillowBlur { sigma } => {
                for kernel in Kernel::boxes_like_gaussian(sigma) {
                    self.filter(kernel, self.open().size());
                }
            }
            Step::GaussianNoise { mean, sigma, seed } => {
                self.clamp_erased();
                self.colour(Colour::Noise { mean, sigma, seed, width: self.open().size().width as u32 });
            }
            Step::AdjustSharpness { factor } => {
                self.clamp_erased();
                self.sample(Sampler::Sharpen(factor));
            }
            Step::Adjust(adjustment) => {
                self.clamp_erased();
                if let Some(colour) = adjustment.instruction(self.is_grey()) {
                    self.colour(colour);
                }
            }
            Step::Wgsl { id, numbers } => {
                self.clamp_erased();
                self.colour(Colour::Wgsl { id, numbers, size: self.open().size(), is_grey: self.is_grey() });
            }
            Step::Grayscale { channels } => self.grayscale(channels),
            Step::Erase { rect, value } => self.erase(rect, Erasure::Value(self.suited(value))),
            Step::EraseWithNoise { rect, seed } => self.erase(rect, Erasure::Noise(seed)),
            Step::Normalize { mean, std } => {
                if mean.len().max(std.len()) > self.open().written {
                    return Err(Error::invalid(
                        "normalize: it has values for 3 channels, and the image has 1: give it one value, or decode to RGB",
                    ));
                }
                self.colour(Colour::normalizing(mean.rgb(), std.rgb()));
            }
            Step::Augmix { weight, ref chains } => self.augmix(weight, chains)?,
            Step::Mixup { weight } => self.mix(weight, None),
            Step::Cutmix { rect, weight } => self.mix(weight, Some(rect)),
        }
        Ok(())
    }

    fn open(&self) -> &Sweep {
        self.plan.last()
    }

    fn open_mut(&mut self) -> &mut Sweep {
        self.plan.sweeps.last_mut().expect("a plan has a sweep")
    }

    fn begin_sweep(&mut self) {
        let next = Sweep::copying(self.open().size(), self.open().written);
        self.plan.sweeps.push(next);
    }

    /// Whether nothing has happened yet after the view and its colours.
    fn is_unsampled(&self) -> bool {
        matches!(self.open().sampler, Sampler::Copy) && self.open().after.is_empty()
    }

    /// Whether the output can be cropped or flipped by changing the view or the sampler.
    fn can_move(&self) -> bool {
        match self.open().sampler {
            Sampler::Copy | Sampler::Separable { .. } | Sampler::Warp(_) => !self.is_pinned(),
            Sampler::Sharpen(_) | Sampler::Mix { .. } => false,
        }
    }

    fn is_pinned(&self) -> bool {
        self.open().after.iter().any(Colour::depends_on_place)
    }

    fn is_grey(&self) -> bool {
        self.open().written == 1
    }

    fn suited(&self, colour: [f32; 3]) -> [f32; 3] {
        if self.is_grey() { [colour[0]; 3] } else { colour }
    }

    fn colour(&mut self, colour: Colour) {
        if matches!(colour, Colour::Measured(_)) && !self.is_unsampled() {
            self.begin_sweep();
        }
        if self.is_unsampled() && !colour.depends_on_place() {
            self.open_mut().before.push(colour);
        } else {
            self.open_mut().after.push(colour);
        }
    }

    fn erase(&mut self, rect: Rect, erasure: Erasure) {
        self.colour(Colour::Erase(rect, erasure));
        self.is_erased = true;
    }

    /// Comes before each step that is defined only on values from 0 to 1.
    fn clamp_erased(&mut self) {
        if std::mem::take(&mut self.is_erased) {
            self.colour(Colour::CLAMP);
        }
    }

    fn grayscale(&mut self, channels: usize) {
        self.clamp_erased();
        if !self.is_grey() {
            self.colour(Colour::BlendWithGrey(0.0));
        }
        // Noise in three working channels would not be grey.
        if channels > self.open().written && self.is_pinned() {
            self.begin_sweep();
        }
        let sweep = self.open_mut();
        sweep.written = channels;
        sweep.channels = sweep.channels.max(channels);
    }

    fn sample(&mut self, sampler: Sampler) {
        if !self.is_unsampled() {
            self.begin_sweep();
        }
        self.open_mut().sampler = sampler;
    }

    /// Puts the image aside, and blends each chain's result with the blend so far.
    fn augmix(&mut self, mut total: f32, chains: &[Chain]) -> Result<()> {
        self.clamp_erased();
        let mut so_far = Slot::Original;
        for Chain { weight, steps } in chains {
            self.open_mut().route.output = Some(so_far);
            self.begin_sweep();
            self.open_mut().route.input = Some(Slot::Original);
            steps.iter().try_for_each(|step| self.add(step))?;
            self.begin_sweep();
            total += weight;
            let blending = self.open_mut();
            blending.sampler = Sampler::Mix { weight: weight / total.max(f32::MIN_POSITIVE), rect: None };
            blending.route = Route { partner: Some(so_far), ..Route::default() };
            so_far = Slot::Blend;
        }
        Ok(())
    }

    fn mix(&mut self, weight: f32, rect: Option<Rect>) {
        self.sample(Sampler::Mix { weight, rect });
        self.weight = weight;
    }
}
