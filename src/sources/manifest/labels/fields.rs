//! Turns columns' cells into the fields that go with a label.

use super::cells::ColumnCells;
use super::options::LabelOptions;
use super::values::NumberColumn;
use crate::error::{Error, Result};
use crate::sources::manifest::cell_text::ITEM_SEPARATOR;
use crate::sources::manifest::column::ColumnChoice;
use crate::sources::manifest::header::find_columns;
use crate::sources::manifest::images::ListedImages;
use crate::sources::manifest::table::{ListTable, TableRow};
use crate::sources::shards::{FieldValues, Fields};

/// What a column holds, for [`Manifest::with_typed_fields`](crate::Manifest::with_typed_fields).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FieldType {
    /// The first of the types below that fits every cell. Digits with a leading zero, and too many
    /// for an integer, make it text, since a number would lose some.
    Inferred,
    /// Whole numbers, or `true` and `false`, with no blank.
    Integer,
    /// Numbers. A blank is NaN, or the [missing value](crate::Manifest::missing_value).
    Float,
    /// The cells as they stand.
    Text,
}

/// One column, read for every row of the table. A row's cell has `width` of the numbers.
enum FieldCells {
    Integers {
        numbers: Vec<i64>,
        width: usize,
    },
    Floats {
        numbers: Vec<f64>,
        width: usize,
    },
    /// The table has the text already.
    Text {
        column: usize,
    },
}

/// The columns from which each sample's fields are made when it is read. Fields that were kept for
/// each sample would take ten times the memory.
pub struct FieldColumns(Vec<(String, FieldCells)>);

impl FieldColumns {
    /// Reads the columns. Rows of one image must agree in them.
    pub fn read(
        images: &ListedImages,
        wanted: &[(ColumnChoice, FieldType)],
        options: &LabelOptions,
    ) -> Result<Self> {
        let table = &images.table;
        // The separator is meant for the labels.
        let options = LabelOptions {
            missing: options.missing.or(Some(f64::NAN)),
            ..Default::default()
        };
        let choices: Vec<_> = wanted.iter().map(|&(choice, _)| choice).collect();
        let mut columns = Vec::<(String, FieldCells)>::new();
        for (column, &(choice, field_type)) in
            find_columns(table, &choices)?.into_iter().zip(wanted)
        {
            let name = match choice {
                ColumnChoice::Name(name) => name.to_owned(),
                ColumnChoice::Position(_) if table.names[column].is_empty() => column.to_string(),
                ColumnChoice::Position(_) => table.names[column].clone(),
            };
            if columns.iter().any(|(earlier, _)| *earlier == name) {
                return Err(Error::invalid(format!(
                    "the field \"{name}\" is asked for twice"
                )));
            }
            check_rows_agree(images, column)?;
            columns.push((name, FieldCells::read(table, column, field_type, &options)?));
        }
        Ok(Self(columns))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    pub fn fields_of(&self, row: TableRow) -> Fields {
        let mut fields = Fields::default();
        for (name, cells) in &self.0 {
            fields.insert(name.clone(), cells.values_in(row));
        }
        fields
    }
}

impl FieldCells {
    fn read(
        table: &ListTable,
        column: usize,
        field_type: FieldType,
        options: &LabelOptions,
    ) -> Result<Self> {
        let text = Self::Text { column };
        match field_type {
            FieldType::Integer => Self::integers(table, column),
            FieldType::Float => Self::floats(table, column, options),
            FieldType::Text => Ok(text),
            FieldType::Inferred if must_stay_text(table, column) => Ok(text),
            FieldType::Inferred => {
                let numbers =
                    Self::integers(table, column).or_else(|_| Self::floats(table, column, options));
                Ok(numbers.unwrap_or(text))
            }
        }
    }

    fn integers(table: &ListTable, column: usize) -> Result<Self> {
        let cells = ColumnCells::with_lists(table, column)?;
        let width = cells.items(table.row(0), None).count();
        let mut numbers = Vec::with_capacity(table.row_count());
        for row in table.rows() {
            for item in cells.items(row, None) {
                let reason = || {
                    format!(
                        "the column {} has \"{item}\", which is no integer",
                        cells.describe()
                    )
                };
                numbers.push(as_integer(item).ok_or_else(|| row.error(reason()))?);
            }
            if numbers.len() != (row.index() + 1) * width {
                return Err(row.error(format!(
                    "the lists in the column {} differ in length",
                    cells.describe()
                )));
            }
        }
        Ok(Self::Integers { numbers, width })
    }

    fn floats(table: &ListTable, column: usize, options: &LabelOptions) -> Result<Self> {
        let cells = NumberColumn::new(table, column, options)?;
        let mut numbers = Vec::with_capacity(table.row_count());
        for row in table.rows() {
            cells.read(row, &mut numbers)?;
        }
        Ok(Self::Floats {
            width: numbers.len() / table.row_count(),
            numbers,
        })
    }

    fn values_in(&self, row: TableRow) -> FieldValues {
        match self {
            Self::Integers { numbers, width } => {
                FieldValues::Integers(numbers[row.index() * width..][..*width].to_vec())
            }
            Self::Floats { numbers, width } => {
                FieldValues::Floats(numbers[row.index() * width..][..*width].to_vec())
            }
            Self::Text { column } => {
                FieldValues::string(row.cell(*column).replace(ITEM_SEPARATOR, " ").into())
            }
        }
    }
}

fn as_integer(text: &str) -> Option<i64> {
    if text.eq_ignore_ascii_case("true") {
        return Some(1);
    }
    if text.eq_ignore_ascii_case("false") {
        return Some(0);
    }
    text.parse().ok()
}

/// Whether a column has ids that only look like numbers, such as `007`.
fn must_stay_text(table: &ListTable, column: usize) -> bool {
    table.rows().any(|row| {
        let cell = row.cell(column);
        let is_digits = cell.len() > 1 && cell.bytes().all(|byte| byte.is_ascii_digit());
        is_digits && (cell.starts_with('0') || cell.parse::<i64>().is_err())
    })
}

fn check_rows_agree(images: &ListedImages, column: usize) -> Result<()> {
    for row in images.table.rows() {
        let image = images.image_of(row);
        let first = images.first_row(image);
        if row.cell(column) != first.cell(column) {
            return Err(row.error(format!(
                "{} has another {} in {}: keep one row, or leave that field out",
                images.name(image),
                images.table.describe_column(column),
                first.place()
            )));
        }
    }
    Ok(())
}
