//! The rows of a sweep that sample another form of its character: `gpu-levels`, `gpu-compact` and `gpu-compressed`.

use throng::wgpu_31::Headless;
use throng::{Clip, Compression, Rig};

use super::contenders::Field;
use super::gpu;
use super::guard::Paces;
use super::report::Rows;
use super::workload::{Character, Palette, in_order_of_level};
use crate::Result;

/// Blends of more clips would tell nothing new.
const MOST_LAYERS: usize = 2;
/// No variation takes twice as long as the character itself, so this keeps a frame clear of a driver's watchdog.
const SLOWEST_FRAME_MS: f64 = 500.0;
/// The tolerance as a part of the shell, which makes 0.1 mm on a person.
const TOLERANCE_OVER_SHELL: f32 = 1.0 / 300.0;

/// Each row's name and character, or why there can be none.
pub struct Variations([(&'static str, Result<Character, String>); 3]);

impl Variations {
    pub fn of(base: &Character) -> Self {
        let Character { rig, clips, levels, palette, .. } = base;
        let with_levels = || {
            let whole = if rig.level_count() > 1 { rig.clone() } else { rig.clone().with_automatic_levels(clips)? };
            Character::new(in_order_of_level(&whole)?, clips, &Vec::from_iter(0..Rig::MAX_LEVELS), *palette)
        };
        let with_compression = || Character::new(rig.clone(), &compressed(rig, clips)?, levels, *palette);
        let all = [
            ("gpu-levels", with_levels()),
            ("gpu-compact", Character::new(rig.clone(), clips, levels, Palette::Compact)),
            ("gpu-compressed", with_compression()),
        ];
        Self(all.map(|(name, character)| (name, character.map_err(|cause| cause.to_string()))))
    }

    /// Whether to measure them, given the rows of the character itself.
    pub fn are_wanted_after(rows: &Rows, layers: usize) -> bool {
        let is_safe = rows.results.iter().any(|row| row.name == "gpu" && row.timing.ms_high < SLOWEST_FRAME_MS);
        is_safe && layers <= MOST_LAYERS
    }

    pub fn measure(&self, gpu: &Headless, count: usize, layers: usize) -> Result<Rows> {
        let mut rows = Rows::default();
        for (name, character) in &self.0 {
            match character {
                Ok(character) => {
                    let workload = character.workload(count, layers)?;
                    rows.append(gpu::measure(gpu, &workload, Field::Variation(name), &mut Paces::default())?);
                }
                Err(reason) => rows.skip(name, count, layers, reason.clone()),
            }
        }
        Ok(rows)
    }
}

fn compressed(rig: &Rig, clips: &[Clip]) -> throng::Result<Vec<Clip>> {
    let shell = Compression::new(1.0)?.shell_for(rig);
    let compression = Compression::new(TOLERANCE_OVER_SHELL * shell)?;
    let compress = |clip: &Clip| match clip.fault().is_some() || clip.is_compressed() {
        true => Ok(clip.clone()),
        false => Ok(compression.compress(rig, clip)?.into_clip()),
    };
    clips.iter().map(compress).collect()
}
