//! The manual's programs that need a file or a device are run here, and its WGSL is compiled. The other programs are
//! doctests. A block is found by the name after `no_run` on its first line.
#![allow(unused_variables, reason = "a program in the manual ends where the reader's own would go on")]

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use include_file::include_markdown;
use throng::playback::{Blend, Crowd, StateChart};
use throng::wgpu_31::{Headless, wgpu};
use throng::{Character, Pack, mannequin, wgsl};

use crate::squares::Squares;
use crate::support::*;

/// The README and every page.
pub fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = ["docs", "docs/how-to"].into_iter().flat_map(|folder| root.join(folder).read_dir().unwrap());
    let paths = files.map(|file| file.unwrap().path()).chain([root.join("README.md")]);
    let read = |path: PathBuf| (path.clone(), std::fs::read_to_string(path).unwrap().replace("\r\n", "\n"));
    paths.filter(|path| path.extension().is_some_and(|ending| ending == "md")).map(read).collect()
}

/// Each fenced block's first line and its code.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

/// Cargo builds this file again when one of these changes, which `include_markdown` does not tell it of.
const INCLUDED: [&str; 9] = [
    include_str!("../../docs/jobs.md"),
    include_str!("../../docs/characters.md"),
    include_str!("../../docs/distance.md"),
    include_str!("../../docs/packs.md"),
    include_str!("../../docs/rendering.md"),
    include_str!("../../docs/retargeting.md"),
    include_str!("../../docs/culling.md"),
    include_str!("../../docs/how-to/levels.md"),
    include_str!("../../docs/how-to/pack.md"),
];

/// Makes a folder with these files the current one, for as long as the guard lives. Other tests use whole paths.
fn among_files(files: &[(&str, &[u8])]) -> MutexGuard<'static, ()> {
    static CURRENT_FOLDER: Mutex<()> = Mutex::new(());
    let guard = CURRENT_FOLDER.lock().unwrap_or_else(PoisonError::into_inner);
    let folder = folder(&format!("manual-{}", std::thread::current().name().unwrap().replace("::", "-")));
    for (name, bytes) in files {
        std::fs::write(folder.join(name), bytes).unwrap();
    }
    std::env::set_current_dir(folder).unwrap();
    guard
}

/// The mannequin as a pack, with the clips that the manual names. Files are told by their content, so it serves as a glTF too.
fn knight() -> Vec<u8> {
    let (mut character, mut pack) = (Character::new("knight", mannequin::rig()), Pack::new());
    character.clips = ["Walking_A", "walk"].map(|name| mannequin::walk().with_name(name)).into();
    character.trees.push(("move".into(), Blend::between("speed", clip(0), clip(1))));
    character.machines.push(("knight".into(), StateChart::new().state("go", character.trees[0].1.clone())));
    pack.add_character(&character).unwrap();
    pack.to_bytes().unwrap()
}

/// The layout of a vertex shader's group of storage buffers.
fn layout(gpu: &Headless, buffers: u32) -> wgpu::BindGroupLayout {
    let ty = wgpu::BufferBindingType::Storage { read_only: true };
    let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    let entry =
        |binding| wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::VERTEX, ty, count: None };
    let entries = &Vec::from_iter((0..buffers).map(entry));
    gpu.device().create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries })
}

/// Runs a program on a device, and checks that wgpu found nothing wrong.
fn on_the_gpu(program: impl FnOnce(&Headless) -> throng::Result<()>) {
    let Some(gpu) = gpu() else { return };
    let scope = gpu.device().push_error_scope(wgpu::ErrorFilter::Validation);
    program(gpu).unwrap();
    let error = pollster::block_on(scope.pop());
    assert!(error.is_none(), "{error:?}");
}

#[test]
fn the_first_program_goes_from_a_file_to_palettes_in_15_lines() {
    include_markdown!("docs/rendering.md", "first_crowd");
    let _files = among_files(&[("Knight.glb", &knight())]);
    on_the_gpu(|gpu| {
        gpu.submit(|encoder| run(gpu.device(), gpu.queue(), encoder).unwrap());
        Ok(())
    });
    let (_, program) = blocks(include_str!("../../docs/rendering.md")).next().unwrap();
    assert!(program.lines().count() <= 15);
}

#[test]
fn batches_are_bound() {
    include_markdown!("docs/rendering.md", "batches");
    on_the_gpu(|gpu| {
        let mut crowd = Crowd::new(&Scene::mannequin().bank, 1)?;
        crowd.spawn(RIG, WALK)?;
        let sampler = CrowdSampler::new(gpu.device(), gpu.queue(), &crowd, &[Output::Palette])?;
        let mut renderer = Renderer { sampler, layout: layout(gpu, 2), groups: Vec::new() };
        for _ in 0..2 {
            frame(&mut renderer, gpu.device(), gpu.queue(), &mut crowd)?;
            assert_eq!(renderer.groups.len(), 1);
        }
        Ok(())
    });
}

