//! A page that draws the mannequin crowd with `throng view`'s renderer, and runs the conformance kit.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use throng::conformance::Suite;
use throng::viewer::{Character, Renderer, Stage};
use throng::wgpu_31::{Headless, Shape, wgpu};
use throng::{cpu, mannequin};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::js_sys::Promise;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const INSTANCES: usize = 100;
const SEED: u64 = 1;

#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| fail(panic)));
    spawn_local(async { animate().await.unwrap_or_else(|cause| fail(&cause)) });
    spawn_local(async { conform().await.unwrap_or_else(|cause| fail(&cause)) });
}

fn element(selector: &str) -> web_sys::Element {
    web_sys::window().and_then(|window| window.document()?.query_selector(selector).ok()?).expect("the page has it")
}

/// A failure stays on show, whatever comes after it.
fn set_status(state: &str, text: &str) {
    let status = element("#status");
    if status.get_attribute("data-state").as_deref() != Some("failed") {
        status.set_text_content(Some(text));
        status.set_attribute("data-state", state).expect("the name is valid");
    }
}

fn fail(cause: &dyn std::fmt::Display) {
    web_sys::console::error_1(&cause.to_string().into());
    set_status("failed", &format!("Failed: {cause}"));
}

async fn conform() -> Result {
    let (gpu, suite) = (Headless::new_async().await?, Suite::generated(SEED));
    let (mut report, mut passed) = (String::new(), true);
    let mut show = |variant: &str, outcome: throng::conformance::Outcome| {
        passed &= outcome.passed();
        report += &format!("[{variant}] {outcome}\n");
        element("#report").set_text_content(Some(&report));
    };
    // A query such as `?layers,visible` picks cases, for an adapter too slow to wait for.
    let query = web_sys::window().and_then(|window| window.location().search().ok()).unwrap_or_default();
    let picked =
        query.split(['?', ',']).filter(|name| !name.is_empty()).map(|name| Ok((name, suite.clone().only(name)?)));
    let suites =
        if query.len() > 1 { picked.collect::<Result<Vec<_>>>()? } else { vec![("every case", suite.clone())] };
    for (&shape, (name, suite)) in Shape::ALL.iter().flat_map(|shape| suites.iter().map(move |suite| (shape, suite))) {
        set_status("running", &format!("Checking the {} kernel on {name}…", shape.name()));
        web_sys::console::log_1(&format!("{}: {name}", shape.name()).into());
        let outcome = gpu.with_shape(shape).conform_async(suite).await?;
        // A shape runs no case whose rig is too large for it.
        if outcome.cases > 0 {
            show(&format!("{}, {name}", shape.name()), outcome);
        }
    }
    let mut level = cpu::SimdLevel::best();
    show(level.name(), suite.only("layers")?.run(&mut level)?);
    set_status(
        if passed { "passed" } else { "failed" },
        if passed { "Conformance passed" } else { "Conformance failed" },
    );
    Ok(())
}

async fn animate() -> Result {
    let canvas: web_sys::HtmlCanvasElement = element("canvas").unchecked_into();
    let instance = wgpu::Instance::default();
    let surface = instance.create_surface(wgpu::SurfaceTarget::Canvas(canvas.clone()))?;
    let adapter = instance.request_adapter(&Default::default()).await.map_err(|_| "this browser has no WebGPU")?;
    let (device, queue) = adapter.request_device(&Default::default()).await?;
    device.on_uncaptured_error(Arc::new(|cause| fail(&cause)));
    let configuration =
        surface.get_default_config(&adapter, canvas.width(), canvas.height()).ok_or("cannot draw here")?;
    surface.configure(&device, &configuration);

    let character = Character::new(&mannequin::rig(), &mannequin::clips(), mannequin::meshes(), &|_| None)?;
    let (mut stage, mut camera) = Stage::new(&character, INSTANCES)?;
    stage.skip(2.0)?;
    camera.zoom(1.4);
    let mut renderer = Renderer::new(&device, &queue, configuration.format, &character, &stage)?;
    let mut before = next_frame().await;
    let mut latest = before;
    for frame in 1u64.. {
        let now = latest;
        let step = (now - std::mem::replace(&mut before, now)).clamp(0.0, 0.25);
        stage.advance(Duration::from_secs_f64(step))?;
        camera.orbit(0.05 * step as f32, 0.0);
        if let wgpu::CurrentSurfaceTexture::Success(target) = surface.get_current_texture() {
            let mut encoder = device.create_command_encoder(&Default::default());
            renderer.record(&mut encoder, &mut stage, &camera, &target.texture, None)?;
            queue.submit([encoder.finish()]);
            queue.present(target);
            canvas.set_attribute("data-frames", &frame.to_string()).expect("the name is valid");
        }
        let is_drawn = Arc::new(AtomicBool::new(false));
        let done = is_drawn.clone();
        queue.on_submitted_work_done(move || done.store(true, Ordering::Relaxed));
        // Frames must not pile up on a slow adapter, and a very slow one is left to the kit until that is done.
        let mut is_slow = false;
        while !is_drawn.load(Ordering::Relaxed)
            || (is_slow && element("#status").get_attribute("data-state").as_deref() == Some("running"))
        {
            latest = next_frame().await;
            is_slow |= latest - now > 0.25;
        }
    }
    Ok(())
}

/// The time of the next animation frame, in seconds.
async fn next_frame() -> f64 {
    let promise =
        Promise::new(&mut |resolve, _| _ = web_sys::window().map(|window| window.request_animation_frame(&resolve)));
    JsFuture::from(promise).await.ok().and_then(|milliseconds| milliseconds.as_f64()).unwrap_or_default() / 1e3
}
