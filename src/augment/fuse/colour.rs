//! Turns the steps that change colours into instructions.

use super::builder::PlanBuilder;
use crate::augment::options::{EqualizeTable, GrayMethod, HoleFill};
use crate::augment::plan::{ClaheTiles, Colour, ColourSpace, Erasure, Holes, Statistic, TIE_BREAK};
use crate::augment::steps::{Adjustment, PerChannel};
use crate::error::{Error, Result};
use crate::image::{Rect, Size};

/// Returns the instruction for an adjustment, or `None` if it would leave the image as it is.
fn instruction(adjustment: Adjustment, is_grey: bool) -> Option<Colour> {
    use Adjustment::*;
    let colour = match adjustment {
        Saturation { .. } | Hue { .. } | AdjustSaturation { .. } if is_grey => return None,
        PermuteChannels { order } if is_grey || order == [0, 1, 2] => return None,
        KeepBits { bits: 8.. } => return None,

        Brightness { delta } => linear(1.0, delta),
        Saturation { factor } => Colour::Saturation(factor),
        Hue { turns } => Colour::Hue(turns),
        Contrast { factor } => Colour::Measured(Statistic::ChannelContrast(factor)),
        AdjustBrightness { factor } => linear(factor, 0.0),
        AdjustSaturation { factor } => Colour::BlendWithGrey(factor),
        // The grey weights add up to less than 1, so a grey image must not go through them.
        AdjustContrast { factor } if is_grey => {
            Colour::Measured(Statistic::ChannelContrast(factor))
        }
        AdjustContrast { factor } => Colour::Measured(Statistic::GreyContrast(factor)),
        Solarize { threshold } => Colour::Solarize(threshold - TIE_BREAK),
        Posterize { bits } => Colour::Posterize((1 << bits) as f32),

        Autocontrast => Colour::Measured(Statistic::Autocontrast),
        Invert => linear(-1.0, 1.0),
        SolarizeAdd { amount } => Colour::SolarizeAdd(amount),
        KeepBits { bits } => Colour::KeepBits((256 >> bits) as f32),
        BrightnessContrast {
            brightness,
            contrast,
            relative_to_mean: false,
        } => linear(contrast, brightness),
        BrightnessContrast {
            brightness,
            contrast,
            relative_to_mean: true,
        } => Colour::Measured(Statistic::MeanBrightness {
            contrast,
            brightness,
        }),
        Gamma { gamma } => Colour::Gamma(gamma),
        ShiftHsv { value, .. } if is_grey => linear(1.0, value),
        ShiftHsv {
            hue,
            saturation,
            value,
        } => Colour::ShiftHsv {
            hue,
            saturation,
            value,
        },
        ShiftRgb { shifts } if is_grey => linear(1.0, shifts[0]),
        ShiftRgb { shifts } => Colour::Linear {
            scale: [1.0; 3],
            bias: shifts,
            clamp: true,
        },
        PermuteChannels { order } => Colour::Pick(order),
    };
    Some(colour)
}

/// Returns the instruction that computes `x * scale + bias` for all channels, and clamps.
fn linear(scale: f32, bias: f32) -> Colour {
    Colour::Linear {
        scale: [scale; 3],
        bias: [bias; 3],
        clamp: true,
    }
}

impl PlanBuilder {
    /// Clamps what erasing wrote. Call it before a step that is defined only from 0 to 1.
    pub fn clamp_erased(&mut self) {
        if self.range.is_erased && !self.range.is_normalized {
            self.range.is_erased = false;
            self.add_colour(linear(1.0, 0.0));
        }
    }

    pub fn adjust(&mut self, adjustment: Adjustment) {
        self.clamp_erased();
        if let Some(colour) = instruction(adjustment, self.is_grey()) {
            self.add_colour(colour);
        }
    }

    pub fn add_noise(&mut self, mean: f32, sigma: f32, seed: u32, is_shared: bool) {
        self.clamp_erased();
        let width = self.size().width as u32;
        self.add_colour(Colour::Noise {
            mean,
            sigma,
            seed,
            width,
            is_shared,
        });
    }

