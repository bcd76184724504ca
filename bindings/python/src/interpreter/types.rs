//! Names for the Python types that pyo3 knows only as `PyAny` or as text.
//!
//! `scripts/native_stub.py` takes a type's annotation from a line of this form.

use pyo3::prelude::*;

/// In Python: `NDArray[Any]`
pub type NdArray<'py> = Bound<'py, PyAny>;

/// In Python: `builtins.bytes | ArrayLike`
pub type ImageLike<'py> = Bound<'py, PyAny>;

/// In Python: `np.dtype[Any]`
pub type NumpyDType<'py> = Bound<'py, PyAny>;

/// In Python: `tuple[int, ...]`
pub type Shape<'py> = Bound<'py, pyo3::types::PyTuple>;

/// In Python: `Callable[..., object]`
pub type Function = Py<PyAny>;

/// In Python: `BaseException`
pub type Exception<'py> = Bound<'py, PyAny>;

/// In Python: `Literal["nchw", "nhwc"]`
pub type LayoutName = &'static str;
