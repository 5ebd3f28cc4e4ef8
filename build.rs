//! Names the conditions that the source tests in many places.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(gpu, fbx, window, optimised)");
    // Some version of wgpu is served.
    if ["30", "31"].iter().any(|version| std::env::var_os(format!("CARGO_FEATURE_WGPU_{version}_BARE")).is_some()) {
        println!("cargo::rustc-cfg=gpu");
    }
    // ufbx is there.
    let is_web = std::env::var("CARGO_CFG_TARGET_FAMILY").is_ok_and(|families| families.contains("wasm"));
    if std::env::var_os("CARGO_FEATURE_FBX").is_some() && !is_web {
        println!("cargo::rustc-cfg=fbx");
    }
    // winit is there.
    let is_android = std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "android");
    if std::env::var_os("CARGO_FEATURE_VIEW").is_some() && !is_android {
        println!("cargo::rustc-cfg=window");
    }
    // The compiler shares stack slots between inlined functions. `src/cpu/mod.rs` says why that matters.
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level != "0") {
        println!("cargo::rustc-cfg=optimised");
    }
}