#[test]
fn a_renderers_frame_runs() {
    include_markdown!("docs/jobs.md", "whole_frame");
    let _files = among_files(&[("Knight.glb", &knight())]);
    on_the_gpu(|gpu| run(gpu.device(), gpu.queue(), &layout(gpu, 1), 2));
}

#[test]
fn swapped_palettes_are_bound() {
    include_markdown!("docs/jobs.md", "swapping");
    on_the_gpu(|gpu| run(gpu.device(), &gpu.sampler(&Scene::mannequin().bank)?, &layout(gpu, 2)));
}

#[test]
fn a_shape_is_tuned_or_taken_from_store() {
    include_markdown!("docs/rendering.md", "tuning");
    on_the_gpu(|gpu| {
        let mut crowd = Crowd::new(&Scene::mannequin().bank, 1)?;
        crowd.spawn(RIG, WALK)?;
        assert_eq!(tuned(gpu.device(), gpu.queue(), &mut crowd, "cooperative\n")?.job().shape(), Shape::Cooperative);
        tuned(gpu.device(), gpu.queue(), &mut crowd, "").map(drop)
    });
}

#[test]
fn a_crowd_grows() {
    include_markdown!("docs/jobs.md", "growing");
    on_the_gpu(|gpu| {
        let bank = Scene::mannequin().bank;
        let (sampler, mut crowd) = (gpu.sampler(&bank)?, Crowd::new(&bank, 3)?);
        let buffers = CrowdBuffers::new(gpu.device(), gpu.queue(), &crowd)?;
        let old = sampler.job(3).crowd(&buffers).placements().output(Output::Palette).build()?;
        let (_, job) = grow(gpu.device(), gpu.queue(), &sampler, &mut crowd, &old)?;
        assert_eq!(job.layout().capacity(), 6);
        Ok(())
    });
}

#[test]
fn a_distant_crowd_is_set_up() {
    include_markdown!("docs/distance.md", "distant");
    let mut squares = Squares::new();
    squares.with_eight_joints();
    squares.plain("prop", [255; 4]);
    let _files = among_files(&[("Knight.glb", &squares.file.glb())]);
    on_the_gpu(|gpu| set_up(gpu.device(), gpu.queue(), &storage(gpu, &[0u32; 10_000])));
}

#[test]
fn mixed_rigs_get_a_job_each() {
    include_markdown!("docs/jobs.md", "mixed_rigs");
    on_the_gpu(|gpu| {
        let mut bank = Scene::mannequin().bank.extend();
        let worm = bank.add_rig(&chain(2).with_skin(throng::Skin::new([0, 1]))?)?;
        let jobs = jobs(gpu.device(), gpu.queue(), &gpu.sampler(&bank.build()?)?, &[(RIG, 3), (worm, 5)])?;
        assert_eq!(Vec::from_iter(jobs.iter().map(|job| job.layout().slot_size().joints)), [53, 2]);
        Ok(())
    });
}

#[test]
fn a_crowd_is_culled() {
    include_markdown!("docs/culling.md", "culled");
    let mut character = Character::new("", mannequin::rig());
    character.meshes = mannequin::meshes();
    let mut crowd = Crowd::new(&Scene::mannequin().bank, 1).unwrap();
    crowd.spawn(RIG, WALK).unwrap();
    on_the_gpu(|gpu| {
        let mut sampler = set_up(gpu.device(), gpu.queue(), &crowd, RIG, &character)?;
        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        frame(&mut sampler, &mut crowd, &mut encoder, [Matrix4x4::default(); 2])?;
        gpu.queue().submit([encoder.finish()]);
        assert_eq!(sampler.draws().count(), 2 * throng::mesh::MeshLevel::ALL.len());
        Ok(())
    });
}

#[test]
fn levels_are_chosen() {
    include_markdown!("docs/how-to/levels.md", "choosing");
    let rig = rig_with_levels(&Asset::new(mannequin::rig(), mannequin::clips())).unwrap();
    let bank = Scene::new(&rig, &mannequin::clips(), &[]).bank;
    let mut crowd = Crowd::new(&bank, 1).unwrap();
    let id = crowd.spawn(RIG, WALK).unwrap();
    choose_level(&mut crowd, id, 25.0).unwrap();
    assert_eq!((rig.level_count(), crowd.level(id).unwrap()), (4, 2));
    on_the_gpu(|gpu| sampler(gpu.device(), gpu.queue(), &crowd).map(drop));
}

#[test]
fn stand_ins_are_bound() {
    include_markdown!("docs/how-to/levels.md", "binding");
    use throng::Output;
    let bank = Scene::distant().bank;
    on_the_gpu(|gpu| {
        let sampler = CrowdSampler::new(gpu.device(), gpu.queue(), &Crowd::new(&bank, 1)?, &[Output::Palette])?;
        bind(gpu.device(), &bank, RIG, &sampler)
    });
}

