//! The `throng` binary: its JSON forms, its errors and its exit codes.

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use throng::wgpu_31::Shape;
use throng::{Instance, Mask, Matrix3x4, Output, Pack, Poses, mannequin, to_mat4};

use crate::gltf::File;
use crate::support::*;

pub fn throng(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_throng"));
    command.args(line.split_whitespace());
    command
}

#[track_caller]
pub fn stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn report(line: &str) -> Value {
    serde_json::from_str(&stdout(throng(line).arg("--json"))).unwrap()
}

#[track_caller]
pub fn assert_exit(command: &mut Command, code: i32, words: &[&str]) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(code) && output.stdout.is_empty(), "{:?}: {message}", output.status);
    words.iter().for_each(|word| assert!(message.contains(word), "{word:?} is not in: {message}"));
    assert!(code == 2 || message.lines().count() == 1, "{message}");
}

/// Every node's `world` in one of `sample`'s samples.
fn world_matrices(sample: &Value) -> Vec<f32> {
    let world = |node: &Value| serde_json::from_value::<[f32; 16]>(node["world"].clone()).unwrap();
    sample["nodes"].as_array().unwrap().iter().flat_map(world).collect()
}

fn columns(matrices: &[Matrix3x4]) -> Vec<f32> {
    matrices.iter().flat_map(|matrix| to_mat4(matrix).to_cols_array()).collect()
}

#[test]
fn sample_gives_the_same_on_every_back_end_and_layers_in_the_order_given() {
    let expected = Scene::mannequin().expected(&[Instance::new(RIG, WALK, 0.5)]);
    for backend in ["cpu", "reference"].into_iter().chain(gpu().map(|_| "gpu")) {
        let report = report(&format!("sample --clip walk --time -1,0.5 --backend {backend}"));
        assert_eq!(
            (&report["backend"], &report["clip"]),
            (&json!(backend), &json!({"index": 1, "name": "walk", "duration": 1.0}))
        );
        let sample = &report["samples"][1];
        assert_eq!((&sample["time"], &sample["nodes"][1]["name"]), (&json!(0.5), &json!("hips")));
        assert_close(&world_matrices(sample), &columns(expected.model(0)), 1e-5);
        let joints: Vec<[f32; 16]> = serde_json::from_value(sample["skins"][0]["joint_matrices"].clone()).unwrap();
        assert_close(joints.as_flattened(), &columns(expected.palette(0)), 1e-5);
    }
    let pose = |flags: &str| report(&format!("sample {flags} --backend cpu"))["samples"][0]["nodes"].clone();
    assert_eq!(pose("--add run:0.3:1 --blend wave:-2:1"), pose("--clip 3"));
    assert_ne!(pose("--blend wave:-2:1 --add run:0.3:1"), pose("--clip 3"));
}

#[test]
fn sample_looks_reaches_and_stands_on_every_back_end() {
    let rig = mannequin::rig();
    for backend in ["cpu", "reference"].into_iter().chain(gpu().map(|_| "gpu")) {
        let world = |flags: &str, node: &str| {
            let report = report(&format!("sample --clip walk --time 0.3 --backend {backend} {flags}"));
            throng::glam::Mat4::from_cols_slice(&world_matrices(&report["samples"][0])[16 * rig.find(node).unwrap()..])
        };
        let flags = "--look -300,1.6,300 --reach hand.l:0.2,1.2,0.3 --reach index3.r:-0.2,1.2,0.5 --ground -1,4,0";
        assert_close(&world(flags, "hand.l").w_axis.to_array(), &[0.2, 1.2, 0.3, 1.0], 1e-4);
        assert_close(&world(flags, "index3.r").w_axis.to_array(), &[-0.2, 1.2, 0.5, 1.0], 1e-4);
        assert_close(&world(flags, "head").z_axis.to_array(), &[-0.707, 0.0, 0.707, 0.0], 2e-3);
        let [level, sloping] = ["", flags].map(|flags| world(flags, "foot.l").w_axis);
        assert_close(&[sloping.y], &[level.y + level.x / 4.0], 1e-4);
    }
    let reaching = |limb: &str| stdout(throng("sample --backend cpu --reach").arg(format!("{limb}:0.2,1.2,0.3")));
    assert_eq!(reaching("left hand"), reaching("hand.l"));
    assert_exit(&mut throng("sample --reach neck:0,0,0"), 1, &["neck", "hand.l"]);
    assert_exit(&mut throng("sample --reach hand.l:0,0,0 --reach index1.l:0,0,0"), 1, &["left hand"]);
    for flags in ["--look 1,2", "--look nan,0,0", "--reach 1,2,3", "--ground 0,-1,0"] {
        assert_exit(&mut throng(&format!("sample {flags}")), 2, &["expected"]);
    }
    let head = json!({"name": "head", "kind": "aim", "nodes": ["upperchest", "neck", "head"]});
    assert_eq!(report("inspect")["effectors"][0], head);
}

