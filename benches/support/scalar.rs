//! The guide's recipe as one would first write it: a pixel at a time, through textbook HSV.

use feedline::{Augment, Filter, Image};

const BRIGHTNESS: f32 = 0.05;
const SATURATION: f32 = 1.25;
const HUE: f32 = 0.1;
const CONTRAST: f32 = 1.25;
const SIDE: usize = 224;

/// The same steps as [`map`].
pub fn recipe() -> Augment {
    let exactly = |value: f32| f64::from(value)..=f64::from(value);
    Augment::new()
        .flip_horizontal(1.0)
        .flip_vertical(1.0)
        .brightness(exactly(BRIGHTNESS))
        .saturation(exactly(SATURATION))
        .hue(exactly(HUE))
        .contrast(exactly(CONTRAST))
        .resize([SIDE, SIDE], Filter::Bilinear)
}

/// An RGB image to floats, a channel after another.
pub fn map(image: &Image) -> Vec<f32> {
    let stored = image
        .as_u8()
        .expect("the photos have 8 bits")
        .as_chunks::<3>()
        .0;
    // Both flips together reverse the pixels' order.
    let brightened = stored
        .iter()
        .rev()
        .map(|rgb| rgb.map(|level| (f32::from(level) / 255.0 + BRIGHTNESS).clamp(0.0, 1.0)));
    let mut pixels: Vec<_> = brightened
        .map(to_hsv)
        .map(|[hue, saturation, value]| {
            to_rgb([
                (hue + HUE).rem_euclid(1.0),
                (saturation * SATURATION).min(1.0),
                value,
            ])
        })
        .collect();
    for channel in 0..3 {
        let sum: f64 = pixels.iter().map(|rgb| f64::from(rgb[channel])).sum();
        let mean = (sum / pixels.len() as f64) as f32;
        for rgb in &mut pixels {
            rgb[channel] = ((rgb[channel] - mean) * CONTRAST + mean).clamp(0.0, 1.0);
        }
    }

    let rows = neighbours(image.height());
    let columns = neighbours(image.width());
    let mut output = Vec::with_capacity(3 * SIDE * SIDE);
    for channel in [0, 1, 2] {
        let at = |y: usize, x: usize| pixels[y * image.width() + x][channel];
        for &(above, below, down) in &rows {
            output.extend(columns.iter().map(|&(left, right, along)| {
                let [upper, lower] =
                    [above, below].map(|y| at(y, left) + (at(y, right) - at(y, left)) * along);
                upper + (lower - upper) * down
            }));
        }
    }
    output
}

/// For each output pixel, the two input pixels about it, and how far it is toward the second.
fn neighbours(len: usize) -> Vec<(usize, usize, f32)> {
    let about = |index: usize| {
        let centre = ((index as f32 + 0.5) * len as f32 / SIDE as f32 - 0.5).max(0.0);
        (
            centre as usize,
            (centre as usize + 1).min(len - 1),
            centre.fract(),
        )
    };
    (0..SIDE).map(about).collect()
}

fn to_hsv([red, green, blue]: [f32; 3]) -> [f32; 3] {
    let value = red.max(green).max(blue);
    let chroma = value - red.min(green).min(blue);
    if chroma == 0.0 {
        return [0.0, 0.0, value];
    }
    let sixths = match value {
        _ if value == red => (green - blue) / chroma,
        _ if value == green => (blue - red) / chroma + 2.0,
        _ => (red - green) / chroma + 4.0,
    };
    [sixths / 6.0, chroma / value, value]
}

fn to_rgb([hue, saturation, value]: [f32; 3]) -> [f32; 3] {
    [5.0, 3.0, 1.0].map(|offset: f32| {
        let sixths = (offset + 6.0 * hue) % 6.0;
        value - value * saturation * sixths.min(4.0 - sixths).clamp(0.0, 1.0)
    })
}
