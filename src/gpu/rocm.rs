//! Which of AMD's cards ROCm shows this process, and in what order.

use std::fs;
use std::path::Path;

use super::identity::PciAddress;

/// The kernel's list of processors, which ROCm numbers in this order.
const TOPOLOGY: &str = "/sys/class/kfd/kfd/topology/nodes";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct RocmCard {
    pub address: Option<PciAddress>,
    /// 0 if it has none. ROCm's UUID is these 16 hexadecimal digits.
    pub unique_id: u64,
}

/// The lists that hide and reorder cards. The second picks from what the first leaves.
pub(super) struct Filters {
    runtime: Option<String>,
    hip: Option<String>,
    /// Whether a variable is set that only ROCm reads.
    pub names_rocm: bool,
}

impl Filters {
    pub fn from_environment() -> Self {
        let runtime = std::env::var("ROCR_VISIBLE_DEVICES").ok();
        let hip = std::env::var("HIP_VISIBLE_DEVICES").ok();
        let names_rocm = runtime.is_some() || hip.is_some();
        Self { runtime, hip: hip.or_else(|| std::env::var("CUDA_VISIBLE_DEVICES").ok()), names_rocm }
    }

    pub fn are_set(&self) -> bool {
        self.runtime.is_some() || self.hip.is_some()
    }

    /// Indices into `cards`, in the order in which HIP numbers them.
    pub fn visible(&self, cards: &[RocmCard]) -> Vec<usize> {
        let mut visible: Vec<_> = (0..cards.len()).collect();
        for list in [&self.runtime, &self.hip].into_iter().flatten() {
            let find = |entry: &str| match entry.strip_prefix("GPU-") {
                Some(digits) => visible.iter().copied().find(|&index| cards[index].has_uuid(digits)),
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
        self.unique_id != 0 && format!("{:016x}", self.unique_id).starts_with(&digits.to_ascii_lowercase())
    }
}

/// Empty where the kernel lists none, as on other systems than Linux.
pub(super) fn cards() -> Vec<RocmCard> {
    cards_in(Path::new(TOPOLOGY))
}

fn cards_in(topology: &Path) -> Vec<RocmCard> {
    let nodes = (0..).map(|node: usize| topology.join(node.to_string())).take_while(|node| node.is_dir());
    // A container cannot read the properties of a card that it was not given.
    let properties = nodes.filter_map(|node| fs::read_to_string(node.join("properties")).ok());
    properties.filter_map(|properties| card_of(&properties)).collect()
}

/// `None` for a node that is a CPU.
fn card_of(properties: &str) -> Option<RocmCard> {
    let number = |name: &str| {
        let value = properties.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))?;
        value.trim().parse::<u64>().ok()
    };
    if number("simd_count")? == 0 {
        return None;
    }
    let location = number("location_id")? as u32;
    let address = PciAddress {
        domain: number("domain").unwrap_or(0) as u32,
        bus: location >> 8 & 0xff,
        device: location >> 3 & 0x1f,
        function: location & 0x7,
    };
    Some(RocmCard { address: Some(address), unique_id: number("unique_id").unwrap_or(0) })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A CPU, a card at c3:00.0, one that cannot be read, and one at 0002:03:01.2.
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
        let addresses = two_cards().into_iter().map(|card| card.address.unwrap().to_string());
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
            let filters =
                Filters { runtime: runtime.map(Into::into), hip: hip.map(Into::into), names_rocm: true };
            assert_eq!(filters.visible(&two_cards()), expected, "{runtime:?} {hip:?}");
        }
    }
}
