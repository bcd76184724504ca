//! Which adapter is the trainer's card. Vulkan knows nothing of CUDA's and ROCm's numbers and variables.
//!
//! It is that card or the CPU: any other may drive the display, be far slower, or be another job's.

use super::cuda::{self, CudaCard};
use super::rocm::{self, RocmCard};
use super::{GpuInfo, adapters, cures};
use crate::pipeline::runtime::ranks;

const NVIDIA: u32 = 0x10de;
const AMD: u32 = 0x1002;

#[derive(Clone, Copy)]
pub(crate) enum Wanted {
    /// The trainer's card, whoever made it.
    Trainers,
    /// CUDA's device with this index, by default the trainer's.
    Cuda(Option<usize>),
}

pub(crate) enum Choice {
    Gpu(Box<GpuInfo>),
    /// There is no card, or the user has hidden it.
    Cpu,
    /// The card is there, and the shaders cannot run on it. The text says why, with the cure.
    Unreachable(String),
}

/// Whether any choice could be a GPU.
pub(crate) fn has_real_gpu() -> bool {
    !real_gpus().is_empty()
}

/// The choice as things stand. It starts CUDA if nothing else can tell.
pub(crate) fn choose(wanted: Wanted) -> Choice {
    if let Some(choice) = choose_without_starting_cuda(wanted) {
        return choice;
    }
    let gpus = real_gpus();
    match (cuda::start(), wanted) {
        (Some(cards), _) => among_cuda_s(wanted, &cards, &gpus),
        (None, Wanted::Trainers) => without_cuda(&gpus),
        (None, Wanted::Cuda(_)) => Choice::Cpu,
    }
}

/// `None` if only CUDA can tell, and nothing has started it. A child of `fork` cannot use it after that.
pub(crate) fn choose_without_starting_cuda(wanted: Wanted) -> Option<Choice> {
    if let Some(cards) = cuda::cards_if_started() {
        return Some(among_cuda_s(wanted, &cards, &real_gpus()));
    }
    match wanted {
        Wanted::Trainers => presume(&real_gpus()),
        Wanted::Cuda(_) if cuda::is_installed() => None,
        Wanted::Cuda(_) => Some(Choice::Cpu),
    }
}

/// The best first.
fn real_gpus() -> Vec<GpuInfo> {
    let mut gpus = adapters::list();
    gpus.retain(|gpu| !gpu.is_software());
    // Windows lists each card once for each back end.
    let backend = gpus.first().map(|gpu| gpu.info.backend);
    gpus.retain(|gpu| Some(gpu.info.backend) == backend);
    gpus
}

fn among_cuda_s(wanted: Wanted, cards: &[CudaCard], gpus: &[GpuInfo]) -> Choice {
    let index = match wanted {
        Wanted::Trainers if cards.is_empty() => return other_than_nvidia_s(gpus),
        Wanted::Cuda(Some(index)) => index,
        Wanted::Trainers | Wanted::Cuda(None) => cuda::trainers_index(cards),
    };
    let Some(card) = cards.get(index) else { return Choice::Cpu };
    let described = format!("CUDA's device {index} ({})", card.name);
    // A slice has the UUID and the address of its whole card.
    if card.name.contains("MIG") {
        return Choice::Unreachable(cures::for_mig(&described));
    }
    let CudaCard { identity, .. } = card;
    let by_uuid = gpus.iter().find(|gpu| identity.uuid.is_some() && gpu.identity.uuid == identity.uuid);
    let by_address =
        gpus.iter().find(|gpu| identity.address.is_some() && gpu.identity.address == identity.address);
    match by_uuid.or(by_address) {
        Some(gpu) => Choice::of(gpu),
        None => Choice::Unreachable(cures::for_nvidia(&described)),
    }
}

/// What asking CUDA would give, where that is plain from Vulkan's list and the variables.
fn presume(gpus: &[GpuInfo]) -> Option<Choice> {
    let listed = std::env::var("CUDA_VISIBLE_DEVICES").ok();
    let first_listed = listed.as_deref().and_then(|list| list.split(',').next()).map(str::trim);
    let has_amd_card = gpus.iter().any(|gpu| gpu.info.vendor == AMD && gpu.is_discrete());
    if has_amd_card && (!cuda::is_installed() || rocm::Filters::from_environment().names_rocm) {
        return Some(other_than_nvidia_s(gpus));
    }
    if !cuda::is_installed() {
        return Some(without_cuda(gpus));
    }
    match first_listed {
        Some(entry) if entry.starts_with("MIG-") => return Some(Choice::Unreachable(cures::for_mig(entry))),
        Some(entry) if !entry.starts_with("GPU-") && entry.parse::<usize>().is_err() => {
            return Some(other_than_nvidia_s(gpus));
        }
        _ => {}
    }

    let cards = made_by(NVIDIA, gpus);
    if cards.is_empty() {
        // The driver may be left over from a card that another maker's has replaced.
        if gpus.iter().any(GpuInfo::is_discrete) {
            return None;
        }
        return Some(Choice::Unreachable(cures::for_nvidia("NVIDIA's card")));
    }
    let visible = listed_among(&cards, listed.as_deref());
    if first_listed.is_some_and(|entry| entry.starts_with("GPU-")) {
        let are_all_found = visible.len() == listed.unwrap_or_default().split(',').count();
        return are_all_found.then(|| of_this_rank(&visible));
    }
    (!visible.is_empty() && are_numbered_by_address(&cards)).then(|| of_this_rank(&visible))
}

