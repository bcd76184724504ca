//! Takes a statistic over an image's rows, and turns it into an instruction.

use super::clahe::{CellTables, TileCounts};
use super::linear::Linear;
use crate::augment::{EqualizeTable, GREY_WEIGHTS, LEAST_RANGE, Statistic};
use crate::cpu::lanes::{Cpu, Floats, Lanes, WIDEST, with_lanes};
use crate::cpu::rows::Row;
use crate::image::Size;

pub(super) const LEVELS: usize = 256;

/// The new value of each 8-bit level.
pub(super) type LevelTable = [f32; LEVELS];

/// What a statistic turns into.
pub(in crate::cpu) enum Measured {
    Linear(Linear),
    /// One for each channel that is changed.
    Tables(Vec<LevelTable>),
    Cells(Box<CellTables>),
}

/// What has been seen of each channel so far. A statistic fills only the fields that it needs.
pub(in crate::cpu) struct Totals {
    statistic: Statistic,
    sums: [f64; 3],
    least: [f32; 3],
    most: [f32; 3],
    histograms: Vec<[u32; LEVELS]>,
    tile_counts: Option<TileCounts>,
    size: Size,
    channels: usize,
}

impl Totals {
    pub fn new(statistic: Statistic, size: Size, channels: usize) -> Self {
        let histogram_count = match statistic {
            Statistic::Equalize {
                first_only: true, ..
            } => 1,
            Statistic::Equalize {
                first_only: false, ..
            } => channels,
            _ => 0,
        };
        let histograms = vec![[0; LEVELS]; histogram_count];
        let tile_counts = match statistic {
            Statistic::Clahe(tiles) => Some(TileCounts::new(tiles, size)),
            _ => None,
        };
        Self {
            statistic,
            sums: [0.0; 3],
            least: [1.0; 3],
            most: [0.0; 3],
            histograms,
            tile_counts,
            size,
            channels,
        }
    }

    /// Takes in row `y`. It may change the row's padding.
    pub fn add(&mut self, cpu: Cpu, y: usize, row: &mut Row) {
        let width = row.width;
        match self.statistic {
            Statistic::ChannelContrast(_)
            | Statistic::GreyContrast(_)
            | Statistic::MeanBrightness { .. } => {
                with_lanes!(cpu, lanes => add_up(lanes, row, &mut self.sums));
            }
            Statistic::Autocontrast => {
                for (channel, plane) in row.planes().enumerate() {
                    // A real pixel in the padding changes no extreme.
                    let first = plane[0];
                    plane[width..].fill(first);
                    let (least, most) = with_lanes!(cpu, lanes => extremes(lanes, plane));
                    self.least[channel] = self.least[channel].min(least.max(0.0));
                    self.most[channel] = self.most[channel].max(most.min(1.0));
                }
            }
            Statistic::Clahe(_) => self
                .tile_counts
                .as_mut()
                .expect("CLAHE has counts")
                .add(cpu, y, row),
            Statistic::Equalize { .. } => {
                for (plane, histogram) in row.planes().zip(&mut self.histograms) {
                    for &value in &plane[..width] {
                        histogram[level_of(value)] += 1;
                    }
                }
            }
        }
    }

    /// Returns the instruction, once all the rows have been added.
    pub fn finish(self) -> Measured {
        let pixels = self.size.area();
        let means = self.sums.map(|sum| (sum / pixels as f64) as f32);
        match self.statistic {
            Statistic::ChannelContrast(factor) => Measured::Linear(scaling_about(means, factor)),
            Statistic::GreyContrast(factor) => {
                let grey = means
                    .iter()
                    .zip(GREY_WEIGHTS)
                    .map(|(mean, weight)| mean * weight)
                    .sum();
                Measured::Linear(scaling_about([grey; 3], factor))
            }
            Statistic::Autocontrast => Measured::Linear(stretching(self.least, self.most)),
            Statistic::MeanBrightness {
                contrast,
                brightness,
            } => {
                let mean = means.iter().sum::<f32>() / self.channels as f32;
                Measured::Linear(Linear {
                    scale: [contrast; 3],
                    bias: [mean * brightness; 3],
                    clamp: true,
                })
            }
            Statistic::Clahe(_) => Measured::Cells(Box::new(
                self.tile_counts.expect("CLAHE has counts").finish(),
            )),
            Statistic::Equalize { table, .. } => {
                let tables = self.histograms.iter().map(|counts| match table {
                    EqualizeTable::Pillow => equalizing(counts, pixels as u32, false),
                    EqualizeTable::Inclusive => equalizing(counts, pixels as u32, true),
                    EqualizeTable::OpenCv => equalizing_as_opencv(counts, pixels as u32),
                });
                Measured::Tables(tables.collect())
            }
        }
    }
}

