//! Loading a model a second way, where Bevy's load of its path cannot give what its members need.
//!
//! There are two such cases. A `.meta` file may hand a glTF to Bevy's own loader, as all that asset processing writes do.
//! Or a saved world has loaded a path plainly, though its members' model had settings.
//!
//! A *stand-in* is an embedded file that holds nothing but the model's path. It has no `.meta` file and has never been
//! loaded, so it reaches the plug-in's loader with any settings, and that reads the model's own files. What it makes is then
//! put under the handle that the members have, and again whenever either is reloaded.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bevy::asset::io::embedded::EmbeddedAssetRegistry;
use bevy::asset::{AssetMetaCheck, AssetPath, AssetServerMode};
use bevy::prelude::*;
use bevy::tasks::futures::check_ready;
use bevy::tasks::{IoTaskPool, Task};

use super::files::{STAND_INS, reader_of};
use super::loader::CrowdModelLoader;
use super::{CrowdModel, CrowdModelSettings, Model};

/// On the members of a model that has settings, so that a saved world has those too.
#[derive(Component, Clone, Reflect)]
#[reflect(Component, Clone)]
pub(crate) struct LoadedWith {
    path: String,
    settings: CrowdModelSettings,
}

impl LoadedWith {
    pub fn of(model: &Model) -> Option<Self> {
        (model.settings != default()).then(|| Self { path: model.path.clone(), settings: model.settings.clone() })
    }
}

#[derive(Resource)]
pub(crate) struct StandIns {
    meta_check: AssetMetaCheck,
    /// Each model that a member has had, for as long as it has a handle.
    models: HashMap<AssetId<CrowdModel>, Case>,
    count: usize,
}

struct Case {
    path: AssetPath<'static>,
    /// It tells whether a `.meta` file gives the path to another loader.
    enquiry: Option<Task<bool>>,
    has_other_loader: bool,
    saved_settings: Option<CrowdModelSettings>,
    stand_in: Option<Handle<CrowdModel>>,
}

pub(super) fn init(app: &mut App) {
    let is_processed = app.world().resource::<AssetServer>().mode() == AssetServerMode::Processed;
    let chosen = app.get_added_plugins::<AssetPlugin>().first().map(|plugin| plugin.meta_check.clone());
    let meta_check = chosen.filter(|_| !is_processed).unwrap_or(AssetMetaCheck::Always);
    app.register_type::<LoadedWith>().insert_resource(StandIns { meta_check, models: HashMap::new(), count: 0 });
}

impl StandIns {
    /// Notes that a member has a model, and the settings that it was saved with.
    pub fn note(&mut self, model: &Handle<CrowdModel>, saved: Option<&LoadedWith>, server: &AssetServer) {
        let Some(path) = model.path().filter(|path| path.label().is_none()) else { return };
        let case = self.models.entry(model.id()).or_insert_with(|| {
            let has_meta_read = match &self.meta_check {
                AssetMetaCheck::Always => true,
                AssetMetaCheck::Paths(paths) => paths.contains(path),
                AssetMetaCheck::Never => false,
            };
            let is_in_doubt = has_meta_read && !server.is_loaded(model);
            let enquiry = is_in_doubt.then(|| IoTaskPool::get().spawn(has_other_loader(server.clone(), path.clone())));
            Case { path: path.clone(), enquiry, has_other_loader: false, saved_settings: None, stand_in: None }
        });
        if case.saved_settings.is_none()
            && let Some(saved) = saved.filter(|saved| saved.path == path.to_string())
        {
            case.saved_settings = Some(saved.settings.clone());
            case.stand_in = None;
        }
    }

    /// Whether a model is about to be replaced by its stand-in's.
    pub fn is_awaited(&self, model: AssetId<CrowdModel>, server: &AssetServer) -> bool {
        let stand_in = self.models.get(&model).and_then(|case| case.stand_in.as_ref());
        stand_in.is_some_and(|stand_in| server.recursive_dependency_load_state(stand_in).is_loading())
    }
}

async fn has_other_loader(server: AssetServer, path: AssetPath<'static>) -> bool {
    let Some(reader) = reader_of(&server, &path) else { return false };
    let meta = reader.read_meta_bytes(path.path()).await;
    meta.is_ok_and(|meta| !String::from_utf8_lossy(&meta).contains(CrowdModelLoader::type_path()))
}

pub(crate) fn update(
    stand_ins: ResMut<StandIns>,
    mut models: ResMut<Assets<CrowdModel>>,
    (server, embedded): (Res<AssetServer>, Res<EmbeddedAssetRegistry>),
) {
    let StandIns { models: cases, count, .. } = stand_ins.into_inner();
    cases.retain(|&id, _| server.is_managed(id));
    for (&id, case) in cases {
        if let Some(answer) = case.enquiry.as_mut().and_then(check_ready) {
            case.enquiry = None;
            case.has_other_loader = answer;
        }

        // Settings that the app has given outrank those of a saved world.
        let is_plain = models.get(id).is_some_and(|model| model.contents.settings == default());
        let needs_stand_in = case.has_other_loader || (case.saved_settings.is_some() && is_plain);
        if needs_stand_in && case.stand_in.is_none() {
            *count += 1;
            let file = format!("{STAND_INS}/{count}");
            embedded.insert_asset(PathBuf::new(), Path::new(&file), case.path.to_string().into_bytes());
            let saved = case.saved_settings.clone().unwrap_or_default();
            let as_saved = move |settings: &mut CrowdModelSettings| settings.clone_from(&saved);
            case.stand_in = Some(server.load_builder().with_settings(as_saved).load(format!("embedded://{file}")));
        }

        if let Some(made) = case.stand_in.as_ref().and_then(|stand_in| models.get(stand_in))
            && models.get(id).is_none_or(|present| !Arc::ptr_eq(&present.contents, &made.contents))
        {
            let made = made.clone();
            // This fails only if the last handle has just been dropped.
            _ = models.insert(id, made);
        }
    }
}
