//! Contrast-limited adaptive histogram equalization of a row's first channel.
//!
//! Each tile has a table of levels, and a pixel blends the tables of the four tiles whose centres
//! are around it. The area between four centres is called a *cell*.

use super::power::ROUNDER;
use super::statistics::LEVELS;
use crate::augment::{Border, ClaheTiles};
use crate::cpu::lanes::{Cpu, Floats, Lanes, WIDEST, saturate, update, with_lanes};
use crate::cpu::rows::Row;
use crate::image::Size;

/// Makes a mean of two levels round up, however it was computed.
const TIE_LEVELS: f32 = 0.001;

/// Counts the levels in each tile.
pub(super) struct TileCounts {
    tiles: ClaheTiles,
    image: Size,
    histograms: Vec<[u32; LEVELS]>,
    /// One row's levels, with what the tiles find past its end.
    levels: Vec<u8>,
}

impl TileCounts {
    pub fn new(tiles: ClaheTiles, image: Size) -> Self {
        let histograms = vec![[0; LEVELS]; tiles.grid.area()];
        Self {
            tiles,
            image,
            histograms,
            levels: vec![0; tiles.grid.width * tiles.tile.width],
        }
    }

    pub fn add(&mut self, cpu: Cpu, y: usize, row: &Row) {
        let Size { height, width } = self.image;
        with_lanes!(cpu, _lanes => to_levels(row.channel(0), &mut self.levels));
        for x in width..self.levels.len() {
            self.levels[x] = self.levels[Border::Reflect.fold(x as isize, width)];
        }
        self.count_as_row(y);
        for past_end in height..self.tiles.grid.height * self.tiles.tile.height {
            if Border::Reflect.fold(past_end as isize, height) == y {
                self.count_as_row(past_end);
            }
        }
    }

    fn count_as_row(&mut self, y: usize) {
        let ClaheTiles { grid, tile, .. } = self.tiles;
        let histograms = &mut self.histograms[y / tile.height * grid.width..][..grid.width];
        // Neighbours often have one level, and each count would wait for the one before. So the
        // tiles take turns.
        for x in 0..tile.width {
            for (histogram, levels) in histograms
                .iter_mut()
                .zip(self.levels.chunks_exact(tile.width))
            {
                histogram[usize::from(levels[x])] += 1;
            }
        }
    }

    pub fn finish(&self) -> CellTables {
        let ClaheTiles { grid, tile, .. } = self.tiles;
        let tables: Vec<_> = self
            .histograms
            .iter()
            .map(|counts| limited_table(counts, self.tiles))
            .collect();
        let mut entries = Vec::with_capacity((grid.height + 1) * (grid.width + 1) * LEVELS);
        // The cells along the edges have the same tile on both sides.
        let around = |cell: usize, tiles: usize| [cell.saturating_sub(1), cell.min(tiles - 1)];
        for [above, below] in (0..=grid.height).map(|cell| around(cell, grid.height)) {
            for [left, right] in (0..=grid.width).map(|cell| around(cell, grid.width)) {
                let [a, b] = [left, right].map(|column| &tables[above * grid.width + column]);
                let [c, d] = [left, right].map(|column| &tables[below * grid.width + column]);
                entries.extend(
                    (0..LEVELS)
                        .map(|level| u32::from_le_bytes([a[level], b[level], c[level], d[level]])),
                );
            }
        }
        let columns = 0..self.image.width.next_multiple_of(WIDEST);
        let across = columns.map(|x| cell_of(x, tile.width).1).collect();
        CellTables {
            tiles: self.tiles,
            entries,
            across,
        }
    }
}

#[inline(always)]
fn to_levels(values: &[f32], levels: &mut [u8]) {
    for (level, value) in levels.iter_mut().zip(values) {
        *level = (value.clamp(0.0, 1.0) * 255.0 + TIE_LEVELS + ROUNDER).to_bits() as u8;
    }
}

/// Returns the table that flattens a histogram, once its peaks are cut off and dealt out.
fn limited_table(counts: &[u32; LEVELS], tiles: ClaheTiles) -> [u8; LEVELS] {
    let cut_off: u32 = counts
        .iter()
        .map(|count| count.saturating_sub(tiles.most_count))
        .sum();
    let mut counts = counts.map(|count| count.min(tiles.most_count) + cut_off / LEVELS as u32);
    // What does not divide evenly goes to evenly spaced levels.
    let left_over = cut_off as usize % LEVELS;
    for count in counts
        .iter_mut()
        .step_by(LEVELS / left_over.max(1))
        .take(left_over)
    {
        *count += 1;
    }
    let scale = 255.0 / tiles.tile.area() as f32;
    let mut sum = 0;
    counts.map(|count| {
        sum += count;
        (sum as f32 * scale + ROUNDER).to_bits() as u8
    })
}

/// Returns a pixel's cell along one axis, and how far through the cell it is.
fn cell_of(pixel: usize, tile: usize) -> (usize, f32) {
    // The first cell begins half a tile before the image.
    let halves = 2 * pixel + tile;
    (
        halves / (2 * tile),
        (halves % (2 * tile)) as f32 / (2 * tile) as f32,
    )
}

pub(in crate::cpu) struct CellTables {
    tiles: ClaheTiles,
    /// For each cell and level, the entries of the four tiles as bytes. So one load gets them all.
    entries: Vec<u32>,
    /// How far through its cell each column is.
    across: Vec<f32>,
}

#[inline(always)]
pub(super) fn look_up_cells<L: Lanes>(lanes: L, tables: &CellTables, y: usize, row: &mut Row) {
    let ClaheTiles { grid, tile, .. } = tables.tiles;
    let (cell_row, down) = cell_of(y, tile.height);
    let (cells, _) = tables.entries.as_chunks::<LEVELS>();
    let cells = &cells[cell_row * (grid.width + 1)..][..grid.width + 1];
    let [plane, ..] = row.rgb();

    // Each value is replaced by its level, then by the level's entries, and then by their blend.
    update(
        lanes,
        plane,
        #[inline(always)]
        |x| {
            saturate(lanes, x) * lanes.splat(255.0) + lanes.splat(TIE_LEVELS) + lanes.splat(ROUNDER)
        },
    );
    let words: &mut [u32] = bytemuck::cast_slice_mut(plane);
    let (first, others) = words.split_at_mut(tile.width.div_ceil(2).min(words.len()));
    for (words, entries) in std::iter::once(first)
        .chain(others.chunks_mut(tile.width))
        .zip(cells)
    {
        for word in words {
            *word = entries[usize::from(*word as u8)];
        }
    }
    for (place, across) in plane
        .chunks_exact_mut(L::COUNT)
        .zip(tables.across.chunks_exact(L::COUNT))
    {
        let [a, b, c, d] = lanes.deal(bytemuck::cast_slice(place));
        let across = lanes.load(across);
        let above = (b - a).mul_add(across, a);
        let below = (d - c).mul_add(across, c);
        let level = (below - above).mul_add(lanes.splat(down), above);
        (level * lanes.splat(1.0 / 255.0)).store(place);
    }
}
