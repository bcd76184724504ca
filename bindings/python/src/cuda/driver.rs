//! The few things that feedline asks of CUDA's driver, each owning what it made.
//!
//! Every call is made in the card's primary context, which PyTorch and JAX use too.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::Mutex;

use cudarc::driver::sys;
use feedline::__python::{Export, device_error};
use feedline::Result;

use super::library::{NOT_READY, check, library};
use crate::lock;

/// One of CUDA's devices. It stays open for as long as the process runs.
pub struct Card {
    pub index: usize,
    pub uuid: [u8; 16],
    /// Handles are kept as addresses, since pointers could not be sent to other threads.
    context: usize,
    // There are two streams, so that labels never wait behind the next batch's images.
    pub for_images: Stream,
    pub for_labels: Stream,
    process: u32,
}

/// A stream's handle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stream(pub usize);

/// A point in a stream's work.
pub struct Event {
    card: &'static Card,
    handle: usize,
}

/// Memory on the card: its own, or Vulkan's.
pub struct Allocation {
    card: &'static Card,
    pub address: u64,
    pub bytes: usize,
    /// The handle of the external memory, if it is Vulkan's.
    import: Option<usize>,
}

/// Keeps host memory page-locked. It must be dropped before that is freed.
pub struct Pin {
    card: &'static Card,
    address: usize,
}

/// Calls the driver's function, and makes an error that names it.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        library().and_then(|driver| {
            check(stringify!($function), (driver.$function)($($argument),*))
        })
    };
}

fn pointer<T>(address: usize) -> *mut T {
    with_exposed_provenance_mut(address)
}

pub fn count_cards() -> Result<usize> {
    let mut count = 0;
    // SAFETY: the flags must be 0, and the second call writes only the count.
    unsafe {
        call!(cuInit(0))?;
        call!(cuDeviceGetCount(&mut count))?;
    }
    Ok(count as usize)
}

pub fn check_index(index: usize) -> Result<()> {
    let count = count_cards()?;
    if index >= count {
        return Err(device_error(format!(
            "CUDA has no device {index}: it shows this process {count}"
        )));
    }
    Ok(())
}

fn device_at(index: usize) -> Result<sys::CUdevice> {
    check_index(index)?;
    let mut device = 0;
    // SAFETY: it writes only the device.
    unsafe { call!(cuDeviceGet(&mut device, index as i32)) }?;
    Ok(device)
}

pub fn name_of(index: usize) -> Result<String> {
    let device = device_at(index)?;
    let mut name = [0_u8; 256];
    // SAFETY: it writes no more than the length that it is given.
    unsafe {
        call!(cuDeviceGetName(
            name.as_mut_ptr().cast(),
            name.len() as i32,
            device
        ))
    }?;
    Ok(CStr::from_bytes_until_nul(&name)
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned())
}

impl Stream {
    /// The legacy default stream, whose events also wait for the per-thread default streams.
    pub const DEFAULT: Self = Self(1);
}

