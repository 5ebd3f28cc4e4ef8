//! wgpu 30 beside wgpu 31 in one program. The tests in `src/wgpu` run on each version, and check its conformance.

use throng::playback::Crowd;
use throng::{Bank, Matrix3x4, Output, mannequin, wgpu_30, wgpu_31};

fn is_skipped() -> bool {
    std::env::var_os("THRONG_SKIP_GPU_TESTS").is_some()
}

#[test]
fn one_crowd_plays_on_both_versions_at_once() -> throng::Result<()> {
    if is_skipped() {
        return Ok(());
    }
    let mut bank = Bank::builder();
    let rig = bank.add_rig(&mannequin::rig())?;
    let walk = bank.add_clip(rig, &mannequin::walk())?;
    let mut crowd = Crowd::new(&bank.build()?, 1)?;
    let id = crowd.spawn(rig, walk)?;
    crowd.seek_phase(id, 0.3)?;

    macro_rules! hand_on {
        ($version:ident, $gpu:ident) => {{
            let mut buffers = $version::CrowdBuffers::new($gpu.device(), $gpu.queue(), &crowd)?;
            let job = $gpu.sampler(crowd.bank())?.job(1).crowd(&buffers).output(Output::Model).build()?;
            buffers.upload(&mut crowd)?;
            $gpu.submit(|encoder: &mut $version::wgpu::CommandEncoder| {
                buffers.record(encoder);
                job.record(encoder);
            });
            $gpu.read::<Matrix3x4>(job.page(Output::Model, 0)?)?[30]
        }};
    }
    let (older, newer) = (wgpu_30::Headless::new()?, wgpu_31::Headless::new()?);
    for actual in [hand_on!(wgpu_30, older), hand_on!(wgpu_31, newer)] {
        assert!(throng::to_mat4(&actual).abs_diff_eq(throng::to_mat4(&crowd.node_transform(id, 30)?), 1e-5));
    }
    Ok(())
}

#[test]
fn closing_one_versions_device_leaves_opengl_open_for_the_other() {
    if is_skipped() {
        return;
    }
    let _newer = wgpu_31::Headless::new().unwrap();
    let host = wgpu_31::wgpu::Instance::new(wgpu_31::wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapters = || pollster::block_on(host.enumerate_adapters(wgpu_31::wgpu::Backends::all())).len();
    let before = adapters();
    drop(wgpu_30::Headless::new().unwrap());
    assert_eq!(adapters(), before);
}
