#![no_main]

use std::sync::LazyLock;

use throng::import::{Asset, document};
use throng::mannequin;

static BASE: LazyLock<Asset> = LazyLock::new(|| {
    let walk = mannequin::walk();
    Asset::new(mannequin::rig(), [throng::Clip::new("walk").with_tracks(walk.tracks()[..3].iter().cloned())])
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut asset = BASE.clone();
    if throng_fuzz::loader().add_bytes(&mut asset, bytes).is_ok() {
        throng_fuzz::exercise(&asset);
        let mut again = Asset::new(BASE.rig().clone(), []);
        throng::import::Loader::new()
            .add_bytes(&mut again, document::write(asset.clips()).unwrap().as_bytes())
            .unwrap();
        assert_eq!(again.clips().len(), asset.clips().len());
    }
});
