#![no_main]

use throng::Pack;

// The input is a pack's body, of the version that any header in front of it gives. It gets a true header, or the checksum
// would keep the fuzzer out of the reader.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let body = bytes.strip_prefix(b"\x89THRONG\n").and_then(|file| file.get(16..)).unwrap_or(bytes);
    let version: u32 = if bytes.get(8) == Some(&1) { 1 } else { 2 };
    let (checksum, length) = (crc32fast::hash(body).to_le_bytes(), (body.len() as u64).to_le_bytes());
    let file = [&b"\x89THRONG\n"[..], &version.to_le_bytes(), &checksum, &length, body].concat();
    let _ = Pack::from_bytes(bytes);
    // The loader's limits are low, so it goes first.
    let Ok(asset) = throng_fuzz::loader().read(&file) else { return };
    throng_fuzz::exercise(&asset);
    let pack = Pack::from_bytes(&file).unwrap();
    // A bank has limits of its own.
    match pack.bank() {
        Ok(bank) => {
            pack.trees().for_each(|(.., tree)| drop(throng::playback::BlendTree::new(&bank, tree.clone())));
            pack.machines().for_each(|(.., chart)| drop(throng::playback::Machine::new(&bank, chart.clone())));
        }
        Err(error) => assert_eq!(error.kind(), throng::ErrorKind::Limit),
    }
    let _ = asset.prepare();
    let written = pack.to_bytes().unwrap();
    assert!(Pack::from_bytes(&written).unwrap().to_bytes().unwrap() == written);
});
