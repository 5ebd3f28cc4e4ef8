//! The cases of each suite.

use std::sync::Arc;
use std::time::Duration;

use super::case::{Case, CaseBuilder, Route};
use super::compressed;
use super::goals::{self, Build, Targets};
use super::random::{Random, Style};
use crate::bank::scan;
use crate::error::Result;
use crate::{Clip, Instance, Interpolation, Kind, Output, Rig, Target};

/// A case's name, and how to make it when it is wanted.
pub(super) type Recipe = (String, Arc<dyn Fn(&mut Random) -> Result<Case> + Send + Sync>);

fn recipe(name: impl ToString, make: impl Fn(&mut Random) -> Result<Case> + Send + Sync + 'static) -> Recipe {
    (name.to_string(), Arc::new(make))
}

const MOST_LAYERS: usize = Instance::MAX_LAYERS;

/// The most nodes that each layout of the tiled kernel takes. Every build has the same cases, with a GPU or without, so
/// a test holds this to the kernel's own list.
const TILE_LANES: [usize; 13] = [8, 16, 21, 32, 42, 48, 64, 74, 85, 96, 128, 192, 256];

/// Random rigs of these sizes, with clips and masks.
fn scene(random: &mut Random, sizes: &[usize], style: Style, fold: bool) -> Result<Case> {
    let mut builder = CaseBuilder::new(fold);
    for &size in sizes {
        let rig = random.rig(size, style)?;
        let clips = (0..4).map(|name| random.clip(name, &rig, style)).collect::<Result<Vec<_>>>()?;
        builder.add(&rig, clips, random.masks(&rig)?)?;
    }
    builder.build()
}

/// A case of random instances with up to `layers` layers.
fn crowd(random: &mut Random, sizes: &[usize], style: Style, count: usize, layers: usize) -> Result<Case> {
    let mut case = scene(random, sizes, style, false)?;
    case.add_random(random, count, 0..=layers);
    Ok(case)
}

pub(super) fn generated() -> Vec<Recipe> {
    let mut recipes = vec![
        recipe("tracks", |random| {
            let mut case = scene(random, &[1, 2, 7, 24], Style::MIXED, false)?;
            case.add_key_times(random, 6000);
            case.query_every_key();
            Ok(case)
        }),
        recipe("keys", many_keys),
        recipe("rotations", |random| {
            crowd(random, &[9], Style { odd_rotations: 0.9, animated: 0.9, ..Style::MIXED }, 3000, 2)
        }),
        recipe("scales", |random| crowd(random, &[12], Style { odd_scales: 0.8, ..Style::MIXED }, 1500, 2)),
        recipe("layers", |random| crowd(random, &[3, 20, 55], Style::MIXED, 1500, MOST_LAYERS)),
        recipe("folded", |random| {
            let mut case = scene(random, &[5, 30], Style::MIXED, true)?;
            case.add_random(random, 1000, 0..=3);
            Ok(case)
        }),
        recipe("deep", |random| crowd(random, &[200], Style { chain: 1.0, odd_scales: 0.01, ..Style::MIXED }, 100, 0)),
        recipe("largest", |random| fullest(random, Rig::MAX_NODES, MOST_LAYERS)),
        recipe("largest-serial", |random| fullest(random, 512, 0)),
        recipe("largest-serial-layers", |random| fullest(random, 80, MOST_LAYERS)),
        recipe("few-tracks", |random| few_tracks(random, 0)),
        recipe("few-tracks-layers", |random| few_tracks(random, 3)),
        // Past one row of workgroups in every shape, with the palette alone.
        recipe("rows", |random| {
            let case = crowd(random, &[1], Style { skins: 1, ..Style::MIXED }, 64 * 4096 + 65, 0)?;
            Ok(Case { outputs: vec![Output::Palette], ..case })
        }),
    ];
    for nodes in [31, 32, 33, 85, 86, 128, 129, 255, 256, 257, 511, 513, 768] {
        recipes.push(recipe(format!("nodes-{nodes}"), move |random| {
            crowd(random, &[nodes, 3], Style { chain: 0.9, ..Style::MIXED }, 20, 0)
        }));
    }
    for count in [1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 31, 32, 33, 47, 48, 49, 63, 64, 65, 255, 256, 257, 16_385] {
        let sizes = [if count < 30 { 55 } else { 2 }];
        recipes.push(recipe(format!("instances-{count}"), move |random| crowd(random, &sizes, Style::MIXED, count, 0)));
    }
    let routes = [
        ("pages", Route::Paged(65)),
        ("visible", Route::Visible(100)),
        ("visible-one-page", Route::Visible(usize::MAX)),
        ("previous", Route::Previous(Output::PreviousPalette)),
        ("previous-swapped", Route::Swapped(Output::PreviousPalette)),
        ("previous-4x4", Route::Previous(Output::PreviousPalette4x4)),
        ("previous-4x4-swapped", Route::Swapped(Output::PreviousPalette4x4)),
        ("previous-sockets", Route::Previous(Output::PreviousSockets)),
        ("previous-sockets-swapped", Route::Swapped(Output::PreviousSockets)),
        ("two-stages", Route::TwoStages),
    ];
    recipes.extend(routes.map(|(name, route)| {
        recipe(name, move |random| {
            let mut case = crowd(random, &[4, 19], Style::MIXED, 196, 2)?;
            case.add_placements(random);
            Ok(Case { route: route.clone(), fewest_bindings: name == "visible", ..case })
        })
    }));
    // More pages than a workgroup of the sort counts by itself.
    recipes.push(recipe("visible-many-pages", |random| {
        let case = crowd(random, &[4], Style::MIXED, 600, 0)?;
        Ok(Case { route: Route::Visible(2), outputs: vec![Output::Palette], ..case })
    }));
    recipes.extend(tiles());
    recipes.extend(levels());
    recipes.extend(compact_palettes());
    recipes.extend(with_goals());
    recipes.extend([
        recipe("compressed-keys", compressed::keys),
        recipe("compressed-encoded", compressed::encoded),
        recipe("compressed-layers", compressed::layers),
        recipe("compressed-visible", compressed::visible),
        recipe("compressed-plain", |random| compressed::plain(random, 0)),
        recipe("compressed-plain-layers", |random| compressed::plain(random, 2)),
        recipe("compressed-largest", compressed::largest),
    ]);
    for (name, seconds) in
        [("playback-seconds", 4), ("playback-30-days", 30 * 86_400), ("playback-century", 3_155_760_000)]
    {
        recipes.push(recipe(name, move |random| {
            let mut case = scene(random, &[1], Style::MIXED, false)?;
            case.add_crowd(random, 4096, Duration::from_secs(seconds))?;
            Ok(case)
        }));
    }
    recipes
}