#[test]
fn events_play_and_inspect_give_their_forms() {
    assert_eq!(
        report("events --clip walk --from -1 --to 0.25"),
        json!({"count": 1, "events": [{"index": 0, "time": 0.25, "name": "footstep.l"}]})
    );
    let events = json!([{"step": 1, "index": 1, "name": "footstep.r"}, {"step": 3, "index": 0, "name": "footstep.l"}]);
    let motion = json!({"translation": [0.0, 0.0, -1.25], "rotation": [0.0, 0.0, 0.0, 1.0]});
    let played =
        report("play --clip 1 --step 0.25 --steps 9 --speed -1 --loop once --reverse-events --in-place center");
    assert_eq!(played, json!({"time": 0.0, "finished": true, "events": events, "root_motion": motion}));
    let walk = &report("inspect")["clips"][1];
    assert_eq!(
        [&walk["frame_rate"], &walk["root_node"], &walk["events"][0]["name"]],
        [&json!(32.0), &json!(0), &json!("footstep.l")]
    );
    assert!(stdout(&mut throng("inspect")).contains("packed size"));
}

#[test]
fn conform_and_bench_give_their_forms() {
    let conformance = report("conform --backend cpu --case instances-9 --seed 4");
    assert_eq!(
        [&conformance["passed"], &conformance["seed"], &conformance["results"][0]["key_mismatches"]],
        [&json!(true), &json!(4), &json!(0)]
    );
    let quick = report("conform --quick --backend cpu");
    let cases = throng::conformance::Suite::quick(1).names().len();
    assert_eq!([&quick["passed"], &quick["results"][0]["cases"]], [&json!(true), &json!(cases)]);
    let names = [("cpu", &["cpu", "cpu-floor", "cpu-goals"][..]), ("reference", &["reference"])];
    for (backend, names) in
        names.into_iter().chain(gpu().map(|_| ("gpu", &["gpu", "gpu-baseline", "gpu-floor", "gpu-goals"][..])))
    {
        let bench = report(&format!("bench --instances 70 --layers 2 --backend {backend}"));
        assert_eq!([&bench["instances"], &bench["joints"], &bench["layers"]], [70, 53, 2]);
        let results = bench["results"].as_array().unwrap();
        assert!(
            results.iter().map(|result| &result["name"]).eq(names.iter().copied())
                && results.iter().all(|result| result["ns_per_joint"].as_f64() > Some(0.0))
        );
        let shapes = results[0]["shapes"].as_array().into_iter().flatten();
        let defaults: Vec<_> = shapes.filter(|row| row["default"] == true).map(|row| &row["shape"]).collect();
        assert_eq!(defaults, Vec::from_iter(results[0].get("shape")));
    }
}

#[test]
fn bench_measures_whole_frames_of_playback_beside_sampling() {
    let backend = if gpu().is_some() { "auto" } else { "cpu" };
    let bench = report(&format!("bench --playback --instances 300 --backend {backend}"));
    let results = bench["results"].as_array().unwrap();
    let names = ["playback-still", "playback-steered", "playback-root-motion", "playback-machine", "cpu"];
    assert!(results.iter().map(|result| &result["name"]).eq(names), "{bench}");
    assert!(results.iter().all(|result| result["share_of_cpu"].as_f64() > Some(0.0)), "{bench}");
}

