#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(asset) = throng_fuzz::loader().read(bytes) else { return };
    let centred = asset.clips().iter().map(|clip| clip.clone().with_in_place(throng::InPlace::Center));
    throng_fuzz::exercise(&throng::import::Asset::new(asset.rig().clone(), centred));
});
