//! Finds the adapter of the trainer's card.
//!
//! The shaders run on that card, or the CPU does the work. Any other card may drive the display, be
//! far slower, or be another job's. Finding it takes care, because Vulkan knows nothing of the
//! numbers that CUDA and ROCm give their cards, or of the variables that hide some.

use super::adapters::{self, GpuInfo};
use super::advice;
use super::cuda::{self, CudaCard};
use super::rocm::{self, RocmCard, RocmVisibility};
use crate::pipeline::runtime::ranks;

// The makers' PCI vendor numbers.
const NVIDIA: u32 = 0x10de;
const AMD: u32 = 0x1002;

#[derive(Clone, Copy)]
pub(crate) enum WantedCard {
    /// The trainer's card, whoever made it.
    Trainers,
    /// CUDA's device with this index. Without an index, the one that the trainer uses.
    Cuda(Option<usize>),
}

pub(crate) enum CardChoice {
    Gpu(Box<GpuInfo>),
    /// There is no card, or the user has hidden it.
    Cpu,
    /// The card is there, but the shaders cannot run on it. The text says why, and what to do.
    Unreachable(String),
}

impl CardChoice {
    fn of(gpu: &GpuInfo) -> Self {
        Self::Gpu(Box::new(gpu.clone()))
    }

    /// Deals the cards out to the ranks of this host, and returns this process's.
    fn for_this_rank(cards: &[&GpuInfo]) -> Self {
        if cards.is_empty() {
            return Self::Cpu;
        }
        Self::of(cards[ranks::local().own % cards.len()])
    }
}

/// Whether any choice could be a GPU.
pub(crate) fn has_real_gpu() -> bool {
    !real_gpus().is_empty()
}

/// Chooses as things stand. It starts CUDA if nothing else can tell.
pub(crate) fn choose(wanted: WantedCard) -> CardChoice {
    if let Some(choice) = choose_without_starting_cuda(wanted) {
        return choice;
    }
    let gpus = real_gpus();
    if let Some(cards) = cuda::start() {
        return among_cuda_cards(wanted, &cards, &gpus);
    }
    match wanted {
        WantedCard::Trainers => without_cuda(&gpus),
        WantedCard::Cuda(_) => CardChoice::Cpu,
    }
}

/// Chooses, unless only CUDA can tell and nothing has started it.
///
/// Starting it too early does harm, since a child of `fork` cannot use CUDA after that.
pub(crate) fn choose_without_starting_cuda(wanted: WantedCard) -> Option<CardChoice> {
    if let Some(cards) = cuda::cards_if_started() {
        return Some(among_cuda_cards(wanted, &cards, &real_gpus()));
    }
    match wanted {
        WantedCard::Trainers => predict(&real_gpus()),
        WantedCard::Cuda(_) if cuda::is_installed() => None,
        WantedCard::Cuda(_) => Some(CardChoice::Cpu),
    }
}

/// Returns the adapters that are not emulated, the best first.
fn real_gpus() -> Vec<GpuInfo> {
    let mut gpus = adapters::list();
    gpus.retain(|gpu| !gpu.is_software());
    // Windows lists each card once for each back end.
    let backend = gpus.first().map(|gpu| gpu.info.backend);
    gpus.retain(|gpu| Some(gpu.info.backend) == backend);
    gpus
}

/// Returns one maker's cards, in the order of their addresses.
fn made_by(vendor: u32, gpus: &[GpuInfo]) -> Vec<&GpuInfo> {
    let mut cards: Vec<_> = gpus
        .iter()
        .filter(|gpu| gpu.info.vendor == vendor)
        .collect();
    cards.sort_by_key(|card| card.identity.address);
    cards
}

