//! The reference's colour steps, by their textbook formulas. The caller clamps.

use serde_json::Value;

use super::picture::{Picture, number, whole};

pub fn apply(image: &Picture, step: &Value, nudge: f32) -> Picture {
    // Most steps have one argument, whatever its name is.
    let names = [
        "delta",
        "factor",
        "turns",
        "threshold",
        "bits",
        "amount",
        "channels",
    ];
    let amount = names
        .iter()
        .find_map(|&name| step.get(name))
        .map_or(f32::NAN, number);
    let blend = |value: f32, other: f32| other + (value - other) * amount;
    match step["op"].as_str().unwrap() {
        "brightness" => image.map(|_, value| value + amount),
        "saturation" => in_hsv(image, |[h, s, v]| [h, (s * amount).min(1.0), v]),
        "hue" => in_hsv(image, |[h, s, v]| [h + amount, s, v]),
        "contrast" => {
            let means: Vec<_> = image.planes().map(mean).collect();
            image.map(|c, value| blend(value, means[c]))
        }
        "adjust_brightness" => image.map(|_, value| blend(value, 0.0)),
        "adjust_saturation" => image.remade(|c, y, x| blend(image.at(c, y, x), grey(image, y, x))),
        "adjust_contrast" => {
            let mean = mean(&greyed(image, 1).values);
            image.map(|_, value| blend(value, mean))
        }
        "adjust_sharpness" => {
            image.remade(|c, y, x| blend(image.at(c, y, x), smoothed(image, c, y, x)))
        }
        "grayscale" => greyed(image, amount as usize),
        "invert" => image.map(|_, value| 1.0 - value),
        "solarize" => image.map(|_, value| {
            if value + nudge >= amount {
                1.0 - value
            } else {
                value
            }
        }),
        "solarize_add" => image.map(|_, value| {
            if value + nudge < 0.5 {
                value + amount
            } else {
                value
            }
        }),
        "posterize" => {
            let levels = 2f32.powi(amount as i32);
            image.map(|_, value| ((value + nudge) * levels).floor().min(levels - 1.0) / levels)
        }
        "keep_bits" if amount == 8.0 => image.clone(),
        "keep_bits" => {
            let mask = (0xff00 >> amount as u32) as u8;
            image.map(|_, value| f32::from(((value + nudge) * 255.0).round() as u8 & mask) / 255.0)
        }
        "gaussian_noise" => add_noise(image, step),
        "autocontrast" => autocontrast(image, nudge),
        "equalize" => equalize(image, nudge),
        unknown => panic!("the reference has no step {unknown}"),
    }
}

/// Noise is defined as Box and Muller's transform of two PCG hashes of a value's index.
pub fn noise(seed: usize, index: usize) -> f32 {
    let pcg = |input: u32| {
        let state = input.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        let word = (state ^ (state >> (4 + (state >> 28)))).wrapping_mul(277_803_737);
        word ^ (word >> 22)
    };
    let unit = |bits: u32| (f64::from(bits >> 9) + 0.5) / f64::from(1 << 23);
    let bits = pcg(seed as u32 ^ pcg(index as u32));
    let radius = (-2.0 * unit(bits).ln()).sqrt();
    let angle = std::f64::consts::TAU * unit(pcg(bits));
    (-radius * angle.cos()) as f32
}

fn add_noise(image: &Picture, step: &Value) -> Picture {
    let seed = whole(&step["seed"]);
    let mean = number(&step["mean"]);
    let sigma = number(&step["sigma"]);
    image.remade(|c, y, x| {
        image.at(c, y, x) + mean + sigma * noise(seed, (y * image.width + x) * 3 + c)
    })
}

fn autocontrast(image: &Picture, nudge: f32) -> Picture {
    let least: Vec<_> = image
        .planes()
        .map(|plane| plane.iter().copied().fold(1.0, f32::min))
        .collect();
    let most: Vec<_> = image
        .planes()
        .map(|plane| plane.iter().copied().fold(0.0, f32::max))
        .collect();
    image.map(|c, value| {
        let range = most[c] - least[c];
        // Less than one 16-bit level is only rounding.
        if range < 1e-5 {
            value
        } else {
            (value - least[c] + nudge / 10.0) / range
        }
    })
}

fn equalize(image: &Picture, nudge: f32) -> Picture {
    let level = |value: f32| ((value + nudge / 10.0).min(1.0) * 255.999) as usize;
    let table_of = |plane: &[f32]| equalizing_table(plane.iter().map(|&value| level(value)));
    let tables: Vec<_> = image.planes().map(table_of).collect();
    image.map(|c, value| tables[c][level(value)] as f32 / 255.0)
}

fn mean(values: &[f32]) -> f32 {
    (values.iter().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64) as f32
}

fn grey(image: &Picture, y: usize, x: usize) -> f32 {
    match image.channels {
        1 => image.at(0, y, x),
        _ => 0.2989 * image.at(0, y, x) + 0.587 * image.at(1, y, x) + 0.114 * image.at(2, y, x),
    }
}

fn greyed(image: &Picture, channels: usize) -> Picture {
    Picture::new(channels, image.height, image.width, |_, y, x| {
        grey(image, y, x)
    })
}

/// Returns a value of the image blurred by 3×3, which leaves the border as it is.
fn smoothed(image: &Picture, c: usize, y: usize, x: usize) -> f32 {
    if y == 0 || x == 0 || y == image.height - 1 || x == image.width - 1 {
        return image.at(c, y, x);
    }
    let weights = [1.0, 1.0, 1.0, 1.0, 5.0, 1.0, 1.0, 1.0, 1.0];
    (0..9)
        .map(|tap| weights[tap] / 13.0 * image.at(c, y + tap / 3 - 1, x + tap % 3 - 1))
        .sum()
}

/// Returns the new level for each old one, by Pillow's rule.
fn equalizing_table(levels: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut sorted: Vec<_> = levels.collect();
    sorted.sort_unstable();
    let darker_than = |level: usize| sorted.partition_point(|&other| other < level);
    let step = darker_than(sorted[sorted.len() - 1]) / 255;
    (0..256)
        .map(|level| {
            (darker_than(level) + step / 2)
                .checked_div(step)
                .unwrap_or(level)
        })
        .collect()
}

fn in_hsv(image: &Picture, change: impl Fn([f32; 3]) -> [f32; 3]) -> Picture {
    if image.channels == 1 {
        return image.clone();
    }
    image.remade(|c, y, x| to_rgb(change(to_hsv([0, 1, 2].map(|c| image.at(c, y, x)))))[c])
}

fn to_hsv([r, g, b]: [f32; 3]) -> [f32; 3] {
    let value = r.max(g).max(b);
    let chroma = value - r.min(g).min(b);
    let sixths = match value {
        _ if chroma == 0.0 => return [0.0, 0.0, value],
        _ if value == r => (g - b) / chroma,
        _ if value == g => 2.0 + (b - r) / chroma,
        _ => 4.0 + (r - g) / chroma,
    };
    [sixths / 6.0, chroma / value, value]
}

fn to_rgb([h, s, v]: [f32; 3]) -> [f32; 3] {
    let sixths = h.rem_euclid(1.0) * 6.0;
    let [p, q, t] = [1.0, sixths.fract(), 1.0 - sixths.fract()].map(|share| v * (1.0 - s * share));
    [
        [v, t, p],
        [q, v, p],
        [p, v, t],
        [p, q, v],
        [t, p, v],
        [v, p, q],
    ][sixths as usize % 6]
}
