#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    throng_fuzz::loader().read(bytes).iter().for_each(throng_fuzz::exercise);
});
