//! Loads CUDA's driver, and asks it which cards it shows this process.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

use libloading::Library;

use super::identity::{Identity, PciAddress};
use crate::pipeline::runtime::ranks;

/// Not `libcuda.so`, which may be the toolkit's stub for linking.
const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
const SUCCESS: c_int = 0;
const NO_DEVICE: c_int = 100;

// SAFETY: it is NVIDIA's driver. It stays loaded, because it starts threads.
static DRIVER: LazyLock<Option<Library>> = LazyLock::new(|| unsafe { Library::new(LIBRARY) }.ok());

// As cuda.h has them.
type Init = unsafe extern "system" fn(c_uint) -> c_int;
type GetCount = unsafe extern "system" fn(*mut c_int) -> c_int;
type GetDevice = unsafe extern "system" fn(*mut c_int, c_int) -> c_int;
type GetText = unsafe extern "system" fn(*mut c_char, c_int, c_int) -> c_int;
type GetUuid = unsafe extern "system" fn(*mut [u8; 16], c_int) -> c_int;
type GetContextState = unsafe extern "system" fn(c_int, *mut c_uint, *mut c_int) -> c_int;

/// One of CUDA's devices.
pub(super) struct CudaCard {
    pub name: String,
    pub identity: Identity,
    /// Whether the process has its primary context, as PyTorch has of a card that it uses.
    is_in_use: bool,
}

pub(super) fn is_installed() -> bool {
    DRIVER.is_some()
}

/// The address of one of the driver's functions, which stays valid for as long as the process runs.
pub(crate) fn function(name: &str) -> Option<*const c_void> {
    // SAFETY: any symbol has an address, and nothing is read from it.
    unsafe { typed(name) }
}

/// # Safety
///
/// `F` must be the symbol's type.
unsafe fn typed<F: Copy>(name: &str) -> Option<F> {
    // SAFETY: the caller knows the type, and the library is never unloaded.
    unsafe { DRIVER.as_ref()?.get::<F>(name.as_bytes()).ok().map(|symbol| *symbol) }
}

/// Starts the driver, which a child of `fork` then cannot use, and lists the cards; `None` if it does not work.
pub(super) fn start() -> Option<Vec<CudaCard>> {
    // SAFETY: the type is cuda.h's, and the flags must be 0.
    match unsafe { typed::<Init>("cuInit")?(0) } {
        SUCCESS => cards_if_started(),
        NO_DEVICE => Some(Vec::new()),
        _ => None,
    }
}

/// The cards in CUDA's order, if something in this process has started the driver.
pub(super) fn cards_if_started() -> Option<Vec<CudaCard>> {
    let mut count = 0;
    // SAFETY: the type is cuda.h's. Before `cuInit` it only returns an error.
    if unsafe { typed::<GetCount>("cuDeviceGetCount")?(&mut count) } != SUCCESS {
        return None;
    }
    (0..count).map(card_at).collect()
}

fn card_at(index: c_int) -> Option<CudaCard> {
    let mut device = 0;
    let mut uuid = [0; 16];
    let mut flags = 0;
    let mut is_active = 0;
    // SAFETY: the types are cuda.h's, and each call writes only the values that it is given.
    let has_uuid = unsafe {
        if typed::<GetDevice>("cuDeviceGet")?(&mut device, index) != SUCCESS {
            return None;
        }
        typed::<GetContextState>("cuDevicePrimaryCtxGetState")?(device, &mut flags, &mut is_active);
        typed::<GetUuid>("cuDeviceGetUuid")?(&mut uuid, device) == SUCCESS
    };
    let address = text_of(device, "cuDeviceGetPCIBusId").and_then(|text| PciAddress::parse(&text));
    Some(CudaCard {
        name: text_of(device, "cuDeviceGetName")?,
        identity: Identity { uuid: has_uuid.then_some(uuid), address },
        is_in_use: is_active != 0,
    })
}

fn text_of(device: c_int, getter: &str) -> Option<String> {
    let mut text = [0_u8; 256];
    // SAFETY: both getters have this type in cuda.h, and write no more than the length that they are given.
    if unsafe { typed::<GetText>(getter)?(text.as_mut_ptr().cast(), text.len() as c_int, device) } != SUCCESS
    {
        return None;
    }
    Some(CStr::from_bytes_until_nul(&text).ok()?.to_string_lossy().into_owned())
}

/// The index of the card that this process trains on.
///
/// That is the local rank's, unless the process leaves it alone and uses one other, as under Lightning's
/// `devices=[2, 3]`. Card 0 does not count as another, since ranks often touch it by accident.
pub(super) fn trainers_index(cards: &[CudaCard]) -> usize {
    let of_rank = ranks::local().own % cards.len().max(1);
    let used: Vec<_> = (0..cards.len()).filter(|&index| cards[index].is_in_use).collect();
    match used[..] {
        [0, other] if of_rank != 0 => other,
        [other] if other != 0 => other,
        _ => of_rank,
    }
}

/// As [`trainers_index`], once the driver has been started.
pub(crate) fn trainers_card() -> usize {
    trainers_index(&cards_if_started().unwrap_or_default())
}
