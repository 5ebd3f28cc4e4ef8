//! Pack files: characters as a game ships them. `docs/pack-format.md` has the format.

mod characters;
mod clips;
mod effectors;
mod file;
mod keys;
mod machines;
mod meshes;
mod rigs;
mod sections;

use std::path::Path;
use std::sync::Arc;

#[cfg(feature = "import")]
pub(crate) use file::is_pack;
use keys::charge_track;
use rigs::MOST_SKINS;

use crate::bind::check_some_track_binds;
use crate::budget::Budget;
use crate::error::{Result, Within, ensure, error, quoted};
use crate::mesh::Mesh;
use crate::playback::{Blend, StateChart};
use crate::root::bind_and_centre;
use crate::{Bank, Clip, ClipId, Mask, MaskId, Place, Rig, RigId, Target, Track, Warning, reference};

const MOST_RIGS: usize = 4096;
const MOST_TREES: usize = 4096;
const MOST_MACHINES: usize = 4096;

/// The contents of a pack file: rigs with their clips, masks, blend trees, machines and meshes. It needs none of the importers, and opens several times
/// as fast as glTF.
///
/// Clips are stored as they are, exact or [compressed](crate::Compression). Ids count from 0 in the order of adding, and are
/// the same in the [bank](Self::bank) that it makes.
///
/// ```
/// use throng::{Pack, mannequin};
///
/// let mut pack = Pack::new();
/// let rig = pack.add_rig(&mannequin::rig())?;
/// let walk = pack.add_clip(rig, &mannequin::walk())?;
/// let bytes = pack.to_bytes()?;
///
/// let bank = Pack::from_bytes(&bytes)?.bank()?;
/// assert_eq!(bank.find_clip(rig, "walk")?, walk);
/// # Ok::<(), throng::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Pack {
    rigs: Vec<Rig>,
    /// By rig.
    names: Vec<String>,
    meshes: Vec<Arc<[Mesh]>>,
    /// Each rig with the properties that its clips add, once one of them has needed binding.
    bound: Vec<Option<Rig>>,
    /// Their nodes are all given by index, and exist.
    clips: Vec<(RigId, Clip)>,
    masks: Vec<(RigId, String, Mask)>,
    trees: Vec<(RigId, String, Blend)>,
    machines: Vec<(RigId, String, StateChart)>,
    /// What reading it would be charged.
    budget: Budget,
    warnings: Vec<Warning>,
}

impl Pack {
    /// An empty pack.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a rig, with its skins, sockets, boxes, properties, levels and effectors.
    ///
    /// # Errors
    /// If the pack has 4,096 rigs already, or the rig has more than 1,024 skins.
    pub fn add_rig(&mut self, rig: &Rig) -> Result<RigId> {
        ensure!(self.rigs.len() < MOST_RIGS, Limit, "a pack may have {MOST_RIGS} rigs");
        ensure!(rig.skins().len() <= MOST_SKINS, Limit, "a rig in a pack may have {MOST_SKINS} skins");
        Ok(self.push_rig(rig.clone()))
    }

    fn push_rig(&mut self, rig: Rig) -> RigId {
        self.rigs.push(rig);
        self.names.push(String::new());
        self.meshes.push(Arc::default());
        self.bound.push(None);
        RigId(self.rigs.len() as u32 - 1)
    }

