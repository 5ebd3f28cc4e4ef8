//! The files on the command line, loaded and put in a bank.

use std::path::PathBuf;

use throng::import::{self, Asset, Loader, Up};
use throng::{Bank, BankBuilder, BankOptions, Clip, ClipId, JointMap, Pack, Place, Rig, RigId, Warning, mannequin};

use crate::{Result, advice, console};

/// The one rig of every bank made here. Its clips' ids are their indices.
pub const RIG: RigId = RigId::from_raw(0);

#[derive(Clone, Copy, clap::ValueEnum)]
enum Axis {
    Y,
    Z,
}

#[derive(clap::Args)]
pub struct Files {
    /// glTF, FBX, BVH, packs or clip documents; the first gives the rig [default: the built-in mannequin]
    #[arg(value_name = "FILE")]
    pub paths: Vec<PathBuf>,
    /// Retarget the clips of later files, even those that could be bound by name
    #[arg(long, help_heading = "Reading files")]
    retarget: bool,
    /// Bind the clips of later files by name, and take their keys as they are
    #[arg(long, conflicts_with_all = ["retarget", "map"], help_heading = "Reading files")]
    no_retarget: bool,
    /// Retarget with a JSON object of corrections: {"clip's joint": "character's joint" or null}
    #[arg(long, value_name = "FILE", help_heading = "Reading files")]
    map: Option<PathBuf>,
    /// Add a copy of a clip with left and right exchanged, named "CLIP mirrored"
    #[arg(long, value_name = "CLIP", help_heading = "Reading files")]
    mirror: Vec<String>,
    /// The axis that is up in the files; they are turned to +Y up
    #[arg(
        long,
        value_name = "AXIS",
        value_enum,
        ignore_case = true,
        default_value = "y",
        help_heading = "Reading files"
    )]
    up: Axis,
    /// Multiply every length in the files by this, such as 0.01 for centimetres
    #[arg(long, default_value_t = 1.0, help_heading = "Reading files")]
    scale: f32,
    /// Let buffers and images be anywhere under this folder, and not just under their file's
    #[arg(long, value_name = "FOLDER", help_heading = "Reading files")]
    asset_root: Option<PathBuf>,
}

impl Files {
    /// Loads the files and prints their warnings.
    pub fn load(&self) -> Result<Asset> {
        self.load_with(&self.loader()?).inspect(warn)
    }

    /// A loader that does as the flags say.
    pub fn loader(&self) -> Result<Loader<'static>> {
        let up = match self.up {
            Axis::Y => Up::Y,
            Axis::Z => Up::Z,
        };
        let mut loader = Loader::new().with_up(up).with_scale(self.scale);
        if let Some(root) = &self.asset_root {
            loader = loader.with_asset_root(root);
        }
        Ok(match &self.map {
            Some(path) => loader.with_retargeting(import::open_joint_map(path)?),
            None if self.retarget => loader.with_retargeting(JointMap::new()),
            None if self.no_retarget => loader.without_retargeting(),
            None => loader,
        })
    }

    pub fn load_with(&self, loader: &Loader) -> Result<Asset> {
        let mut asset = match self.paths.first() {
            Some(first) => loader.open(first)?,
            None => Asset::new(mannequin::rig(), mannequin::clips()),
        };
        for path in self.paths.iter().skip(1) {
            loader.add_file(&mut asset, path)?;
        }
        for wanted in &self.mirror {
            let clip = self.clip(&asset, wanted)?;
            self.named(asset.add_mirrored(clip.raw() as usize))?;
        }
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
        let place = || match self.paths.first() {
            Some(path) => Place::File(path.clone()),
            None => Place::Part(self.name()),
        };
        Ok(result.map_err(|error| error.within(place()))?)
    }
}

pub fn warn(asset: &Asset) {
    show(asset.warnings());
}

pub fn show(warnings: &[Warning]) {
    const SHOWN: usize = 20;
    for warning in warnings.iter().take(SHOWN) {
        console::note(format_args!("warning: {}", advice::on_warning(warning)));
    }
    if warnings.len() > SHOWN {
        console::note(format_args!("warning: and {} more; `throng inspect` lists them all", warnings.len() - SHOWN));
    }
}

pub fn bank_of(rig: &Rig, clips: &[Clip], options: BankOptions) -> throng::Result<Bank> {
    let mut bank = BankBuilder::new(options);
    bank.add_rig(rig)?;
    for clip in clips {
        bank.add_clip(RIG, clip)?;
    }
    bank.build()
}

pub fn pack_of(rig: &Rig, clips: &[Clip]) -> throng::Result<Pack> {
    let mut pack = Pack::new();
    pack.add_rig(rig)?;
    for clip in clips {
        pack.add_clip(RIG, clip)?;
    }
    Ok(pack)
}