/// Picks one of the cards that CUDA has listed, and finds its adapter.
fn among_cuda_cards(wanted: WantedCard, cards: &[CudaCard], gpus: &[GpuInfo]) -> CardChoice {
    let index = match wanted {
        WantedCard::Trainers if cards.is_empty() => return among_other_makers(gpus),
        WantedCard::Cuda(Some(index)) => index,
        WantedCard::Trainers | WantedCard::Cuda(None) => cuda::trainers_index(cards),
    };
    let Some(card) = cards.get(index) else {
        return CardChoice::Cpu;
    };
    let described = format!("CUDA's device {index} ({})", card.name);
    // A slice has the UUID and the address of its whole card, so only its name gives it away.
    if card.name.contains("MIG") {
        return CardChoice::Unreachable(advice::for_mig(&described));
    }
    let by_uuid = gpus
        .iter()
        .find(|gpu| gpu.identity.has_same_uuid(&card.identity));
    let by_address = gpus
        .iter()
        .find(|gpu| gpu.identity.has_same_address(&card.identity));
    match by_uuid.or(by_address) {
        Some(gpu) => CardChoice::of(gpu),
        None => CardChoice::Unreachable(advice::for_nvidia(&described)),
    }
}

/// Returns what asking CUDA would give, where Vulkan's list and the variables make that plain.
fn predict(gpus: &[GpuInfo]) -> Option<CardChoice> {
    let has_amd_card = gpus
        .iter()
        .any(|gpu| gpu.info.vendor == AMD && gpu.is_discrete());
    if has_amd_card && (!cuda::is_installed() || RocmVisibility::from_environment().names_rocm) {
        return Some(among_other_makers(gpus));
    }
    if !cuda::is_installed() {
        return Some(without_cuda(gpus));
    }
    let listed = cuda_visible_devices();
    let first_listed = listed.as_ref().and_then(|entries| entries.first());
    let lists_uuids = first_listed.is_some_and(|entry| entry.starts_with("GPU-"));
    if let Some(entry) = first_listed {
        if entry.starts_with("MIG-") {
            return Some(CardChoice::Unreachable(advice::for_mig(entry)));
        }
        // An entry such as "" or "-1" hides all of NVIDIA's cards.
        if !lists_uuids && entry.parse::<usize>().is_err() {
            return Some(among_other_makers(gpus));
        }
    }

    let cards = made_by(NVIDIA, gpus);
    if cards.is_empty() {
        // The driver may be left over from a card that another maker's has replaced.
        if gpus.iter().any(GpuInfo::is_discrete) {
            return None;
        }
        return Some(CardChoice::Unreachable(advice::for_nvidia("NVIDIA's card")));
    }
    let visible = visible_among(&cards, listed.as_deref());
    let is_certain = match &listed {
        Some(entries) if lists_uuids => visible.len() == entries.len(),
        _ => !visible.is_empty() && are_numbered_by_address(&cards),
    };
    if !is_certain {
        return None;
    }
    Some(CardChoice::for_this_rank(&visible))
}

/// Whether CUDA has just these cards, in the order of their addresses.
fn are_numbered_by_address(cards: &[&GpuInfo]) -> bool {
    // Unless it is told otherwise, CUDA puts a faster card first.
    let is_asked_for = std::env::var("CUDA_DEVICE_ORDER").is_ok_and(|order| order == "PCI_BUS_ID");
    let are_alike = cards.iter().all(|card| card.name() == cards[0].name());
    let have_addresses = cards.iter().all(|card| card.identity.address.is_some());
    // A card that Vulkan does not see would shift the numbers of the others.
    let are_all = match std::fs::read_dir("/proc/driver/nvidia/gpus") {
        Ok(drivers_cards) => drivers_cards.count() == cards.len(),
        Err(_) => true,
    };
    (is_asked_for || are_alike) && have_addresses && are_all
}

/// Returns the entries of `CUDA_VISIBLE_DEVICES`, if it is set.
fn cuda_visible_devices() -> Option<Vec<String>> {
    let list = std::env::var("CUDA_VISIBLE_DEVICES").ok()?;
    Some(
        list.split(',')
            .map(|entry| entry.trim().to_owned())
            .collect(),
    )
}

