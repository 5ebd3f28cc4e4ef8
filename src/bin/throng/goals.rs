//! `--look`, `--reach` and `--ground`, which `sample` and `view` share.

use throng::{Effector, Error, ErrorKind, Goal, Rig};

#[derive(clap::Args)]
pub struct Flags {
    /// Turn the head, or whatever aims the rig has, to face this point of model space
    #[arg(long, value_name = "X,Y,Z", value_parser = vector, allow_hyphen_values = true)]
    look: Option<[f32; 3]>,
    /// Take the limb that ends at this node to a point of model space; give it again for more limbs
    #[arg(long, value_name = "NODE:X,Y,Z", value_parser = reach)]
    reach: Vec<(String, [f32; 3])>,
    /// Stand the feet on the plane through the origin that has this normal
    #[arg(long, value_name = "X,Y,Z", value_parser = normal, allow_hyphen_values = true)]
    pub ground: Option<[f32; 3]>,
}

impl Flags {
    /// The goals, and the rig that they are for, whose limbs end where `--reach` says.
    pub fn goals_for(&self, mut rig: Rig) -> throng::Result<(Rig, Vec<Goal>)> {
        let mut goals = Vec::new();
        for (name, point) in &self.reach {
            let end = node_or_end_of(&rig, name)?;
            let index = limb_for(&rig, end)?;
            let limb = rig.effectors()[index].clone();
            if goals.iter().any(|goal: &Goal| goal.effector() == Some(index)) {
                return Err(Error::new(
                    ErrorKind::Duplicate,
                    format!("--reach has two points for the limb {:?}", limb.name()),
                ));
            }
            rig = rig.with_limb_ending_at(&limb, end)?;
            goals.push(Goal::reach(index, *point));
        }
        let reaching = Vec::from_iter(goals.iter().filter_map(Goal::effector));
        if let Some(point) = self.look {
            goals.extend(all_that(&rig, Effector::is_aim, "--look needs an aim")?.map(|aim| Goal::look(aim, point)));
        }
        if let Some(normal) = self.ground {
            let standing =
                all_that(&rig, Effector::is_leg, "--ground needs a leg")?.filter(|leg| !reaching.contains(leg));
            goals.extend(standing.map(|leg| Goal::ground(leg, [0.0; 3], normal)));
        }
        Ok((rig, goals.into_iter().map(Goal::in_model_space).collect()))
    }
}

const HOW_TO_NAME: &str = "Only a person has effectors by itself; a document's \"effectors\" names those of any other";

fn all_that(rig: &Rig, is_wanted: fn(&Effector) -> bool, needs: &str) -> throng::Result<impl Iterator<Item = usize>> {
    if !rig.effectors().iter().any(is_wanted) {
        return Err(Error::new(ErrorKind::UnknownEffector, format!("{needs}, and the rig has none. {HOW_TO_NAME}")));
    }
    Ok((0..rig.effectors().len()).filter(move |&index| is_wanted(&rig.effectors()[index])))
}

/// The node with a name or an index, or else the last of the effector with that name.
fn node_or_end_of(rig: &Rig, name: &str) -> throng::Result<usize> {
    let effector = rig.effectors().iter().find(|effector| effector.name() == name);
    rig.find(name).or_else(|unknown| match effector.and_then(|effector| effector.nodes().last()) {
        Some(&end) => Ok(end),
        None => rig.find(name.parse::<usize>().map_err(|_| unknown)?),
    })
}

/// The limb whose middle joint is the nearest above a node. So a wrist, a hand and a sword's socket all find the arm.
fn limb_for(rig: &Rig, end: usize) -> throng::Result<usize> {
    let parent = |&node: &usize| rig.nodes()[node].parent();
    let bending_at = |node: usize| rig.effectors().iter().position(|limb| !limb.is_aim() && limb.nodes()[1] == node);
    std::iter::successors(parent(&end), parent).find_map(bending_at).ok_or_else(|| {
        let name = |node: usize| format!("{:?}", rig.nodes()[node].name());
        let ends =
            Vec::from_iter(rig.effectors().iter().filter(|limb| !limb.is_aim()).map(|limb| name(limb.nodes()[2])));
        let advice =
            if ends.is_empty() { HOW_TO_NAME.into() } else { format!("The rig's limbs end at {}", ends.join(", ")) };
        Error::new(ErrorKind::UnknownEffector, format!("no limb ends at the node {}. {advice}", name(end)))
    })
}

fn vector(text: &str) -> Result<[f32; 3], &'static str> {
    let number = |part: &str| part.trim().parse().ok().filter(|number: &f32| number.abs() <= 1e12);
    let numbers = text.split(',').map(number).collect::<Option<Vec<_>>>();
    numbers.and_then(|numbers| numbers.try_into().ok()).ok_or("expected three finite numbers, as in 0,1.5,2")
}

fn normal(text: &str) -> Result<[f32; 3], &'static str> {
    let normal = throng::glam::Vec3::from(vector(text)?).as_dvec3().normalize_or_zero().as_vec3();
    if normal.y > 0.0 { Ok(normal.into()) } else { Err("expected a normal that points up, with a Y above 0") }
}

/// A node's name may have colons of its own.
fn reach(text: &str) -> Result<(String, [f32; 3]), &'static str> {
    let (node, point) = text.rsplit_once(':').ok_or("expected a node and a point, as in hand.r:0,1.2,0.4")?;
    Ok((node.into(), vector(point)?))
}
