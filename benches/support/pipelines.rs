//! The workloads of `docs/performance.md`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use clap::ValueEnum;
use feedline::{
    Amount, Augment, Batch, Dataset, Decode, Device, Error, Filter, ImageArray, ImageFolder,
    Result, Sample,
};

use crate::support::jitter;

const SIZE: [usize; 2] = [224, 224];
const CIFAR_SHAPE: [usize; 4] = [10_000, 32, 32, 3];
const GPU_CACHE_BYTES: usize = 4 << 30;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Workload {
    Guide,
    Imagenet,
    FirstEpoch,
    #[value(name = "imagenet-256")]
    Imagenet256,
    ImagenetResident,
    Deit,
    Cached,
    Resident,
    Cifar,
    Tiny,
    Decode,
}

#[derive(Clone)]
pub struct Setup {
    pub workload: Workload,
    pub files: Dataset<Sample>,
    pub device: Device,
    pub reads_back: bool,
    pub batch_size: usize,
    pub decode: Decode,
    pub prefetch: Amount,
    /// Repeats the samples until a pass has this many.
    pub pass_len: Option<usize>,
}

impl Workload {
    pub fn name(self) -> String {
        self.to_possible_value()
            .expect("none is hidden")
            .get_name()
            .to_owned()
    }

    pub fn batch_size(self) -> usize {
        if self == Self::Tiny { 256 } else { 64 }
    }

    pub fn stays_on_the_gpu(self) -> bool {
        matches!(self, Self::Resident | Self::ImagenetResident)
    }

    /// The same work where there is no GPU.
    pub fn on_cpu(self) -> Self {
        match self {
            Self::Resident => Self::Cached,
            Self::ImagenetResident => Self::Imagenet,
            other => other,
        }
    }
}

impl Setup {
    pub fn decoded(&self) -> Dataset<Sample> {
        self.files.decode_with(self.decode.clone())
    }

    pub fn batches(&self) -> Result<Dataset<Batch>> {
        let resized = |size| {
            self.decoded()
                .augment(&Augment::new().resize(size, Filter::Bilinear))
        };
        let (mut samples, recipe) = match self.workload {
            Workload::Guide => (self.decoded(), jitter().resize(SIZE, Filter::Bilinear)),
            Workload::Imagenet | Workload::FirstEpoch => {
                (self.decoded(), Augment::imagenet_train(SIZE[0]))
            }
            Workload::Imagenet256 => {
                let shrink = Augment::new().resize_to_fit([256, 256], Filter::BilinearAntialias);
                (
                    self.decoded().augment(&shrink).cache(),
                    Augment::imagenet_train(SIZE[0]),
                )
            }
            Workload::ImagenetResident => {
                let files = self.files.cache_on(&self.device, GPU_CACHE_BYTES);
                (
                    files.decode_with(self.decode.clone()),
                    Augment::imagenet_train(SIZE[0]),
                )
            }
            Workload::Deit => (self.decoded(), Augment::deit_train(SIZE[0])),
            Workload::Cached => (resized(SIZE).cache(), jitter()),
            Workload::Resident => (
                resized(SIZE).cache_on(&self.device, GPU_CACHE_BYTES),
                jitter(),
            ),
            Workload::Cifar => (as_array(&resized([32, 32]))?, Augment::cifar_train()),
            Workload::Tiny => (resized([2, 2]).cache(), Augment::new()),
            Workload::Decode => return Err(Error::other("the decode workload makes no batches")),
        };
        if let Some((wanted, len)) = self.pass_len.zip(samples.len()) {
            samples = samples.repeat(wanted.div_ceil(len)).take(wanted);
        }
        let batches = samples
            .batch(self.batch_size)
            .augment_on(&self.device, &recipe);
        let batches = batches.prefetch(self.prefetch);
        Ok(if self.reads_back {
            batches.read_back()
        } else {
            batches
        })
    }
}

/// The thumbnails, repeated until they fill an array like one of CIFAR's.
fn as_array(thumbnails: &Dataset<Sample>) -> Result<Dataset<Sample>> {
    let mut values = Vec::new();
    for sample in thumbnails
        .cache()
        .repeat_forever()
        .take(CIFAR_SHAPE[0])
        .epoch(0)
    {
        values.extend_from_slice(sample?.image()?.as_u8().unwrap_or_default());
    }
    ImageArray::from_u8(values, &CIFAR_SHAPE)?.labelled(vec![0; CIFAR_SHAPE[0]])
}

/// Up to `most` files, evenly spread. Misnamed files are left out, because most peers stop at one.
pub fn real_jpegs(root: &Path, most: usize) -> Result<Dataset<Sample>> {
    let folder = ImageFolder::options().text_order().open(root)?;
    let is_jpeg = |name: &str| {
        let mut start = [0; 2];
        let read = File::open(root.join(name)).and_then(|mut file| file.read_exact(&mut start));
        read.is_ok() && start == [0xff, 0xd8]
    };
    let mut jpegs = Vec::new();
    for (index, name) in folder.names().enumerate() {
        if is_jpeg(name) {
            jpegs.push(index);
        }
    }
    if jpegs.is_empty() || most == 0 {
        return Err(Error::other("there is no JPEG to time").with_file(root));
    }
    let step = (jpegs.len() / most).max(1);
    Ok(folder
        .dataset()
        .select(jpegs.into_iter().step_by(step).take(most)))
}