/// The limits of the tiled kernel that the cases of nodes and instances leave out.
fn tiles() -> Vec<Recipe> {
    let mut recipes = Vec::new();
    // The smallest and the largest rig of each layout, through whole tiles and part of another, with rigs changing.
    let either_side = TILE_LANES.into_iter().flat_map(|lanes| [lanes, lanes + 1]);
    for nodes in either_side.filter(|&nodes| nodes <= scan::MOST_NODES) {
        recipes.push(recipe(format!("tiles-{nodes}"), move |random| {
            // Software drivers take seconds over each kernel, so only two layouts get all the code that there is: one
            // with invocations left over, and the largest. The rest are shallow, so that both their cases share one.
            let style = if matches!(nodes, 74 | 256) { Style::MIXED } else { Style { chain: 0.1, ..Style::PLAIN } };
            let mut case = crowd(random, &[nodes, nodes / 2], style, 37, MOST_LAYERS)?;
            case.add_random(random, 100, 0..=1);
            case.add_placements(random);
            Ok(Case { outputs: vec![Output::Palette, Output::Bounds], ..case })
        }));
    }
    // Either side of each further round of the scan.
    for depth in [8, 9, 16, 17, 32, 33, 64, 65, 128, 129, 256] {
        recipes.push(recipe(format!("depth-{depth}"), move |random| {
            let case = crowd(random, &[depth], Style { chain: 1.0, odd_scales: 0.01, ..Style::PLAIN }, 20, 0)?;
            Ok(Case { outputs: vec![Output::Local, Output::Palette], ..case })
        }));
    }
    // Either side of a whole tile with layers, in the kernel that most characters get.
    for count in [15, 16, 17, 100] {
        recipes.push(recipe(format!("plain-{count}"), move |random| {
            Ok(Case { fewest_bindings: count == 17, ..crowd(random, &[55], Style::PLAIN, count, 3)? })
        }));
    }
    // Two rigs, and then one, which a lane can fetch ahead for. The runs are longer than two tiles.
    for (name, sizes) in [("pool", &[55, 20][..]), ("pool-one-rig", &[55]), ("pool-side-by-side", &[19])] {
        recipes.push(recipe(name, move |random| {
            let mut case = scene(random, sizes, Style::PLAIN, false)?;
            case.add_every_layer_count(random, 97);
            Ok(Case { outputs: vec![Output::Local, Output::Palette], ..case })
        }));
    }
    // Lanes are left over in this layout, and a pair of heads is a single one.
    recipes.push(recipe("pool-no-layers", |random| crowd(random, &[19], Style::PLAIN, 300, 0)));
    // With no hierarchy to resolve, the kernel has no other barrier between one batch and the next.
    recipes.push(recipe("pool-local", |random| {
        Ok(Case { outputs: vec![Output::Local], ..crowd(random, &[55], Style::PLAIN, 200, MOST_LAYERS)? })
    }));
    recipes.push(recipe("largest-tiled", |random| {
        let case = fullest(random, 256, MOST_LAYERS)?;
        Ok(Case { instances: case.instances.repeat(4), ..case })
    }));
    recipes.push(recipe("many-skins", |random| crowd(random, &[5, 40], Style { skins: 50, ..Style::MIXED }, 20, 0)));
    // Tiles that follow the count: one turn, and two by either way of counting.
    let sized = [
        ("tiles-small", 40, Route::Direct),
        ("tiles-growing", 2100, Route::Direct),
        ("tiles-growing-visible", 2100, Route::Visible(usize::MAX)),
    ];
    for (name, count, route) in sized {
        recipes.push(recipe(name, move |random| {
            let case = crowd(random, &[200, 1, 2, 3, 4, 5, 6, 7], Style::PLAIN, count, 0)?;
            Ok(Case { route: route.clone(), largest_tiles: false, outputs: vec![Output::Palette], ..case })
        }));
    }
    recipes
}

