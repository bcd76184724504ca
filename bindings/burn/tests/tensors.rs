//! Batches arrive in burn with the values that their images had.

#[path = "../../../tests/support/harness.rs"]
mod harness;

use burn::tensor::Tensor;
use feedline::{Augment, DType, Dataset, Device, Image, Layout, Sample};
use feedline_burn::Bridge;

/// Odd, so that a batch of halves does not fill its last word.
const SIZE: [usize; 2] = [5, 7];
const BATCH: usize = 3;

fn level(sample: usize, y: usize, x: usize, channel: usize) -> u8 {
    (sample * 37 + y * 29 + x * 11 + channel * 83) as u8
}

fn batches(count: usize) -> Dataset<Vec<Sample>> {
    let sample = |index| {
        let values: Vec<_> = (0..SIZE[0] * SIZE[1] * 3)
            .map(|at| level(index, at / 3 / SIZE[1], at / 3 % SIZE[1], at % 3))
            .collect();
        Sample::new(
            format!("{index}"),
            Image::from_u8(SIZE, 3, &values).unwrap(),
            index % 4,
        )
    };
    Dataset::range(0..count * BATCH).map(sample).batch(BATCH)
}

/// Compares batch `number`, mirrored and in NCHW order, with the formula for its pixels.
fn assert_mirrored(images: Tensor<4>, number: usize) {
    assert_eq!(images.dims(), [BATCH, 3, SIZE[0], SIZE[1]]);
    let area = SIZE[0] * SIZE[1];
    for (at, value) in images.into_data().iter::<f32>().enumerate() {
        let row = at / area / 3;
        let channel = at / area % 3;
        let y = at % area / SIZE[1];
        let x = at % SIZE[1];
        let expected = f32::from(level(number * BATCH + row, y, SIZE[1] - 1 - x, channel)) / 255.0;
        assert!(
            (value - expected).abs() < 1e-3,
            "batch {number}, value {at}: {value} is not {expected}"
        );
    }
}

fn mirror() -> Augment {
    Augment::new().flip_horizontal(1.0)
}

fn through_the_host(device: &Device) {
    let bridge = Bridge::new(device.clone(), burn::tensor::Device::flex());
    for dtype in [DType::F32, DType::F16, DType::U8] {
        let all: Vec<_> = bridge
            .augment(&batches(2), &mirror().dtype(dtype))
            .epoch(0)
            .map(Result::unwrap)
            .collect();
        assert!(!all[1].images().is_on_gpu());
        assert_mirrored(bridge.images(&all[1]).unwrap(), 1);
        assert!(
            bridge
                .labels(&all[1])
                .into_data()
                .iter::<i64>()
                .eq([3, 0, 1])
        );
        let targets = bridge.soft_targets(&all[1], 4).unwrap().into_data();
        assert!(
            targets
                .iter::<f32>()
                .eq([0.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0])
        );
    }
    let batch = bridge
        .augment(&batches(1), &mirror().layout(Layout::Nhwc))
        .epoch(0)
        .next()
        .unwrap()
        .unwrap();
    assert_mirrored(bridge.images(&batch).unwrap().permute([0, 3, 1, 2]), 0);
}

#[cfg(feature = "wgpu")]
fn without_leaving_the_gpu(_: &Device) {
    let (training, setup) = burn::tensor::Device::wgpu_options()
        .init_with_setup()
        .unwrap();
    let bridge = Bridge::sharing(training.clone().autodiff(), &setup).unwrap();
    let has_halves = training.supports_dtype(burn::tensor::DType::F16);
    for dtype in [Some(DType::F32), has_halves.then_some(DType::F16)]
        .into_iter()
        .flatten()
    {
        // Work on each batch is queued and its tensor dropped, so that burn hands the same memory
        // out again while that work is still waiting to be submitted.
        let queued = |batch: feedline::Result<feedline::Batch>| {
            bridge.images(&batch.unwrap()).unwrap() * 2.0 + 1.0
        };
        let results: Vec<_> = bridge
            .augment(&batches(12), &mirror().dtype(dtype))
            .epoch(0)
            .map(queued)
            .collect();
        assert_eq!(results.len(), 12);
        results
            .into_iter()
            .enumerate()
            .for_each(|(number, result)| assert_mirrored((result - 1.0) / 2.0, number));
    }
    let bytes = bridge
        .augment(&batches(1), &mirror().dtype(DType::U8))
        .epoch(0)
        .next()
        .unwrap()
        .unwrap();
    assert!(
        bridge
            .images(&bytes)
            .unwrap_err()
            .to_string()
            .contains("use the recipe's default, F32")
    );
    assert_eq!(bridge.augmenting().gpu_counters().unwrap().read_backs, 0);
}

fn main() {
    let mut suite = harness::Suite::default();
    suite.on_both("through_the_host", through_the_host);
    #[cfg(feature = "wgpu")]
    suite.on_gpu("without_leaving_the_gpu", without_leaving_the_gpu);
    suite.run();
}
