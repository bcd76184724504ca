//! One wgpu device for feedline and burn.
//!
//! burn cannot adopt a buffer, so a batch is copied, on the GPU, into a tensor that burn allocates.

use burn::backend::wgpu::{AutoCompiler, CubeBackend, CubeTensor};
use burn::backend::{Backend, Wgpu};
use burn::cubecl::wgpu::WgpuServer;
use burn::tensor::wgpu::WgpuSetup;
use burn::tensor::{DType, Device, Tensor};
use burn_fusion::{Fusion, FusionBackend};
use feedline::wgpu30::{self, wgpu};
use feedline::{Error, Result};

use crate::Bridge;

impl Bridge {
    /// Opens burn's default wgpu device, and augments on it too. burn can open a device only once,
    /// so call this before making any tensor on it.
    pub fn shared_wgpu() -> Result<Self> {
        let opened = Device::wgpu_options().init_with_setup();
        let (training, setup) =
            opened.map_err(|cause| Error::other(format!("burn cannot open a GPU: {cause}")))?;
        Self::sharing(training, &setup)
    }

    /// Augments on the wgpu device of `training`. Both arguments must be from one call of
    /// `Device::wgpu_options().init_with_setup()`.
    pub fn sharing(training: Device, setup: &WgpuSetup) -> Result<Self> {
        let augmenting = wgpu30::device(setup.device.clone(), setup.queue.clone())?;
        Ok(Self {
            augmenting,
            training,
            is_shared: true,
        })
    }

    pub(crate) fn copy_on_gpu(&self, images: &feedline::Tensor) -> Result<Tensor<4>> {
        let (dtype, bytes) = match images.dtype() {
            feedline::DType::F32 => (DType::F32, 4),
            feedline::DType::F16 if self.training.supports_dtype(DType::F16) => (DType::F16, 2),
            other => {
                return Err(Error::other(format!(
                    "burn has no {other:?} tensors on this GPU: use the recipe's default, F32"
                )));
            }
        };
        let (source, (device, queue)) = wgpu30::buffer(images)
            .zip(wgpu30::handles(&self.augmenting))
            .expect("it is on this GPU");
        // One dimension, because burn may pad the rows of more; and whole words, which wgpu copies.
        let plain = self.training.clone().without_autodiff();
        let flat = Tensor::<1>::empty([source.size() as usize / bytes], (&plain, dtype));
        let primitive = flat
            .clone()
            .try_into_primitive::<Wgpu>()
            .map_err(|cause| Error::other(format!("{cause:?}")))?;
        let storage = Wgpu::storage(primitive);

        let held = storage
            .client
            .get_resource::<WgpuServer<AutoCompiler>>(storage.handle.clone())
            .map_err(Error::other)?;
        // The memory may have been another tensor's, in work that burn has not submitted yet.
        storage.client.flush().map_err(Error::other)?;
        let mut encoder = device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        encoder.copy_buffer_to_buffer(
            source.buffer(),
            source.offset(),
            &held.resource().buffer,
            held.resource().offset,
            source.size(),
        );
        queue.submit([encoder.finish()]);
        drop((held, storage));

        let shape = images.shape();
        let images = flat
            .narrow(0, 0, shape.iter().product())
            .reshape(shape)
            .cast(plain.settings().float_dtype);
        Ok(if self.training.is_autodiff() {
            images.autodiff()
        } else {
            images
        })
    }
}

/// What `Wgpu` is depends on burn's `fusion` feature, which any crate in a build can turn on.
trait HasStorage: Backend {
    fn storage(tensor: Self::FloatTensorPrimitive) -> CubeTensor;
}

impl HasStorage for CubeBackend {
    fn storage(tensor: Self::FloatTensorPrimitive) -> CubeTensor {
        tensor
    }
}

impl<B: FusionBackend + HasStorage> HasStorage for Fusion<B> {
    fn storage(tensor: Self::FloatTensorPrimitive) -> CubeTensor {
        B::storage(tensor.client.clone().resolve_tensor_float::<B>(tensor))
    }
}
