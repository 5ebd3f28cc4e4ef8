//! The shapes of the pose kernel, and which one a job gets.

use crate::SlotSize;
use crate::bank::scan;

/// Mesa's software drivers silently stop an invocation after 65,535 loop iterations, and a node can take 80 for each
/// layer. These keep the serial shape within that.
const MOST_SERIAL_NODES: usize = 768;
const MOST_SERIAL_NODES_WITH_LAYERS: usize = 80;
const MOST_SERIAL_JOINTS: usize = 2048;

/// How the work on a pose is spread over invocations. All give the same results, within the conformance bounds.
///
/// No one shape is the fastest on every GPU. `Job::tune` times them on yours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shape {
    /// One invocation per node of one instance. It takes any rig, and is the choice where no other shape does.
    Cooperative,
    /// One invocation per instance. It is the choice for software drivers.
    Serial,
    /// One invocation per node, which it keeps through a tile of several instances. It is the choice for hardware.
    Tiled,
    /// The tiled kernel with twice the workgroup memory for clips. It may win on a GPU that has much of that.
    TiledRoomy,
    /// The tiled kernel in workgroups of twice the size. It may win on a GPU whose cores hold few workgroups.
    TiledWide,
}

impl Shape {
    /// Every shape. Ask each whether it [`supports`](Self::supports) your rigs.
    pub const ALL: &'static [Self] = &[Self::Cooperative, Self::Serial, Self::Tiled, Self::TiledRoomy, Self::TiledWide];
    /// The rivals of [`Tiled`](Self::Tiled): the same kernel with other sizes.
    pub const RIVALS: &'static [Self] = &[Self::TiledRoomy, Self::TiledWide];

    /// Whether this shape can run rigs of a size, with or without layers.
    ///
    /// [`Tiled`](Self::Tiled) takes up to 256 nodes, at any depth and with any joints. [`Serial`](Self::Serial) takes
    /// up to 2,048 joints on 768 nodes, or on 80 with layers.
    pub fn supports(self, slot: SlotSize, layers: bool) -> bool {
        match self {
            Self::Cooperative => true,
            Self::Serial => {
                let most_nodes = if layers { MOST_SERIAL_NODES_WITH_LAYERS } else { MOST_SERIAL_NODES };
                slot.nodes <= most_nodes && slot.joints <= MOST_SERIAL_JOINTS
            }
            Self::Tiled | Self::TiledRoomy | Self::TiledWide => slot.nodes <= scan::MOST_NODES,
        }
    }

    /// Its name, to report or store: `cooperative`, `serial`, `tiled`, `tiled-roomy` or `tiled-wide`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Cooperative => "cooperative",
            Self::Serial => "serial",
            Self::Tiled => "tiled",
            Self::TiledRoomy => "tiled-roomy",
            Self::TiledWide => "tiled-wide",
        }
    }

    /// The shape with this [name](Self::name), if this version has one.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|shape| shape.name() == name.trim())
    }

    /// The shape of a job that names none.
    pub(super) fn default_for(slot: SlotSize, layers: bool, is_software: bool) -> Self {
        let preferred = if is_software { Self::Serial } else { Self::Tiled };
        if preferred.supports(slot, layers) { preferred } else { Self::Cooperative }
    }
}
