//! throng for JavaScript. `@throng/three` is its only caller, and checks nothing that this can.
//!
//! three.js parses the files, and `source` takes what it made as typed arrays. `model` puts those together by a document.
//! `crowd` plays them, `culling` chooses whom to draw, and `table` or `gpu` samples their poses into one table of texels.

mod control;
mod crowd;
mod culling;
mod frame;
mod goals;
#[cfg(feature = "gpu")]
mod gpu;
mod model;
mod notices;
#[cfg(feature = "page")]
mod page;
mod source;
mod table;

use throng::{Error, ErrorKind};
use wasm_bindgen::prelude::*;
use web_sys::js_sys;

type Result<T = ()> = std::result::Result<T, Failure>;

/// It is thrown as an `Error` with the name `ThrongError`, and the name of its `ErrorKind` as `kind`.
pub struct Failure(Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<Failure> for JsValue {
    fn from(Failure(error): Failure) -> Self {
        let thrown = js_sys::Error::new(&error.to_string());
        thrown.set_name("ThrongError");
        // This fails only for what is no object.
        _ = js_sys::Reflect::set(&thrown, &"kind".into(), &format!("{:?}", error.kind()).into());
        thrown.into()
    }
}

fn fail<T>(kind: ErrorKind, cause: impl std::fmt::Display) -> Result<T> {
    Err(Error::new(kind, cause).into())
}

#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| web_sys::console::error_1(&panic.to_string().into())));
}