impl Card {
    pub fn open(index: usize) -> Result<&'static Self> {
        static OPEN: Mutex<BTreeMap<usize, &'static Card>> = Mutex::new(BTreeMap::new());
        let device = device_at(index)?;
        let mut open = lock(&OPEN);
        if let Some(card) = open.get(&index) {
            return Ok(card);
        }
        let mut uuid = [0; 16];
        let mut context = null_mut();
        // SAFETY: the device is the driver's. The context is never released.
        unsafe {
            call!(cuDeviceGetUuid(&mut uuid, device))?;
            call!(cuDevicePrimaryCtxRetain(&mut context, device))?;
        }
        let mut card = Self {
            index,
            uuid,
            context: context.expose_provenance(),
            for_images: Stream::DEFAULT,
            for_labels: Stream::DEFAULT,
            process: std::process::id(),
        };
        card.for_images = card.side_stream()?;
        card.for_labels = card.side_stream()?;
        Ok(open.entry(index).or_insert(Box::leak(Box::new(card))))
    }

    pub fn is_from_before_a_fork(&self) -> bool {
        self.process != std::process::id()
    }

    /// Runs driver calls, and leaves the thread as it was, since it may be the trainer's.
    fn enter<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.is_from_before_a_fork() {
            return Err(device_error(
                "CUDA was started before a fork: start the child with spawn".into(),
            ));
        }
        // SAFETY: the context is retained.
        unsafe { call!(cuCtxPushCurrent_v2(pointer(self.context))) }?;
        let outcome = with_relaxed_capture(calls);
        // SAFETY: it undoes the push, and writes only the handle.
        unsafe { call!(cuCtxPopCurrent_v2(&mut null_mut())) }?;
        outcome
    }

    /// Makes a stream that neither waits for the default stream nor holds it up.
    fn side_stream(&self) -> Result<Stream> {
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        let mut stream = null_mut();
        // SAFETY: it writes only the handle.
        self.enter(|| unsafe { call!(cuStreamCreate(&mut stream, flags)) })?;
        Ok(Stream(stream.expose_provenance()))
    }

    /// Records an event that passes when the work now on `stream` has ended.
    pub fn event_after(&'static self, stream: Stream) -> Result<Event> {
        // Waiting for it puts the thread to sleep, where it would otherwise spin.
        let flags = sys::CUevent_flags::CU_EVENT_BLOCKING_SYNC as u32
            | sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        let mut handle = null_mut();
        // SAFETY: the stream is ours, or one that its owner keeps for as long as the array.
        self.enter(|| unsafe {
            let mut status = sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
            call!(cuStreamIsCapturing(pointer(stream.0), &mut status))?;
            if status != sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE {
                return Err(device_error(
                    "the event would become part of a graph".into(),
                ));
            }
            call!(cuEventCreate(&mut handle, flags))?;
            // It is owned before it is recorded, so that a failure destroys it.
            let event = Event {
                card: self,
                handle: handle.expose_provenance(),
            };
            call!(cuEventRecord(handle, pointer(stream.0)))?;
            Ok(event)
        })
    }

    pub fn allocate(&'static self, bytes: usize) -> Result<Allocation> {
        let mut address = 0;
        // SAFETY: it writes only the address.
        self.enter(|| unsafe { call!(cuMemAlloc_v2(&mut address, bytes)) })?;
        Ok(Allocation {
            card: self,
            address,
            bytes,
            import: None,
        })
    }

    #[cfg(unix)]
    pub fn import(&'static self, export: &Export) -> Result<Allocation> {
        use std::os::fd::AsRawFd;
        let file = lock(&export.file).take().expect("memory is imported once");
        let handle = sys::CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
            type_: sys::CUexternalMemoryHandleType::CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
            handle: sys::CUDA_EXTERNAL_MEMORY_HANDLE_DESC_st__bindgen_ty_1 {
                fd: file.as_raw_fd(),
            },
            size: export.bytes,
            flags: sys::CUDA_EXTERNAL_MEMORY_DEDICATED,
            reserved: [0; 16],
        };
        let whole = sys::CUDA_EXTERNAL_MEMORY_BUFFER_DESC {
            offset: 0,
            size: export.bytes,
            flags: 0,
            reserved: [0; 16],
        };
        let mut import = null_mut();
        let mut address = 0;
        // SAFETY: the descriptor is Vulkan's, of a dedicated allocation of this size.
        self.enter(|| unsafe {
            call!(cuImportExternalMemory(&mut import, &handle))?;
            // The driver owns the descriptor from here on, and closes it.
            std::mem::forget(file);
            let mapped = call!(cuExternalMemoryGetMappedBuffer(
                &mut address,
                import,
                &whole
            ));
            if mapped.is_err() {
                drop(call!(cuDestroyExternalMemory(import)));
            }
            mapped
        })?;
        Ok(Allocation {
            card: self,
            address,
            bytes: export.bytes as usize,
            import: Some(import.expose_provenance()),
        })
    }

    #[cfg(not(unix))]
    pub fn import(&'static self, _: &Export) -> Result<Allocation> {
        Err(device_error("feedline imports memory only on Linux".into()))
    }

    pub fn pin(&'static self, memory: &[u8]) -> Result<Pin> {
        let address = memory.as_ptr().expose_provenance();
        let flags = sys::CU_MEMHOSTREGISTER_PORTABLE;
        // SAFETY: it changes no byte.
        self.enter(|| unsafe {
            call!(cuMemHostRegister_v2(pointer(address), memory.len(), flags))
        })?;
        Ok(Pin {
            card: self,
            address,
        })
    }

    /// Copies to the card, and waits until that has ended.
    pub fn upload(&'static self, values: &[u8], to: &Allocation, stream: Stream) -> Result<()> {
        assert!(values.len() <= to.bytes);
        // SAFETY: both sides hold as many bytes, and are borrowed until the copy has ended.
        self.enter(|| unsafe {
            call!(cuMemcpyHtoDAsync_v2(
                to.address,
                values.as_ptr().cast(),
                values.len(),
                pointer(stream.0)
            ))
        })?;
        self.finish(stream)
    }

    /// Copies the first `bytes` of an allocation to the host.
    pub fn download(&'static self, from: &Allocation, bytes: usize) -> Result<Vec<u8>> {
        assert!(bytes <= from.bytes);
        let mut values = vec![0_u8; bytes];
        let stream = self.for_labels;
        // SAFETY: as in `upload`.
        self.enter(|| unsafe {
            call!(cuMemcpyDtoHAsync_v2(
                values.as_mut_ptr().cast(),
                from.address,
                bytes,
                pointer(stream.0)
            ))
        })?;
        self.finish(stream)?;
        Ok(values)
    }

    /// Waits until the work on one of our streams has ended.
    fn finish(&'static self, stream: Stream) -> Result<()> {
        let waited = self.event_after(stream).and_then(|event| event.wait());
        if waited.is_ok() {
            return Ok(());
        }
        // A copy must not outlast its memory, even if there is no event to be had. This wait spins.
        // SAFETY: the stream is ours.
        self.enter(|| unsafe { call!(cuStreamSynchronize(pointer(stream.0))) })
    }
}

