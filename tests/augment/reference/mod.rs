//! Runs serialized steps one at a time, in plain scalar floats.
//!
//! It shares no code with the library, and is itself checked against TensorFlow, torchvision and
//! timm.

mod colour;
mod geometry;
mod picture;
mod warp;

use feedline::Image;
use serde_json::Value;

use self::colour::noise;
pub use self::picture::Picture;
use self::picture::{number, per_channel, whole};

/// Runs each row's steps on its image.
///
/// Rows wait for each other wherever the recipe may mix. `mixes` says, for each such place, how
/// many of each row's steps come before it.
///
/// `nudge` is added to whatever is about to be rounded or compared. Where a small one changes the
/// result, that result depends on rounding errors, and no value is the right one.
pub fn run(
    images: &[Image],
    steps: &[Vec<Value>],
    mixes: &[Vec<usize>],
    nudge: f32,
) -> Vec<Picture> {
    let rows = images.len();
    let mut phase_ends = mixes.to_vec();
    phase_ends.push(steps.iter().map(Vec::len).collect());

    let mut pictures: Vec<_> = images.iter().map(Picture::of).collect();
    let mut starts = vec![0; rows];
    for ends in phase_ends {
        let run_row = |row: usize| {
            let partner = &pictures[(row + rows - 1) % rows];
            apply_all(
                &pictures[row],
                partner,
                &steps[row][starts[row]..ends[row]],
                nudge,
            )
        };
        pictures = (0..rows).map(run_row).collect();
        starts = ends;
    }
    pictures
}

/// Returns the `mixes` of [`run`], for a recipe in which every row takes part in every mix.
pub fn places_of_mixes(steps: &[Vec<Value>]) -> Vec<Vec<usize>> {
    let is_mix = |step: &Value| step["op"] == "mixup" || step["op"] == "cutmix";
    let mut mixes = vec![Vec::new(); steps[0].iter().filter(|step| is_mix(step)).count()];
    for row in steps {
        let places = (0..row.len()).filter(|&place| is_mix(&row[place]));
        for (mix, place) in mixes.iter_mut().zip(places) {
            mix.push(place);
        }
    }
    mixes
}

fn apply_all(image: &Picture, partner: &Picture, steps: &[Value], nudge: f32) -> Picture {
    let mut image = image.clone();
    for step in steps {
        image = apply(&image, partner, step, nudge);
    }
    image
}

fn apply(image: &Picture, partner: &Picture, step: &Value, nudge: f32) -> Picture {
    match step["op"].as_str().unwrap() {
        "flip_horizontal" => image.remade(|c, y, x| image.at(c, y, image.width - 1 - x)),
        "flip_vertical" => image.remade(|c, y, x| image.at(c, image.height - 1 - y, x)),
        "quarter_turns" => geometry::quarter_turns(image, step),
        "crop" => geometry::crop(image, step),
        "resize" => geometry::resize(image, step),
        "pillow_blur" => geometry::box_blurs(image, step),
        "gaussian_blur" => geometry::blur(image, step),
        "affine" | "pillow_affine" => warp::affine(image, step, nudge),
        "perspective" => warp::perspective(image, step, nudge),
        "erase" => {
            let value = per_channel(&step["value"]).unwrap();
            overwrite(image, &step["rect"], |c, _, _| value[c])
        }
        "erase_with_noise" => {
            let seed = whole(&step["seed"]);
            let [top, left, width] = ["top", "left", "width"].map(|key| whole(&step["rect"][key]));
            overwrite(image, &step["rect"], |c, y, x| {
                noise(seed, ((y - top) * width + x - left) * 3 + c)
            })
        }
        "cutmix" => overwrite(image, &step["rect"], |c, y, x| partner.at(c, y, x)),
        "mixup" => {
            let weight = number(&step["weight"]);
            image
                .remade(|c, y, x| weight * image.at(c, y, x) + (1.0 - weight) * partner.at(c, y, x))
        }
        "augmix" => augmix(&image.clamped(), step, nudge),
        "normalize" => {
            let mean = per_channel(&step["mean"]).unwrap();
            let std = per_channel(&step["std"]).unwrap();
            image.map(|c, value| (value - mean[c]) / std[c])
        }
        // Erasing may have left any values, and a colour step takes and gives those from 0 to 1.
        _ => colour::apply(&image.clamped(), step, nudge).clamped(),
    }
}

fn overwrite(image: &Picture, rect: &Value, value: impl Fn(usize, usize, usize) -> f32) -> Picture {
    let [top, left, height, width] =
        ["top", "left", "height", "width"].map(|key| whole(&rect[key]));
    let is_inside = |y, x| (top..top + height).contains(&y) && (left..left + width).contains(&x);
    image.remade(|c, y, x| {
        if is_inside(y, x) {
            value(c, y, x)
        } else {
            image.at(c, y, x)
        }
    })
}

fn augmix(image: &Picture, step: &Value, nudge: f32) -> Picture {
    let own_weight = number(&step["weight"]);
    let mut sum = image.map(|_, value| own_weight * value);
    for chain in step["chains"].as_array().unwrap() {
        let weight = number(&chain["weight"]);
        // No step of a chain has a partner.
        let changed = apply_all(image, image, chain["steps"].as_array().unwrap(), nudge);
        sum = sum.remade(|c, y, x| sum.at(c, y, x) + weight * changed.at(c, y, x));
    }
    sum
}