/// Levels of detail, by every route. Software drivers take seconds over each kernel, so most cases share theirs.
fn levels() -> Vec<Recipe> {
    let mixed = Style { has_levels: true, ..Style::MIXED };
    let plain = Style { has_levels: true, chain: 0.3, ..Style::PLAIN };
    let mut recipes = vec![
        recipe("levels", move |random| at_any_level(random, &[3, 8, 16], mixed, 600, 2)),
        recipe("levels-chunks", move |random| {
            let case = at_any_level(random, &[700, 40], plain, 40, 0)?;
            Ok(Case { outputs: vec![Output::Palette, Output::Bounds], ..case })
        }),
        recipe("playback-levels", move |random| {
            let mut case = scene(random, &[8], plain, false)?;
            case.add_crowd(random, 512, Duration::from_secs(4))?;
            Ok(Case { outputs: vec![Output::Palette], ..case })
        }),
    ];
    let routes = [
        ("levels-plain", Route::Direct),
        ("levels-buffer", Route::LevelBuffer(65)),
        ("levels-visible", Route::Visible(100)),
        ("levels-previous", Route::Swapped(Output::PreviousPalette)),
    ];
    for (name, route) in routes {
        recipes.push(recipe(name, move |random| {
            let case = at_any_level(random, &[55, 19], plain, 300, 0)?;
            Ok(Case { route: route.clone(), outputs: vec![Output::Palette], ..case })
        }));
    }
    recipes.push(recipe("levels-periods", move |random| {
        let case = at_any_level(random, &[8, 5], plain, 300, 0)?;
        Ok(Case { route: Route::Periods, outputs: vec![Output::Palette, Output::Palette4x4, Output::Sockets], ..case })
    }));
    recipes
}

fn at_any_level(random: &mut Random, sizes: &[usize], style: Style, count: usize, layers: usize) -> Result<Case> {
    let mut case = crowd(random, sizes, style, count, layers)?;
    case.add_levels(random);
    case.add_placements(random);
    Ok(case)
}

