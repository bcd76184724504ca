//! A batch's images, on the host or on a GPU.

use std::fmt;
use std::ops::DerefMut;
use std::sync::Arc;

use half::{bf16, f16};

use crate::cpu::Pixels;
use crate::error::{Error, Result};
use crate::gpu::GpuBuffer;
use crate::image::{DType, Depth, Format, Layout};
use crate::pipeline::runtime::{Buffer, Pool};

/// A batch's images as one contiguous array, on the host or on the GPU. Clones share the values.
///
/// ```
/// use feedline::{Augment, Device, Image};
///
/// let red_and_blue = Image::from_u8([1, 2], 3, &[255, 0, 0, 0, 0, 255])?;
/// let batch = Augment::new().flip_horizontal(1.0).apply(&Device::cpu(), &[red_and_blue], 0)?;
/// assert_eq!(batch.images().shape(), [1, 3, 1, 2]);
/// assert_eq!(batch.images().as_f32()?, [0.0, 1.0, 0.0, 0.0, 1.0, 0.0]);
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone)]
pub struct Tensor {
    /// The number of images.
    pub(crate) len: usize,
    pub(crate) format: Format,
    storage: Arc<TensorStorage>,
    /// Whether it was made for another API. Only then may its memory on the host be page-locked.
    pub(crate) is_for_export: bool,
}

/// Memory on the host that someone else has allocated.
pub type ForeignBytes = Box<dyn DerefMut<Target = [u8]> + Send + Sync>;

enum TensorStorage {
    Host(Buffer),
    Foreign(ForeignBytes),
    /// With the pool that a copy on the host would come from.
    Gpu(GpuBuffer, Pool),
}

impl Tensor {
    pub(crate) fn on_host(len: usize, format: Format, values: Buffer, is_for_export: bool) -> Self {
        Self {
            len,
            format,
            storage: Arc::new(TensorStorage::Host(values)),
            is_for_export,
        }
    }

    /// The `values` must be aligned for their type.
    pub(super) fn foreign(len: usize, format: Format, values: ForeignBytes) -> Self {
        Self {
            len,
            format,
            storage: Arc::new(TensorStorage::Foreign(values)),
            is_for_export: false,
        }
    }

    /// A copy on the host would come from `pool`.
    pub(crate) fn on_gpu(
        len: usize,
        format: Format,
        values: GpuBuffer,
        pool: Pool,
        is_for_export: bool,
    ) -> Self {
        Self {
            len,
            format,
            storage: Arc::new(TensorStorage::Gpu(values, pool)),
            is_for_export,
        }
    }

    /// The four dimensions, in the order of its [`layout`](Self::layout).
    pub fn shape(&self) -> [usize; 4] {
        let Format {
            size,
            channels,
            layout,
            ..
        } = self.format;
        match layout {
            Layout::Nchw => [self.len, channels, size.height, size.width],
            Layout::Nhwc => [self.len, size.height, size.width, channels],
        }
    }

    /// The type of its values.
    pub fn dtype(&self) -> DType {
        match self.format.depth {
            Depth::U8 => DType::U8,
            Depth::F16 => DType::F16,
            Depth::BF16 => DType::BF16,
            Depth::F32 => DType::F32,
            Depth::U16 => unreachable!("a recipe cannot ask for a 16-bit tensor"),
        }
    }

    /// The order of its dimensions.
    pub fn layout(&self) -> Layout {
        self.format.layout
    }

    /// Whether its values are in GPU memory, where [`wgpu30::buffer`](crate::wgpu30::buffer) finds
    /// them.
    pub fn is_on_gpu(&self) -> bool {
        matches!(*self.storage, TensorStorage::Gpu(..))
    }

    /// The tensor on the host. For one on the GPU this waits and copies; in a training loop,
    /// [`read_back`](crate::Dataset::read_back) does that ahead of time.
    pub fn to_host(&self) -> Result<Self> {
        let TensorStorage::Gpu(_, pool) = &*self.storage else {
            return Ok(self.clone());
        };
        Ok(Self::on_host(
            self.len,
            self.format,
            self.copy_into(pool)?,
            self.is_for_export,
        ))
    }