#[test]
fn bench_draws_fewer_triangles_with_levels_than_without() {
    let Some(_) = gpu() else { return };
    let bench = report("bench --frame --instances 100");
    let [frame, whole] = &bench["results"].as_array().unwrap()[..] else { panic!("{bench}") };
    assert!(
        frame["name"] == "frame" && whole["name"] == "frame-whole" && frame["visible"] == whole["visible"],
        "{bench}"
    );
    let [fewer, all] = [frame, whole].map(|row| row["triangles"].as_u64().unwrap());
    assert!(0 < fewer && fewer < all && frame["ms_per_frame"].as_f64() > Some(0.0), "{bench}");
}

#[test]
fn sample_takes_its_shape_from_the_environment() {
    let Some(gpu) = gpu() else { return };
    // The shapes multiply a chain's matrices in different orders, so the last bits tell which one ran.
    let [tiled, serial] = [Shape::Tiled, Shape::Serial].map(|shape| {
        let text =
            stdout(throng("sample --clip walk --time 0.3 --backend gpu --json").env("THRONG_SHAPE", shape.name()));
        let printed = world_matrices(&serde_json::from_str::<Value>(&text).unwrap()["samples"][0]);

        let bank = Scene::mannequin().bank;
        let mut poses = Poses::new(bank.slot_size(), &[Output::Local, Output::Model, Output::Palette], 1).unwrap();
        gpu.with_shape(shape).sample(&bank, &[Instance::new(RIG, WALK, 0.3)], &mut poses).unwrap();
        assert_eq!(printed, columns(poses.model(0)), "{shape:?}");
        printed
    });
    assert_ne!(tiled, serial);
    assert_exit(throng("sample --backend gpu").env("THRONG_SHAPE", "round"), 1, &["\"round\"", "serial, tiled"]);
}

#[test]
fn a_sweep_shows_each_result_as_it_comes_and_ends_with_one_report() {
    let output = throng("bench --sweep --backend cpu --instances 5,6 --layers 1 --json").output().unwrap();
    let (report, shown): (Value, _) =
        (serde_json::from_slice(&output.stdout).unwrap(), String::from_utf8_lossy(&output.stderr));
    assert_eq!(
        (&report["version"], report["results"].as_array().unwrap().len()),
        (&json!(env!("CARGO_PKG_VERSION")), 6)
    );
    assert!(shown.contains("5 instances, 1 layers") && shown.contains("6 instances, 1 layers"), "{shown}");
}

#[test]
fn demo_and_view_run_on_the_gpu() {
    let Some(_) = gpu() else { return };
    let text = stdout(&mut throng("demo --instances 100"));
    assert!(
        ["adapter:", "events crossed:", "ms a frame", "worst difference"].iter().all(|words| text.contains(words)),
        "{text}"
    );
    let path = folder("view").join("crowd.png");
    stdout(throng("view --instances 4 --time 1 --png").arg(&path));
    let picture = image::open(&path).unwrap().into_rgb8();
    let colourful = picture.pixels().filter(|pixel| is_colourful(pixel)).count();
    assert!((5_000..100_000).contains(&colourful), "{colourful} pixels show a character");
}

#[test]
fn view_draws_the_pose_that_it_is_given() {
    let Some(_) = gpu() else { return };
    let path = folder("view-pose").join("pose.png");
    // The highest row in which the character has a pixel, on each side of its head.
    let tops = |pose: &str| {
        stdout(throng(&format!("view --pose {pose} --camera front --png")).arg(&path));
        let picture = image::open(&path).unwrap().into_rgb8();
        let (middle, head) = (picture.width() / 2, picture.height() / 12);
        let character = || picture.enumerate_pixels().filter(|(_, _, pixel)| is_colourful(pixel));
        let left = character().find(|&(x, ..)| x < middle - head).unwrap().1;
        let right = character().find(|&(x, ..)| x > middle + head).unwrap().1;
        [left, right].map(|row| row as f32 / picture.height() as f32)
    };
    // It starts with both arms down, and waves with its right hand, which is on the picture's left.
    let (before, waving) = (tops("wave:0"), tops("wave:1"));
    assert!((before[0] - before[1]).abs() < 0.02 && waving[0] < waving[1] - 0.05, "{before:?}, {waving:?}");
}

