//! Images of every format, as `decode` takes them. The first byte chooses the options.

#![no_main]

use feedline::{Dataset, Decode, Sample};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choices, file)) = input.split_first() else {
        return;
    };
    let settings: [fn(Decode) -> Decode; 6] = [
        Decode::grayscale,
        Decode::sixteen_bits,
        |options| options.background([1, 2, 3]),
        |options| options.bands(&[1]),
        |options| options.bands(&[3, 0, 2]),
        |options| options.value_range(-5.0..=900.0),
    ];
    let mut options = Decode::new().pixel_limit(1 << 18);
    for (bit, set) in settings.into_iter().enumerate() {
        if choices >> bit & 1 == 1 {
            options = set(options);
        }
    }
    // A decoder's panic stops the fuzzer, though `decode` catches it.
    let files = Dataset::from_vec(vec![Sample::encoded("input", file.to_vec(), ())]);
    let strict = files.decode_with(options.clone());
    let lenient = files.decode_with(options.lenient());
    let image_of = |images: &Dataset<Sample<()>>| images.get(0)?.image().cloned();
    let judged = image_of(&strict);
    let loaded = image_of(&lenient);
    if let Ok(image) = judged {
        let is_same = loaded.expect("lenient refuses a good file") == image;
        assert!(
            is_same || !lenient.damaged_samples().is_empty(),
            "lenient changes a file that it does not list"
        );
    }
});