    /// Copies its values into a buffer from `pool`.
    pub(crate) fn copy_into(&self, pool: &Pool) -> Result<Buffer> {
        let mut copy = pool.take_for_batch(self.len * self.format.bytes());
        match &*self.storage {
            TensorStorage::Host(values) => copy.values_mut().copy_from_slice(values.values::<u8>()),
            TensorStorage::Foreign(values) => copy.values_mut().copy_from_slice(values),
            TensorStorage::Gpu(values, _) => values.read_into(copy.values_mut())?,
        }
        Ok(copy)
    }

    /// Its values' bytes, of any type. An error if it is on the GPU.
    pub fn as_bytes(&self) -> Result<&[u8]> {
        match &*self.storage {
            TensorStorage::Host(values) => Ok(values.values()),
            TensorStorage::Foreign(values) => Ok(values),
            TensorStorage::Gpu(..) => Err(Error::invalid(
                "the batch is on the GPU: add read_back() to the pipeline, or call to_host()",
            )),
        }
    }

    /// Its values' bytes, to change in place. They are copied first if a clone shares them. An
    /// error if it is on the GPU.
    pub fn as_bytes_mut(&mut self) -> Result<&mut [u8]> {
        let is_its_own = matches!(
            Arc::get_mut(&mut self.storage),
            Some(TensorStorage::Host(_) | TensorStorage::Foreign(_))
        );
        if !is_its_own {
            self.storage = Arc::new(TensorStorage::Host(Buffer::copy_of(self.as_bytes()?)));
        }
        match Arc::get_mut(&mut self.storage) {
            Some(TensorStorage::Host(values)) => Ok(values.values_mut()),
            Some(TensorStorage::Foreign(values)) => Ok(values),
            _ => unreachable!("it is on the host, and has just been made its own"),
        }
    }

    /// Its values. An error if it is on the GPU, or is not of `f32`.
    pub fn as_f32(&self) -> Result<&[f32]> {
        match self.dtype() {
            DType::F32 => self.as_bytes().map(bytemuck::cast_slice),
            other => Err(Error::invalid(format!(
                "the batch is of {other:?}, not F32: use as_bytes() or to_f32_vec()"
            ))),
        }
    }

    /// A copy of its values as `f32`, wherever it is and whatever its type. Bytes are scaled to
    /// 0..=1.
    pub fn to_f32_vec(&self) -> Result<Vec<f32>> {
        let host = self.to_host()?;
        let bytes = host.as_bytes()?;
        Ok(match self.dtype() {
            DType::F32 => bytemuck::cast_slice(bytes).to_vec(),
            DType::F16 => bytemuck::cast_slice(bytes)
                .iter()
                .copied()
                .map(f16::to_f32)
                .collect(),
            DType::BF16 => bytemuck::cast_slice(bytes)
                .iter()
                .copied()
                .map(bf16::to_f32)
                .collect(),
            DType::U8 => bytes
                .iter()
                .map(|&level| f32::from(level) / 255.0)
                .collect(),
        })
    }

    /// One image of a tensor on the host.
    pub(crate) fn row(&self, index: usize) -> Result<Pixels<'_>> {
        let format = self.format;
        Ok(Pixels {
            format,
            bytes: &self.as_bytes()?[index * format.bytes()..][..format.bytes()],
        })
    }

    pub(crate) fn host_buffer(&self) -> Option<&Buffer> {
        match &*self.storage {
            TensorStorage::Host(values) => Some(values),
            TensorStorage::Foreign(_) | TensorStorage::Gpu(..) => None,
        }
    }

    pub(crate) fn gpu_buffer(&self) -> Option<&GpuBuffer> {
        match &*self.storage {
            TensorStorage::Gpu(values, _) => Some(values),
            TensorStorage::Host(_) | TensorStorage::Foreign(_) => None,
        }
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        match &*self.storage {
            TensorStorage::Host(values) => values.allocated_bytes(),
            TensorStorage::Foreign(values) => values.len(),
            TensorStorage::Gpu(values, _) => values.buffer().size() as usize,
        }
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = if self.is_on_gpu() { "GPU" } else { "host" };
        write!(
            f,
            "Tensor({:?}, {:?}, {:?}, on the {place})",
            self.shape(),
            self.dtype(),
            self.layout()
        )
    }
}