fn is_colourful(pixel: &image::Rgb<u8>) -> bool {
    pixel.0.iter().max().unwrap() - pixel.0.iter().min().unwrap() > 60
}

#[test]
fn bad_input_gives_one_clear_error_and_exit_1() {
    let (folder, mut file) = (folder("command-line"), File::new());
    std::fs::write(folder.join("cut.glb"), &file.glb()[..100]).unwrap();
    file.binary[20..24].copy_from_slice(&f32::NAN.to_le_bytes());
    std::fs::write(folder.join("nan.glb"), file.glb()).unwrap();
    for (line, words) in [
        ("inspect absent.glb", &["absent.glb", "cannot be read"][..]),
        ("sample cut.glb", &["cut.glb", "cut short"]),
        ("sample nan.glb", &["nan.glb", "\"slide\"", "channel 0", "key 1", "NaN"]),
        ("sample --clip jog", &["\"jog\"", "0 \"idle\", 1 \"walk\", 2 \"run\", 3 \"wave\""]),
        ("sample --time nan", &["NaN"]),
        ("play --clip walk --step -1 --steps 2", &["-1 s"]),
        ("play --clip walk --step 1e9 --steps 2", &["events"]),
    ] {
        assert_exit(throng(line).current_dir(&folder), 1, words);
    }
    for line in ["demo", "sample --backend gpu", "bench --backend gpu", "conform --backend gpu"] {
        assert_exit(
            throng(line).env("WGPU_BACKEND", "noop").env_remove("WGPU_ADAPTER_NAME"),
            1,
            &["no GPU adapter", "mesa-vulkan-drivers"],
        );
    }
}

#[test]
fn bad_usage_exits_2() {
    for line in [
        "",
        "conform --quick --case keys",
        "sample --backend abacus",
        "sample --blend walk:1",
        "bench --layers 9",
        "play --clip 0",
        "inspect --up walk.bvh:x",
    ] {
        assert_exit(&mut throng(line), 2, &["--help"]);
    }
}

#[test]
fn auto_falls_back_to_the_cpu_and_says_so() {
    let output = throng("sample").env("WGPU_BACKEND", "noop").output().unwrap();
    assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).starts_with("backend: cpu"));
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status = throng("sample --json")
        .env("WGPU_BACKEND", "noop")
        .stdout(writer.try_clone().unwrap())
        .stderr(Stdio::from(writer))
        .status()
        .unwrap();
    assert_eq!(status.code(), Some(0));
}