/// Returns the cards that those entries name, each by its index or its UUID.
fn visible_among<'a>(cards: &[&'a GpuInfo], entries: Option<&[String]>) -> Vec<&'a GpuInfo> {
    let Some(entries) = entries else {
        return cards.to_vec();
    };
    let find = |entry: &String| match entry.parse::<usize>() {
        Ok(index) => cards.get(index).copied(),
        Err(_) => cards
            .iter()
            .copied()
            .find(|card| card.identity.is_called(entry)),
    };
    // For CUDA, the list ends at the first entry that is no card's.
    entries.iter().map_while(find).collect()
}

/// Chooses for a trainer that uses Vulkan, Metal, ROCm or the CPU. A scheduler may still have named
/// its card in CUDA's variable.
fn without_cuda(gpus: &[GpuInfo]) -> CardChoice {
    let visible = visible_among(&made_by(NVIDIA, gpus), cuda_visible_devices().as_deref());
    if visible.is_empty() {
        among_other_makers(gpus)
    } else {
        CardChoice::for_this_rank(&visible)
    }
}

/// Chooses among the cards that are not NVIDIA's.
fn among_other_makers(gpus: &[GpuInfo]) -> CardChoice {
    let mut others: Vec<_> = gpus
        .iter()
        .filter(|gpu| gpu.info.vendor != NVIDIA)
        .collect();
    let best = others.first().copied();
    let kernels_list = rocm::cards();
    let prefers_amd = match best {
        Some(best) if best.is_discrete() => best.info.vendor == AMD,
        // One of AMD's cards that Vulkan does not see counts for more than an integrated GPU.
        Some(best) => best.info.vendor == AMD || !kernels_list.is_empty(),
        None => !kernels_list.is_empty(),
    };
    if prefers_amd {
        return among_rocm_cards(kernels_list, &made_by(AMD, gpus));
    }
    let best_type = best.map(|best| best.info.device_type);
    others.retain(|gpu| Some(gpu.info.device_type) == best_type);
    CardChoice::for_this_rank(&others)
}

/// Picks the card that ROCm would give this rank, and finds its adapter.
fn among_rocm_cards(kernels_list: Vec<RocmCard>, gpus: &[&GpuInfo]) -> CardChoice {
    // These two lists are parallel. A card that Vulkan does not see has no adapter.
    let mut cards = kernels_list;
    let mut adapters: Vec<Option<&GpuInfo>> = Vec::new();
    for card in &cards {
        adapters.push(
            gpus.iter()
                .copied()
                .find(|gpu| gpu.identity.address == card.address),
        );
    }
    // Without the kernel's list, Vulkan's must do. Integrated GPUs then come last.
    if cards.is_empty() {
        let mut sorted = gpus.to_vec();
        sorted.sort_by_key(|gpu| !gpu.is_discrete());
        for gpu in sorted {
            cards.push(RocmCard {
                address: gpu.identity.address,
                unique_id: 0,
            });
            adapters.push(Some(gpu));
        }
    }

    let visibility = RocmVisibility::from_environment();
    let mut visible = visibility.visible(&cards);
    // Beside a discrete card, an integrated GPU counts only if a variable asks for it.
    let is_discrete = |index: &usize| adapters[*index].is_none_or(GpuInfo::is_discrete);
    if !visibility.is_restricted() && visible.iter().any(is_discrete) {
        visible.retain(is_discrete);
    }
    if visible.is_empty() {
        return CardChoice::Cpu;
    }
    let index = ranks::local().own % visible.len();
    match adapters[visible[index]] {
        Some(gpu) => CardChoice::of(gpu),
        None => CardChoice::Unreachable(advice::for_amd(&format!("ROCm's device {index}"))),
    }
}
