//! What to do about an error or a warning, in this program's flags. The library's messages name none.

use std::error::Error;

use throng::{ErrorKind, Warning, WarningKind};

const MAP: &str = "; say which joints follow which with --map or a document's \"map\", or give another character a document of its own";
const ASSET_ROOT: &str = ", unless --asset-root allows more";

/// The error's message, with advice if it is the library's and a flag can help.
pub fn on_error(error: &(dyn Error + 'static)) -> String {
    let advice = match error.downcast_ref().map(throng::Error::kind) {
        Some(ErrorKind::OutsideAssetRoot) => ASSET_ROOT,
        Some(ErrorKind::UnboundClip | ErrorKind::NoMatchingJoints) => MAP,
        _ => "",
    };
    format!("{error}{advice}")
}

/// The warning's message, with advice if a flag can help.
pub fn on_warning(warning: &Warning) -> String {
    let advice = match warning.kind() {
        WarningKind::OutsideAssetRoot => ASSET_ROOT,
        WarningKind::SkeletonDiffers => "; leave out --no-retarget to have it fitted",
        WarningKind::RigLooksZUp => "; if so, use --up z",
        WarningKind::ClipsLookZUp => "; if so, leave out --no-retarget, or use --up z if every file is",
        _ => "",
    };
    format!("{warning}{advice}")
}
