//! Finding the images of textures, inside the file or beside it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::budget::Budget;
use crate::error::{Result, ensure, quoted};
use crate::import::files::Source;
use crate::{Place, Warning, WarningKind};

const PNG: &[u8] = b"\x89PNG";
const JPEG: &[u8] = b"\xff\xd8\xff";

/// The path that the file gives, and the texture if it gives none.
type Origin = (String, Option<u32>);

pub(super) struct Images<'a> {
    source: Option<Source<'a>>,
    found: BTreeMap<Origin, Result<Arc<[u8]>>>,
}

impl<'a> Images<'a> {
    pub fn new(source: Option<Source<'a>>) -> Self {
        Self { source, found: BTreeMap::new() }
    }

    /// An image that cannot be had is noted once, and costs the mesh nothing else.
    pub fn of(&mut self, texture: &ufbx::Texture, budget: &mut Budget) -> Option<Arc<[u8]>> {
        // A layered or procedural texture is made from others.
        let texture = texture.file_textures.first()?;
        let paths = [&texture.relative_filename, &texture.absolute_filename];
        let path =
            paths.into_iter().find(|path| !path.is_empty()).map_or(String::new(), |path| path.replace('\\', "/"));
        let key = (path.clone(), path.is_empty().then_some(texture.element.element_id));
        let source = self.source?;
        self.found.entry(key).or_insert_with(|| load(&texture.content, &path, source, budget)).clone().ok()
    }

    pub fn warnings(self) -> impl Iterator<Item = Warning> {
        self.found.into_iter().filter_map(|((path, _), image)| {
            let warning = Warning::left_out(WarningKind::MissingImage, "image", &image.err()?);
            Some(warning.within(Place::part(quoted(&path))))
        })
    }
}

fn load(embedded: &[u8], path: &str, source: Source, budget: &mut Budget) -> Result<Arc<[u8]>> {
    let bytes: Arc<[u8]> = if embedded.is_empty() {
        // The path is often one on the author's machine, with the image shipped beside the file.
        let name = path.rsplit('/').next().filter(|&name| name != path);
        let beside = |cause| name.and_then(|name| source.fetch_path(name).ok()).ok_or(cause);
        source.fetch_path(path).or_else(beside)?.into()
    } else {
        embedded.into()
    };
    ensure!(bytes.starts_with(PNG) || bytes.starts_with(JPEG), Unsupported, "it is neither PNG nor JPEG");
    budget.decode(bytes.len(), 1).map(|()| bytes)
}
