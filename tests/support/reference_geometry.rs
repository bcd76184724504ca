//! The reference's steps that move or filter pixels.

use serde_json::Value;

use super::{Picture, clamped, number, whole};

/// The input pixels of one output pixel along an axis, and their weights in any scale.
type Weights = Vec<(usize, f64)>;

pub fn crop(image: &Picture, step: &Value) -> Picture {
    let [top, left] = ["top", "left"].map(|key| step[key].as_i64().unwrap());
    Picture::new(image.channels, whole(&step["height"]), whole(&step["width"]), |c, y, x| {
        let (y, x) = (top + y as i64, left + x as i64);
        match step["padding"].get("constant") {
            Some(fill) => inside(image, c, y, x).unwrap_or(number(&fill[c])),
            None => image.at(c, mirrored(y, image.height), mirrored(x, image.width)),
        }
    })
}

pub fn resize(image: &Picture, step: &Value) -> Picture {
    let (filter, height, width) =
        (step["filter"].as_str().unwrap(), whole(&step["height"]), whole(&step["width"]));
    if (height, width) == (image.height, image.width) {
        return image.clone();
    }
    let axis = |from: usize, to: usize| (0..to).map(|at| resizing(filter, from, to, at)).collect::<Vec<_>>();
    let resized = filtered(image, &axis(image.height, height), &axis(image.width, width));
    if filter.starts_with("bicubic") { clamped(resized) } else { resized }
}

pub fn blur(image: &Picture, step: &Value) -> Picture {
    let (radius, sigma) = (whole(&step["kernel_size"]) as i64 / 2, step["sigma"].as_f64().unwrap());
    let bell = |offset: i64| (-((offset * offset) as f64) / (2.0 * sigma * sigma)).exp();
    let axis = |len: usize| -> Vec<Weights> {
        (0..len as i64)
            .map(|at| (-radius..=radius).map(|by| (mirrored(at + by, len), bell(by))).collect())
            .collect()
    };
    filtered(image, &axis(image.height), &axis(image.width))
}

/// Inverts the forward matrix that torchvision documents.
pub fn affine(image: &Picture, step: &Value, nudge: f32) -> Picture {
    let get = |key: &str| step[key].as_f64().unwrap();
    let [angle, shear_x, shear_y] = ["degrees", "shear_x", "shear_y"].map(|key| get(key).to_radians());
    let (cos, sin) = ((angle - shear_y).cos() / shear_y.cos(), (angle - shear_y).sin() / shear_y.cos());
    let [xx, xy, yx, yy] = [cos, -cos * shear_x.tan() - angle.sin(), sin, -sin * shear_x.tan() + angle.cos()]
        .map(|entry| entry * get("scale"));
    let determinant = xx * yy - xy * yx;
    let [pivot_x, pivot_y] = [image.width, image.height]
        .map(|side| if step["about_corner"] == true { 0.0 } else { side as f64 / 2.0 });
    let filter = step["filter"].as_str().unwrap();
    let around = |at: f64| -> Vec<(i64, f64)> {
        let near = at.floor() as i64 - 1..=at.floor() as i64 + 2;
        match filter {
            "nearest" => vec![((at + f64::from(nudge)).round_ties_even() as i64, 1.0)],
            "bilinear" => near.map(|pixel| (pixel, tent(pixel as f64 - at))).collect(),
            _ => near.map(|pixel| (pixel, keys(pixel as f64 - at, -0.75))).collect(),
        }
    };
    let (shift_x, shift_y) = (get("translate_x"), get("translate_y"));
    let warped = image.remade(|c, y, x| {
        let (x, y) = (x as f64 + 0.5 - pivot_x - shift_x, y as f64 + 0.5 - pivot_y - shift_y);
        let columns = around((yy * x - xy * y) / determinant + pivot_x - 0.5);
        let (mut sum, mut covered) = (0.0, 0.0);
        for (y, down) in around((xx * y - yx * x) / determinant + pivot_y - 0.5) {
            for &(x, along) in &columns {
                if let Some(value) = inside(image, c, y, x) {
                    sum += value * (down * along) as f32;
                    covered += (down * along) as f32;
                }
            }
        }
        step["fill"].get(c).map_or(sum, |fill| sum * covered + number(fill) * (1.0 - covered))
    });
    if filter == "bicubic" { clamped(warped) } else { warped }
}

fn resizing(filter: &str, from: usize, to: usize, at: usize) -> Weights {
    let scale = from as f64 / to as f64;
    let centre = (at as f64 + 0.5) * scale - 0.5;
    let repeating_edges = |kernel: &dyn Fn(f64) -> f64| {
        let near = (-1..=2).map(|offset| centre.floor() + f64::from(offset));
        near.map(|pixel| ((pixel as usize).min(from - 1), kernel(pixel - centre))).collect()
    };
    let widened = |kernel: &dyn Fn(f64) -> f64| {
        let all = (0..from).map(|pixel| (pixel, kernel((pixel as f64 - centre) / scale.max(1.0))));
        all.filter(|&(_, weight)| weight != 0.0).collect()
    };
    match filter {
        "nearest" => vec![((at as f32 * scale as f32) as usize, 1.0)],
        "bilinear" => repeating_edges(&tent),
        "bicubic" => repeating_edges(&|x| keys(x, -0.75)),
        "bilinear_antialias" => widened(&tent),
        "bicubic_antialias" => widened(&|x| keys(x, -0.5)),
        unknown => panic!("the reference has no filter {unknown}"),
    }
}

fn filtered(image: &Picture, rows: &[Weights], columns: &[Weights]) -> Picture {
    let average = |weights: &Weights, value: &dyn Fn(usize) -> f32| {
        let sum: f64 = weights.iter().map(|&(at, weight)| f64::from(value(at)) * weight).sum();
        (sum / weights.iter().map(|(_, weight)| weight).sum::<f64>()) as f32
    };
    let Picture { channels, height, .. } = *image;
    let half =
        Picture::new(channels, height, columns.len(), |c, y, x| average(&columns[x], &|x| image.at(c, y, x)));
    Picture::new(channels, rows.len(), columns.len(), |c, y, x| average(&rows[y], &|y| half.at(c, y, x)))
}

fn inside(image: &Picture, c: usize, y: i64, x: i64) -> Option<f32> {
    let is_inside = (0..image.height as i64).contains(&y) && (0..image.width as i64).contains(&x);
    is_inside.then(|| image.at(c, y as usize, x as usize))
}

fn mirrored(at: i64, len: usize) -> usize {
    let last = len as i64 - 1;
    match at {
        _ if len == 1 => 0,
        ..0 => mirrored(-at, len),
        _ if at > last => mirrored(2 * last - at, len),
        _ => at as usize,
    }
}

fn tent(x: f64) -> f64 {
    (1.0 - x.abs()).max(0.0)
}

fn keys(x: f64, a: f64) -> f64 {
    match x.abs() {
        x if x <= 1.0 => (a + 2.0) * x.powi(3) - (a + 3.0) * x.powi(2) + 1.0,
        x if x < 2.0 => a * (x.powi(3) - 5.0 * x.powi(2) + 8.0 * x - 4.0),
        _ => 0.0,
    }
}
