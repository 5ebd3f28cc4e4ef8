//! A document's effectors. Each is an `aim`, an `arm` or a `leg`.

use super::fields::{Fields, parse};
use crate::error::{Place, Result, Within, ensure, error, quoted};
use crate::import::Asset;
use crate::sorting::Order;
use crate::{Aim, Limb, Rig};

pub(super) fn add(effectors: Fields, asset: &mut Asset) -> Result<()> {
    let count = effectors.entries()?.count();
    ensure!(count <= Rig::MAX_EFFECTORS, Limit, "there are {count}, and a rig may have {}", Rig::MAX_EFFECTORS);
    for (name, json) in effectors.entries()? {
        let place = || Place::part(quoted(name));
        let (fields, rig): (Fields, _) = (parse(json).within(place)?, asset.rig.clone());
        asset.rig = match fields.raw("aim") {
            Some(_) => rig.with_aim(name, &aim(&fields, asset).within(place)?),
            None => rig.with_limb(name, &limb(&fields, asset).within(place)?),
        }?;
    }
    Ok(())
}

/// Its chain is one node, a list of nodes with equal shares, or an object of their shares.
fn aim(fields: &Fields, asset: &Asset) -> Result<Aim> {
    fields.allow(&["aim", "forward", "cone"])?;
    let mut chain: Vec<(String, f32)> = Vec::new();
    if fields.raw("aim").is_some_and(|json| json.starts_with('{')) {
        for (node, share) in fields.required::<Fields>("aim")?.entries()? {
            chain.push((node.into(), parse(share).within(|| Place::named_node(node))?));
        }
    } else if fields.raw("aim").is_some_and(|json| json.starts_with('"')) {
        chain.push((fields.required("aim")?, 1.0));
    } else {
        chain.extend(fields.required::<Vec<String>>("aim")?.into_iter().map(|node| (node, 1.0)));
    }
    ensure!(chain.len() <= 3, CountMismatch, "an aim has from 1 to 3 nodes, not {}", chain.len());
    let find = |(node, share): (String, f32)| Ok((asset.find_node(node.into())?, share));
    let mut chain = chain.into_iter().map(find).collect::<Result<Vec<_>>>()?;
    // JSON's objects have no order.
    chain.order_by_key(|&(node, _)| asset.rig.lineage(node).count());

    let mut aim = Aim::new(chain);
    if let Some(forward) = fields.optional("forward")? {
        aim = aim.with_forward(forward);
    }
    if let Some(degrees) = fields.optional::<f32>("cone")? {
        aim = aim.with_cone(degrees.to_radians());
    }
    Ok(aim)
}

fn limb(fields: &Fields, asset: &Asset) -> Result<Limb> {
    let has_kind = fields.raw("arm").is_some() != fields.raw("leg").is_some();
    ensure!(has_kind, Schema, "it needs one of \"aim\", \"arm\" and \"leg\"");
    let of_an_aim = ["cone", "forward"].into_iter().find(|name| fields.raw(name).is_some());
    of_an_aim.map_or(Ok(()), |name| Err(error!(Schema, "only an aim has a \"{name}\"")))?;
    fields.allow(&["arm", "leg", "pole"])?;
    let find = |joints: Vec<String>| -> Result<_> {
        let count = joints.len();
        let joints: [String; 3] = joints.try_into().map_err(|_| {
            error!(CountMismatch, "a limb has 3 joints, not {count}: its first, the one that bends, and its end")
        })?;
        let [start, middle, end] = joints.map(|joint| asset.find_node(joint.into()));
        Ok([start?, middle?, end?])
    };
    let limb = match fields.optional("arm")? {
        Some(joints) => Limb::arm(find(joints)?),
        None => Limb::leg(find(fields.required("leg")?)?),
    };
    Ok(fields.optional("pole")?.into_iter().fold(limb, Limb::with_pole))
}