    /// Binds a clip to a rig and adds it. Tracks that find no node are left out, with a [warning](Self::warnings). Keys that
    /// the pack has already, as when characters share a clip, are stored once.
    ///
    /// # Errors
    /// If there is no such rig, the clip cannot be bound to it, or the pack would pass the limits on files.
    pub fn add_clip(&mut self, id: RigId, clip: &Clip) -> Result<ClipId> {
        let rig = self.rig(id)?;
        let clip = &*clip.for_rig(rig);
        let mut own = clip.clone();
        // The format knows nothing of a shared root, so that is named wherever the clip alone would choose another.
        let must_name =
            own.root_node().is_some() || (own.shared_root.is_some() && own.root_in(rig) != own.own_root(rig));
        own.root_node = must_name.then(|| own.root_in(rig)).flatten().map(Into::into);
        own.shared_root = None;
        let duration = own.duration();
        let tracks: Vec<_> = own.tracks().iter().filter_map(|track| on_its_node(rig, track)).collect();
        let mut own = own.without_tracks().with_tracks(tracks).made_for(rig);
        if own.duration() != duration {
            own.given_duration = Some(duration);
        }
        own.notes.clear();
        // A faulty clip that has been given tracks is another clip.
        own.fault.take_if(|_| !own.tracks.is_empty());

        let mut budget = self.budget;
        budget.clip(rig).within(|| clip.place())?;
        own.tracks().iter().try_for_each(|track| charge_track(&mut budget, track)).within(|| clip.place())?;
        let mut warnings = self.bind(id, clip, &mut budget)?;
        check_some_track_binds(clip, &warnings)?;
        self.warnings.append(&mut warnings);
        self.budget = budget;
        self.clips.push((id, own));
        Ok(ClipId(self.clips.len() as u32 - 1))
    }

    /// Binds a clip as a bank will, after all of its rig's earlier clips.
    fn bind(&mut self, id: RigId, clip: &Clip, budget: &mut Budget) -> Result<Vec<Warning>> {
        let rig = self.bound[id.index()].get_or_insert_with(|| self.rigs[id.index()].clone());
        let (properties, bound) = (rig.properties().len(), bind_and_centre(rig, clip)?);
        let taken = budget.root_poses(bound.root_path.map_or(0, |path| path.poses()));
        taken.inspect_err(|_| rig.truncate_properties(properties)).within(|| clip.place())?;
        Ok(bound.warnings)
    }

    /// Adds a mask for a rig's layers, with a name to [find](Self::find_mask) it by.
    ///
    /// # Errors
    /// If there is no such rig, it has a mask of that name, or the mask was made for another number of nodes.
    pub fn add_mask(&mut self, rig: RigId, name: impl Into<String>, mask: &Mask) -> Result<MaskId> {
        mask.check(self.rig(rig)?)?;
        let name = name.into();
        ensure!(
            self.find_mask(rig, &name).is_err(),
            Duplicate at Place::Rig(rig.0), "it has a mask named {} already",
            quoted(&name)
        );
        self.masks.push((rig, name, mask.clone()));
        Ok(MaskId(self.masks.len() as u32 - 1))
    }

    /// Adds all that another pack holds, and returns the id that each of its rigs has here.
    ///
    /// # Errors
    /// If this one would pass its limits. It is then unchanged.
    pub fn append(&mut self, other: &Self) -> Result<Vec<RigId>> {
        // Clips share their keys with their copies, so this copy is cheap.
        let mut joined = self.clone();
        let ids = other.rigs.iter().map(|rig| joined.add_rig(rig)).collect::<Result<Vec<_>>>()?;
        for (index, &rig) in ids.iter().enumerate() {
            joined.names[rig.index()] = other.names[index].clone();
            joined.set_meshes(rig, &other.meshes[index])?;
        }
        let clips =
            other.clips().map(|(rig, clip)| joined.add_clip(ids[rig.index()], clip)).collect::<Result<Vec<_>>>()?;
        let masks = other.masks().map(|(rig, name, mask)| joined.add_mask(ids[rig.index()], name, mask));
        let masks = masks.collect::<Result<Vec<_>>>()?;
        for (rig, name, tree) in other.trees() {
            joined.add_tree(ids[rig.index()], name, &tree.with_ids(&clips, &masks)?)?;
        }
        for (rig, name, chart) in other.machines() {
            joined.add_machine(ids[rig.index()], name, &chart.with_ids(&clips, &masks)?)?;
        }
        *self = joined;
        Ok(ids)
    }