#[test]
fn the_manuals_documents_are_prepared_and_packed() {
    include_markdown!("docs/characters.md", "preparing");
    let mut model = Character::new("", mannequin::rig());
    let on_the_spot = |(name, clip): (&str, throng::Clip)| crate::characters::on_the_spot(&clip).with_name(name);
    let clips = [("Walking_A", mannequin::walk()), ("Running_B", mannequin::run()), ("Idle", mannequin::idle())];
    model.clips =
        clips.into_iter().chain(["Cheer", "Death_A"].map(|name| (name, mannequin::wave()))).map(on_the_spot).collect();
    for name in ["body", "2H_Sword", "Round_Shield", "Sword_Offhand"] {
        model.meshes.push(mannequin::meshes().swap_remove(0));
        model.meshes.last_mut().unwrap().name = name.into();
    }
    let mut pack = Pack::new();
    pack.add_character(&model).unwrap();
    let dance =
        throng::import::document::write(&[mannequin::idle().with_name("dance").with_duration(8.0).unwrap()]).unwrap();
    for page in [include_str!("../../docs/characters.md"), include_str!("../../docs/how-to/pack.md")] {
        let (_, document) = blocks(page).find(|(language, _)| *language == "json").unwrap();
        let files = [
            ("knight.json", document.as_bytes()),
            ("Knight.glb", &pack.to_bytes().unwrap()),
            ("dance.bvh", dance.as_bytes()),
        ];
        let _files = among_files(&files);
        main().unwrap();
        let packed = Pack::open("knight.throng").unwrap();
        let bank = packed.bank().unwrap();
        assert_eq!(
            bank.clip(bank.find_clip(packed.find_rig("knight").unwrap(), "walk").unwrap()).unwrap().events().len(),
            2
        );
    }
}

#[test]
fn a_pack_opens() {
    let _files = among_files(&[("knight.throng", &knight())]);
    {
        include_markdown!("docs/packs.md", "opening");
        main().unwrap();
    }
    {
        include_markdown!("docs/how-to/pack.md", "opening");
        main().unwrap();
    }
}

#[test]
fn a_capture_is_retargeted_and_mirrored() {
    include_markdown!("docs/retargeting.md", "retargeting");
    let dance = "HIERARCHY
        ROOT hips { OFFSET 0 90 0 CHANNELS 1 Yrotation JOINT spine { OFFSET 0 10 0 CHANNELS 1 Xrotation } }
        MOTION
        Frames: 2
        Frame Time: 0.5
        0 0
        30 10";
    let _files = among_files(&[("Knight.glb", &knight()), ("dance.bvh", dance.as_bytes())]);
    main().unwrap();
}

#[test]
fn every_program_that_is_no_doctest_is_run_here() {
    let this_file = include_str!("manual.rs");
    for (path, page) in pages().into_iter().filter(|(path, _)| !path.ends_with("tutorial.md")) {
        let file = path.file_name().unwrap().to_str().unwrap();
        for (first_line, _) in blocks(&page).filter(|(first_line, _)| first_line.starts_with("rust,")) {
            let name = first_line.rsplit(',').next().unwrap();
            let is_watched = INCLUDED.iter().any(|included| included.replace("\r\n", "\n") == page);
            assert!(is_watched && this_file.contains(&format!("{file}\", \"{name}\")")), "{file}: {first_line}");
        }
        if page.contains("```rust") {
            assert!(include_str!("../../src/lib.rs").contains(file), "{file} is in no doctest");
        }
    }
}

#[test]
fn the_manuals_wgsl_is_valid() {
    let mut count = 0;
    for (path, page) in pages() {
        for (_, code) in blocks(&page).filter(|&(language, _)| language == "wgsl") {
            // The how-to adds to the tutorial's shader.
            let base = if path.ends_with("levels.md") { include_str!("../../examples/tutorial/draw.wgsl") } else { "" };
            let source = [wgsl::RECORDS, wgsl::SKINNING, base, code].concat();
            let checked = naga::front::wgsl::parse_str(&source).map_err(|error| error.emit_to_string(&source));
            let mut validator = naga::valid::Validator::new(Default::default(), naga::valid::Capabilities::empty());
            let checked =
                checked.and_then(|module| validator.validate(&module).map_err(|error| error.emit_to_string(&source)));
            assert!(checked.is_ok(), "{}: {}", path.display(), checked.unwrap_err());
            count += 1;
        }
    }
    assert!(count >= 4);
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    words.chars().filter(|&letter| letter.is_alphanumeric() || "-_".contains(letter)).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |path: &Path| std::fs::read_to_string(path).unwrap();
    let others = ["CHANGELOG.md", "CONTRIBUTING.md", "crates/bevy_throng/README.md", "web/three/README.md"];
    let (mut count, mut broken) = (0, Vec::new());
    for (path, page) in pages().into_iter().chain(others.map(|other| (root.join(other), read(&root.join(other))))) {
        let prose = String::from_iter(page.split("```").step_by(2));
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = || read(&target).lines().any(|line| line.starts_with('#') && anchor(line) == wanted);
            if !(target.exists() && (wanted.is_empty() || has_heading())) {
                broken.push(format!("{}: {link}", path.display()));
            }
            count += 1;
        }
    }
    assert!(count > 200 && broken.is_empty(), "of {count} links, these are broken: {broken:#?}");
}