/// Mostly on rigs that it can hold, since the bound is loose for any other.
fn compact_palettes() -> Vec<Recipe> {
    let even = Style { is_even: true, ..Style::PLAIN };
    let mut recipes = vec![
        recipe("compact", move |random| {
            let mut case = crowd(random, &[3, 20, 55], Style { is_even: true, ..Style::MIXED }, 1000, 2)?;
            case.add_placements(random);
            Ok(Case { outputs: vec![Output::CompactPalette, Output::Bounds], ..case })
        }),
        recipe("compact-chunks", move |random| {
            let case = crowd(random, &[600], Style { odd_scales: 0.0, ..even }, 5, 0)?;
            Ok(Case { outputs: vec![Output::CompactPalette], ..case })
        }),
        recipe("compact-levels", move |random| {
            let case = at_any_level(random, &[16, 9], Style { has_levels: true, skins: 2, ..even }, 300, 0)?;
            Ok(Case { outputs: vec![Output::CompactPalette], ..case })
        }),
    ];
    let others = [
        ("compact-sheared", Style::PLAIN, Route::Direct, vec![Output::CompactPalette]),
        ("compact-and-full", even, Route::Direct, vec![Output::CompactPalette, Output::Palette]),
        ("compact-previous", even, Route::Previous(Output::PreviousCompactPalette), vec![Output::CompactPalette]),
        (
            "compact-swapped",
            even,
            Route::Swapped(Output::PreviousCompactPalette),
            vec![Output::CompactPalette, Output::Properties],
        ),
    ];
    for (name, style, route, outputs) in others {
        recipes.push(recipe(name, move |random| {
            Ok(Case { route: route.clone(), outputs: outputs.clone(), ..crowd(random, &[55, 4], style, 200, 0)? })
        }));
    }
    recipes
}

/// Each awkward limb and each awkward target, and then the other features with goals.
fn with_goals() -> Vec<Recipe> {
    let awkward = [
        ("goals", Build::USUAL, Targets::Near),
        ("goals-straight", Build::STRAIGHT, Targets::Near),
        ("goals-folded", Build::FOLDED, Targets::Near),
        ("goals-zero-length", Build::ZERO_LENGTH, Targets::Near),
        ("goals-mirrored", Build::MIRRORED, Targets::Near),
        ("goals-unreachable", Build::USUAL, Targets::Unreachable),
        ("goals-behind", Build::STRAIGHT, Targets::Behind),
        ("goals-at-the-pivot", Build::USUAL, Targets::AtThePivot),
        ("goals-not-finite", Build::USUAL, Targets::NotFinite),
    ];
    let mut recipes = Vec::from(
        awkward.map(|(name, build, targets)| recipe(name, move |random| goals::case(random, build, targets))),
    );
    let far_off = Build { has_levels: true, ..Build::MIRRORED };
    recipes.extend([
        recipe("goals-visible", move |random| {
            let mut case = goals::figures(random, Build { interpolations: Style::MIXED.interpolations, ..far_off }, 2)?;
            case.add_random(random, 150, 0..=MOST_LAYERS);
            case.add_levels(random);
            case.add_placements(random);
            case.add_goals(random, Targets::Near);
            Ok(Case {
                route: Route::Visible(65),
                outputs: vec![Output::Palette, Output::Bounds],
                fewest_bindings: true,
                ..case
            })
        }),
        recipe("goals-periods", move |random| {
            let mut case = goals::figures(random, far_off, 2)?;
            case.add_random(random, 100, 0..=0);
            case.add_levels(random);
            // An instance is solved only when it is sampled, so its goals are in model space.
            case.add_goals(random, Targets::Near);
            case.add_placements(random);
            Ok(Case { route: Route::Periods, outputs: vec![Output::Palette], ..case })
        }),
        recipe("goals-previous", |random| {
            Ok(Case {
                route: Route::Swapped(Output::PreviousPalette),
                ..goals::case(random, Build::USUAL, Targets::Near)?
            })
        }),
        recipe("goals-compressed", |random| {
            let mut case = goals::compressed_figures(random)?;
            case.add_random(random, 100, 0..=0);
            case.add_goals(random, Targets::Near);
            Ok(Case { outputs: vec![Output::CompactPalette], ..case })
        }),
        recipe("playback-goals", |random| {
            let mut case = goals::figures(random, Build::USUAL, 1)?;
            case.add_crowd_with_goals(random, 100)?;
            Ok(case)
        }),
    ]);
    recipes
}

/// As much work for one invocation as a rig of this size can give: every channel searched on its own, in every layer.
fn fullest(random: &mut Random, nodes: usize, layers: usize) -> Result<Case> {
    let style = Style { chain: 0.98, odd_scales: 0.002, own_times: 1.0, animated: 1.0, skins: 4, ..Style::MIXED };
    let mut case = scene(random, &[nodes], style, false)?;
    case.add_random(random, 3, layers..=layers);
    Ok(case)
}

