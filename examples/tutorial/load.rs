use throng::import::Loader;
use throng::mesh::Mesh;
use throng::{Bank, ClipId, Drawable, Event, Preparation, Result, RigId};

pub struct Fox {
    pub bank: Bank,
    pub rig: RigId,
    pub walk: ClipId,
    pub run: ClipId,
    pub drawable: Drawable,
    pub meshes: Vec<Mesh>,
}

pub fn load(path: &str) -> Result<Fox> {
    // The file is in centimetres.
    let asset = Loader::new().with_meshes().with_scale(0.01).open(path)?;
    for warning in asset.warnings() {
        eprintln!("warning: {warning}");
    }

    // This makes its levels of detail, and merges its meshes and any props for drawing.
    let mut preparation = Preparation::new();
    preparation.skins_props = true;
    let character = asset.character().prepare(&preparation)?;
    let (drawable, meshes) = character.drawable()?;

    let mut bank = Bank::builder();
    let rig = bank.add_rig(&character.rig)?;
    // The file has no events, so give each clip two footsteps, at shares of its length.
    let mut add = |name: &str, shares: [f32; 2]| {
        let clip = asset.clip(name)?.clone();
        let footsteps = shares.map(|share| Event::new(share * clip.duration(), "footstep"));
        bank.add_clip(rig, &clip.with_events(footsteps)?)
    };
    let walk = add("Walk", [0.25, 0.75])?;
    let run = add("Run", [0.2, 0.4])?;
    Ok(Fox { bank: bank.build()?, rig, walk, run, drawable, meshes })
}
