//! Samples and their labels, which stay Rust values until Python asks for them.

use feedline::Image;
use pyo3::IntoPyObjectExt;
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyInt, PyString, PyType};
use serde::{Deserialize, Serialize};

use crate::errors::Raising;
use crate::object::Object;

pub type AnySample = feedline::Sample<Label>;

/// The variants' numbers are stored in disk caches: add new ones last.
#[derive(Clone, Serialize, Deserialize)]
pub enum Label {
    None,
    Class(usize),
    Classes(Vec<usize>),
    Values(Vec<f64>),
    Fields(feedline::Fields),
    Object(Object),
}

impl Label {
    pub fn of(value: &Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(fields) = value.cast::<Fields>() {
            return Ok(Self::Fields(fields.get().0.clone()));
        }
        Ok(match value.extract() {
            _ if value.is_none() => Self::None,
            Ok(class) if value.is_exact_instance_of::<PyInt>() => Self::Class(class),
            _ => Self::Object(Object::new(value.py(), value)?),
        })
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::None | Self::Class(_) => 0,
            Self::Classes(classes) => size_of_val(&classes[..]),
            Self::Values(values) => size_of_val(&values[..]),
            Self::Fields(fields) => feedline::__python::bytes_of_fields(fields),
            Self::Object(object) => object.bytes,
        }
    }

    pub fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self::None => Ok(py.None().into_bound(py)),
            Self::Class(class) => class.into_bound_py_any(py),
            Self::Classes(classes) => classes.into_bound_py_any(py),
            Self::Values(values) => py.import("numpy")?.call_method1("array", (values,)),
            Self::Fields(fields) => Fields(fields.clone()).into_bound_py_any(py),
            Self::Object(object) => Ok(object.bind(py).clone()),
        }
    }
}

pub fn bytes_of(sample: &AnySample) -> usize {
    let decoded = || {
        sample.image().map_or(0, |image| image.height() * image.width() * image.channels() * image.bits() / 8)
    };
    sample.encoded_bytes().map_or_else(decoded, <[u8]>::len)
}

/// An image, its label and its name.
///
/// The image is the bytes of an image file, or an array of uint8 or uint16, H×W or H×W×C.
#[pyclass(frozen, module = "feedline")]
pub struct Sample(pub AnySample);

impl Sample {
    pub fn weight(&self) -> usize {
        bytes_of(&self.0) + self.0.label().heap_bytes()
    }
}

#[pymethods]
impl Sample {
    #[new]
    #[pyo3(signature = (name, image, label=None))]
    pub fn new(name: &str, image: &Bound<'_, PyAny>, label: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let label = label.map_or(Ok(Label::None), Label::of)?;
        Ok(Self(match image.cast::<PyBytes>() {
            Ok(file) => AnySample::encoded(name, file.as_bytes().to_vec(), label),
            Err(_) => AnySample::new(name, image_of(image)?, label),
        }))
    }

    /// Its path relative to the dataset's folder, or its record's key.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// Its label.
    #[getter]
    fn label<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.0.label().to_python(py)
    }

    /// A copy of the decoded image, H×W×C.
    #[getter]
    fn image<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let image = self.0.image().raising()?;
        let bytes = image.as_u16().map_or(image.as_u8().unwrap_or_default(), bytemuck::cast_slice);
        let shape = (image.height(), image.width(), image.channels());
        py.import("numpy")?
            .call_method1("ndarray", (shape, format!("uint{}", image.bits()), PyByteArray::new(py, bytes)))
    }

    /// The bytes of the image file; None once it is decoded.
    #[getter]
    fn encoded_bytes(&self) -> Option<&[u8]> {
        self.0.encoded_bytes()
    }

    /// The bytes that its image takes.
    #[getter]
    fn nbytes(&self) -> usize {
        bytes_of(&self.0)
    }

    /// The same sample with another decoded image.
    fn with_image(&self, image: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self(self.0.clone().with_image(image_of(image)?)))
    }

    /// The same sample with another label.
    fn with_label(&self, label: &Bound<'_, PyAny>) -> PyResult<Self> {
        let label = Label::of(label)?;
        Ok(Self(self.0.clone().map_label(|_| label)))
    }

    /// Only the label can be changed in place, so the copy shares the image.
    fn __deepcopy__(&self, memo: &Bound<'_, PyAny>) -> PyResult<Self> {
        let Label::Object(label) = self.0.label() else { return Ok(Self(self.0.clone())) };
        let py = memo.py();
        self.with_label(&py.import("copy")?.call_method1("deepcopy", (label.bind(py), memo))?)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("Sample({:?}, label={})", self.name(), self.label(py)?.repr()?))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, Bound<'py, PyAny>)> {
        let image = self.encoded_bytes().map_or_else(|| self.image(py), |file| file.into_bound_py_any(py))?;
        Ok((py.get_type::<Self>(), (self.name(), image, self.label(py)?).into_bound_py_any(py)?))
    }
}

