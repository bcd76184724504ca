//! The indexed JPEG decoder, on any bytes and with wrong indexes.

#![no_main]

libfuzzer_sys::fuzz_target!(|_bytes: &[u8]| {
    #[cfg(fuzzing)]
    feedline::exercise_jpeg(_bytes);
});