    /// What binding has noticed in the clips that were added, and any sections of its file that were skipped.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn rig(&self, rig: RigId) -> Result<&Rig> {
        self.rigs.get(rig.index()).ok_or_else(|| error!(UnknownRig, "there is no rig {}", rig.0))
    }

    /// Its rigs, by [id](RigId::raw).
    pub fn rigs(&self) -> &[Rig] {
        &self.rigs
    }

    /// Its clips by [id](ClipId::raw), with the rig of each.
    pub fn clips(&self) -> impl ExactSizeIterator<Item = (RigId, &Clip)> {
        self.clips.iter().map(|(rig, clip)| (*rig, clip))
    }

    /// Its masks by [id](MaskId::raw), with the rig and the name of each.
    pub fn masks(&self) -> impl ExactSizeIterator<Item = (RigId, &str, &Mask)> {
        self.masks.iter().map(|(rig, name, mask)| (*rig, name.as_str(), mask))
    }

    /// A rig's mask with this name.
    ///
    /// # Errors
    /// If there is none.
    pub fn find_mask(&self, rig: RigId, name: &str) -> Result<MaskId> {
        let index = self.masks().position(|(owner, own, _)| owner == rig && own == name);
        index
            .map(|index| MaskId(index as u32))
            .ok_or_else(|| error!(UnknownMask at Place::Rig(rig.0), "it has no mask named {}", quoted(name)))
    }

    /// A bank of all that it holds, with the default options. It needs the pack no longer, but has no meshes, trees, machines, or names for rigs and masks.
    ///
    /// # Errors
    /// If the bank would pass its size limit, or a spline is too steep for it to hold.
    pub fn bank(&self) -> Result<Bank> {
        let mut bank = Bank::builder();
        for (rig, name) in self.rigs.iter().zip(&self.names) {
            let id = bank.add_rig(rig)?;
            bank.name_rig(id, name)?;
        }
        self.clips().try_for_each(|(rig, clip)| bank.add_clip(rig, clip).map(drop))?;
        self.masks().try_for_each(|(rig, _, mask)| bank.add_mask(rig, mask).map(drop))?;
        bank.build()
    }

    /// The f64 [reference](crate::reference) for all that it holds, with the same ids as its [bank](Self::bank).
    ///
    /// # Errors
    /// If a clip cannot be bound to its rig.
    pub fn reference(&self) -> Result<reference::Sampler> {
        let mut reference = reference::Sampler::new();
        for rig in &self.rigs {
            reference.add_rig(rig);
        }
        for (rig, clip) in self.clips() {
            reference.add_clip(rig, clip)?;
        }
        for (rig, _, mask) in self.masks() {
            reference.add_mask(rig, mask)?;
        }
        Ok(reference)
    }

    /// The file's contents. The same pack always gives the same bytes.
    ///
    /// # Errors
    /// If they would be more than 1 GiB, which could not be opened.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        file::write(self)
    }

    /// Reads a file's contents, and checks all of it.
    ///
    /// # Errors
    /// With the place and the cause, if it is no pack, is cut short or damaged, is of a later version of the format, or passes
    /// a limit.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        file::read(bytes, Budget::default(), true)
    }

    /// Reads a file's contents and charges them to a budget.
    #[cfg(feature = "import")]
    pub(crate) fn from_bytes_within(bytes: &[u8], budget: &mut Budget, wants_meshes: bool) -> Result<Self> {
        file::read(bytes, *budget, wants_meshes).inspect(|pack| *budget = pack.budget)
    }

    /// Reads a file.
    ///
    /// # Errors
    /// With the file's name, if it cannot be read or as for [`from_bytes`](Self::from_bytes).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        file::load(path).and_then(|bytes| Self::from_bytes(&bytes)).within(|| Place::File(path.into()))
    }

    /// Writes a file, by way of a temporary one beside it. Whatever happens, the path has the old file or the whole new one.
    /// A file that is replaced keeps its mode.
    ///
    /// # Errors
    /// With the file's name, if it cannot be written or would be too large to open.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let bytes = self.to_bytes().within(|| Place::File(path.into()))?;
        file::replace(path, &bytes)
            .map_err(|cause| error!(Io at Place::File(path.into()), "it cannot be written: {cause}"))
    }
}

/// The track with its node given by index, unless binding would leave it out.
fn on_its_node(rig: &Rig, track: &Track) -> Option<Track> {
    let mut track = track.clone();
    if let Some(node) = track.target().node() {
        let node = *rig.bound_node(node).first()?;
        if matches!(track.target(), Target::Weights(_)) && rig.weight_range(node).is_empty() {
            return None;
        }
        track.target = track.target.on(node.into());
    }
    Some(track)
}
