//! The instruction sets that the kernel is compiled for.

use fearless_simd::Level;

/// An instruction set that this machine has.
#[derive(Clone, Copy, Debug)]
pub struct SimdLevel {
    pub(super) level: Level,
    name: &'static str,
}

impl SimdLevel {
    /// Every level that this machine can run, best first. The last is plain scalar code, except in WebAssembly that was
    /// built with SIMD.
    pub fn available() -> impl Iterator<Item = Self> {
        let best = Level::new();
        let levels = [
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx512", best.as_avx512().map(Level::Avx512)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx2", best.as_avx2().map(Level::Avx2)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("sse2", best.as_sse2().map(Level::Sse2)),
            #[cfg(target_arch = "aarch64")]
            ("neon", best.as_neon().map(Level::Neon)),
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            ("simd128", best.as_wasm_simd128().map(Level::WasmSimd128)),
            #[cfg(all(target_arch = "wasm32", not(target_feature = "simd128")))]
            ("scalar", Some(best)),
            #[cfg(not(target_family = "wasm"))]
            ("scalar", Some(Level::fallback())),
        ];
        levels.into_iter().filter_map(|(name, level)| Some(Self { level: level?, name }))
    }

    /// The best level that this machine can run.
    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self { level: Level::baseline(), name: "scalar" })
    }

    /// `avx512`, `avx2`, `sse4.2`, `sse2`, `neon`, `simd128` or `scalar`.
    pub fn name(self) -> &'static str {
        self.name
    }
}
