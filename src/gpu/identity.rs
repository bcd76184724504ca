//! What tells one card from another, whichever API describes it.

use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Identity {
    /// Vulkan and CUDA give a card the same one.
    pub uuid: Option<[u8; 16]>,
    pub address: Option<PciAddress>,
}

/// Its order is that of `CUDA_DEVICE_ORDER=PCI_BUS_ID`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PciAddress {
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
    pub function: u32,
}

impl Identity {
    /// Whether `name` is the UUID or a start of it, as `nvidia-smi` writes it: `GPU-8932f937-d72c`.
    pub fn is_called(&self, name: &str) -> bool {
        let (Some(uuid), Some(digits)) = (self.uuid, name.strip_prefix("GPU-")) else { return false };
        let digits = digits.replace('-', "").to_ascii_lowercase();
        !digits.is_empty() && format!("{:032x}", u128::from_be_bytes(uuid)).starts_with(&digits)
    }
}

impl PciAddress {
    /// Drivers differ in letter case and in leading zeros.
    pub fn parse(text: &str) -> Option<Self> {
        let numbers = text.split([':', '.']).map(|part| u32::from_str_radix(part, 16).ok());
        let [domain, bus, device, function] = numbers.collect::<Option<Vec<_>>>()?.try_into().ok()?;
        Some(Self { domain, bus, device, function })
    }
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04x}:{:02x}:{:02x}.{:x}", self.domain, self.bus, self.device, self.function)
    }
}
