//! A sample as Python's functions see it.

use feedline::__python::bytes_of_sample;
use feedline::Image;
use pyo3::IntoPyObjectExt;
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyType};

use super::label::Label;
use crate::interpreter::errors::{Raising, printable};
use crate::interpreter::package::{Callable, PIXELS_OF};
use crate::interpreter::types::{ImageLike, NdArray};

static DEEP_COPY: Callable = Callable::new("copy", "deepcopy");
static NUMPY_NDARRAY: Callable = Callable::new("numpy", "ndarray");

pub type AnySample = feedline::Sample<Label>;

/// An image, its label and its name.
///
/// The image is the bytes of an image file, or an array of uint8 or uint16, H×W or
/// H×W×C.
#[pyclass(frozen, module = "feedline")]
pub struct Sample(pub AnySample);

impl Sample {
    /// The bytes that a sample's image, in whatever form it is, and its label take.
    pub fn weight_of(sample: &AnySample) -> usize {
        bytes_of_sample(sample) + sample.label().heap_bytes()
    }
}

#[pymethods]
impl Sample {
    #[new]
    #[pyo3(signature = (name, image, label = None))]
    pub fn new(
        name: &str,
        image: &ImageLike<'_>,
        label: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let label = match label {
            Some(label) => Label::of(label)?,
            None => Label::None,
        };
        if let Ok(file) = image.cast::<PyBytes>() {
            return Ok(Self(AnySample::encoded(
                name,
                file.as_bytes().to_vec(),
                label,
            )));
        }
        Ok(Self(AnySample::new(name, image_of(image)?, label)))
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
    fn image<'py>(&self, py: Python<'py>) -> PyResult<NdArray<'py>> {
        let image = self.0.image().raising()?;
        let shape = (image.height(), image.width(), image.channels());
        let dtype = format!("uint{}", image.bits());
        NUMPY_NDARRAY.call(py, (shape, dtype, PyByteArray::new(py, bytes_of(image))))
    }

    /// The bytes of the image file, or None once it is decoded.
    #[getter]
    fn encoded_bytes(&self) -> Option<&[u8]> {
        self.0.encoded_bytes()
    }

    /// The bytes that its image takes.
    #[getter]
    fn nbytes(&self) -> usize {
        if let Some(file) = self.0.encoded_bytes() {
            return file.len();
        }
        self.0.image().map_or(0, |image| bytes_of(image).len())
    }

    /// Returns the same sample with another decoded image.
    fn with_image(&self, image: &ImageLike<'_>) -> PyResult<Self> {
        Ok(Self(self.0.clone().with_image(image_of(image)?)))
    }

    /// Returns the same sample with another label.
    fn with_label(&self, label: &Bound<'_, PyAny>) -> PyResult<Self> {
        let label = Label::of(label)?;
        Ok(Self(self.0.clone().map_label(|_| label)))
    }

    /// Only the label can be changed in place, so the copy shares the image.
    fn __deepcopy__(&self, memo: &Bound<'_, PyAny>) -> PyResult<Self> {
        let Label::Object(label) = self.0.label() else {
            return Ok(Self(self.0.clone()));
        };
        let py = memo.py();
        self.with_label(&DEEP_COPY.call(py, (label.bind(py), memo))?)
    }

    fn __sizeof__(&self) -> usize {
        Self::weight_of(&self.0)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        // The name may be a URL with a secret.
        let name = printable(&format!("{:?}", self.name()));
        Ok(format!("Sample({name}, label={})", self.label(py)?.repr()?))
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyType>, Bound<'py, PyAny>)> {
        let image = match self.encoded_bytes() {
            Some(file) => file.into_bound_py_any(py)?,
            None => self.image(py)?,
        };
        let arguments = (self.name(), image, self.label(py)?);
        Ok((py.get_type::<Self>(), arguments.into_bound_py_any(py)?))
    }
}

fn bytes_of(image: &Image) -> &[u8] {
    match image.as_u16() {
        Some(words) => bytemuck::cast_slice(words),
        None => image.as_u8().unwrap_or_default(),
    }
}

fn image_of(value: &ImageLike<'_>) -> PyResult<Image> {
    let py = value.py();
    // Python has checked that this is H×W×C, and of one of the two types.
    let array = PIXELS_OF.call(py, (value,))?;
    let (height, width, channels) = array.getattr("shape")?.extract()?;
    if let Ok(bytes) = PyBuffer::<u8>::get(&array) {
        return Image::from_u8([height, width], channels, &bytes.to_vec(py)?).raising();
    }
    let words = PyBuffer::<u16>::get(&array)?;
    Image::from_u16([height, width], channels, &words.to_vec(py)?).raising()
}
