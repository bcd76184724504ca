//! Finds out which of AMD's cards ROCm shows this process, and in what order.

use std::fs;
use std::path::Path;

use super::identity::PciAddress;

/// The kernel's list of processors, which ROCm numbers in this order.
const TOPOLOGY: &str = "/sys/class/kfd/kfd/topology/nodes";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RocmCard {
    pub address: Option<PciAddress>,
    /// ROCm's UUID is this number, as 16 hexadecimal digits. It is 0 if the card has none.
    pub unique_id: u64,
}

/// The variables' lists that hide and reorder cards. The second picks from what the first leaves.
pub(super) struct RocmVisibility {
    runtime: Option<String>,
    hip: Option<String>,
    /// Whether a variable is set that only ROCm reads.
    pub names_rocm: bool,
}

impl RocmVisibility {
    pub fn from_environment() -> Self {
        let runtime = std::env::var("ROCR_VISIBLE_DEVICES").ok();
        let hip = std::env::var("HIP_VISIBLE_DEVICES").ok();
        let names_rocm = runtime.is_some() || hip.is_some();
        // HIP reads CUDA's variable if its own is not set.
        let hip = hip.or_else(|| std::env::var("CUDA_VISIBLE_DEVICES").ok());
        Self {
            runtime,
            hip,
            names_rocm,
        }
    }

    /// Whether either list is set.
    pub fn is_restricted(&self) -> bool {
        self.runtime.is_some() || self.hip.is_some()
    }

    /// Returns the indices of the visible cards, in the order in which HIP numbers them.
    pub fn visible(&self, cards: &[RocmCard]) -> Vec<usize> {
        let mut visible: Vec<_> = (0..cards.len()).collect();
        for list in [&self.runtime, &self.hip].into_iter().flatten() {
            let find = |entry: &str| match entry.strip_prefix("GPU-") {
                Some(digits) => visible
                    .iter()
                    .copied()
                    .find(|&index| cards[index].has_uuid(digits)),
                None => visible.get(entry.parse::<usize>().ok()?).copied(),
            };
            // A list ends at the first entry that is no card's.
            visible = list.split(',').map(str::trim).map_while(find).collect();
        }
        visible
    }
}

impl RocmCard {
    fn has_uuid(&self, digits: &str) -> bool {
        self.unique_id != 0
            && format!("{:016x}", self.unique_id).starts_with(&digits.to_ascii_lowercase())
    }
}

/// Returns the cards that the kernel lists. On other systems than Linux there are none.
pub(super) fn cards() -> Vec<RocmCard> {
    cards_in(Path::new(TOPOLOGY))
}

fn cards_in(topology: &Path) -> Vec<RocmCard> {
    let mut cards = Vec::new();
    for number in 0_usize.. {
        let node = topology.join(number.to_string());
        if !node.is_dir() {
            break;
        }
        // A container cannot read the properties of a card that it was not given.
        if let Ok(properties) = fs::read_to_string(node.join("properties")) {
            cards.extend(card_of(&properties));
        }
    }
    cards
}

/// Reads a node's properties, which are a name and a number on each line. A CPU gives `None`.
fn card_of(properties: &str) -> Option<RocmCard> {
    let number = |name: &str| {
        let value = properties
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))?;
        value.trim().parse::<u64>().ok()
    };
    if number("simd_count")? == 0 {
        return None;
    }
    // The bus, the device and the function are packed into one number, as PCI does it.
    let location = number("location_id")? as u32;
    let address = PciAddress {
        domain: number("domain").unwrap_or(0) as u32,
        bus: location >> 8 & 0xff,
        device: location >> 3 & 0x1f,
        function: location & 0x7,
    };
    Some(RocmCard {
        address: Some(address),
        unique_id: number("unique_id").unwrap_or(0),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Lists a CPU, a card at c3:00.0, one that cannot be read, and one at 0002:03:01.2.
    fn two_cards() -> Vec<RocmCard> {
        let topology = tempfile::tempdir().unwrap();
        let nodes = [
            Some("cpu_cores_count 64\nsimd_count 0\nlocation_id 0\ndomain 0\n"),
            Some("simd_count 192\nlocation_id 49920\ndomain 0\nunique_id 3735928559\n"),
            None,
            Some("simd_count 192\nlocation_id 778\ndomain 2\n"),
        ];
        for (node, properties) in nodes.into_iter().enumerate() {
            let folder = topology.path().join(node.to_string());
            fs::create_dir(&folder).unwrap();
            if let Some(properties) = properties {
                fs::write(folder.join("properties"), properties).unwrap();
            }
        }
        cards_in(topology.path())
    }

    #[test]
    fn the_cards_come_in_the_kernel_s_order() {
        let addresses = two_cards()
            .into_iter()
            .map(|card| card.address.unwrap().to_string());
        assert_eq!(Vec::from_iter(addresses), ["0000:c3:00.0", "0002:03:01.2"]);
    }

    #[test]
    fn hip_s_list_picks_from_the_runtime_s() {
        for (runtime, hip, expected) in [
            (None, None, &[0, 1][..]),
            (Some("1, 0"), None, &[1, 0]),
            (Some("1,0"), Some("1"), &[0]),
            (Some("1"), Some("1"), &[]),
            (Some("1,GPU-00000000DEADBEEF"), None, &[1, 0]),
            (None, Some("1,7,0"), &[1]),
            (None, Some(""), &[]),
        ] {
            let visibility = RocmVisibility {
                runtime: runtime.map(Into::into),
                hip: hip.map(Into::into),
                names_rocm: true,
            };
            assert_eq!(
                visibility.visible(&two_cards()),
                expected,
                "{runtime:?} {hip:?}"
            );
        }
    }
}