/// Replaces each value by its level's entry in its channel's table.
pub(super) fn look_up(row: &mut Row, tables: &[LevelTable]) {
    for (plane, table) in row.planes().zip(tables) {
        for value in plane {
            *value = table[level_of(*value)];
        }
    }
}

/// The 8-bit level that torchvision gives a float.
fn level_of(value: f32) -> usize {
    usize::from((value * 255.999) as u8)
}

fn scaling_about(pivots: [f32; 3], factor: f32) -> Linear {
    let bias = pivots.map(|pivot| pivot * (1.0 - factor));
    Linear {
        scale: [factor; 3],
        bias,
        clamp: true,
    }
}

/// Takes each channel's extremes to 0 and 1. A flat channel stays as it is.
fn stretching(least: [f32; 3], most: [f32; 3]) -> Linear {
    let mut linear = Linear {
        clamp: true,
        ..Linear::IDENTITY
    };
    for channel in 0..3 {
        let range = most[channel] - least[channel];
        if range >= LEAST_RANGE {
            linear.scale[channel] = 1.0 / range;
            linear.bias[channel] = -least[channel] / range;
        }
    }
    linear
}

/// Pillow's table, which torchvision copies: the brightest level present does not count.
fn equalizing(counts: &[u32; LEVELS], pixels: u32, is_inclusive: bool) -> LevelTable {
    let brightest = counts.iter().rfind(|&&count| count > 0).unwrap_or(&0);
    let per_level = (pixels - brightest) / 255;
    let mut table = [0.0; LEVELS];
    let mut darker = 0;
    for (level, entry) in table.iter_mut().enumerate() {
        let own = if is_inclusive { counts[level] } else { 0 };
        // An image with too few pixels to spread stays as it is.
        let new_level = (darker + own + per_level / 2)
            .checked_div(per_level)
            .unwrap_or(level as u32);
        *entry = new_level.min(255) as f32 / 255.0;
        darker += counts[level];
    }
    table
}

/// OpenCV's table: the darkest level present does not count, and becomes black.
fn equalizing_as_opencv(counts: &[u32; LEVELS], pixels: u32) -> LevelTable {
    let darkest = *counts.iter().find(|&&count| count > 0).unwrap_or(&0);
    // A flat channel stays as it is.
    if darkest == pixels {
        return std::array::from_fn(|level| level as f32 / 255.0);
    }
    let scale = 255.0 / (pixels - darkest) as f32;
    let mut sum = 0;
    counts.map(|count| {
        sum += count;
        (sum.saturating_sub(darkest) as f32 * scale).round_ties_even() / 255.0
    })
}

#[inline(always)]
fn add_up<L: Lanes>(lanes: L, row: &mut Row, totals: &mut [f64; 3]) {
    if row.is_grey() {
        add_planes(lanes, [row.channel(0)], totals);
    } else {
        add_planes(
            lanes,
            [row.channel(0), row.channel(1), row.channel(2)],
            totals,
        );
    }
}

/// Adds the planes side by side and two vectors at a time, so that no addition waits for the one
/// before it.
#[inline(always)]
fn add_planes<L: Lanes, const N: usize>(lanes: L, planes: [&[f32]; N], totals: &mut [f64; 3]) {
    let width = planes[0].len();
    let mut sums = [lanes.splat(0.0); N];
    let mut at = 0;
    while at + 2 * L::COUNT <= width {
        for (sum, plane) in sums.iter_mut().zip(planes) {
            let both = &plane[at..at + 2 * L::COUNT];
            *sum = *sum + (lanes.load(both) + lanes.load(&both[L::COUNT..]));
        }
        at += 2 * L::COUNT;
    }
    if at + L::COUNT <= width {
        for (sum, plane) in sums.iter_mut().zip(planes) {
            *sum = *sum + lanes.load(&plane[at..]);
        }
        at += L::COUNT;
    }
    for ((total, sum), plane) in totals.iter_mut().zip(sums).zip(planes) {
        let mut row_sum = sum.sum();
        for value in &plane[at..] {
            row_sum += value;
        }
        *total += f64::from(row_sum);
    }
}

/// The least and the greatest value.
#[inline(always)]
fn extremes<L: Lanes>(lanes: L, plane: &[f32]) -> (f32, f32) {
    let first = plane[0];
    let mut least = lanes.splat(first);
    let mut most = least;
    for chunk in plane.chunks_exact(L::COUNT) {
        let values = lanes.load(chunk);
        least = least.min(values);
        most = most.max(values);
    }
    let mut least_lanes = [first; WIDEST];
    let mut most_lanes = [first; WIDEST];
    least.store(&mut least_lanes);
    most.store(&mut most_lanes);
    (
        least_lanes.into_iter().fold(first, f32::min),
        most_lanes.into_iter().fold(first, f32::max),
    )
}
