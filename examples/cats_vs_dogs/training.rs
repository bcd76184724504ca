//! The training loop, and what it prints.

use std::time::{Duration, Instant};

use burn::module::Module;
use burn::nn::loss::{CrossEntropyLoss, CrossEntropyLossConfig};
use burn::optim::{AdamConfig, GradientsParams, ModuleOptimizer};
use burn::tensor::Tensor;
use feedline::{Batch, Dataset, Error, Result};
use feedline_burn::Bridge;
use indicatif::{ProgressBar, ProgressStyle};

use crate::model::Network;

const PEAK_LEARNING_RATE: f64 = 3e-3;

pub struct Trainer<'a> {
    bridge: &'a Bridge,
    network: Network,
    optimizer: ModuleOptimizer,
    loss: CrossEntropyLoss,
    epochs: u64,
    photos_an_epoch: usize,
}

impl<'a> Trainer<'a> {
    pub fn new(bridge: &'a Bridge, classes: usize, epochs: u64, photos_an_epoch: usize) -> Self {
        let device = bridge.training().clone().autodiff();
        device.seed(1);
        let network = Network::new(classes, &device);
        let loss = CrossEntropyLossConfig::new().init(&device);
        Self {
            bridge,
            network,
            optimizer: AdamConfig::new().init(),
            loss,
            epochs,
            photos_an_epoch,
        }
    }

    pub fn train(&mut self, batches: &Dataset<Batch>, epoch: u64) -> Result<()> {
        let title = format!("epoch {:2}/{}", epoch + 1, self.epochs);
        let style =
            ProgressStyle::with_template("{prefix} {bar:40} {pos}/{len}").map_err(Error::other)?;
        let bar = ProgressBar::new(self.photos_an_epoch as u64)
            .with_style(style)
            .with_prefix(title.clone());
        let start = Instant::now();
        let mut waited = Duration::ZERO;
        let mut seen = 0;
        let mut total_loss = 0.0;
        let mut asked_at = start;
        for batch in batches.epoch(epoch) {
            let batch = batch?;
            waited += asked_at.elapsed();
            let progress =
                (epoch as f64 + seen as f64 / self.photos_an_epoch as f64) / self.epochs as f64;
            total_loss +=
                self.step(&batch, PEAK_LEARNING_RATE * (1.0 - progress))? * batch.len() as f32;
            seen += batch.len();
            bar.set_position(seen as u64);
            asked_at = Instant::now();
        }
        bar.finish_and_clear();
        let seconds = start.elapsed().as_secs_f64();
        println!(
            "{title}: loss {:.3}, {:.0} images/s, {:.1}% of the time waiting for input",
            total_loss / seen as f32,
            seen as f64 / seconds,
            100.0 * waited.as_secs_f64() / seconds,
        );
        Ok(())
    }

    /// Returns the batch's mean loss.
    fn step(&mut self, batch: &Batch, learning_rate: f64) -> Result<f32> {
        let scores = self.network.forward(self.bridge.images(batch)?.autodiff());
        let loss = self
            .loss
            .forward(scores, self.bridge.labels(batch).autodiff());
        let gradients = GradientsParams::from_grads(loss.backward(), &self.network);
        self.network = self
            .optimizer
            .step(learning_rate, self.network.clone(), gradients);
        Ok(loss.into_scalar())
    }

    pub fn accuracy(&self, batches: &Dataset<Batch>) -> Result<f64> {
        let network = self.network.valid();
        let mut right = 0;
        let mut seen = 0;
        for batch in batches.epoch(0) {
            let batch = batch?;
            let scores: Tensor<2> = network.forward(self.bridge.images(&batch)?);
            let guesses = scores.argmax(1).into_data();
            for (guess, &label) in guesses.iter::<i64>().zip(batch.labels()) {
                right += usize::from(guess == label as i64);
            }
            seen += batch.len();
        }
        if seen == 0 {
            return Err(Error::other(
                "no readable photo was held out for validation: there are too few",
            ));
        }
        Ok(right as f64 / seen as f64)
    }
}
