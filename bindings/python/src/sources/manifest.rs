//! Images that a list labels.

use feedline::{BoxFormat, Column, Dataset, FieldType, ManifestWithFields, Sample};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use super::location::PathOrRemote;
use crate::interpreter::errors::{Raising, invalid};
use crate::pipeline::{Elements, Pipeline};
use crate::values::{CLASS_KEY, Label};

/// In Python: `str | int`
#[derive(FromPyObject)]
enum NameOrPosition {
    Name(String),
    Position(usize),
}

impl NameOrPosition {
    fn column(&self) -> &dyn Column {
        match self {
            Self::Name(name) => name,
            Self::Position(position) => position,
        }
    }
}

#[pyclass(frozen, module = "feedline._native")]
pub struct Manifest(feedline::Manifest);

#[pymethods]
impl Manifest {
    #[staticmethod]
    fn open(
        py: Python<'_>,
        list: PathOrRemote,
        folder: PathOrRemote,
        id_column: NameOrPosition,
    ) -> PyResult<Self> {
        let list = list.location()?;
        let folder = folder.location()?;
        let opened = py.detach(|| feedline::Manifest::open(list, folder, id_column.column()));
        opened.map(Self).raising()
    }

    #[staticmethod]
    fn from_columns(
        py: Python<'_>,
        columns: Vec<(String, Vec<PyBackedStr>)>,
        folder: PathOrRemote,
        id_column: NameOrPosition,
    ) -> PyResult<Self> {
        let folder = folder.location()?;
        // The strings are only lent, so that they are released while the GIL is held.
        let lent = columns.iter().map(|(name, cells)| (name, cells));
        let made = py.detach(|| feedline::Manifest::from_columns(lent, folder, id_column.column()));
        made.map(Self).raising()
    }

    fn with_options(
        &self,
        classes: Option<Vec<String>>,
        label_separator: Option<char>,
        label_pattern: Option<&str>,
        byte_limit: Option<u64>,
        exact_ids: bool,
    ) -> Self {
        let mut manifest = self.0.clone();
        if exact_ids {
            manifest = manifest.exact_ids();
        }
        if let Some(classes) = classes {
            manifest = manifest.with_classes(&classes);
        }
        if let Some(separator) = label_separator {
            manifest = manifest.label_separator(separator);
        }
        if let Some(pattern) = label_pattern {
            manifest = manifest.label_pattern(pattern);
        }
        if let Some(bytes) = byte_limit {
            manifest = manifest.byte_limit(bytes);
        }
        Self(manifest)
    }

    fn names(&self) -> Vec<&str> {
        self.0.names().collect()
    }

    fn columns(&self) -> Vec<&str> {
        self.0.columns().collect()
    }

    fn classes(&self, column: NameOrPosition) -> PyResult<Vec<String>> {
        self.0.classes(column.column()).raising()
    }

    fn labels(&self, column: NameOrPosition) -> PyResult<Vec<Vec<usize>>> {
        self.0.labels(column.column()).raising()
    }

    fn cropped(&self, columns: Vec<NameOrPosition>, format: &str) -> PyResult<Self> {
        let columns: Vec<_> = columns.iter().map(NameOrPosition::column).collect();
        self.0
            .clone()
            .cropped(&columns, box_format(format)?)
            .map(Self)
            .raising()
    }

    fn labelled(&self, column: NameOrPosition, fields: Vec<TypedColumn>) -> PyResult<Pipeline> {
        if let Some(manifest) = with_fields(&self.0, &fields)? {
            let samples = manifest.labelled(column.column()).raising()?;
            return pipeline_of(&samples, |(class, fields)| {
                Label::Class(class).with_fields(&fields)
            });
        }
        pipeline_of(&self.0.labelled(column.column()).raising()?, Label::Class)
    }

    fn multi_labelled(
        &self,
        column: NameOrPosition,
        fields: Vec<TypedColumn>,
    ) -> PyResult<Pipeline> {
        if let Some(manifest) = with_fields(&self.0, &fields)? {
            let samples = manifest.multi_labelled(column.column()).raising()?;
            return pipeline_of(&samples, |(classes, fields)| {
                Label::Classes(classes).with_fields(&fields)
            });
        }
        pipeline_of(
            &self.0.multi_labelled(column.column()).raising()?,
            Label::Classes,
        )
    }

    fn valued(
        &self,
        columns: Vec<NameOrPosition>,
        missing: Option<f64>,
        fields: Vec<TypedColumn>,
    ) -> PyResult<Pipeline> {
        let mut manifest = self.0.clone();
        if let Some(value) = missing {
            manifest = manifest.missing_value(value);
        }
        let columns: Vec<_> = columns.iter().map(NameOrPosition::column).collect();
        if let Some(manifest) = with_fields(&manifest, &fields)? {
            let samples = manifest.valued(&columns).raising()?;
            return pipeline_of(&samples, |(values, fields)| {
                Label::Values(values).with_fields(&fields)
            });
        }
        pipeline_of(&manifest.valued(&columns).raising()?, Label::Values)
    }

    fn unlabelled(&self, fields: Vec<TypedColumn>) -> PyResult<Pipeline> {
        if let Some(manifest) = with_fields(&self.0, &fields)? {
            return pipeline_of(&manifest.unlabelled(), |((), fields)| {
                Label::None.with_fields(&fields)
            });
        }
        pipeline_of(&self.0.unlabelled(), |()| Label::None)
    }
}

/// A field's column, and the name of its Python type if that is known.
///
/// In Python: `tuple[str | int, str | None]`
type TypedColumn = (NameOrPosition, Option<String>);

fn pipeline_of<L: Send + 'static>(
    samples: &Dataset<Sample<L>>,
    label: fn(L) -> Label,
) -> PyResult<Pipeline> {
    Pipeline::of(Elements::labelled(samples, label))
}

/// Returns `None` if no field is asked for.
fn with_fields(
    manifest: &feedline::Manifest,
    fields: &[TypedColumn],
) -> PyResult<Option<ManifestWithFields>> {
    if fields.is_empty() {
        return Ok(None);
    }
    let mut typed = Vec::new();
    for (column, python_type) in fields {
        typed.push((column.column(), field_type(python_type.as_deref())?));
    }
    let with_fields = manifest.with_typed_fields(&typed).raising()?;
    if with_fields.field_names().any(|name| name == CLASS_KEY) {
        return Err(invalid(format!(
            "fields: the key '{CLASS_KEY}' is the sample's own label: leave it out, or rename \
             that column"
        )));
    }
    Ok(Some(with_fields))
}

fn field_type(python_type: Option<&str>) -> PyResult<FieldType> {
    match python_type {
        None => Ok(FieldType::Inferred),
        Some("int") => Ok(FieldType::Integer),
        Some("float") => Ok(FieldType::Float),
        Some("str") => Ok(FieldType::Text),
        Some(other) => Err(invalid(format!(
            "fields: a column's type is int, float or str, not {other}"
        ))),
    }
}

fn box_format(name: &str) -> PyResult<BoxFormat> {
    match name.to_ascii_lowercase().as_str() {
        "xyxy" => Ok(BoxFormat::Xyxy),
        "xywh" => Ok(BoxFormat::Xywh),
        "cxcywh" => Ok(BoxFormat::Cxcywh),
        _ => Err(invalid(format!(
            "cropped: the format is \"xyxy\", \"xywh\" or \"cxcywh\", not {name:?}"
        ))),
    }
}
