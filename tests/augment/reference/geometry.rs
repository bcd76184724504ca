//! The reference's steps that crop, turn, resize or blur.

use serde_json::Value;

use super::picture::{Picture, per_channel, whole};

/// The input pixels of one output pixel along an axis, and their weights in any scale.
type Weights = Vec<(usize, f64)>;

pub fn crop(image: &Picture, step: &Value) -> Picture {
    let [top, left] = ["top", "left"].map(|key| step[key].as_i64().unwrap());
    let fill = per_channel(&step["padding"]["constant"]);
    Picture::new(
        image.channels,
        whole(&step["height"]),
        whole(&step["width"]),
        |c, y, x| {
            let y = top + y as i64;
            let x = left + x as i64;
            match fill {
                Some(fill) => image.get(c, y, x).unwrap_or(fill[c]),
                None => image.at(c, mirrored(y, image.height), mirrored(x, image.width)),
            }
        },
    )
}

pub fn quarter_turns(image: &Picture, step: &Value) -> Picture {
    let mut image = image.clone();
    for _ in 0..whole(&step["turns"]) {
        image = Picture::new(image.channels, image.width, image.height, |c, y, x| {
            image.at(c, x, image.width - 1 - y)
        });
    }
    image
}

pub fn resize(image: &Picture, step: &Value) -> Picture {
    let filter = step["filter"].as_str().unwrap();
    let height = whole(&step["height"]);
    let width = whole(&step["width"]);
    if height == image.height && width == image.width {
        return image.clone();
    }
    let axis = |from: usize, to: usize| -> Vec<Weights> {
        (0..to).map(|at| resizing(filter, from, to, at)).collect()
    };
    let resized = filtered(
        image,
        &axis(image.height, height),
        &axis(image.width, width),
    );
    let overshoots = filter.starts_with("bicubic") || filter == "lanczos_antialias";
    if overshoots {
        resized.clamped()
    } else {
        resized
    }
}

pub fn blur(image: &Picture, step: &Value) -> Picture {
    let radius = whole(&step["kernel_size"]) as i64 / 2;
    let sigma = step["sigma"].as_f64().unwrap();
    let bell = |offset: i64| (-((offset * offset) as f64) / (2.0 * sigma * sigma)).exp();
    blurred(image, radius, bell, mirrored)
}

/// Blurs three times with the box that has a third of the variance.
pub fn box_blurs(image: &Picture, step: &Value) -> Picture {
    /// No box that timm draws reaches further.
    const REACH: i64 = 4;
    let weight = |radius: f64, offset: i64| (radius + 1.0 - offset.abs() as f64).clamp(0.0, 1.0);
    let variance = |radius: f64| {
        let moments =
            (-REACH..=REACH).map(|offset| (offset * offset) as f64 * weight(radius, offset));
        moments.sum::<f64>() / (2.0 * radius + 1.0)
    };
    // The library has a formula for the radius. This finds it by bisection.
    let wanted = step["sigma"].as_f64().unwrap().powi(2) / 3.0;
    let mut radius = 0.0;
    for power in 0..40 {
        let wider = radius + 2.0 * 0.5f64.powi(power);
        if variance(wider) <= wanted {
            radius = wider;
        }
    }
    let repeated = |at: i64, len: usize| at.clamp(0, len as i64 - 1) as usize;
    let mut image = image.clone();
    for _ in 0..3 {
        image = blurred(&image, REACH, |offset| weight(radius, offset), repeated);
    }
    image
}

/// Filters both axes by `weight(offset)`. `fold` gives the pixel that stands for one past an edge.
fn blurred(
    image: &Picture,
    reach: i64,
    weight: impl Fn(i64) -> f64,
    fold: impl Fn(i64, usize) -> usize,
) -> Picture {
    let around = |at: i64, len: usize| -> Weights {
        (-reach..=reach)
            .map(|offset| (fold(at + offset, len), weight(offset)))
            .collect()
    };
    let axis = |len: usize| -> Vec<Weights> { (0..len as i64).map(|at| around(at, len)).collect() };
    filtered(image, &axis(image.height), &axis(image.width))
}

/// Returns the weights of output pixel `at`, when an axis is resized.
fn resizing(filter: &str, from: usize, to: usize, at: usize) -> Weights {
    let scale = from as f64 / to as f64;
    let centre = (at as f64 + 0.5) * scale - 0.5;
    let repeating_edges = |kernel: &dyn Fn(f64) -> f64| {
        let near = (-1..=2).map(|offset| centre.floor() + f64::from(offset));
        // The cast turns a negative pixel into 0.
        near.map(|pixel| ((pixel as usize).min(from - 1), kernel(pixel - centre)))
            .collect()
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
        "lanczos_antialias" => widened(&|x| {
            if x.abs() < 3.0 {
                sinc(x) * sinc(x / 3.0)
            } else {
                0.0
            }
        }),
        unknown => panic!("the reference has no filter {unknown}"),
    }
}

/// Filters along the rows, and then down the columns.
fn filtered(image: &Picture, rows: &[Weights], columns: &[Weights]) -> Picture {
    let average = |weights: &Weights, value: &dyn Fn(usize) -> f32| {
        let sum: f64 = weights
            .iter()
            .map(|&(at, weight)| f64::from(value(at)) * weight)
            .sum();
        (sum / weights.iter().map(|(_, weight)| weight).sum::<f64>()) as f32
    };
    let Picture {
        channels, height, ..
    } = *image;
    let half = Picture::new(channels, height, columns.len(), |c, y, x| {
        average(&columns[x], &|x| image.at(c, y, x))
    });
    Picture::new(channels, rows.len(), columns.len(), |c, y, x| {
        average(&rows[y], &|y| half.at(c, y, x))
    })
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

pub fn tent(x: f64) -> f64 {
    (1.0 - x.abs()).max(0.0)
}

/// Keys's cubic, in the form in which he published it.
pub fn keys(x: f64, a: f64) -> f64 {
    match x.abs() {
        x if x <= 1.0 => (a + 2.0) * x.powi(3) - (a + 3.0) * x.powi(2) + 1.0,
        x if x < 2.0 => a * (x.powi(3) - 5.0 * x.powi(2) + 8.0 * x - 4.0),
        _ => 0.0,
    }
}
