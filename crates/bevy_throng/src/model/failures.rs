//! What follows a load that has failed.
//!
//! Bevy learns which files a model is made of only from a load that works, so it would not notice that a broken one has been
//! mended. While it watches for changes, those files are therefore read again now and then, until one is different.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bevy::asset::{AssetLoadError, AssetLoadFailedEvent, AssetPath};
use bevy::prelude::*;
use bevy::tasks::futures::check_ready;
use bevy::tasks::{IoTaskPool, Task};

use super::CrowdModel;
use super::files::{Fingerprint, fingerprint, reader_of};
use super::loader::Failure;

const INTERVAL: Duration = Duration::from_millis(500);

/// One broken model's files, as they were when it failed.
pub(super) struct Watch {
    model: AssetPath<'static>,
    files: Arc<[(AssetPath<'static>, Fingerprint)]>,
    last_look: Duration,
    /// It tells whether one has changed.
    look: Option<Task<bool>>,
}

pub(super) fn follow_up(
    (server, time): (Res<AssetServer>, Res<Time<Real>>),
    mut failures: MessageReader<AssetLoadFailedEvent<CrowdModel>>,
    mut events: MessageReader<AssetEvent<CrowdModel>>,
    mut watches: Local<HashMap<AssetId<CrowdModel>, Watch>>,
) {
    for event in events.read() {
        if let AssetEvent::LoadedWithDependencies { id } = event {
            watches.remove(id);
        }
    }
    for AssetLoadFailedEvent { id, path, error } in failures.read() {
        if path.label().is_some() {
            error!("{path}: a crowd's model is a whole file, so load \"{}\" with no label", path.without_label());
        }
        if let AssetLoadError::AssetLoaderError(error) = error
            && let Some(failure) = error.error().downcast_ref::<Failure>()
            && server.watching_for_changes()
        {
            let files = failure.files.as_slice().into();
            watches.insert(*id, Watch { model: path.clone(), files, last_look: time.elapsed(), look: None });
        }
    }

    watches.retain(|&id, watch| {
        let has_changed = watch.has_changed(&server, time.elapsed());
        if has_changed {
            server.reload(&watch.model);
        }
        !has_changed && server.is_managed(id)
    });
}

impl Watch {
    fn has_changed(&mut self, server: &AssetServer, now: Duration) -> bool {
        if let Some(has_changed) = self.look.as_mut().and_then(check_ready) {
            self.look = None;
            self.last_look = now;
            return has_changed;
        }
        if self.look.is_none() && now >= self.last_look + INTERVAL {
            let (server, files) = (server.clone(), self.files.clone());
            self.look = Some(IoTaskPool::get().spawn(async move {
                for (path, before) in &*files {
                    if fingerprint(read(&server, path).await.as_deref()) != *before {
                        return true;
                    }
                }
                false
            }));
        }
        false
    }
}

async fn read(server: &AssetServer, path: &AssetPath<'_>) -> Option<Vec<u8>> {
    let mut contents = Vec::new();
    reader_of(server, path)?.read(path.path()).await.ok()?.read_to_end(&mut contents).await.ok()?;
    Some(contents)
}
