//! The three ways through a scan, and the memory that a thread keeps for them.

use std::cell::RefCell;

use super::coefficients::{Block, zeroed};
use super::entropy::Scan;
use super::index::Entry;
use super::pixels::{Canvas, Painter};
use super::stream::Stream;
use super::tables::Tables;
use super::{Coding, Doubtful, Index, Instructions, Layout, Window};

/// A thread gives back its scratch memory after an image that needed more than this.
const MOST_SCRATCH_BYTES: usize = 8 << 20;

/// What a thread keeps from one image to the next.
#[derive(Default)]
struct Scratch {
    tables: Tables,
    blocks: Vec<Block>,
    canvas: Canvas,
}

fn with_scratch<T>(work: impl FnOnce(&mut Scratch) -> T) -> T {
    thread_local! {
        static SCRATCH: RefCell<Scratch> = RefCell::default();
    }
    SCRATCH.with_borrow_mut(|scratch| {
        let result = work(scratch);
        if scratch.blocks.capacity() * size_of::<Block>() + scratch.canvas.heap_bytes() > MOST_SCRATCH_BYTES {
            *scratch = Scratch::default();
        }
        result
    })
}

pub(super) fn index(instructions: Instructions, coding: &Coding, stream: &Stream) -> Result<Index, Doubtful> {
    with_scratch(|Scratch { tables, .. }| {
        let (layout, scan) = (coding.layout, Scan::new(instructions.level, coding, stream, tables));
        let mut entries = Vec::with_capacity(layout.segments());
        let mut cursor = [scan.cursor(Entry::default(), 0, 0)];
        for _ in 0..layout.rows() {
            for column in (0..layout.columns()).step_by(layout.segment_length()) {
                entries.push(cursor[0].entry);
                scan.skip(&mut cursor, layout.segment_length().min(layout.columns() - column))?;
            }
        }
        scan.finish(&cursor[0])?;
        Ok(Index::new(&entries))
    })
}

pub(super) fn index_and_read(
    instructions: Instructions,
    coding: &Coding,
    stream: &Stream,
    window: &Window,
    output: &mut [u8],
) -> Result<Index, Doubtful> {
    with_scratch(|Scratch { tables, blocks, canvas }| {
        let (layout, scan) = (coding.layout, Scan::new(instructions.level, coding, stream, tables));
        let mut painter = Painter::new(instructions, coding, window, canvas, output);
        let mut entries = Vec::with_capacity(layout.segments());
        let mut cursor = [scan.cursor(Entry::default(), 0, 0)];
        for row in 0..layout.rows() {
            let blocks = zeroed(blocks, layout.columns() * layout.mcu_blocks());
            for segment in blocks.chunks_mut(layout.segment_length() * layout.mcu_blocks()) {
                entries.push(cursor[0].entry);
                scan.read(&mut cursor, [segment])?;
            }
            painter.paint(row, blocks);
        }
        scan.finish(&cursor[0])?;
        Ok(Index::new(&entries))
    })
}

pub(super) fn read(
    instructions: Instructions,
    coding: &Coding,
    stream: &Stream,
    index: &Index,
    window: &Window,
    output: &mut [u8],
) {
    with_scratch(|Scratch { tables, blocks, canvas }| {
        let painter = &mut Painter::new(instructions, coding, window, canvas, output);
        #[cfg(target_arch = "x86_64")]
        if let Some(lanes) = instructions.avx512.and_then(|avx512| super::lanes::Lanes::new(avx512, coding)) {
            return lanes.decode(stream, index, window, blocks, painter);
        }
        let scan = Scan::new(instructions.level, coding, stream, tables);
        read_rows(coding.layout, &scan, index, window, blocks, painter);
    })
}

/// Reads the window two rows at a time, each from the nearest entry on its left.
fn read_rows(
    layout: Layout,
    scan: &Scan,
    index: &Index,
    window: &Window,
    blocks: &mut Vec<Block>,
    painter: &mut Painter,
) {
    let start = layout.segment_start(window.columns.start);
    let row_blocks = window.columns.len() * layout.mcu_blocks();
    let cursor = |row| scan.cursor(index.entry(layout, row, start), row, start);
    for top in window.rows.clone().step_by(2) {
        // An odd last row is read twice, which takes little longer than once.
        let mut cursors = [cursor(top), cursor((top + 1).min(window.rows.end - 1))];
        let (upper, lower) = zeroed(blocks, 2 * row_blocks).split_at_mut(row_blocks);
        // Only a wrong index makes these fail, and then any pixels will do.
        if scan.skip(&mut cursors, window.columns.start - start).is_ok() {
            let _ = scan.read(&mut cursors, [upper, lower]);
        }
        for (row, blocks) in (top..window.rows.end).zip([upper, lower]) {
            painter.paint(row, blocks);
        }
    }
}
