use throng::import::Loader;
use throng::mesh::Mesh;
use throng::playback::{Comparison, Machine, StateChart, Transition};
use throng::{Bank, Drawable, Event, Result, RigId};

pub struct Fox {
    pub bank: Bank,
    pub rig: RigId,
    pub gaits: Machine,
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
    let mut preparation = asset.preparation().unwrap_or_default();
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
    let chart = StateChart::new()
        .state("walk", add("Walk", [0.25, 0.75])?)
        .state("run", add("Run", [0.2, 0.4])?)
        .transition(Transition::new("walk", "run").when("speed", Comparison::Above, 1.8).in_phase())
        .transition(Transition::new("run", "walk").when("speed", Comparison::Below, 1.6).in_phase());
    let bank = bank.build()?;
    Ok(Fox { gaits: Machine::new(&bank, chart)?, bank, rig, drawable, meshes })
}
