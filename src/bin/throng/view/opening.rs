//! From the flags to a character, and to the first sight of it.

use std::time::Duration;

use crate::viewer::{Camera, Figure, Show, Solo, Stage};
use throng::mesh::MeshLevel;
use throng::{Bounds, ClipId, InPlace};

use super::arguments::Arguments;
use crate::files::Meshes;
use crate::{Result, console, levels};

/// Of a picture, and of a new window. A row is a multiple of 256 bytes, as copying from a texture requires.
pub const PICTURE_SIZE: [u32; 2] = [1280, 720];
const USUAL_CROWD: u32 = 400;
/// A pose is framed as if it were at least this share of the character's usual size.
const LEAST_FRAMED: f32 = 0.05;

pub struct Subject<'a> {
    pub arguments: &'a Arguments,
    pub character: Figure,
    /// The index that each of its clips has on the command line.
    indices: Vec<usize>,
    /// The clip and the time of `--pose`.
    pose: Option<(usize, f32)>,
}

impl<'a> Subject<'a> {
    pub fn load(arguments: &'a Arguments) -> Result<Self> {
        let files = &arguments.files;
        if (arguments.pose.is_some() || arguments.sheet.is_some()) && arguments.instances.is_some_and(|count| count > 1)
        {
            return Err("--pose and --sheet show one character; leave out --instances".into());
        }
        let mut asset = files.load_with(Meshes::Wanted)?;
        if asset.rig().nodes().is_empty() {
            return Err(format!("{}: it has no nodes to show; give a character first", files.name()).into());
        }
        files.named(asset.hide_meshes(&arguments.hide))?;

        let index_of = |wanted: &String| files.clip(&asset, wanted).map(|clip| clip.raw() as usize);
        let indices: Vec<_> = match &arguments.clip[..] {
            [] => (0..asset.clips().len()).filter(|&index| asset.clips()[index].fault().is_none()).collect(),
            wanted => files.clips(&asset, wanted)?,
        };
        let mut pose = None;
        if let Some((wanted, time)) = &arguments.pose {
            let index = index_of(wanted)?;
            let duration = asset.clips()[index].duration();
            if !(0.0..=duration).contains(time) {
                console::note(format_args!("warning: {time} s is outside the clip, which runs from 0 to {duration}"));
            }
            pose = Some((indices.partition_point(|&other| other < index), *time));
        }

        let mut clips: Vec<_> = indices.iter().map(|&index| asset.clips()[index].clone()).collect();
        if arguments.sheet.is_some() {
            // A sheet shows travel, so that stays in the pose. On a slope it would take the character into the hill.
            let in_place = if arguments.goals.ground.is_some() { InPlace::CenterOnlyPosition } else { InPlace::None };
            clips = clips.into_iter().map(|clip| clip.with_in_place(in_place)).collect();
        }
        let is_one_picture = arguments.png.is_some() && (arguments.pose.is_some() || arguments.sheet.is_some());
        let (rig, meshes) = match arguments.level {
            Some(0) => (asset.rig().clone(), asset.meshes().into()),
            None if is_one_picture => (asset.rig().clone(), asset.meshes().into()),
            _ => levels::rig_and_meshes(files, &asset)?,
        };
        let (rig, goals) = files.named(arguments.goals.goals_for(rig))?;
        let mut character = files.named(Figure::new(&rig, &clips, meshes, arguments.skeleton))?;
        files.named(character.set_goals(&rig, &goals))?;
        if arguments.machine.is_some() || !arguments.set.is_empty() || !arguments.trigger.is_empty() {
            let chart = files.machine(&asset, arguments.machine.as_ref().and_then(Option::as_deref))?;
            let id_of = |index: usize| ClipId::from_raw(indices.partition_point(|&other| other < index) as u32);
            let ids = Vec::from_iter((0..asset.clips().len()).map(id_of));
            files.named(character.set_machine(chart, &ids, asset.masks().iter().map(|(_, mask)| mask)))?;
        }
        character.has_true_ground = arguments.sheet.is_some() || arguments.goals.ground.is_some();
        (character.level, character.skinning) =
            (arguments.level.map(MeshLevel::of_rig_level), arguments.palette.map(Into::into));
        for warning in &character.warnings {
            console::note(format_args!("warning: {}: {warning}", files.name()));
        }
        Ok(Self { arguments, character, indices, pose })
    }

    /// What the flags ask to see first.
    pub fn opening(&self) -> Result<(Show, Camera)> {
        let Some((clip, time)) = self.pose else { return self.crowd() };
        let solo = self.solo(clip, time)?;
        let [width, height] = PICTURE_SIZE.map(|side| side as f32);
        let camera = self.framing(&solo.extents(&self.character, &[time])?, width / height);
        Ok((Show::Solo(solo), camera))
    }

    pub fn crowd(&self) -> Result<(Show, Camera)> {
        let count = self.arguments.instances.unwrap_or(USUAL_CROWD);
        let (mut stage, mut camera) = Stage::new(&self.character, count as usize)?;
        for (time, order) in self.arguments.set.iter().chain(&self.arguments.trigger) {
            self.arguments.files.named(stage.plan(Duration::from_secs_f32(*time), order.clone()))?;
        }
        stage.skip(self.arguments.time)?;
        if self.character.machine.is_some() {
            // A machine follows the orders of an instant in the next.
            stage.advance(Duration::from_nanos(1))?;
        }
        if let Some(viewpoint) = self.arguments.camera {
            camera.look_from(viewpoint.into());
        }
        camera.zoom(self.arguments.zoom);
        Ok((Show::Crowd(Box::new(stage)), camera))
    }

    pub fn solo(&self, clip: usize, time: f32) -> Result<Solo> {
        self.arguments.files.named(Solo::new(&self.character, clip, time))
    }

    /// A camera that shows all of some boxes, from where the flags say.
    pub fn framing(&self, boxes: &[Bounds], aspect: f32) -> Camera {
        let mut camera = Camera::framing(Default::default(), 1.0, 1.0);
        if let Some(viewpoint) = self.arguments.camera {
            camera.look_from(viewpoint.into());
        }
        self.reframe(&mut camera, boxes, aspect);
        camera
    }

    /// The same, from the direction that a camera has.
    pub fn reframe(&self, camera: &mut Camera, boxes: &[Bounds], aspect: f32) {
        let all = boxes.iter().copied().reduce(Bounds::union).unwrap_or(self.character.body);
        camera.frame(all, LEAST_FRAMED * self.character.size(), aspect);
        camera.zoom(self.arguments.zoom);
    }

    /// One of the character's clips, by its index on the command line and its name.
    pub fn label(&self, clip: usize) -> String {
        let name = self.character.clips[clip].name().replace(char::is_control, " ");
        match self.indices.get(clip) {
            Some(index) => format!("{index} {}", console::one_line(&name)),
            None => name,
        }
    }
}