    pub fn call_wgsl(&mut self, id: u32, numbers: [f32; 4]) {
        self.clamp_erased();
        self.add_colour(Colour::Wgsl {
            id,
            numbers,
            size: self.size(),
            is_grey: self.is_grey(),
        });
    }

    pub fn erase(&mut self, rect: Rect, erasure: Erasure) {
        self.add_colour(Colour::Erase(rect, erasure));
        self.range.is_erased = true;
    }

    pub fn cut_holes(&mut self, rects: Vec<Rect>, fill: HoleFill, seed: u32) {
        let fill = match fill {
            HoleFill::Constant(colour) => HoleFill::Constant(self.fill_colour(colour)),
            random => random,
        };
        self.add_colour(Colour::Holes(Holes::new(rects, fill, seed, self.size())));
    }

    pub fn equalize(&mut self, table: EqualizeTable, luma_only: bool) {
        self.clamp_erased();
        let statistic = Statistic::Equalize {
            table,
            first_only: luma_only && !self.is_grey(),
        };
        if luma_only {
            self.measure_lightness(ColourSpace::Luma, statistic);
        } else {
            self.add_colour(Colour::Measured(statistic));
        }
    }

    pub fn clahe(&mut self, clip_limit: f64, grid: Size) {
        self.clamp_erased();
        let tiles = ClaheTiles::new(self.size(), grid, clip_limit);
        self.measure_lightness(ColourSpace::Lab, Statistic::Clahe(tiles));
    }

    /// Applies a statistic of the first channel to the lightness. A grey image is its own
    /// lightness.
    fn measure_lightness(&mut self, space: ColourSpace, statistic: Statistic) {
        if self.is_grey() {
            self.add_colour(Colour::Measured(statistic));
            return;
        }
        self.add_colour(Colour::Enter(space));
        self.add_colour(Colour::Measured(statistic));
        self.add_colour(Colour::Leave(space));
    }

    pub fn grayscale(&mut self, channels: Option<usize>, method: GrayMethod) {
        self.clamp_erased();
        if !self.is_grey() {
            match method {
                GrayMethod::Luma => self.add_colour(Colour::BlendWithGrey(0.0)),
                GrayMethod::Max => self.add_colour(Colour::GreyByRank([1.0, 0.0, 0.0])),
                GrayMethod::Desaturation => self.add_colour(Colour::GreyByRank([0.5, 0.5, 0.0])),
                GrayMethod::Average => self.add_colour(Colour::GreyByRank([0.0, 0.0, 1.0])),
                GrayMethod::Lab => {
                    self.add_colour(Colour::Enter(ColourSpace::Lab));
                    self.add_colour(Colour::Pick([0; 3]));
                }
            }
        }
        if let Some(channels) = channels {
            self.set_channels(channels);
        }
    }

    /// Keeps the first channel alone, or repeats it.
    pub fn set_channels(&mut self, channels: usize) {
        // Widening the open sweep would give each channel noise of its own, which is not grey.
        if channels > self.open().written && self.open().depends_on_place() {
            self.begin_sweep();
        }
        let sweep = self.open_mut();
        sweep.written = channels;
        sweep.channels = sweep.channels.max(channels);
    }

    pub fn normalize(&mut self, mean: PerChannel, std: PerChannel) -> Result<()> {
        if mean.len().max(std.len()) > self.open().written {
            return Err(Error::invalid(
                "normalize: it has values for 3 channels, and the image has 1: give it one value, \
                 or decode to RGB",
            ));
        }
        let mean = mean.rgb();
        let scale = std.rgb().map(f32::recip);
        let bias = [0, 1, 2].map(|channel| -mean[channel] * scale[channel]);
        self.add_colour(Colour::Linear {
            scale,
            bias,
            clamp: false,
        });
        self.range.is_normalized = true;
        Ok(())
    }
}
