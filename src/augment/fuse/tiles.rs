//! Divides an image into tiles, to shuffle them or to cut a hole in each.

use std::ops::Range;

use crate::augment::plan::Displacement;
use crate::image::{Rect, Size};
use crate::pipeline::random::Rng;

/// Tiles whose sides differ by at most a pixel.
struct TileGrid {
    rows: Vec<Range<usize>>,
    columns: Vec<Range<usize>>,
}

impl TileGrid {
    fn draw(image: Size, [rows, columns]: [usize; 2], rng: &mut Rng) -> Self {
        Self {
            rows: draw_parts(image.height, rows, rng),
            columns: draw_parts(image.width, columns, rng),
        }
    }

    /// Yields the tiles by rows.
    fn tiles(&self) -> impl Iterator<Item = Rect> {
        self.rows.iter().flat_map(|rows| {
            self.columns
                .iter()
                .map(|columns| Rect::spanning(rows.clone(), columns.clone()))
        })
    }
}

/// Divides a side into parts, of which none is empty. It is drawn which get a pixel more.
fn draw_parts(side: usize, parts: usize, rng: &mut Rng) -> Vec<Range<usize>> {
    let parts = parts.clamp(1, side);
    let mut lengths: Vec<_> = (0..parts)
        .map(|part| side / parts + usize::from(part < side % parts))
        .collect();
    rng.shuffle(&mut lengths);
    let mut ranges = Vec::with_capacity(parts);
    let mut start = 0;
    for length in lengths {
        ranges.push(start..start + length);
        start += length;
    }
    ranges
}

/// Returns a displacement that puts each tile in the place of one that has its size.
pub(super) fn shuffled(image: Size, grid: [usize; 2], rng: &mut Rng) -> Displacement {
    let grid = TileGrid::draw(image, grid, rng);
    let tiles: Vec<_> = grid.tiles().collect();
    let size_of_tile = |&index: &usize| [tiles[index].height, tiles[index].width];
    let mut places: Vec<_> = (0..tiles.len()).collect();
    let mut sources = places.clone();
    rng.shuffle(&mut sources);
    // The sorts are stable, so they pair tiles of one size and keep the shuffled order among those.
    places.sort_by_key(size_of_tile);
    sources.sort_by_key(size_of_tile);
    let mut shifts = vec![[0.0; 2]; tiles.len()];
    for (place, source) in places.into_iter().zip(sources) {
        let to = tiles[place];
        let from = tiles[source];
        shifts[place] = [
            from.left as f32 - to.left as f32,
            from.top as f32 - to.top as f32,
        ];
    }
    Displacement::Tiles {
        columns: part_numbers(&grid.columns, 1),
        rows: part_numbers(&grid.rows, grid.columns.len()),
        shifts,
    }
}

/// Returns, for each pixel along a side, the number of its part times `step`.
fn part_numbers(parts: &[Range<usize>], step: usize) -> Vec<u32> {
    let mut numbers = Vec::new();
    for (number, part) in parts.iter().enumerate() {
        numbers.resize(part.end, (number * step) as u32);
    }
    numbers
}

/// Returns a hole for each tile. A hole has at least a pixel, unless that would be all of its tile.
pub(super) fn holes(
    image: Size,
    grid: [usize; 2],
    ratio: f64,
    offset: Option<[usize; 2]>,
    rng: &mut Rng,
) -> Vec<Rect> {
    let grid = TileGrid::draw(image, grid, rng);
    let hole_side = |side: usize| ((side as f64 * ratio) as usize).max(1).min(side - 1);
    let mut holes = Vec::new();
    for tile in grid.tiles() {
        let height = hole_side(tile.height);
        let width = hole_side(tile.width);
        let [down, across] = offset.unwrap_or_else(|| {
            [
                rng.below(tile.height - height + 1),
                rng.below(tile.width - width + 1),
            ]
        });
        if height > 0 && width > 0 {
            let top = (tile.top + down).min(image.height - height);
            let left = (tile.left + across).min(image.width - width);
            holes.push(Rect {
                top,
                left,
                height,
                width,
            });
        }
    }
    holes
}
