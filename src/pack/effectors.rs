//! The effectors that a rig in a pack was given. Those of a person are found again when it is read.

use crate::bytes::{Reader, Writer, item};
use crate::error::Result;
use crate::model::rig::effector::Mechanism;
use crate::{Effector, Rig};

const AIM: u8 = 0;
const ARM: u8 = 1;
const LEG: u8 = 2;

pub(super) fn write(out: &mut Writer, rig: &Rig) {
    let declared = rig.declared_effectors();
    out.yes_or_no(declared.lacks_automatic);
    out.list(&declared.effectors, |out, effector| {
        out.text(effector.name());
        out.list(effector.nodes(), |out, &node| out.number(node));
        match effector.mechanism {
            Mechanism::Aim { shares, forward, cone } => {
                out.byte(AIM);
                out.floats(&[&shares[..], &forward, &[cone]].concat());
            }
            Mechanism::Limb { is_leg, hinge, home } => {
                out.byte(if is_leg { LEG } else { ARM });
                out.floats([hinge, home].as_flattened());
            }
        }
    });
}

/// The rig with those effectors.
pub(super) fn read(reader: &mut Reader, mut rig: Rig) -> Result<Rig> {
    if reader.yes_or_no()? {
        rig = rig.without_automatic_effectors();
    }
    reader.list(item("effector"), Rig::MAX_EFFECTORS, read_effector)?.into_iter().try_fold(rig, Rig::with_effector)
}

fn read_effector(reader: &mut Reader) -> Result<Effector> {
    let (name, nodes) = (reader.text()?.into(), reader.list(item("node"), 3, Reader::number)?);
    let mechanism = match reader.choice("the kind of effector", &[AIM, ARM, LEG])? {
        AIM => Mechanism::Aim { shares: reader.vector()?, forward: reader.vector()?, cone: reader.float()? },
        kind => Mechanism::Limb { is_leg: kind == LEG, hinge: reader.vector()?, home: reader.vector()? },
    };
    Ok(Effector { name, nodes, mechanism })
}
