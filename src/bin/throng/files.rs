//! The files on the command line, loaded and put in a bank.

use std::path::{Path, PathBuf};

use throng::import::{self, Asset, Loader, Up};
use throng::{
    Bank, BankBuilder, BankOptions, Character, Clip, ClipId, JointMap, Pack, Place, Rig, RigId, Warning, mannequin,
};

use crate::{Result, advice, console};

/// The one rig of every bank made here. Its clips' ids are their indices.
pub const RIG: RigId = RigId::from_raw(0);

#[derive(clap::Args)]
pub struct Files {
    /// Characters' documents, glTF, FBX, BVH, packs or clip documents; the first gives the rig [default: the built-in mannequin]
    #[arg(value_name = "FILE")]
    pub paths: Vec<PathBuf>,
    /// Of several characters, in a pack or in documents, use the one with this name or index
    #[arg(long, value_name = "NAME", help_heading = "Reading files")]
    rig: Option<String>,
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
    /// The axis that is up, y or z, in all the files or in one; they are turned to +Y up [default: y]
    #[arg(long, value_name = "[FILE:]AXIS", value_parser = up, help_heading = "Reading files")]
    up: Vec<ForFiles<Up>>,
    /// Multiply every length in all the files, or in one, by this, such as 0.01 for centimetres [default: 1]
    #[arg(long, value_name = "[FILE:]X", value_parser = scale, help_heading = "Reading files")]
    scale: Vec<ForFiles<f32>>,
    /// Let buffers, images and a document's files be anywhere under this folder, and not just under their file's
    #[arg(long, value_name = "FOLDER", help_heading = "Reading files")]
    asset_root: Option<PathBuf>,
}

/// A setting for every file, or for the one whose path ends so.
#[derive(Clone)]
struct ForFiles<T> {
    file: Option<PathBuf>,
    value: T,
}

impl<T: Copy> ForFiles<T> {
    fn parse(text: &str, parse: impl Fn(&str) -> Option<T>) -> Option<Self> {
        let (file, value) = text.rsplit_once(':').map_or((None, text), |(file, value)| (Some(file.into()), value));
        Some(Self { file, value: parse(value)? })
    }

    fn names(&self, path: &Path) -> bool {
        self.file.as_ref().is_some_and(|file| path.ends_with(file))
    }

    /// One that names the file counts before one that names none, and a later one before an earlier.
    fn of(settings: &[Self], path: &Path) -> Option<T> {
        let own = settings.iter().rfind(|setting| setting.names(path));
        own.or(settings.iter().rfind(|setting| setting.file.is_none())).map(|setting| setting.value)
    }

    fn check(settings: &[Self], flag: &str, paths: &[PathBuf]) -> Result {
        let is_stray = |setting: &&Self| !paths.iter().any(|path| setting.names(path));
        match settings.iter().filter(is_stray).find_map(|setting| setting.file.as_ref()) {
            Some(file) => Err(format!("{flag} names {}, which is not one of the files given", file.display()).into()),
            None => Ok(()),
        }
    }
}

fn up(text: &str) -> Result<ForFiles<Up>, &'static str> {
    let axis = |axis: &str| [("y", Up::Y), ("z", Up::Z)].into_iter().find(|(name, _)| name.eq_ignore_ascii_case(axis));
    ForFiles::parse(text, |value| axis(value).map(|(_, up)| up))
        .ok_or("expected y or z, or a file and one, as in walk.bvh:z")
}

fn scale(text: &str) -> Result<ForFiles<f32>, &'static str> {
    ForFiles::parse(text, |value| value.parse().ok()).ok_or("expected a number, or a file and one, as in walk.bvh:0.01")
}

/// Whether a first file's meshes are wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Meshes {
    Wanted,
    Unwanted,
}

/// Every character that the files have. There is at least one.
pub struct Cast {
    pub assets: Vec<Asset>,
    /// The one that `--rig` picks, or else the first.
    pub chosen: usize,
}

impl Files {
    /// Loads one character, and prints its warnings.
    pub fn load(&self) -> Result<Asset> {
        self.load_with(Meshes::Unwanted)
    }

    pub fn load_with(&self, meshes: Meshes) -> Result<Asset> {
        let Cast { mut assets, chosen } = self.load_all(meshes)?;
        if assets.len() > 1 && !self.picks_one() {
            let (name, count) = (self.name(), assets.len());
            console::note(format_args!("warning: {name}: only the first of {count} rigs is used; --rig picks another"));
        }
        show(assets[chosen].warnings());
        Ok(assets.swap_remove(chosen))
    }

    pub fn picks_one(&self) -> bool {
        self.rig.is_some()
    }