/// Runs driver calls in the mode in which an allocation or a wait does not spoil a graph that
/// another thread is capturing.
fn with_relaxed_capture<T>(calls: impl FnOnce() -> Result<T>) -> Result<T> {
    let mut mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: it swaps the thread's mode with this one.
    unsafe { call!(cuThreadExchangeStreamCaptureMode(&mut mode)) }?;
    let outcome = calls();
    // SAFETY: it swaps them back.
    unsafe { call!(cuThreadExchangeStreamCaptureMode(&mut mode)) }?;
    outcome
}

impl Event {
    pub fn has_passed(&self) -> Result<bool> {
        // SAFETY: the handle is this event's own.
        self.card.enter(
            || match unsafe { (library()?.cuEventQuery)(pointer(self.handle)) } {
                NOT_READY => Ok(false),
                status => check("cuEventQuery", status).map(|()| true),
            },
        )
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the handle is this event's own.
        self.card
            .enter(|| unsafe { call!(cuEventSynchronize(pointer(self.handle))) })
    }
}

// These fail only when the driver has gone or the context is lost. Then there is nothing to free.

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the handle is this event's own. It need not have passed.
        drop(
            self.card
                .enter(|| unsafe { call!(cuEventDestroy_v2(pointer(self.handle))) }),
        );
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: both are this allocation's own, and its readers have finished: see `memory.rs`.
        drop(self.card.enter(|| unsafe {
            call!(cuMemFree_v2(self.address))?;
            if let Some(import) = self.import {
                call!(cuDestroyExternalMemory(pointer(import)))?;
            }
            Ok(())
        }));
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        // SAFETY: it is the address that was registered, and no copy is under way.
        drop(
            self.card
                .enter(|| unsafe { call!(cuMemHostUnregister(pointer(self.address))) }),
        );
    }
}
