//! Runs serialized steps one at a time, in plain scalar floats. It shares no code with the library,
//! and is itself checked against TensorFlow and torchvision.

#[path = "reference_colour.rs"]
mod colour;
#[path = "reference_geometry.rs"]
mod geometry;

use feedline::Image;
use serde_json::Value;

/// Values in the order channel, row, column.
#[derive(Clone)]
pub struct Picture {
    pub channels: usize,
    pub height: usize,
    pub width: usize,
    pub values: Vec<f32>,
}

impl Picture {
    pub fn of(image: &Image) -> Self {
        let interleaved: Vec<f32> = match image.as_u8() {
            Some(values) => values.iter().map(|&value| f32::from(value) / 255.0).collect(),
            None => image.as_u16().unwrap().iter().map(|&value| f32::from(value) / 65535.0).collect(),
        };
        let (channels, width) = (image.channels(), image.width());
        Self::new(channels, image.height(), width, |c, y, x| interleaved[(y * width + x) * channels + c])
    }

    fn new(channels: usize, height: usize, width: usize, value: impl Fn(usize, usize, usize) -> f32) -> Self {
        let values = (0..channels * height * width)
            .map(|index| value(index / (height * width), index / width % height, index % width))
            .collect();
        Self { channels, height, width, values }
    }

    fn remade(&self, value: impl Fn(usize, usize, usize) -> f32) -> Self {
        Self::new(self.channels, self.height, self.width, value)
    }

    fn at(&self, c: usize, y: usize, x: usize) -> f32 {
        self.values[(c * self.height + y) * self.width + x]
    }

    fn plane(&self, c: usize) -> &[f32] {
        &self.values[c * self.height * self.width..][..self.height * self.width]
    }
}

/// Runs each row's steps. Rows wait for each other where one has a step that mixes; `mixes` says,
/// for each such place, how many of each row's steps come before it.
///
/// `nudge` is added to whatever is about to be rounded or compared. Where a small one changes the
/// result, the result depends on rounding errors, and no value is the right one.
pub fn run(images: &[Image], steps: &[Vec<Value>], mixes: &[Vec<usize>], nudge: f32) -> Vec<Picture> {
    let mut pictures: Vec<_> = images.iter().map(Picture::of).collect();
    let mut starts = vec![0; images.len()];
    for ends in mixes.iter().cloned().chain([steps.iter().map(Vec::len).collect()]) {
        let advance = |row: usize| {
            let partner = &pictures[(row + images.len() - 1) % images.len()];
            steps[row][starts[row]..ends[row]]
                .iter()
                .fold(pictures[row].clone(), |picture, step| apply(&picture, partner, step, nudge))
        };
        pictures = (0..images.len()).map(advance).collect();
        starts = ends;
    }
    pictures
}

/// The `mixes` of [`run`], for recipes in which every row takes part in every mix.
pub fn places_of_mixes(steps: &[Vec<Value>]) -> Vec<Vec<usize>> {
    let places = |row: &Vec<Value>| -> Vec<usize> {
        (0..row.len()).filter(|&at| row[at]["op"] == "mixup" || row[at]["op"] == "cutmix").collect()
    };
    (0..places(&steps[0]).len()).map(|mix| steps.iter().map(|row| places(row)[mix]).collect()).collect()
}

fn apply(image: &Picture, partner: &Picture, step: &Value, nudge: f32) -> Picture {
    let Picture { height, width, .. } = *image;
    let overwritten = |value: &dyn Fn(usize, usize, usize) -> f32| {
        let [top, left, rows, columns] =
            ["top", "left", "height", "width"].map(|key| whole(&step["rect"][key]));
        let is_inside = |y, x| (top..top + rows).contains(&y) && (left..left + columns).contains(&x);
        image.remade(|c, y, x| if is_inside(y, x) { value(c, y, x) } else { image.at(c, y, x) })
    };
    match step["op"].as_str().unwrap() {
        "flip_horizontal" => image.remade(|c, y, x| image.at(c, y, width - 1 - x)),
        "flip_vertical" => image.remade(|c, y, x| image.at(c, height - 1 - y, x)),
        "quarter_turns" => (0..whole(&step["turns"])).fold(image.clone(), |image, _| {
            Picture::new(image.channels, image.width, image.height, |c, y, x| {
                image.at(c, x, image.width - 1 - y)
            })
        }),
        "crop" => geometry::crop(image, step),
        "resize" => geometry::resize(image, step),
        "affine" | "pillow_affine" => geometry::affine(image, step, nudge),
        "perspective" => geometry::perspective(image, step, nudge),
        "pillow_blur" => geometry::box_blurs(image, step),
        "gaussian_blur" => geometry::blur(image, step),
        "erase" => overwritten(&|c, _, _| number(&step["value"][c])),
        "erase_with_noise" => {
            let [top, left, columns] = ["top", "left", "width"].map(|key| whole(&step["rect"][key]));
            overwritten(&|c, y, x| noise(whole(&step["seed"]), ((y - top) * columns + x - left) * 3 + c))
        }
        "cutmix" => overwritten(&|c, y, x| partner.at(c, y, x)),
        "mixup" => {
            let weight = number(&step["weight"]);
            image.remade(|c, y, x| weight * image.at(c, y, x) + (1.0 - weight) * partner.at(c, y, x))
        }
        "augmix" => {
            let image = clamped(image.clone());
            let own = image.remade(|c, y, x| number(&step["weight"]) * image.at(c, y, x));
            step["chains"].as_array().unwrap().iter().fold(own, |sum, chain| {
                let steps = chain["steps"].as_array().unwrap().iter();
                let changed = steps.fold(image.clone(), |image, step| apply(&image, partner, step, nudge));
                sum.remade(|c, y, x| sum.at(c, y, x) + number(&chain["weight"]) * changed.at(c, y, x))
            })
        }
        "normalize" => {
            let of = |key: &str, c: usize| number(step[key].get(c).unwrap_or(&step[key][0]));
            image.remade(|c, y, x| (image.at(c, y, x) - of("mean", c)) / of("std", c))
        }
        _ => clamped(colour::apply(&clamped(image.clone()), step, nudge)),
    }
}

fn clamped(mut image: Picture) -> Picture {
    image.values.iter_mut().for_each(|value| *value = value.clamp(0.0, 1.0));
    image
}

/// Noise is defined as Box and Muller's transform of two PCG hashes of a value's index.
fn noise(seed: usize, index: usize) -> f32 {
    let pcg = |input: u32| {
        let state = input.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        let word = (state ^ (state >> (4 + (state >> 28)))).wrapping_mul(277_803_737);
        word ^ (word >> 22)
    };
    let unit = |bits: u32| (f64::from(bits >> 9) + 0.5) / f64::from(1 << 23);
    let bits = pcg(seed as u32 ^ pcg(index as u32));
    (-(-2.0 * unit(bits).ln()).sqrt() * (std::f64::consts::TAU * unit(pcg(bits))).cos()) as f32
}

fn number(value: &Value) -> f32 {
    value.as_f64().unwrap() as f32
}

fn whole(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}
