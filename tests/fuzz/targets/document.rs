#![no_main]

use std::sync::LazyLock;

use throng::import::{Asset, document};
use throng::mesh::Mesh;
use throng::{Character, Pack, Pruning, mannequin};

static BASE: LazyLock<Asset> = LazyLock::new(|| {
    let walk = mannequin::walk();
    Asset::new(mannequin::rig(), [throng::Clip::new("walk").with_tracks(walk.tracks()[..3].iter().cloned())])
});

/// What any path finds: the mannequin without its fingers, and with two triangles for meshes.
static MODEL: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let pruning = Pruning::new(&mannequin::rig(), ["head", "hand.l", "hand.r", "toes.l", "toes.r"]).unwrap();
    let mut model = Character::new("", pruning.rig().clone());
    model.clips = mannequin::clips().iter().map(|clip| pruning.clip(clip).unwrap()).collect();
    for (name, node) in [("hat", "head"), ("sword", "hand.r")] {
        let mut mesh =
            Mesh::new(model.rig.find(node).unwrap(), vec![[0.0; 3], [0.1, 0.0, 0.0], [0.1; 3]], vec![[0, 1, 2]]);
        mesh.name = name.into();
        model.meshes.push(mesh);
    }
    let mut pack = Pack::new();
    pack.add_character(&model).unwrap();
    pack.to_bytes().unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let loader = throng_fuzz::loader().with_resolver(|path| {
        Ok(if path.ends_with(".json") { br#"{"animations": []}"#.into() } else { MODEL.clone() })
    });
    let mut asset = BASE.clone();
    if loader.add_bytes(&mut asset, bytes).is_err() {
        return;
    }
    throng_fuzz::exercise(&asset);
    let mut again = Asset::new(BASE.rig().clone(), []);
    throng::import::Loader::new().add_bytes(&mut again, document::write(asset.clips()).unwrap().as_bytes()).unwrap();
    assert_eq!(again.clips().len(), asset.clips().len());

    // As a first file, it must make a pack that opens. Compression has tests of its own, and is slow.
    let Ok(first) = loader.read(bytes) else { return };
    let mut preparation = first.preparation().unwrap_or_default();
    preparation.compression = None;
    let mut pack = Pack::new();
    if first.character().prepare(&preparation).and_then(|character| pack.add_character(&character)).is_ok() {
        Pack::from_bytes(&pack.to_bytes().unwrap()).unwrap();
    }
});
