//! The reference's affine and perspective warps. Pixels' centres are at the halves.

use serde_json::Value;

use super::geometry::{keys, tent};
use super::picture::{Picture, per_channel};

/// Inverts the forward matrix that torchvision documents.
pub fn affine(image: &Picture, step: &Value, nudge: f32) -> Picture {
    let get = |key: &str| step[key].as_f64().unwrap();
    let [angle, shear_x, shear_y] =
        ["degrees", "shear_x", "shear_y"].map(|key| get(key).to_radians());
    let cos = (angle - shear_y).cos() / shear_y.cos();
    let sin = (angle - shear_y).sin() / shear_y.cos();
    let unscaled = [
        cos,
        -cos * shear_x.tan() - angle.sin(),
        sin,
        -sin * shear_x.tan() + angle.cos(),
    ];
    let [xx, xy, yx, yy] = unscaled.map(|entry| entry * get("scale"));
    let determinant = xx * yy - xy * yx;

    let pivot = |side: usize| {
        if step["about_corner"] == true {
            0.0
        } else {
            side as f64 / 2.0
        }
    };
    let pivot_x = pivot(image.width);
    let pivot_y = pivot(image.height);
    let shift_x = get("translate_x");
    let shift_y = get("translate_y");
    warped(image, step, nudge, |x, y| {
        let x = x - pivot_x - shift_x;
        let y = y - pivot_y - shift_y;
        [
            (yy * x - xy * y) / determinant + pivot_x,
            (xx * y - yx * x) / determinant + pivot_y,
        ]
    })
}

/// Solves for the perspective's eight coefficients, as torchvision does.
pub fn perspective(image: &Picture, step: &Value, nudge: f32) -> Picture {
    let corners: [[f64; 2]; 4] = serde_json::from_value(step["corners"].clone()).unwrap();
    let are_in_line = |first: usize| {
        let [a, b, c] = [0, 1, 2].map(|next| corners[(first + next) % 4]);
        (b[0] - a[0]) * (c[1] - a[1]) == (b[1] - a[1]) * (c[0] - a[0])
    };
    if (0..4).any(are_in_line) {
        return image.clone();
    }
    // The divisor cannot be zero at the first corner. Measured from there, its constant can be 1.
    let from_first = |x: f64, y: f64| [x - corners[0][0], y - corners[0][1]];
    let right = (image.width - 1) as f64;
    let bottom = (image.height - 1) as f64;
    let originals = [[0.0, 0.0], [right, 0.0], [right, bottom], [0.0, bottom]];
    let mut equations = Vec::new();
    for ([x, y], [u, v]) in corners.into_iter().zip(originals) {
        let [x, y] = from_first(x, y);
        equations.push([x, y, 1.0, 0.0, 0.0, 0.0, -u * x, -u * y, u]);
        equations.push([0.0, 0.0, 0.0, x, y, 1.0, -v * x, -v * y, v]);
    }
    let k = solve(equations);
    warped(image, step, nudge, |x, y| {
        let [x, y] = from_first(x, y);
        let divisor = k[6] * x + k[7] * y + 1.0;
        let terms = [k[0] * x + k[1] * y + k[2], k[3] * x + k[4] * y + k[5]];
        terms.map(|term| (term / divisor).clamp(-1e6, 1e6))
    })
}

/// Solves eight linear equations by Gauss and Jordan's elimination. Each ends with its right side.
fn solve(mut rows: Vec<[f64; 9]>) -> Vec<f64> {
    for column in 0..8 {
        let largest =
            (column..8).max_by(|&a, &b| rows[a][column].abs().total_cmp(&rows[b][column].abs()));
        rows.swap(column, largest.unwrap());
        let pivot = rows[column].map(|entry| entry / rows[column][column]);
        for row in &mut rows {
            *row = std::array::from_fn(|at| row[at] - row[column] * pivot[at]);
        }
        rows[column] = pivot;
    }
    rows.iter().map(|row| row[8]).collect()
}

/// `source` says where a point of the output comes from.
fn warped(
    image: &Picture,
    step: &Value,
    nudge: f32,
    source: impl Fn(f64, f64) -> [f64; 2],
) -> Picture {
    let sampling = Sampling {
        filter: step["filter"].as_str().unwrap(),
        fill: per_channel(&step["fill"]),
        is_pillows: step["op"] == "pillow_affine",
        nudge: f64::from(nudge),
    };
    let warped = image.remade(|c, y, x| {
        let [x, y] = source(x as f64 + 0.5, y as f64 + 0.5);
        sampling.sample(image, c, y, x)
    });
    if sampling.filter == "bicubic" {
        warped.clamped()
    } else {
        warped
    }
}

struct Sampling<'a> {
    filter: &'a str,
    fill: Option<[f32; 3]>,
    is_pillows: bool,
    nudge: f64,
}

impl Sampling<'_> {
    fn sample(&self, image: &Picture, c: usize, y: f64, x: f64) -> f32 {
        if self.is_pillows
            && image
                .get(c, self.pixel_under(y), self.pixel_under(x))
                .is_none()
        {
            return self.fill.unwrap()[c];
        }
        let columns = self.weights_around(x, image.width);
        let mut sum = 0.0;
        let mut covered = 0.0;
        for (y, down) in self.weights_around(y, image.height) {
            for (x, along) in columns {
                if let Some(value) = image.get(c, y, x) {
                    sum += value * (down * along) as f32;
                    covered += (down * along) as f32;
                }
            }
        }
        match self.fill {
            Some(fill) => sum * covered + fill[c] * (1.0 - covered),
            None => sum,
        }
    }

    fn pixel_under(&self, point: f64) -> i64 {
        (point + self.nudge).floor() as i64
    }

    /// Returns the four pixels around a point along one axis, with their weights.
    fn weights_around(&self, point: f64, len: usize) -> [(i64, f64); 4] {
        let at = point - 0.5;
        let nearest = if self.is_pillows {
            self.pixel_under(point)
        } else {
            (at + self.nudge).round_ties_even() as i64
        };
        [-1, 0, 1, 2].map(|offset| {
            let pixel = at.floor() as i64 + offset;
            let weight = match self.filter {
                "nearest" => f64::from(pixel == nearest),
                "bilinear" => tent(pixel as f64 - at),
                _ => keys(
                    pixel as f64 - at,
                    if self.is_pillows { -1.0 } else { -0.75 },
                ),
            };
            // Pillow repeats the edge.
            let pixel = if self.is_pillows {
                pixel.clamp(0, len as i64 - 1)
            } else {
                pixel
            };
            (pixel, weight)
        })
    }
}
