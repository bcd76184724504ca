//! Makes a field with the statistics of blurred noise, without blurring a whole image of noise.
//!
//! The blur leaves no detail finer than its sigma. So the noise is drawn only for *sites* about a
//! sigma apart, each of which stands for the sum of its pixels, and is blurred only to a spline's
//! control points, which are a sigma apart too.

use std::f64::consts::TAU;

use crate::augment::plan::{Border, Spline, bell};
use crate::augment::steps::ElasticField;
use crate::image::Size;
use crate::pipeline::random::Rng;

/// How many sigmas the blur reaches.
const REACH: f64 = 3.5;

pub(super) fn spline(field: &ElasticField, image: Size) -> Spline {
    let rng = &mut Rng::new(field.seed.into());
    let across = SiteWeights::new(field, image.width, 0, 0);
    // Albumentations blurs the two fields as one picture, with x above y. So x has only a top edge,
    // y only a bottom one, and the blur mixes the noise of both.
    let stacked = if field.repeats_edges && !field.same_axes {
        image.height
    } else {
        0
    };
    let down_x = SiteWeights::new(field, image.height, 0, stacked);
    let down_y = SiteWeights::new(field, image.height, stacked, 0);
    let columns = across.of_points.len();
    let mut rows = noise_blurred_across(down_x.sites, &across, rng);
    let x = blurred_down(&rows, columns, &down_x);
    let is_one_picture = field.same_axes || field.repeats_edges;
    if !is_one_picture {
        rows = noise_blurred_across(down_y.sites, &across, rng);
    }
    let y = blurred_down(&rows, columns, &down_y);
    let deviation = field.deviation as f32;
    let points = x
        .into_iter()
        .zip(y)
        .map(|(x, y)| [x * deviation, y * deviation])
        .collect();
    Spline {
        per_pixel: field.sigma.recip() as f32,
        columns,
        points,
    }
}

/// Draws standard normal noise for this many rows of sites, and blurs each row to its points.
fn noise_blurred_across(rows: usize, across: &SiteWeights, rng: &mut Rng) -> Vec<f32> {
    let mut noise = vec![0.0; across.sites];
    let mut blurred_across = Vec::with_capacity(rows * across.of_points.len());
    for _ in 0..rows {
        noise.fill_with(|| rng.normal() as f32);
        for terms in &across.of_points {
            blurred_across.push(
                terms
                    .iter()
                    .map(|term| noise[term.site] * term.weight)
                    .sum::<f32>(),
            );
        }
    }
    blurred_across
}

/// Returns the control points by rows.
fn blurred_down(blurred_across: &[f32], columns: usize, down: &SiteWeights) -> Vec<f32> {
    let mut points = vec![0.0; down.of_points.len() * columns];
    for (row, terms) in points.chunks_mut(columns).zip(&down.of_points) {
        for term in terms {
            for (point, value) in row.iter_mut().zip(&blurred_across[term.site * columns..]) {
                *point += value * term.weight;
            }
        }
    }
    points
}

/// The blur along one axis.
struct SiteWeights {
    sites: usize,
    /// The terms that add up to each control point. A site may come more than once.
    of_points: Vec<Vec<SiteTerm>>,
}

struct SiteTerm {
    site: usize,
    weight: f32,
}

impl SiteWeights {
    /// The noise goes on for `before` pixels before the image's side, and `after` pixels after it.
    fn new(field: &ElasticField, side: usize, before: usize, after: usize) -> Self {
        // The spline itself blurs, by a third of the variance.
        let sigma = field.sigma * (2.0f64 / 3.0).sqrt();
        let len = before + side + after;
        let inner_sites = ((len as f64 / sigma).ceil() as usize).min(len);
        let spacing = len as f64 / inner_sites as f64;

        let terms_at = |centre: f64| {
            let mut terms = Vec::new();
            let mut add = |site: usize, weight: f64| {
                terms.push(SiteTerm {
                    site,
                    weight: weight as f32,
                })
            };
            let first = ((centre - REACH * sigma) / spacing).floor() as isize;
            let last = ((centre + REACH * sigma) / spacing).floor() as isize;
            for index in first..=last {
                let density =
                    bell((index as f64 + 0.5) * spacing - centre, sigma) / (sigma * TAU.sqrt());
                let is_inside = (0..inner_sites as isize).contains(&index);
                if is_inside || !field.repeats_edges {
                    // The sum of n independent pixels has the deviation √n.
                    add(
                        Border::Symmetric.fold(index, inner_sites),
                        density * spacing.sqrt(),
                    );
                    continue;
                }
                // Here all n pixels are the edge's. That pixel is part of the outermost site, and
                // the rest of its noise is a site of its own.
                add(
                    Border::Edge.fold(index, inner_sites),
                    density * spacing.sqrt(),
                );
                add(
                    inner_sites + usize::from(index > 0),
                    density * (spacing * (spacing - 1.0)).sqrt(),
                );
            }
            terms
        };
        // The last pixel needs four points. One more allows for rounding.
        let points = ((side - 1) as f64 / field.sigma) as usize + 5;
        let centre_of = |point: usize| before as f64 + 0.5 + (point as f64 - 1.0) * field.sigma;
        Self {
            sites: inner_sites + 2,
            of_points: (0..points).map(centre_of).map(terms_at).collect(),
        }
    }
}
