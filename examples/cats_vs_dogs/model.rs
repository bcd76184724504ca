//! A four-block convolutional network, small enough for a CPU to train.

use burn::module::Module;
use burn::nn::conv::{Conv2d, Conv2dConfig};
use burn::nn::pool::{MaxPool2d, MaxPool2dConfig};
use burn::nn::{BatchNorm, BatchNormConfig, Linear, LinearConfig, PaddingConfig2d};
use burn::tensor::activation::relu;
use burn::tensor::{Device, Tensor};

const CHANNELS: [usize; 5] = [3, 8, 16, 32, 64];

#[derive(Module, Debug)]
pub struct Network {
    blocks: Vec<Block>,
    classifier: Linear,
}

#[derive(Module, Debug)]
struct Block {
    convolution: Conv2d,
    pool: MaxPool2d,
    norm: BatchNorm,
}

impl Network {
    pub fn new(classes: usize, device: &Device) -> Self {
        let block = |&[from, to]: &[usize; 2]| Block {
            convolution: Conv2dConfig::new([from, to], [3, 3])
                .with_padding(PaddingConfig2d::Same)
                .with_bias(false)
                .init(device),
            pool: MaxPool2dConfig::new([2, 2]).with_strides([2, 2]).init(),
            norm: BatchNormConfig::new(to).init(device),
        };
        Self {
            blocks: CHANNELS.array_windows().map(block).collect(),
            classifier: LinearConfig::new(CHANNELS[CHANNELS.len() - 1], classes).init(device),
        }
    }

    /// A score for each class, from images in NCHW order.
    pub fn forward(&self, images: Tensor<4>) -> Tensor<2> {
        // Pooling first leaves a quarter of the values to normalize.
        let block = |x, block: &Block| {
            relu(
                block
                    .norm
                    .forward(block.pool.forward(block.convolution.forward(x))),
            )
        };
        let features = self.blocks.iter().fold(images - 0.5, block);
        self.classifier
            .forward(features.flatten::<3>(2, 3).mean_dim(2).flatten(1, 2))
    }
}
