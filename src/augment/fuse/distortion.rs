//! Computes the displacements of the steps that distort.

use super::{elastic, tiles};
use crate::augment::options::Lens;
use crate::augment::plan::Displacement;
use crate::augment::steps::Distortion;
use crate::image::Size;
use crate::pipeline::random::Rng;

pub(super) fn displacement(distortion: &Distortion, image: Size) -> Displacement {
    match *distortion {
        Distortion::Elastic(ref field) => Displacement::Spline(elastic::spline(field, image)),
        Distortion::Grid {
            ref across,
            ref down,
            normalized,
        } => Displacement::Axes {
            columns: stretched_cells(image.width, across, normalized),
            rows: stretched_cells(image.height, down, normalized),
        },
        Distortion::Optical { strength, lens } => radial(image, strength as f32, lens),
        Distortion::Shuffle { grid, seed } => {
            tiles::shuffled(image, grid, &mut Rng::new(seed.into()))
        }
    }
}

fn radial(image: Size, strength: f32, lens: Lens) -> Displacement {
    let sides = [image.width as f32, image.height as f32];
    let view_centre = sides.map(|side| side / 2.0);
    match lens {
        // OpenCV puts the result's centre between the middle pixels, half a pixel from the view's.
        Lens::Camera => Displacement::Radial {
            centre: view_centre.map(|at| at - 0.5),
            view_centre,
            per_pixel: sides.map(f32::recip),
            k: [strength; 2],
        },
        Lens::Fisheye => {
            let to_corner = view_centre[0].hypot(view_centre[1]);
            Displacement::Radial {
                centre: view_centre,
                view_centre,
                per_pixel: [to_corner.recip(); 2],
                k: [strength, 0.0],
            }
        }
    }
}

/// Returns the place that each pixel along a side samples. There is a factor for each whole cell,
/// and one for the pixels that are left over.
fn stretched_cells(side: usize, factors: &[f64], normalized: bool) -> Vec<f32> {
    let cells = factors.len() - 1;
    let cell = side / cells;
    if cell == 0 {
        return (0..side).map(|pixel| pixel as f32).collect();
    }
    let mut spans: Vec<_> = factors.iter().map(|factor| factor * cell as f64).collect();
    if normalized {
        spans[cells] *= (side - cells * cell).min(cell) as f64 / cell as f64;
        let total = spans.iter().sum::<f64>().max(1e-9);
        for span in &mut spans {
            *span *= side as f64 / total;
        }
    }
    // As in Albumentations, a cell's first and last pixels lie on the ends of its span. If more
    // than one cell is left over, the rest shows the first pixel.
    let mut places = vec![0.0; side];
    let mut start = 0.0;
    for (pixels, span) in places.chunks_mut(cell).zip(spans) {
        let step = span / (pixels.len() - 1).max(1) as f64;
        for (index, place) in pixels.iter_mut().enumerate() {
            *place = (start + index as f64 * step) as f32;
        }
        start += span;
    }
    places
}