/// Whether CUDA has just these cards, in the order of their addresses. It puts a faster card first.
fn are_numbered_by_address(cards: &[&GpuInfo]) -> bool {
    let is_asked_for = std::env::var("CUDA_DEVICE_ORDER").is_ok_and(|order| order == "PCI_BUS_ID");
    let are_alike = cards.iter().all(|card| card.name() == cards[0].name());
    let have_addresses = cards.iter().all(|card| card.identity.address.is_some());
    let are_all =
        std::fs::read_dir("/proc/driver/nvidia/gpus").map_or(true, |all| all.count() == cards.len());
    (is_asked_for || are_alike) && have_addresses && are_all
}

/// Those that `CUDA_VISIBLE_DEVICES` names. The list ends at the first entry that is no card's.
fn listed_among<'a>(cards: &[&'a GpuInfo], list: Option<&str>) -> Vec<&'a GpuInfo> {
    let Some(list) = list else { return cards.to_vec() };
    let find = |entry: &str| match entry.parse::<usize>() {
        Ok(index) => cards.get(index).copied(),
        Err(_) => cards.iter().copied().find(|card| card.identity.is_called(entry)),
    };
    list.split(',').map(str::trim).map_while(find).collect()
}

/// The trainer uses Vulkan, Metal or ROCm, or the CPU. A scheduler may still have named its card.
fn without_cuda(gpus: &[GpuInfo]) -> Choice {
    let listed = std::env::var("CUDA_VISIBLE_DEVICES").ok();
    let visible = listed_among(&made_by(NVIDIA, gpus), listed.as_deref());
    if visible.is_empty() { other_than_nvidia_s(gpus) } else { of_this_rank(&visible) }
}

fn other_than_nvidia_s(gpus: &[GpuInfo]) -> Choice {
    let others: Vec<_> = gpus.iter().filter(|gpu| gpu.info.vendor != NVIDIA).collect();
    let best = others.first();
    let kernels_list = rocm::cards();
    // One of AMD's that Vulkan does not see counts for more than an integrated GPU.
    let is_amd_s = match best {
        Some(best) if best.is_discrete() => best.info.vendor == AMD,
        _ => !kernels_list.is_empty() || best.is_some_and(|best| best.info.vendor == AMD),
    };
    if is_amd_s {
        return among_rocm_s(kernels_list, &made_by(AMD, gpus));
    }
    let kind = best.map(|best| best.info.device_type);
    let equals: Vec<_> = others.iter().copied().filter(|gpu| Some(gpu.info.device_type) == kind).collect();
    of_this_rank(&equals)
}

fn among_rocm_s(kernels_list: Vec<RocmCard>, gpus: &[&GpuInfo]) -> Choice {
    // Each card with its adapter, if it has one. Without the kernel's list, integrated GPUs come last.
    let (cards, adapters): (Vec<_>, Vec<_>) = if kernels_list.is_empty() {
        let mut gpus = gpus.to_vec();
        gpus.sort_by_key(|gpu| !gpu.is_discrete());
        gpus.into_iter()
            .map(|gpu| (RocmCard { address: gpu.identity.address, unique_id: 0 }, Some(gpu)))
            .unzip()
    } else {
        let adapter_of =
            |card: RocmCard| gpus.iter().copied().find(|gpu| gpu.identity.address == card.address);
        kernels_list.into_iter().map(|card| (card, adapter_of(card))).unzip()
    };
    let filters = rocm::Filters::from_environment();
    let mut visible = filters.visible(&cards);
    let is_card = |index: &usize| adapters[*index].is_none_or(GpuInfo::is_discrete);
    if !filters.are_set() && visible.iter().any(is_card) {
        visible.retain(is_card);
    }
    if visible.is_empty() {
        return Choice::Cpu;
    }
    let index = ranks::local().own % visible.len();
    match adapters[visible[index]] {
        Some(gpu) => Choice::of(gpu),
        None => Choice::Unreachable(cures::for_amd(&format!("ROCm's device {index}"))),
    }
}

/// In the order of their addresses.
fn made_by(vendor: u32, gpus: &[GpuInfo]) -> Vec<&GpuInfo> {
    let mut cards: Vec<_> = gpus.iter().filter(|gpu| gpu.info.vendor == vendor).collect();
    cards.sort_by_key(|card| card.identity.address);
    cards
}

fn of_this_rank(cards: &[&GpuInfo]) -> Choice {
    if cards.is_empty() { Choice::Cpu } else { Choice::of(cards[ranks::local().own % cards.len()]) }
}

impl Choice {
    fn of(gpu: &GpuInfo) -> Self {
        Self::Gpu(Box::new(gpu.clone()))
    }
}
