//! WGSL to put in front of your own shaders. Neither piece declares a binding, and every name starts with
//! `throng`.
//!
//! ```
//! let source = format!("{}{}{}", throng::wgsl::RECORDS, throng::wgsl::SKINNING, "/* your shader */");
//! ```

/// The twins of the records and outputs, with constructors and addressing.
///
/// ```wgsl
#[doc = include_str!("../../shaders/library/records.wgsl")]
/// ```
pub const RECORDS: &str = include_str!("../../shaders/library/records.wgsl");

/// Skinning of positions and normals from the palette.
///
/// ```wgsl
#[doc = include_str!("../../shaders/library/skinning.wgsl")]
/// ```
pub const SKINNING: &str = include_str!("../../shaders/library/skinning.wgsl");
