//! Finds and opens GPUs.

use std::sync::Arc;

use super::Gpu;
use super::cuda_order::{is_same_address, presumed_addresses, visible_addresses};
use crate::error::{Error, Result};
use crate::runtime::ranks;

const NVIDIA: u32 = 0x10de;

/// A GPU that can be opened, from [`Device::gpus`](crate::Device::gpus).
#[derive(Clone, Debug)]
pub struct GpuInfo {
    pub(super) adapter: wgpu::Adapter,
    info: wgpu::AdapterInfo,
}

impl GpuInfo {
    /// The name that its driver gives it.
    pub fn name(&self) -> &str {
        &self.info.name
    }

    /// Its PCI address, such as `0000:3b:00.0`, if the driver tells it.
    pub fn bus_id(&self) -> Option<&str> {
        Some(self.info.device_pci_bus_id.as_str()).filter(|id| !id.is_empty())
    }

    /// Whether it is emulated on the CPU, as Mesa's lavapipe is.
    pub fn is_software(&self) -> bool {
        self.info.device_type == wgpu::DeviceType::Cpu
    }
}

/// The best first.
pub(crate) fn list() -> Vec<GpuInfo> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    // Leaves out OpenGL, which wgpu would fall back to and which lacks what the shaders need.
    descriptor.backends &= wgpu::Backends::PRIMARY;
    let adapters =
        pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(wgpu::Backends::PRIMARY));
    let mut gpus: Vec<_> =
        adapters.into_iter().map(|adapter| GpuInfo { info: adapter.get_info(), adapter }).collect();
    gpus.sort_by_key(|gpu| match gpu.info.device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 2,
        wgpu::DeviceType::Cpu => 3,
    });
    gpus
}

/// The real GPUs that this rank may use, the best first.
pub(crate) fn list_for_this_rank() -> Vec<GpuInfo> {
    let (gpus, rank) = (list(), ranks::local().own);
    let infos: Vec<_> = gpus.iter().map(|gpu| &gpu.info).collect();
    let nvidia: Vec<_> = infos.iter().copied().filter(|gpu| gpu.vendor == NVIDIA).collect();
    let listed = std::env::var("CUDA_VISIBLE_DEVICES").ok();
    let is_by_address = std::env::var("CUDA_DEVICE_ORDER").is_ok_and(|order| order == "PCI_BUS_ID");
    let visible = if (rank > 0 || listed.is_some()) && !nvidia.is_empty() {
        presumed_addresses(&nvidia, listed.as_deref(), is_by_address).or_else(visible_addresses)
    } else {
        None
    };
    candidates(&infos, visible.as_deref(), rank).into_iter().map(|index| gpus[index].clone()).collect()
}

/// Indices into `gpus`, which have the best first. `visible` are CUDA's devices, if they matter.
fn candidates(gpus: &[&wgpu::AdapterInfo], visible: Option<&[String]>, rank: usize) -> Vec<usize> {
    let mut real: Vec<_> =
        (0..gpus.len()).filter(|&index| gpus[index].device_type != wgpu::DeviceType::Cpu).collect();
    match visible {
        Some([]) => real.retain(|&index| gpus[index].vendor != NVIDIA),
        // Any other card may be another job's.
        Some(visible) => {
            let own = &visible[rank % visible.len()];
            real.retain(|&index| is_same_address(Some(&gpus[index].device_pci_bus_id), own));
        }
        None => {
            // Windows lists each card once for each back end.
            let kind = |index: &usize| (gpus[*index].device_type, gpus[*index].backend);
            let equals = real.iter().take_while(|index| kind(index) == kind(&real[0])).count();
            real[..equals].rotate_left(rank % equals.max(1));
        }
    }
    real
}

pub(crate) fn open(gpu: &GpuInfo) -> Result<Arc<Gpu>> {
    // The adapter's own limits, because the default ones cap a batch at 256 MiB.
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("feedline"),
        required_features: gpu.adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
        required_limits: gpu.adapter.limits(),
        ..Default::default()
    };
    let opened = pollster::block_on(gpu.adapter.request_device(&descriptor));
    let (device, queue) =
        opened.map_err(|cause| Error::device(format!("cannot open {}: {cause}", gpu.name())))?;
    Gpu::new(device, queue)
}

#[cfg(test)]
mod tests {
    use wgpu::DeviceType::{Cpu, DiscreteGpu, IntegratedGpu};

    use super::*;

    fn candidates_of(visible: Option<&[&str]>, rank: usize) -> Vec<usize> {
        let gpus = [
            (DiscreteGpu, NVIDIA, "0000:3b:00.0"),
            (DiscreteGpu, NVIDIA, "0000:af:00.0"),
            (DiscreteGpu, NVIDIA, "0000:d8:00.0"),
            (IntegratedGpu, 0x8086, "0000:00:02.0"),
            (Cpu, 0x10005, ""),
        ];
        let gpus = gpus.map(|(kind, vendor, address)| wgpu::AdapterInfo {
            vendor,
            device_pci_bus_id: address.into(),
            ..wgpu::AdapterInfo::new(kind, wgpu::Backend::Vulkan)
        });
        let visible = visible.map(|addresses| Vec::from_iter(addresses.iter().map(ToString::to_string)));
        candidates(&gpus.each_ref(), visible.as_deref(), rank)
    }

    #[test]
    fn a_rank_gets_only_the_card_that_cuda_gives_it() {
        let visible = Some(&["00000000:D8:00.0", "0000:3B:00.0"][..]);
        assert_eq!([0, 1, 2].map(|rank| candidates_of(visible, rank)), [[2], [0], [2]]);
        assert_eq!(candidates_of(Some(&["0000:01:00.0"]), 0), [0; 0]);
        assert_eq!(candidates_of(Some(&[]), 1), [3]);
    }

    #[test]
    fn the_driver_is_not_needed_for_identical_cards() {
        let presumed = |names: [&str; 3], listed, is_by_address| {
            let addresses = ["0000:af:00.0", "0000:3b:00.0", "0000:d8:00.0"];
            let gpus = [0, 1, 2].map(|nth| wgpu::AdapterInfo {
                name: names[nth].into(),
                device_pci_bus_id: addresses[nth].into(),
                ..wgpu::AdapterInfo::new(DiscreteGpu, wgpu::Backend::Vulkan)
            });
            let visible = presumed_addresses(&gpus.each_ref(), listed, is_by_address)?;
            Some(visible.iter().map(|address| &address[5..7]).collect::<Vec<_>>().join(" "))
        };
        let (same, mixed) = (["H100"; 3], ["H100", "T4", "H100"]);
        for (names, listed, is_by_address, expected) in [
            (same, None, false, Some("3b af d8")),
            (same, Some("2, 0"), false, Some("d8 3b")),
            (same, Some("1,7,0"), false, Some("af")),
            (same, Some("GPU-8932f937"), false, None),
            (mixed, Some("1"), false, None),
            (mixed, Some("1"), true, Some("af")),
            (mixed, Some(""), false, Some("")),
            (mixed, Some("-1"), false, Some("")),
        ] {
            assert_eq!(presumed(names, listed, is_by_address).as_deref(), expected, "{names:?} {listed:?}");
        }
    }

    #[test]
    fn without_cuda_the_ranks_take_the_best_cards_in_turn() {
        assert_eq!(
            [0, 1, 5].map(|rank| candidates_of(None, rank)),
            [[0, 1, 2, 3], [1, 2, 0, 3], [2, 0, 1, 3]]
        );
    }
}
