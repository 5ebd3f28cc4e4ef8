//! The tutorial's code is that of `examples/tutorial`, and so is compiled.
#![allow(clippy::duplicate_mod, dead_code)]

use throng::{Pack, mannequin};

use crate::support::*;

#[path = "../../examples/tutorial/herd.rs"]
mod herd;
#[path = "../../examples/tutorial/load.rs"]
mod load;
#[path = "../../examples/tutorial/step_2.rs"]
mod step_2;
#[path = "../../examples/tutorial/step_3.rs"]
mod step_3;

#[test]
fn the_page_has_every_file_of_the_example_whole() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |path| std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let page = read(root.join("docs/tutorial.md"));
    let files: Vec<_> = root.join("examples/tutorial").read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    for path in &files {
        assert!(page.contains(&format!("\n{}```", read(path.clone()))), "{} differs", path.display());
    }
    assert_eq!(page.matches("```rust").count() + page.matches("```wgsl").count(), files.len());
}

#[test]
fn the_herd_walks_fades_and_steps() {
    let (mut pack, path) = (Pack::new(), folder("tutorial").join("fox.throng"));
    let rig = pack.add_rig(&mannequin::rig()).unwrap();
    for (clip, name) in [(mannequin::walk(), "Walk"), (mannequin::run(), "Run")] {
        pack.add_clip(rig, &clip.with_name(name)).unwrap();
    }
    pack.save(&path).unwrap();
    let fox = load::load(path.to_str().unwrap()).unwrap();
    let mut herd = herd::Herd::new(&fox).unwrap();
    let first = herd.crowd.instances().next().unwrap();

    (0..9).for_each(|_| herd.advance(seconds(0.1)).unwrap());
    assert!((700..=1200).contains(&herd.footsteps) && herd.crowd.state(first) == Ok(Some("run")), "{}", herd.footsteps);
    assert!(herd.crowd.fade_left(first).unwrap().is_some() && herd.placements[0][2][3] > 0.9);
}
