//! What tells one card from another, whichever API describes it.

use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct CardIdentity {
    /// Vulkan and CUDA give a card the same UUID.
    pub uuid: Option<[u8; 16]>,
    pub address: Option<PciAddress>,
}

/// A card's place on the PCI bus. The order is that of `CUDA_DEVICE_ORDER=PCI_BUS_ID`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct PciAddress {
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
    pub function: u32,
}

impl CardIdentity {
    pub fn has_same_uuid(&self, other: &Self) -> bool {
        self.uuid.is_some() && self.uuid == other.uuid
    }

    pub fn has_same_address(&self, other: &Self) -> bool {
        self.address.is_some() && self.address == other.address
    }

    /// Whether `name` is the UUID or a start of it, as `nvidia-smi` writes it: `GPU-8932f937-d72c`.
    pub fn is_called(&self, name: &str) -> bool {
        let Some(uuid) = self.uuid else {
            return false;
        };
        let Some(digits) = name.strip_prefix("GPU-") else {
            return false;
        };
        let digits = digits.replace('-', "").to_ascii_lowercase();
        let own_digits = format!("{:032x}", u128::from_be_bytes(uuid));
        !digits.is_empty() && own_digits.starts_with(&digits)
    }
}

impl PciAddress {
    /// Reads text such as `0000:3b:00.0`. Drivers differ in letter case and in leading zeros, so
    /// their texts cannot be compared.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers = Vec::new();
        for part in text.split([':', '.']) {
            numbers.push(u32::from_str_radix(part, 16).ok()?);
        }
        let [domain, bus, device, function] = numbers.try_into().ok()?;
        Some(Self {
            domain,
            bus,
            device,
            function,
        })
    }
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:04x}:{:02x}:{:02x}.{:x}",
            self.domain, self.bus, self.device, self.function
        )
    }
}