/// Clips that move a few nodes of a large rig, and so have their tables in pages, beside one that moves most.
fn few_tracks(random: &mut Random, layers: usize) -> Result<Case> {
    let (rig, mut builder) = (random.rig(700, Style::MIXED)?, CaseBuilder::new(false));
    let shares = [0.001, 0.002, 0.002, 0.002, Style::MIXED.animated];
    let clip = |(name, animated)| random.clip(name, &rig, Style { animated, ..Style::MIXED });
    let clips = shares.into_iter().enumerate().map(clip).collect::<Result<Vec<_>>>()?;
    builder.add(&rig, clips, random.masks(&rig)?)?;
    let mut case = builder.build()?;
    case.add_random(random, 40, 0..=layers);
    Ok(case)
}

/// From 1 to 100,000 keys, in every spacing.
fn many_keys(random: &mut Random) -> Result<Case> {
    let (rig, mut clips) = (random.rig(1, Style::MIXED)?, Vec::new());
    for (count, spacing) in
        [1, 2, 3, 31, 1000, 100_000].into_iter().flat_map(|count| (0..5).map(move |spacing| (count, spacing)))
    {
        if count < 100_000 || spacing < 2 {
            let times = random.times(count, spacing);
            let tracks = [
                random.track(Target::Translation(0.into()), Kind::Vec3, Interpolation::Step, &times, Style::MIXED)?,
                random.track(
                    Target::Rotation(0.into()),
                    Kind::Quaternion,
                    Interpolation::Linear,
                    &times,
                    Style::MIXED,
                )?,
            ];
            clips.push(Clip::new(format!("{count} keys, spacing {spacing}")).with_tracks(tracks));
        }
    }
    let mut builder = CaseBuilder::new(false);
    builder.add(&rig, clips, random.masks(&rig)?)?;
    let mut case = builder.build()?;
    case.add_key_times(random, 10_000);
    case.add_random(random, 10_000, 0..=0);
    case.query_every_key();
    Ok(case)
}

pub(super) fn from_clips(rig: &Rig, clips: &[Clip]) -> Vec<Recipe> {
    let source = Arc::new((rig.clone(), clips.to_vec()));
    // Keeps a case to about a second of the reference's time.
    let most = (400_000 / (rig.nodes().len() + rig.joint_count() / 4 + rig.weight_count() / 8).max(20)).max(1);
    let cases =
        [("keys", false, false), ("keys-folded", true, false), ("layers", false, true), ("layers-folded", true, true)];
    let make = |(name, fold, layered): (&str, bool, bool)| {
        let source = source.clone();
        recipe(name, move |random| {
            let ((rig, clips), mut builder) = (&*source, CaseBuilder::new(fold));
            builder.add(rig, clips.iter().cloned(), random.masks(rig)?)?;
            let mut case = builder.build()?;
            if layered {
                case.add_random(random, most.div_ceil(8), 1..=MOST_LAYERS);
            } else {
                case.add_key_times(random, most);
                case.instances.extend(case.bank.rigs().map(Instance::rest));
                case.query_every_key();
            }
            Ok(case)
        })
    };
    let mut recipes = Vec::from(cases.map(make));
    let with_goals = source.clone();
    // Levels and the compact palette, with the rig's own levels or else automatic ones.
    recipes.push(recipe("distant", move |random| {
        let ((rig, clips), mut builder) = (&*source, CaseBuilder::new(true));
        let rig = if rig.level_count() > 1 { rig.clone() } else { rig.clone().with_automatic_levels(clips)? };
        builder.add(&rig, clips.iter().cloned(), random.masks(&rig)?)?;
        let mut case = builder.build()?;
        case.add_random(random, most.div_ceil(8), 0..=1);
        case.add_levels(random);
        Ok(Case { outputs: vec![Output::CompactPalette, Output::Palette, Output::Bounds], ..case })
    }));
    if !rig.effectors().is_empty() {
        recipes.push(recipe("goals", move |random| {
            let ((rig, clips), mut builder) = (&*with_goals, CaseBuilder::new(false));
            builder.add(rig, clips.iter().cloned(), random.masks(rig)?)?;
            let mut case = builder.build()?;
            // Each instance is solved some hundreds of times for its bounds.
            case.add_random(random, most.div_ceil(64), 0..=1);
            case.add_goals(random, Targets::Near);
            Ok(case)
        }));
    }
    recipes
}

#[cfg(all(test, gpu))]
#[test]
fn the_cases_know_every_layout_of_the_tiled_kernel() {
    assert!(crate::gpu::tiling::Tiling::lane_counts().eq(TILE_LANES));
}
