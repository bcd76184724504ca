//! Turns columns' cells into boxes to crop to.

use super::options::LabelOptions;
use super::values::NumberColumn;
use crate::error::{Error, Result};
use crate::sample::CropBox;
use crate::sources::manifest::column::ColumnChoice;
use crate::sources::manifest::header::find_columns;
use crate::sources::manifest::table::{ListTable, TableRow};

/// What the four numbers of a box are, in pixels. The names are torchvision's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BoxFormat {
    /// Left, top, right and bottom, as in Pascal VOC and Pillow.
    Xyxy,
    /// Left, top, width and height, as in COCO and CUB.
    Xywh,
    /// The centre's column and row, width and height.
    Cxcywh,
}

impl BoxFormat {
    fn box_of(self, [x, y, third, fourth]: [f64; 4]) -> CropBox {
        let edges = match self {
            Self::Xyxy => [x, y, third, fourth],
            Self::Xywh => [x, y, x + third, y + fourth],
            Self::Cxcywh => [
                x - third / 2.0,
                y - fourth / 2.0,
                x + third / 2.0,
                y + fourth / 2.0,
            ],
        };
        // Pillow rounds in this way.
        let [left, top, right, bottom] = edges.map(|edge| edge.round_ties_even() as i32);
        CropBox {
            left,
            top,
            right,
            bottom,
        }
    }
}

/// Returns each row's box. A row whose four numbers are all blank has none.
pub fn box_of_each_row(
    table: &ListTable,
    choices: &[ColumnChoice],
    format: BoxFormat,
    options: &LabelOptions,
) -> Result<Vec<Option<CropBox>>> {
    let options = LabelOptions {
        missing: Some(f64::NAN),
        ..options.clone()
    };
    let mut columns = Vec::new();
    for position in find_columns(table, choices)? {
        columns.push(NumberColumn::new(table, position, &options)?);
    }
    let mut boxes = Vec::with_capacity(table.row_count());
    let mut has_pixels = false;
    for row in table.rows() {
        let numbers = numbers_in(row, &columns)?;
        // A detector's fractions can be a little over 1.
        has_pixels |= numbers.is_some_and(|numbers| numbers.iter().any(|&number| number >= 2.0));
        boxes.push(numbers.map(|numbers| format.box_of(numbers)));
    }
    if !has_pixels && boxes.iter().any(Option::is_some) {
        return Err(Error::data(
            "the boxes seem to be fractions of their images: multiply them by each image's width \
             and height",
        ));
    }
    Ok(boxes)
}

fn numbers_in(row: TableRow, columns: &[NumberColumn]) -> Result<Option<[f64; 4]>> {
    let mut numbers = Vec::with_capacity(4);
    for column in columns {
        column.read(row, &mut numbers)?;
    }
    let Ok(numbers) = <[f64; 4]>::try_from(&numbers[..]) else {
        return Err(row.error(format!(
            "its box has {} numbers: name four columns, or one of lists of four",
            numbers.len()
        )));
    };
    match numbers.iter().filter(|number| number.is_nan()).count() {
        0 => Ok(Some(numbers)),
        4 => Ok(None),
        _ => Err(row
            .error("its box has a blank: fill it in, or for the whole image leave all four blank")),
    }
}
