#![no_main]

libfuzzer_sys::fuzz_target!(|source: &str| {
    if let Ok(formula) = throng::Formula::parse(source) {
        let _ = formula.with_frame_rate(8.0).bake(throng::Target::property("fuzz"));
    }
});