fn image_of(value: &Bound<'_, PyAny>) -> PyResult<Image> {
    let py = value.py();
    if value.is_instance_of::<PyString>() || value.hasattr("__fspath__")? {
        let cure = "for paths, use Manifest.from_columns";
        return Err(PyTypeError::new_err(format!(
            "an image is a file's bytes (not its path), or an array: {cure}"
        )));
    }
    // NumPy would take a Pillow image's palette indices, or its other channels, for grey or RGB.
    let mode = value.getattr("mode").and_then(|mode| mode.extract::<String>());
    let value = match mode.as_deref() {
        Err(_) | Ok("RGB" | "L" | "I;16" | "I" | "F") => value.clone(),
        Ok(_) => value.call_method1("convert", ("RGB",))?,
    };
    let array = py.import("numpy")?.call_method1("asarray", (value,))?;
    // A buffer of big-endian words would be taken as it is.
    let native = array.getattr("dtype")?.call_method1("newbyteorder", ("=",))?;
    let array = py.import("numpy")?.call_method1("asarray", (array, native))?;
    let shape: Vec<usize> = array.getattr("shape")?.extract()?;
    let unfit = || {
        let dtype = array.getattr("dtype").map(|dtype| dtype.to_string()).unwrap_or_default();
        PyTypeError::new_err(format!(
            "an image is a file's bytes (not its path), or an array of uint8 or uint16, H×W or H×W×C; \
             this is of {dtype} and {shape:?}"
        ))
    };
    let (size, channels) = match shape[..] {
        [height, width] => ([height, width], 1),
        [height, width, channels] => ([height, width], channels),
        _ => return Err(unfit()),
    };
    match (PyBuffer::<u8>::get(&array), PyBuffer::<u16>::get(&array)) {
        (Ok(bytes), _) => Image::from_u8(size, channels, &bytes.to_vec(py)?).raising(),
        (_, Ok(words)) => Image::from_u16(size, channels, &words.to_vec(py)?).raising(),
        _ => Err(unfit()),
    }
}

/// What a record holds besides its image. Asking for a field that is missing is an error that
/// lists those there are. A null within a list is NaN to `floats`, empty to `texts`, and an error to `integers`.
#[pyclass(frozen, module = "feedline")]
pub struct Fields(feedline::Fields);

#[pymethods]
impl Fields {
    /// The fields' names.
    #[getter]
    fn names(&self) -> Vec<&str> {
        self.0.names().collect()
    }

    /// A field that holds one string of bytes.
    fn bytes(&self, name: &str) -> PyResult<&[u8]> {
        self.0.bytes(name).raising()
    }

    /// A field that holds one string of UTF-8.
    fn text(&self, name: &str) -> PyResult<&str> {
        self.0.text(name).raising()
    }

    /// A field that holds any number of strings of UTF-8.
    fn texts(&self, name: &str) -> PyResult<Vec<&str>> {
        self.0.texts(name).raising()
    }

    /// A field of integers, or of text that spells them.
    fn integers(&self, name: &str) -> PyResult<Vec<i64>> {
        self.0.integers(name).raising()
    }

    /// A field of numbers, or of text that spells them.
    fn floats(&self, name: &str) -> PyResult<Vec<f64>> {
        self.0.floats(name).raising()
    }

    fn __deepcopy__(&self, _memo: &Bound<'_, PyAny>) -> Self {
        Self(self.0.clone())
    }

    fn __repr__(&self) -> String {
        format!("Fields({:?})", self.0)
    }
}
