//! What the page calls: a crowd drawn by `throng view`'s renderer, the conformance kit and a benchmark. `page.js` has the rest.

mod benchmark;
mod conformance;
mod files;
mod report;
mod scene;

use wasm_bindgen::prelude::*;

type Result<T = ()> = std::result::Result<T, JsError>;

#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| web_sys::console::error_1(&panic.to_string().into())));
}

/// The page's clock, in milliseconds.
fn now() -> f64 {
    web_sys::window().and_then(|window| window.performance()).map_or(0.0, |performance| performance.now())
}
