//! What a check tells the page, as it goes and at its end.

use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::js_sys::{Function, Promise};

#[wasm_bindgen(getter_with_clone)]
pub struct Report {
    pub passed: bool,
    /// One line.
    pub verdict: String,
    pub detail: String,
}

impl Report {
    pub fn new(passed: bool, verdict: String, adapter: &str, lines: &[String]) -> Self {
        Self {
            passed,
            verdict,
            detail: format!("throng {} on {adapter}\n{}", env!("CARGO_PKG_VERSION"), lines.join("\n")),
        }
    }
}

/// Calls the page's function with the share that is done and what comes next, and waits for it.
pub async fn tell(progress: &Function, share: f32, next: &str) {
    if let Ok(answer) = progress.call2(&JsValue::NULL, &share.into(), &next.into()) {
        _ = JsFuture::from(Promise::resolve(&answer)).await;
    }
}
