//! The text under each image of a preview: its class, and its name.

use std::any::Any;

use image::{Rgb, RgbImage};
use noto_sans_mono_bitmap::{FontWeight, RasterHeight, get_raster, get_raster_width};

use super::Batch;
use crate::sources::Fields;

const LINE_HEIGHT: usize = RasterHeight::Size16.val();
const LETTER_WIDTH: usize = get_raster_width(FontWeight::Regular, RasterHeight::Size16);
/// Stands for the part of a line that has no room.
const ELLIPSIS: &str = "..";
/// Under a small image, a line still has room for this many letters.
const LEAST_LETTERS: usize = 18;

/// Gives the class indices that a label has, if any.
pub type ClassesOf<'a, L> = &'a dyn Fn(&L) -> Vec<usize>;

/// Finds the classes in the types of label that feedline's own sources give.
pub(crate) fn classes_in_usual_label<L: 'static>(label: &L) -> Vec<usize> {
    let label: &dyn Any = label;
    if let Some(&class) = label.downcast_ref::<usize>() {
        return vec![class];
    }
    if let Some((class, _)) = label.downcast_ref::<(usize, Fields)>() {
        return vec![*class];
    }
    if let Some((classes, _)) = label.downcast_ref::<(Vec<usize>, Fields)>() {
        return classes.clone();
    }
    label
        .downcast_ref::<Vec<usize>>()
        .cloned()
        .unwrap_or_default()
}

/// The two lines under one image.
pub(super) struct Caption {
    classes: String,
    name: String,
}

impl Caption {
    pub const HEIGHT: usize = 2 * LINE_HEIGHT;
    pub const LEAST_WIDTH: usize = LEAST_LETTERS * LETTER_WIDTH;

    pub fn of<L>(batch: &Batch<L>, row: usize, classes_of: ClassesOf<L>) -> Self {
        let mut classes = describe_classes(batch, row, classes_of);
        for mix in batch.mixes.iter().map(|mixing| mixing[row]) {
            if mix.weight < 1.0 && !classes.is_empty() {
                classes = format!(
                    "{classes} + {}",
                    describe_classes(batch, mix.partner, classes_of)
                );
            }
        }
        Self {
            classes,
            name: batch.origins[row].name.clone(),
        }
    }

    /// Draws it in black on a white sheet, within `width` pixels from `left`.
    pub fn draw(&self, sheet: &mut RgbImage, left: usize, top: usize, width: usize) {
        let room = width / LETTER_WIDTH;
        draw_line(sheet, left, top, &start_of(&self.classes, room));
        // The end of a path tells the most.
        draw_line(sheet, left, top + LINE_HEIGHT, &end_of(&self.name, room));
    }
}

/// A class's number comes first, since the font may lack the letters of its name.
fn describe_classes<L>(batch: &Batch<L>, row: usize, classes_of: ClassesOf<L>) -> String {
    let names = batch.class_names.as_deref().unwrap_or_default();
    let describe = |class: usize| match names.get(class) {
        Some(name) => format!("{class} {name}"),
        None => format!("class {class}"),
    };
    let described: Vec<_> = classes_of(&batch.labels[row])
        .into_iter()
        .map(describe)
        .collect();
    described.join(", ")
}

fn start_of(text: &str, room: usize) -> String {
    if text.chars().count() <= room {
        return text.to_owned();
    }
    text.chars()
        .take(room - ELLIPSIS.len())
        .chain(ELLIPSIS.chars())
        .collect()
}

fn end_of(text: &str, room: usize) -> String {
    let count = text.chars().count();
    if count <= room {
        return text.to_owned();
    }
    ELLIPSIS
        .chars()
        .chain(text.chars().skip(count - room + ELLIPSIS.len()))
        .collect()
}

fn draw_line(sheet: &mut RgbImage, left: usize, top: usize, text: &str) {
    let glyph_of = |letter| get_raster(letter, FontWeight::Regular, RasterHeight::Size16);
    for (nth, letter) in text.chars().enumerate() {
        let Some(glyph) = glyph_of(letter).or_else(|| glyph_of('?')) else {
            continue;
        };
        for (y, row) in (top..).zip(glyph.rows()) {
            for (x, &ink) in (left + nth * LETTER_WIDTH..).zip(row) {
                sheet.put_pixel(x as u32, y as u32, Rgb([255 - ink; 3]));
            }
        }
    }
}
