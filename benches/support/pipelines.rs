//! The workloads of `benches/README.md`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use clap::ValueEnum;
use feedline::{
    Affine, Amount, Augment, Batch, BrightnessMode, Dataset, Decode, Device, Elastic, Error,
    Filter, HoleFill, ImageArray, ImageFolder, Lens, Padding, Result, Sample,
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
    Competition,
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
            Workload::Competition => (self.decoded(), competition()),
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

/// A recipe of the kind that wins competitions. `peers/with_albumentations.py` has the same one.
fn competition() -> Augment {
    let new = Augment::new;
    let linear = Filter::Bilinear;
    let blurs = [
        new().motion_blur(3..=5, 0.0..=360.0, -1.0..=1.0, true),
        new().median_blur(3..=5),
        new().gaussian_blur(5, 0.5..=3.0),
        new().gaussian_noise(0.0, 0.01..=0.02),
    ];
    let distortions = [
        new().optical_distortion(-1.0..=1.0, Lens::Camera, linear, Padding::Reflect),
        new().grid_distortion(5, -1.0..=1.0, true, linear, Padding::Reflect),
        new().elastic(
            Elastic::new(3.0, 50.0).gaussian().repeats_edges(),
            linear,
            Padding::Reflect,
        ),
    ];
    let shifted = Affine::new()
        .shift(-0.1..=0.1, -0.1..=0.1)
        .degrees(-15.0..=15.0)
        .border(Padding::ZERO);
    let affine = shifted.scale(0.9..=1.1).scale_y(0.9..=1.1);
    let hsv = new().shift_hsv(
        -10.0 / 180.0..=10.0 / 180.0,
        -20.0 / 255.0..=20.0 / 255.0,
        -10.0 / 255.0..=10.0 / 255.0,
    );
    let hole = new().coarse_dropout(
        1..=1,
        144.0..=144.0,
        144.0..=144.0,
        HoleFill::Constant([0.0; 3]),
    );
    new()
        .resize([384, 384], linear)
        .transpose(0.5)
        .flip_vertical(0.5)
        .flip_horizontal(0.5)
        .random_apply(
            0.75,
            new().brightness_contrast(-0.2..=0.2, 0.8..=1.2, BrightnessMode::Absolute),
        )
        .random_apply(0.7, new().random_choice(blurs))
        .random_apply(0.7, new().random_choice(distortions))
        .random_apply(0.7, new().clahe(1.0..=4.0, [8, 8]))
        .random_apply(0.5, hsv)
        .random_apply(0.85, new().random_affine(affine, linear))
        .random_apply(0.7, hole)
        .normalize(&Augment::IMAGENET_MEAN, &Augment::IMAGENET_STD)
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
