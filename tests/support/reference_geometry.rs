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
    if filter.starts_with("bicubic") || filter == "lanczos_antialias" { clamped(resized) } else { resized }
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
    let (shift_x, shift_y) = (get("translate_x"), get("translate_y"));
    warped(image, step, nudge, |x, y| {
        let (x, y) = (x - pivot_x - shift_x, y - pivot_y - shift_y);
        [(yy * x - xy * y) / determinant + pivot_x, (xx * y - yx * x) / determinant + pivot_y]
    })
}

/// Solves for the eight coefficients, by elimination.
pub fn perspective(image: &Picture, step: &Value, nudge: f32) -> Picture {
    let corners: [[f64; 2]; 4] = serde_json::from_value(step["corners"].clone()).unwrap();
    let is_flat = |first: usize| {
        let [a, b, c] = [0, 1, 2].map(|next| corners[(first + next) % 4]);
        (b[0] - a[0]) * (c[1] - a[1]) == (b[1] - a[1]) * (c[0] - a[0])
    };
    if (0..4).any(is_flat) {
        return image.clone();
    }
    // Measured from the first corner, where the divisor cannot be zero, and so can be called 1.
    let from_first = |x: f64, y: f64| [x - corners[0][0], y - corners[0][1]];
    let (right, bottom) = ((image.width - 1) as f64, (image.height - 1) as f64);
    let mut rows = Vec::new();
    for ([x, y], [u, v]) in
        corners.into_iter().zip([[0.0, 0.0], [right, 0.0], [right, bottom], [0.0, bottom]])
    {
        let [x, y] = from_first(x, y);
        rows.push([x, y, 1.0, 0.0, 0.0, 0.0, -u * x, -u * y, u]);
        rows.push([0.0, 0.0, 0.0, x, y, 1.0, -v * x, -v * y, v]);
    }
    for column in 0..8 {
        let largest = (column..8).max_by(|&a, &b| rows[a][column].abs().total_cmp(&rows[b][column].abs()));
        rows.swap(column, largest.unwrap());
        let pivot = rows[column].map(|entry| entry / rows[column][column]);
        for row in &mut rows {
            *row = std::array::from_fn(|at| row[at] - row[column] * pivot[at]);
        }
        rows[column] = pivot;
    }
    let k: Vec<_> = rows.iter().map(|row| row[8]).collect();
    warped(image, step, nudge, |x, y| {
        let [x, y] = from_first(x, y);
        [k[0] * x + k[1] * y + k[2], k[3] * x + k[4] * y + k[5]]
            .map(|term| (term / (k[6] * x + k[7] * y + 1.0)).clamp(-1e6, 1e6))
    })
}

/// `source` says where a point of the output comes from, with pixels' centres at the halves.
fn warped(image: &Picture, step: &Value, nudge: f32, source: impl Fn(f64, f64) -> [f64; 2]) -> Picture {
    let (filter, is_pillows) = (step["filter"].as_str().unwrap(), step["op"] == "pillow_affine");
    let under = |at: f64| (at + f64::from(nudge)).floor() as i64;
    let around = |point: f64| -> Vec<(i64, f64)> {
        let at = point - 0.5;
        let near = at.floor() as i64 - 1..=at.floor() as i64 + 2;
        match filter {
            "nearest" if is_pillows => vec![(under(point), 1.0)],
            "nearest" => vec![((at + f64::from(nudge)).round_ties_even() as i64, 1.0)],
            "bilinear" => near.map(|pixel| (pixel, tent(pixel as f64 - at))).collect(),
            _ => near
                .map(|pixel| (pixel, keys(pixel as f64 - at, if is_pillows { -1.0 } else { -0.75 })))
                .collect(),
        }
    };
    let warped = image.remade(|c, y, x| {
        let [x, y] = source(x as f64 + 0.5, y as f64 + 0.5);
        if is_pillows && inside(image, c, under(y), under(x)).is_none() {
            return number(&step["fill"][c]);
        }
        let repeating = |at: i64, len: usize| if is_pillows { at.clamp(0, len as i64 - 1) } else { at };
        let (columns, mut sum, mut covered) = (around(x), 0.0, 0.0);
        for (y, down) in around(y) {
            for &(x, along) in &columns {
                if let Some(value) = inside(image, c, repeating(y, image.height), repeating(x, image.width)) {
                    sum += value * (down * along) as f32;
                    covered += (down * along) as f32;
                }
            }
        }
        step["fill"].get(c).map_or(sum, |fill| sum * covered + number(fill) * (1.0 - covered))
    });
    if filter == "bicubic" { clamped(warped) } else { warped }
}

/// Searches for the box that has a third of the variance.
pub fn box_blurs(image: &Picture, step: &Value) -> Picture {
    let taps =
        |radius: f64| (-4i64..=4).map(move |by| (by, (radius + 1.0 - by.abs() as f64).clamp(0.0, 1.0)));
    let variance = |radius| {
        taps(radius).map(|(by, weight)| (by * by) as f64 * weight).sum::<f64>() / (2.0 * radius + 1.0)
    };
    let wanted = step["sigma"].as_f64().unwrap().powi(2) / 3.0;
    let halves = (0..40).map(|power| 2.0 * 0.5f64.powi(power));
    let radius = halves
        .fold(0.0, |radius, more| if variance(radius + more) <= wanted { radius + more } else { radius });
    let axis = |len: usize| -> Vec<Weights> {
        let weights = |at: i64| {
            taps(radius).map(|(by, weight)| ((at + by).clamp(0, len as i64 - 1) as usize, weight)).collect()
        };
        (0..len as i64).map(weights).collect()
    };
    (0..3).fold(image.clone(), |image, _| filtered(&image, &axis(image.height), &axis(image.width)))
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
        "lanczos_antialias" => widened(&|x| if x.abs() < 3.0 { sinc(x) * sinc(x / 3.0) } else { 0.0 }),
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

fn sinc(x: f64) -> f64 {
    let angle = std::f64::consts::PI * x;
    if x == 0.0 { 1.0 } else { angle.sin() / angle }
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
