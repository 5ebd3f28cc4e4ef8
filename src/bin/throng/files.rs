//! The files on the command line, loaded and packed.

use std::path::PathBuf;

use throng::import::{Asset, Loader};
use throng::{Bank, BankBuilder, BankOptions, Clip, ClipId, Rig, RigId, mannequin, reference};

use crate::{Result, console};

/// The one rig of every bank made here. Its clips' ids are their indices.
pub const RIG: RigId = RigId::from_raw(0);

#[derive(clap::Args)]
pub struct Files {
    /// glTF, BVH or clip documents; the first gives the rig [default: the built-in mannequin]
    #[arg(value_name = "FILE")]
    pub paths: Vec<PathBuf>,
}

impl Files {
    /// Loads the files and prints their warnings.
    pub fn load(&self) -> Result<Asset> {
        self.load_with(&Loader::new()).inspect(warn)
    }

    pub fn load_with(&self, loader: &Loader) -> Result<Asset> {
        let Some((first, others)) = self.paths.split_first() else {
            return Ok(Asset::new(mannequin::rig(), mannequin::clips()));
        };
        let mut asset = loader.open(first)?;
        others.iter().try_for_each(|path| loader.add_file(&mut asset, path))?;
        Ok(asset)
    }

    pub fn name(&self) -> String {
        self.paths.first().map_or("the mannequin".into(), |path| path.display().to_string())
    }

    /// A clip by its index if `wanted` is an integer, and else by its name.
    pub fn clip(&self, asset: &Asset, wanted: &str) -> Result<ClipId> {
        let index = match wanted.parse() {
            Ok(index) => asset.clip_at(index).map(|_| index),
            Err(_) => asset.clip_index(wanted),
        };
        Ok(ClipId::from_raw(self.named(index)? as u32))
    }

    /// Puts the file's name in front of an error about what was in it.
    pub fn named<T>(&self, result: throng::Result<T>) -> Result<T> {
        result.map_err(|error| format!("{}: {error}", self.name()).into())
    }
}

pub fn warn(asset: &Asset) {
    const SHOWN: usize = 20;
    asset.warnings().iter().take(SHOWN).for_each(|warning| console::note(format_args!("warning: {warning}")));
    if asset.warnings().len() > SHOWN {
        console::note(format_args!(
            "warning: and {} more; `throng inspect` lists them all",
            asset.warnings().len() - SHOWN
        ));
    }
}

pub fn pack(rig: &Rig, clips: &[Clip], options: BankOptions) -> throng::Result<Bank> {
    let mut bank = BankBuilder::new(options);
    bank.add_rig(rig)?;
    clips.iter().try_for_each(|clip| bank.add_clip(RIG, clip).map(drop))?;
    bank.build()
}

pub fn unpacked(rig: &Rig, clips: &[Clip]) -> throng::Result<reference::Sampler> {
    let mut reference = reference::Sampler::new();
    reference.add_rig(rig);
    clips.iter().try_for_each(|clip| reference.add_clip(RIG, clip).map(drop))?;
    Ok(reference)
}
