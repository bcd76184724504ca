//! The functions of CUDA's driver that the hand-off calls, from the library that the core loads.
//!
//! cudarc gives only the types. Its own loader tries `libcuda.so` first, which may be the toolkit's
//! stub.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

use cudarc::driver::sys::{
    CUDA_EXTERNAL_MEMORY_BUFFER_DESC, CUDA_EXTERNAL_MEMORY_HANDLE_DESC, CUcontext, CUdevice,
    CUdeviceptr, CUevent, CUexternalMemory, CUstream, CUstreamCaptureMode, CUstreamCaptureStatus,
};
use feedline::__python::{cuda_function, device_error};
use feedline::Result;

const NO_DRIVER: &str =
    "CUDA's driver was not found: install NVIDIA's, and give a container the card with `--gpus`";
const IS_A_STUB: &str =
    "libcuda.so.1 is the toolkit's stub: take its `stubs` folder off LD_LIBRARY_PATH";

/// A `CUresult`. It is no enum, since a newer driver may return codes that cudarc does not list.
pub type Status = c_int;
pub const SUCCESS: Status = 0;
const STUB_LIBRARY: Status = 34;
pub const NOT_READY: Status = 600;

/// Declares a `Library` with a pointer to each function, and `load`, which finds them.
macro_rules! functions {
    ($($name:ident($($argument:ty),*);)*) => {
        #[expect(non_snake_case, reason = "they are the driver's symbols")]
        #[cfg_attr(not(unix), allow(dead_code, reason = "memory is shared only there"))]
        pub struct Library {
            $(pub $name: unsafe extern "system" fn($($argument),*) -> Status,)*
        }

        fn load() -> Result<Library> {
            Ok(Library {
                // SAFETY: the address is that function's, whose type this is in cuda.h.
                $($name: unsafe {
                    type Function = unsafe extern "system" fn($($argument),*) -> Status;
                    std::mem::transmute::<*const c_void, Function>(address_of(stringify!($name))?)
                },)*
            })
        }
    };
}

functions! {
    cuInit(c_uint);
    cuGetErrorString(Status, *mut *const c_char);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut CUdevice, c_int);
    cuDeviceGetName(*mut c_char, c_int, CUdevice);
    cuDeviceGetUuid(*mut [u8; 16], CUdevice);
    cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    cuCtxPushCurrent_v2(CUcontext);
    cuCtxPopCurrent_v2(*mut CUcontext);
    cuThreadExchangeStreamCaptureMode(*mut CUstreamCaptureMode);
    cuStreamCreate(*mut CUstream, c_uint);
    cuStreamIsCapturing(CUstream, *mut CUstreamCaptureStatus);
    cuStreamSynchronize(CUstream);
    cuEventCreate(*mut CUevent, c_uint);
    cuEventRecord(CUevent, CUstream);
    cuEventQuery(CUevent);
    cuEventSynchronize(CUevent);
    cuEventDestroy_v2(CUevent);
    cuMemAlloc_v2(*mut CUdeviceptr, usize);
    cuMemFree_v2(CUdeviceptr);
    cuMemHostRegister_v2(*mut c_void, usize, c_uint);
    cuMemHostUnregister(*mut c_void);
    cuMemcpyHtoDAsync_v2(CUdeviceptr, *const c_void, usize, CUstream);
    cuMemcpyDtoHAsync_v2(*mut c_void, CUdeviceptr, usize, CUstream);
    cuImportExternalMemory(*mut CUexternalMemory, *const CUDA_EXTERNAL_MEMORY_HANDLE_DESC);
    cuExternalMemoryGetMappedBuffer(
        *mut CUdeviceptr, CUexternalMemory, *const CUDA_EXTERNAL_MEMORY_BUFFER_DESC
    );
    cuDestroyExternalMemory(CUexternalMemory);
}

fn address_of(name: &str) -> Result<*const c_void> {
    cuda_function(name).ok_or_else(|| match name {
        "cuInit" => device_error(NO_DRIVER.into()),
        _ => device_error(format!("CUDA's driver has no {name}: install a newer one")),
    })
}

pub fn library() -> Result<&'static Library> {
    static LIBRARY: LazyLock<Result<Library>> = LazyLock::new(load);
    LIBRARY.as_ref().map_err(Clone::clone)
}

/// Makes an error that names the function, unless it succeeded.
pub fn check(function: &str, status: Status) -> Result<()> {
    match status {
        SUCCESS => return Ok(()),
        STUB_LIBRARY => return Err(device_error(IS_A_STUB.into())),
        _ => {}
    }
    let mut text = std::ptr::null();
    // SAFETY: on success, it gives a text that ends in a NUL and lives as long as the driver.
    let reason = unsafe {
        match (library()?.cuGetErrorString)(status, &mut text) {
            SUCCESS => CStr::from_ptr(text).to_string_lossy().into_owned(),
            _ => format!("error {status}"),
        }
    };
    Err(device_error(format!("CUDA's {function} failed: {reason}")))
}
