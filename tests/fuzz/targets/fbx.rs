#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Whatever is not the binary form is made to pass for the ASCII one.
    let head: &[u8] = if bytes.starts_with(b"Kaydara FBX Binary") { b"" } else { b"; FBX\n" };
    throng_fuzz::loader().read(&[head, bytes].concat()).iter().for_each(throng_fuzz::exercise);
});