#[test]
fn inspect_shows_the_levels_that_sample_uses_and_bench_mixes_them() {
    let inspected = report("inspect");
    assert_eq!((&inspected["levels"][0]["nodes"][52], &inspected["compact_palette_error"]), (&json!(52), &Value::Null));
    let kept = inspected["levels"][1]["nodes"].as_array().unwrap();
    let [whole, part] =
        [0, 1].map(|level| report(&format!("sample --clip wave --time 1 --level {level} --backend cpu")));
    let [whole, part] = [&whole["samples"][0], &part["samples"][0]];
    let expected: Vec<_> = kept.iter().map(|node| &whole["nodes"][node.as_u64().unwrap() as usize]).collect();
    assert!(kept.len() == 29 && part["nodes"] == json!(expected));
    // The mannequin's joints are its nodes, and the first that is dropped follows the one above.
    let finger = inspected["nodes"].as_array().unwrap().iter().position(|node| node["last_level"] == 0).unwrap();
    let hand = inspected["nodes"][finger]["parent"].as_u64().unwrap() as usize;
    let [whole, part] = [whole, part].map(|sample| &sample["skins"][0]["joint_matrices"]);
    assert_eq!((&part[finger], &part[hand]), (&whole[hand], &whole[hand]));

    let triangles = |list: &str, index: usize| inspected[list][index]["triangles"].as_u64().unwrap();
    assert!((0..4).map(|level| triangles("levels", level)).is_sorted_by(|a, b| a > b));
    assert_eq!(
        (triangles("mesh_levels", 2), &inspected["mesh_levels"][2]["pixels"]),
        (triangles("levels", 1), &json!(64.0))
    );

    let measured = report("bench --backend cpu --instances 40 --level 1,3 --palette compact");
    assert_eq!((&measured["levels"], &measured["palette"]), (&json!([1, 3]), &json!("compact")));
    let error = measured["results"][0]["max_error"].as_f64().unwrap();
    assert!(error > 1e-6 && error < 1e-4, "{error}");
    assert_exit(&mut throng("sample --level 4"), 2, &["--level", "4"]);
}

#[test]
fn names_from_files_reach_the_terminal_without_control_characters() {
    let (path, name) = (folder("escapes").join("a.glb"), "a\u{1b}[2J\u{9b}\r\n\u{7f}");
    let file = File::new().with("/nodes/0/name", json!(name)).with("/animations/0/name", json!(name));
    std::fs::write(&path, file.glb()).unwrap();
    for line in ["inspect", "inspect --json", "sample --backend cpu", "events --clip none --from 0 --to 1"] {
        let output = throng(line).arg(&path).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(text.contains("[2J") && text.chars().all(|c| c == '\n' || !c.is_control()), "{text:?}");
    }
    let report: Value = serde_json::from_str(&stdout(throng("inspect --json").arg(&path))).unwrap();
    assert_eq!(report["nodes"][0]["name"], name);
}

