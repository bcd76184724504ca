//! Loads CUDA's driver, and asks it which cards it shows this process.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::sync::LazyLock;

use libloading::Library;

use super::identity::{CardIdentity, PciAddress};
use crate::pipeline::runtime::ranks;

/// It is not `libcuda.so`, which may be the toolkit's stub for linking.
const LIBRARY: &str = if cfg!(windows) {
    "nvcuda.dll"
} else {
    "libcuda.so.1"
};
const SUCCESS: c_int = 0;
const NO_DEVICE: c_int = 100;

// SAFETY: it is NVIDIA's driver. It stays loaded, because it starts threads.
static DRIVER: LazyLock<Option<Library>> = LazyLock::new(|| unsafe { Library::new(LIBRARY) }.ok());

// The functions' types, as cuda.h has them.
type CudaInit = unsafe extern "system" fn(c_uint) -> c_int;
type GetCount = unsafe extern "system" fn(*mut c_int) -> c_int;
type GetDevice = unsafe extern "system" fn(*mut c_int, c_int) -> c_int;
type GetText = unsafe extern "system" fn(*mut c_char, c_int, c_int) -> c_int;
type GetUuid = unsafe extern "system" fn(*mut [u8; 16], c_int) -> c_int;
type GetContextState = unsafe extern "system" fn(c_int, *mut c_uint, *mut c_int) -> c_int;

/// One of CUDA's devices.
pub(super) struct CudaCard {
    pub name: String,
    pub identity: CardIdentity,
    /// Whether the process has its primary context, as PyTorch has of a card that it uses.
    is_in_use: bool,
}

pub(super) fn is_installed() -> bool {
    DRIVER.is_some()
}

/// Returns the address of one of the driver's functions. It stays valid while the process runs.
pub(crate) fn function(name: &str) -> Option<*const c_void> {
    // SAFETY: any symbol has an address, and nothing is read from it.
    unsafe { typed(name) }
}

/// Returns one of the driver's functions, if the driver is installed and has it.
///
/// # Safety
///
/// `F` must be the symbol's type.
unsafe fn typed<F: Copy>(name: &str) -> Option<F> {
    let driver = DRIVER.as_ref()?;
    // SAFETY: the caller knows the type, and the library is never unloaded.
    let symbol = unsafe { driver.get::<F>(name.as_bytes()) }.ok()?;
    Some(*symbol)
}

/// Starts the driver and lists the cards. Returns `None` if the driver does not work.
///
/// After this, a child of `fork` cannot use CUDA.
pub(super) fn start() -> Option<Vec<CudaCard>> {
    // SAFETY: the type is cuda.h's, and the flags must be 0.
    match unsafe { typed::<CudaInit>("cuInit")?(0) } {
        SUCCESS => cards_if_started(),
        NO_DEVICE => Some(Vec::new()),
        _ => None,
    }
}

/// Returns the cards in CUDA's order, if something in this process has started the driver.
pub(super) fn cards_if_started() -> Option<Vec<CudaCard>> {
    let mut count = 0;
    // SAFETY: the type is cuda.h's. Before `cuInit` it only returns an error.
    let status = unsafe { typed::<GetCount>("cuDeviceGetCount")?(&mut count) };
    if status != SUCCESS {
        return None;
    }
    (0..count).map(card_at).collect()
}

fn card_at(index: c_int) -> Option<CudaCard> {
    let mut device = 0;
    // SAFETY: the type is cuda.h's, and the call writes only the value that it is given.
    let status = unsafe { typed::<GetDevice>("cuDeviceGet")?(&mut device, index) };
    if status != SUCCESS {
        return None;
    }
    let address = text_of(device, "cuDeviceGetPCIBusId").and_then(|text| PciAddress::parse(&text));
    Some(CudaCard {
        name: text_of(device, "cuDeviceGetName")?,
        identity: CardIdentity {
            uuid: uuid_of(device),
            address,
        },
        is_in_use: has_primary_context(device)?,
    })
}

fn uuid_of(device: c_int) -> Option<[u8; 16]> {
    let mut uuid = [0; 16];
    // SAFETY: the type is cuda.h's, and the call writes only the 16 bytes that it is given.
    let status = unsafe { typed::<GetUuid>("cuDeviceGetUuid")?(&mut uuid, device) };
    if status == SUCCESS { Some(uuid) } else { None }
}

fn has_primary_context(device: c_int) -> Option<bool> {
    let mut flags = 0;
    let mut is_active = 0;
    // SAFETY: the type is cuda.h's, and the call writes only the two values that it is given.
    unsafe {
        typed::<GetContextState>("cuDevicePrimaryCtxGetState")?(device, &mut flags, &mut is_active)
    };
    Some(is_active != 0)
}

/// Calls one of the two functions that give a text about a device.
fn text_of(device: c_int, getter: &str) -> Option<String> {
    let mut text = [0_u8; 256];
    let capacity = text.len() as c_int;
    // SAFETY: both getters have this type in cuda.h, and write no more than `capacity` bytes.
    let status = unsafe { typed::<GetText>(getter)?(text.as_mut_ptr().cast(), capacity, device) };
    if status != SUCCESS {
        return None;
    }
    let text = CStr::from_bytes_until_nul(&text).ok()?;
    Some(text.to_string_lossy().into_owned())
}

/// Returns the index of the card that this process trains on.
///
/// That is the local rank's card, unless the process leaves it alone and uses one other, as under
/// Lightning's `devices=[2, 3]`. Card 0 does not count as another, since ranks often touch it by
/// accident.
pub(super) fn trainers_index(cards: &[CudaCard]) -> usize {
    let of_rank = ranks::local().own % cards.len().max(1);
    let used: Vec<_> = (0..cards.len())
        .filter(|&index| cards[index].is_in_use)
        .collect();
    match used[..] {
        [0, other] if of_rank != 0 => other,
        [other] if other != 0 => other,
        _ => of_rank,
    }
}

/// Returns the index of the card that this process trains on, once the driver has been started.
pub(crate) fn trainers_card() -> usize {
    trainers_index(&cards_if_started().unwrap_or_default())
}