    /// A later file adds to the latest character that a document described, or else to the first file's.
    pub fn load_all(&self, meshes: Meshes) -> Result<Cast> {
        ForFiles::check(&self.up, "--up", &self.paths).and(ForFiles::check(&self.scale, "--scale", &self.paths))?;
        let map = self.map.as_ref().map(import::open_joint_map).transpose()?;
        let loader = |path: &Path| self.loader(path, meshes, map.clone());
        let mut assets = match self.paths.first() {
            Some(first) => loader(first).open_all(first)?,
            None => vec![built_in().into()],
        };
        let mut current = self.find_rig(&assets).unwrap_or(0);
        for path in self.paths.iter().skip(1) {
            let others = loader(path).add_or_open(&mut assets[current], path)?;
            if others.first().is_some_and(|other| other.preparation().is_some()) {
                current = assets.len();
            }
            assets.extend(others);
        }
        let chosen = self.find_rig(&assets)?;
        for wanted in &self.mirror {
            let clip = self.clip(&assets[chosen], wanted)?;
            self.named(assets[chosen].add_mirrored(clip.raw() as usize))?;
        }
        Ok(Cast { assets, chosen })
    }

    /// A loader that does as the flags say for one file.
    fn loader(&self, path: &Path, meshes: Meshes, map: Option<JointMap>) -> Loader<'static> {
        let up = ForFiles::of(&self.up, path).unwrap_or_default();
        let mut loader = Loader::new().with_up(up).with_scale(ForFiles::of(&self.scale, path).unwrap_or(1.0));
        if let Some(root) = &self.asset_root {
            loader = loader.with_asset_root(root);
        }
        if meshes == Meshes::Wanted {
            loader = loader.with_meshes();
        }
        match map {
            Some(map) => loader.with_retargeting(map),
            None if self.retarget => loader.with_retargeting(JointMap::new()),
            None if self.no_retarget => loader.without_retargeting(),
            None => loader,
        }
    }

    /// The character that `--rig` picks: by its name, or else by its index.
    fn find_rig(&self, assets: &[Asset]) -> Result<usize> {
        let Some(wanted) = &self.rig else { return Ok(0) };
        let by_index = || wanted.parse().ok().filter(|&index: &usize| index < assets.len());
        assets.iter().position(|asset| asset.name() == wanted).or_else(by_index).ok_or_else(|| {
            let listed = |(index, asset): (usize, &Asset)| format!("{index} {:?}", console::one_line(asset.name()));
            let names = Vec::from_iter(assets.iter().enumerate().take(100).map(listed)).join(", ");
            format!("{}: there is no rig {wanted:?}; the rigs are {names}", self.name()).into()
        })
    }

    pub fn name(&self) -> String {
        self.paths.first().map_or("the mannequin".into(), |path| path.display().to_string())
    }

    /// The one clip that `wanted` finds.
    pub fn clip(&self, asset: &Asset, wanted: &str) -> Result<ClipId> {
        match self.clips(asset, &[wanted])?[..] {
            [index] => Ok(ClipId::from_raw(index as u32)),
            ref several => {
                Err(format!("{}: {wanted:?} finds {} clips, and one is wanted", self.name(), several.len()).into())
            }
        }
    }

    /// The indices of the clips that each of these finds in turn: an integer is an index, and anything else a pattern.
    pub fn clips(&self, asset: &Asset, wanted: &[impl AsRef<str>]) -> Result<Vec<usize>> {
        let mut indices = Vec::new();
        for wanted in wanted.iter().map(AsRef::as_ref) {
            indices.extend(self.named(match wanted.parse() {
                Ok(index) => asset.clip_at(index).map(|_| vec![index]),
                Err(_) => asset.find_clips(wanted),
            })?);
        }
        Ok(indices)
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

fn built_in() -> Character {
    let mut character = Character::new("mannequin", mannequin::rig());
    (character.clips, character.meshes) = (mannequin::clips(), mannequin::meshes());
    character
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

impl Files {
    /// The asset's machine with a name, or else its first.
    pub fn machine<'a>(&self, asset: &'a Asset, name: Option<&str>) -> Result<&'a throng::playback::StateChart> {
        let found = asset.machines().iter().find(|(own, _)| name.is_none_or(|name| own == name));
        let names = Vec::from_iter(asset.machines().iter().map(|(name, _)| name));
        match (found, name) {
            (Some((_, chart)), _) => Ok(chart),
            (None, Some(name)) if !names.is_empty() => {
                Err(format!("{}: it has no machine {name:?}, only {names:?}", self.name()).into())
            }
            (None, _) => {
                Err(format!("{}: it has no machine; a character's document can give it some", self.name()).into())
            }
        }
    }
}