#[test]
fn inspect_shows_travel_a_mirrored_clip_and_the_joint_map() {
    let mirrored = &report("inspect --mirror run")["clips"][4];
    assert_eq!((&mirrored["name"], &mirrored["speed"]), (&json!("run mirrored"), &json!(3.0)));

    let folder = folder("joint map");
    let [character, map] = ["a.glb", "map.json"].map(|name| folder.join(name));
    std::fs::write(&character, File::new().glb()).unwrap();
    std::fs::write(&map, r#"{"b": null}"#).unwrap();
    let output = stdout(throng("inspect --json --map").args([&map, &character, &character]));
    assert_eq!(
        serde_json::from_str::<Value>(&output).unwrap()["joint_maps"],
        json!([[{"from": "a", "to": "a", "node": 0}]])
    );
}

#[test]
fn pack_writes_a_file_that_every_command_opens() {
    let folder = folder("pack-command");
    let run = |line: &str| {
        let mut command = throng(line);
        command.current_dir(&folder);
        command
    };
    let report = |line: &str| serde_json::from_str::<Value>(&stdout(run(line).arg("--json"))).unwrap();
    let packed = report("pack -o m.throng --tolerance 0.001 --shell 0.05 --clip run --clip 1 --in-place Center");
    let bytes = std::fs::read(folder.join("m.throng")).unwrap();
    assert_eq!((&packed["file_bytes"], &packed["clips"][1]["name"]), (&json!(bytes.len()), &json!("walk")));
    assert!((1e-4..=1e-3).contains(&packed["max_error"].as_f64().unwrap()));
    assert!(packed["bank_bytes"].as_u64() < packed["exact_bank_bytes"].as_u64());
    assert_eq!(report("inspect m.throng")["packed_bytes"], packed["bank_bytes"]);
    let play = "play --clip walk --step 0.3 --steps 9";
    assert_eq!(report(&format!("{play} m.throng")), report(&format!("{play} --in-place Center")));
    assert_eq!(report("conform m.throng --backend cpu --case layers")["passed"], true);

    // A pack of a pack is that pack, and may replace another.
    for flags in ["", "--tolerance 0.01"] {
        assert!(stdout(&mut run(&format!("pack m.throng -o again.throng {flags}"))).contains("wrote again.throng"));
        assert!(std::fs::read(folder.join("again.throng")).unwrap() == bytes);
    }
    stdout(&mut run("pack -o exact.throng"));
    assert_eq!(report("sample exact.throng --time 0.4 --backend cpu"), report("sample --time 0.4 --backend cpu"));
    assert_eq!(report("inspect exact.throng m.throng")["clips"][4]["name"], "run");

    std::fs::write(folder.join("clips.json"), r#"{"animations": []}"#).unwrap();
    assert_exit(&mut run("pack m.throng -o clips.json"), 1, &["clips.json", "not a pack"]);
    assert_exit(&mut run("pack m.throng --clip run -o m.throng"), 1, &["m.throng", "this input"]);
    let swim = throng::Clip::new("swim").with_tracks([moves("fin", &[0.0], &[[0.0; 3]])]);
    std::fs::write(folder.join("fish.json"), throng::import::document::write(&[swim]).unwrap()).unwrap();
    let unbound = run("pack m.throng fish.json -o x.throng").output().unwrap();
    assert_says(
        String::from_utf8_lossy(&unbound.stderr),
        &["error: m.throng: clip \"swim\": none of its tracks finds"],
    );
    assert_exit(&mut run("pack -o x.throng --tolerance -1"), 1, &["tolerance -1"]);
    assert_exit(&mut run("pack -o x.throng --clip fly"), 1, &["\"fly\""]);
    assert_exit(&mut run("pack -o x.throng --shell 1"), 2, &["--tolerance"]);
    assert!(!folder.join("x.throng").exists());
}

#[test]
fn repacking_keeps_every_rig_and_mask_and_compresses_nothing_twice() {
    let folder = folder("repacking");
    let [path, again] = ["two.throng", "again.throng"].map(|name| folder.join(name));
    let (person, worm, mut pack) = (mannequin::rig(), chain(2), Pack::new());
    let second = pack.add_rig(&person).and(pack.add_rig(&worm)).unwrap();
    // Compression leaves this clip one key, and so no compressed track.
    let nearly_still = clip_of([moves(1, &[0.0, 1.0], &[[0.5; 3], [0.5001; 3]])]);
    let compression = throng::Compression::new(1e-3).unwrap();
    let small = |rig, clip| compression.compress(rig, &clip).unwrap().into_clip();
    pack.add_clip(RIG, &mannequin::idle()).unwrap();
    pack.add_clip(RIG, &small(&person, mannequin::walk())).unwrap();
    pack.add_clip(second, &small(&worm, nearly_still)).unwrap();
    pack.add_mask(RIG, "upper", &Mask::subtree(&person, "chest").unwrap()).unwrap();
    pack.add_mask(second, "tail", &Mask::subtree(&worm, 1).unwrap()).unwrap();
    pack.save(&path).unwrap();

    let output = throng("pack -o").arg(&again).arg(&path).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    assert!(std::fs::read(&again).unwrap() == pack.to_bytes().unwrap());
    let packed: Value =
        serde_json::from_str(&stdout(throng("pack --json --tolerance 0.01 -o").arg(&again).arg(&path))).unwrap();
    assert_eq!([0, 1, 2].map(|clip| packed["clips"][clip]["worst"].is_null()), [false, true, true]);

    // As a later file, it gives its first rig's clips and masks to the first file's rig.
    stdout(throng("pack -o").args([&again, &path, &path]));
    let twice = Pack::open(&again).unwrap();
    assert_eq!((twice.rigs().len(), twice.clips().len(), twice.masks().len()), (3, 6, 3));

    assert_exit(throng("pack -o").arg(&path), 1, &["two.throng", "mannequin"]);
    let line = "sample --time 0.4 --backend cpu";
    assert_eq!(serde_json::from_str::<Value>(&stdout(throng(line).arg("--json").arg(&path))).unwrap(), report(line));
}
