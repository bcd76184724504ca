//! The reference's colour steps, by their textbook formulas. The caller clamps.

use serde_json::Value;

use super::{Picture, noise, number, whole};

pub fn apply(image: &Picture, step: &Value, nudge: f32) -> Picture {
    let each = |change: &dyn Fn(usize, f32) -> f32| image.remade(|c, y, x| change(c, image.at(c, y, x)));
    let blend = |value: f32, other: f32| other + (value - other) * number(&step["factor"]);
    let planes = || (0..image.channels).map(|c| image.plane(c));
    match step["op"].as_str().unwrap() {
        "brightness" => each(&|_, value| value + number(&step["delta"])),
        "saturation" => in_hsv(image, |[h, s, v]| [h, (s * number(&step["factor"])).min(1.0), v]),
        "hue" => in_hsv(image, |[h, s, v]| [h + number(&step["turns"]), s, v]),
        "contrast" => {
            let means: Vec<_> = planes().map(mean).collect();
            each(&|c, value| blend(value, means[c]))
        }
        "adjust_brightness" => each(&|_, value| blend(value, 0.0)),
        "adjust_saturation" => image.remade(|c, y, x| blend(image.at(c, y, x), grey(image, y, x))),
        "adjust_contrast" => {
            let mean = mean(&greyed(image, 1).values);
            each(&|_, value| blend(value, mean))
        }
        "adjust_sharpness" => image.remade(|c, y, x| blend(image.at(c, y, x), smoothed(image, c, y, x))),
        "grayscale" => greyed(image, whole(&step["channels"])),
        "invert" => each(&|_, value| 1.0 - value),
        "solarize" => {
            each(&|_, value| if value + nudge >= number(&step["threshold"]) { 1.0 - value } else { value })
        }
        "posterize" => {
            let levels = 2f32.powi(whole(&step["bits"]) as i32);
            each(&|_, value| ((value + nudge) * levels).floor().min(levels - 1.0) / levels)
        }
        "solarize_add" => {
            each(&|_, value| if value + nudge < 0.5 { value + number(&step["amount"]) } else { value })
        }
        "keep_bits" if step["bits"] == 8 => image.clone(),
        "keep_bits" => {
            let mask = (0xff00 >> whole(&step["bits"])) as u8;
            each(&|_, value| f32::from(((value + nudge) * 255.0).round() as u8 & mask) / 255.0)
        }
        "gaussian_noise" => image.remade(|c, y, x| {
            let normal = noise(whole(&step["seed"]), (y * image.width + x) * 3 + c);
            image.at(c, y, x) + number(&step["mean"]) + number(&step["sigma"]) * normal
        }),
        "autocontrast" => {
            let extremes = |plane: &[f32]| plane.iter().fold((1f32, 0f32), |(a, b), &x| (a.min(x), b.max(x)));
            let extremes: Vec<_> = planes().map(extremes).collect();
            each(&|c, value| match extremes[c] {
                // Less than one 16-bit level is only rounding.
                (least, most) if most - least < 1e-5 => value,
                (least, most) => (value - least + nudge / 10.0) / (most - least),
            })
        }
        "equalize" => {
            let level = |value: f32| ((value + nudge / 10.0).min(1.0) * 255.999) as usize;
            let tables: Vec<_> = planes().map(|plane| equalizing(plane.iter().map(|&x| level(x)))).collect();
            each(&|c, value| tables[c][level(value)] as f32 / 255.0)
        }
        unknown => panic!("the reference has no step {unknown}"),
    }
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
    Picture::new(channels, image.height, image.width, |_, y, x| grey(image, y, x))
}

fn smoothed(image: &Picture, c: usize, y: usize, x: usize) -> f32 {
    if y == 0 || x == 0 || y == image.height - 1 || x == image.width - 1 {
        return image.at(c, y, x);
    }
    let weights = [1.0, 1.0, 1.0, 1.0, 5.0, 1.0, 1.0, 1.0, 1.0];
    (0..9).map(|tap| weights[tap] / 13.0 * image.at(c, y + tap / 3 - 1, x + tap % 3 - 1)).sum()
}

fn equalizing(levels: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut sorted: Vec<_> = levels.collect();
    sorted.sort_unstable();
    let darker_than = |level: usize| sorted.partition_point(|&other| other < level);
    let step = darker_than(sorted[sorted.len() - 1]) / 255;
    (0..256).map(|level| (darker_than(level) + step / 2).checked_div(step).unwrap_or(level)).collect()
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
    [[v, t, p], [q, v, p], [p, v, t], [p, q, v], [t, p, v], [v, p, q]][sixths as usize % 6]
}
