//! Takes a statistic over rows, and resolves it into an instruction.

use super::Cpu;
use super::colour::Linear;
use super::lanes::{Floats, Lanes, WIDEST, with_lanes};
use super::rows::Row;
use crate::augment::{GREY_WEIGHTS, LEAST_RANGE, Statistic};

const BINS: usize = 256;

pub(super) type Table = [f32; BINS];

pub(super) enum Resolved {
    Linear(Linear),
    /// One for each channel.
    Tables(Vec<Table>),
}

pub(super) struct Totals {
    statistic: Statistic,
    sums: [f64; 3],
    least: [f32; 3],
    most: [f32; 3],
    histograms: Vec<[u32; BINS]>,
}

/// The 8-bit level that torchvision gives a float.
pub(super) fn bin_of(value: f32) -> usize {
    usize::from((value * 255.999) as u8)
}

impl Totals {
    pub fn new(statistic: Statistic, channels: usize) -> Self {
        let histograms = vec![[0; BINS]; if statistic == Statistic::Equalize { channels } else { 0 }];
        Self { statistic, sums: [0.0; 3], least: [1.0; 3], most: [0.0; 3], histograms }
    }

    pub fn add(&mut self, cpu: Cpu, row: &mut Row) {
        match self.statistic {
            Statistic::ChannelContrast(_) | Statistic::GreyContrast(_) => {
                with_lanes!(cpu, lanes => add_up(lanes, row, &mut self.sums));
            }
            Statistic::Autocontrast => {
                let width = row.width;
                for (channel, plane) in row.planes().enumerate() {
                    let first = plane[0];
                    plane[width..].fill(first);
                    let (least, most) = with_lanes!(cpu, lanes => extremes(lanes, plane));
                    self.least[channel] = self.least[channel].min(least.max(0.0));
                    self.most[channel] = self.most[channel].max(most.min(1.0));
                }
            }
            Statistic::Equalize => {
                let width = row.width;
                for (plane, histogram) in row.planes().zip(&mut self.histograms) {
                    plane[..width].iter().for_each(|&value| histogram[bin_of(value)] += 1);
                }
            }
        }
    }

    pub fn resolve(self, pixels: usize) -> Resolved {
        let means = self.sums.map(|sum| (sum / pixels as f64) as f32);
        let about = |pivots: [f32; 3], factor: f32| {
            Resolved::Linear(Linear {
                scale: [factor; 3],
                bias: pivots.map(|pivot| pivot * (1.0 - factor)),
                clamp: true,
            })
        };
        match self.statistic {
            Statistic::ChannelContrast(factor) => about(means, factor),
            Statistic::GreyContrast(factor) => {
                about([means.iter().zip(GREY_WEIGHTS).map(|(mean, weight)| mean * weight).sum(); 3], factor)
            }
            Statistic::Autocontrast => {
                let stretches = [0, 1, 2].map(|channel| match self.most[channel] - self.least[channel] {
                    range if range < LEAST_RANGE => (1.0, 0.0),
                    range => (1.0 / range, -self.least[channel] / range),
                });
                Resolved::Linear(Linear {
                    scale: stretches.map(|(scale, _)| scale),
                    bias: stretches.map(|(_, bias)| bias),
                    clamp: true,
                })
            }
            Statistic::Equalize => Resolved::Tables(
                self.histograms.iter().map(|counts| equalizing(counts, pixels as u32)).collect(),
            ),
        }
    }
}

/// Pillow's table, which torchvision copies: the brightest level present does not count.
fn equalizing(counts: &[u32; BINS], pixels: u32) -> Table {
    let per_level = (pixels - counts.iter().rfind(|&&count| count > 0).unwrap_or(&0)) / 255;
    let mut darker = 0;
    std::array::from_fn(|bin| {
        let level =
            (darker + per_level / 2).checked_div(per_level).map_or(bin as u32, |level| level.min(255));
        darker += counts[bin];
        level as f32 / 255.0
    })
}

#[inline(always)]
fn add_up<L: Lanes>(lanes: L, row: &mut Row, totals: &mut [f64; 3]) {
    let width = row.width;
    match row.rgb() {
        [grey, [], []] => add_planes(lanes, [&grey[..width]], totals),
        [red, green, blue] => add_planes(lanes, [&red[..width], &green[..width], &blue[..width]], totals),
    }
}

/// Side by side and two vectors at a time, so that no addition waits for the one before.
#[inline(always)]
fn add_planes<L: Lanes, const N: usize>(lanes: L, planes: [&[f32]; N], totals: &mut [f64; 3]) {
    let mut sums = [lanes.splat(0.0); N];
    let mut at = 0;
    while at + 2 * L::COUNT <= planes[0].len() {
        for (sum, plane) in sums.iter_mut().zip(planes) {
            let both = &plane[at..at + 2 * L::COUNT];
            *sum = *sum + (lanes.load(both) + lanes.load(&both[L::COUNT..]));
        }
        at += 2 * L::COUNT;
    }
    if at + L::COUNT <= planes[0].len() {
        for (sum, plane) in sums.iter_mut().zip(planes) {
            *sum = *sum + lanes.load(&plane[at..]);
        }
        at += L::COUNT;
    }
    for ((total, sum), plane) in totals.iter_mut().zip(sums).zip(planes) {
        *total += f64::from(plane[at..].iter().fold(sum.sum(), |sum, value| sum + value));
    }
}

#[inline(always)]
fn extremes<L: Lanes>(lanes: L, plane: &[f32]) -> (f32, f32) {
    let (mut least, mut most) = (lanes.splat(plane[0]), lanes.splat(plane[0]));
    for chunk in plane.chunks_exact(L::COUNT) {
        (least, most) = (least.min(lanes.load(chunk)), most.max(lanes.load(chunk)));
    }
    let [mut leasts, mut mosts] = [[plane[0]; WIDEST]; 2];
    least.store(&mut leasts);
    most.store(&mut mosts);
    (leasts.into_iter().fold(plane[0], f32::min), mosts.into_iter().fold(plane[0], f32::max))
}
