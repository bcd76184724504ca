//! TrivialAugmentWide and RandAugment: the same 14 operations, with different reach.

use super::colour::Adjustment;
use super::draw::Drawing;
use super::step::AffineStep;
use super::{Filter, Step};
use crate::pipeline::random::Rng;

const MAGNITUDES: usize = 31;
const OPERATIONS: usize = 14;

/// How far each kind of operation goes at the greatest magnitude.
struct Reach {
    shear: f64,
    translate_x: f64,
    translate_y: f64,
    degrees: f64,
    colour: f64,
    bits_dropped: f64,
}

impl Drawing {
    pub fn trivial_augment_wide(&mut self, filter: Filter, rng: &mut Rng) {
        let reach = Reach {
            shear: 0.99,
            translate_x: 32.0,
            translate_y: 32.0,
            degrees: 135.0,
            colour: 0.99,
            bits_dropped: 6.0,
        };
        if let Some(step) = random_step(&reach, rng.below(MAGNITUDES), filter, rng) {
            self.push(step);
        }
    }

    pub fn rand_augment(&mut self, count: usize, magnitude: usize, filter: Filter, rng: &mut Rng) {
        let [translate_x, translate_y] =
            [self.size.width, self.size.height].map(|side| 150.0 / 331.0 * side as f64);
        let reach =
            Reach { shear: 0.3, translate_x, translate_y, degrees: 30.0, colour: 0.9, bits_dropped: 4.0 };
        for _ in 0..count {
            if let Some(step) = random_step(&reach, magnitude, filter, rng) {
                self.push(step);
            }
        }
    }
}

/// `None` is the identity, which is one of the 14.
fn random_step(reach: &Reach, magnitude: usize, filter: Filter, rng: &mut Rng) -> Option<Step> {
    let scaled = |reach: f64| reach * magnitude as f64 / (MAGNITUDES - 1) as f64;
    let sign = if rng.chance(0.5) { -1.0 } else { 1.0 };
    let still = AffineStep::identity(filter, None);
    let shear = (sign * scaled(reach.shear)).atan().to_degrees();
    let factor = (1.0 + sign * scaled(reach.colour)) as f32;
    let bits = (8.0 - scaled(reach.bits_dropped)).round_ties_even() as usize;
    Some(match rng.below(OPERATIONS) {
        0 => Step::Affine(AffineStep { shear_x: shear, about_corner: true, ..still }),
        1 => Step::Affine(AffineStep { shear_y: shear, about_corner: true, ..still }),
        2 => Step::Affine(AffineStep { translate_x: sign * scaled(reach.translate_x).trunc(), ..still }),
        3 => Step::Affine(AffineStep { translate_y: sign * scaled(reach.translate_y).trunc(), ..still }),
        4 => Step::Affine(AffineStep { degrees: sign * scaled(reach.degrees), ..still }),
        5 => Step::Adjust(Adjustment::AdjustBrightness { factor }),
        6 => Step::Adjust(Adjustment::AdjustSaturation { factor }),
        7 => Step::Adjust(Adjustment::AdjustContrast { factor }),
        8 => Step::AdjustSharpness { factor },
        9 => Step::Adjust(Adjustment::Posterize { bits }),
        10 => Step::Adjust(Adjustment::Solarize { threshold: (1.0 - scaled(1.0)) as f32 }),
        11 => Step::Adjust(Adjustment::Autocontrast),
        12 => Step::Adjust(Adjustment::Equalize),
        _ => return None,
    })
}
