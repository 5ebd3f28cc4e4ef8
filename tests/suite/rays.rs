//! Rays against a crowd's boxes.

use throng::glam::{Mat4, Vec3};
use throng::playback::{Crowd, Ray, RayCaster};
use throng::*;

use crate::support::*;

#[test]
fn a_ray_meets_the_nearest_posed_box_at_its_distance() {
    let cube = Bounds::new([-0.25; 3], [0.25; 3]);
    let nodes = [Node::new("body", None, Transform::IDENTITY), Node::new("fist", Some(0), Transform::IDENTITY)];
    let rig = Rig::new(nodes).unwrap().with_boxes([(0, cube), (1, cube)]).unwrap();
    let raises = clip_of([moves("fist", &[0.0, 1.0], &[[0.0; 3], [0.0, 4.0, 0.0]])]);
    let bank = Scene::new(&rig, &[raises], &[]).bank;
    let (mut crowd, mut caster) = (Crowd::new(&bank, 2).unwrap(), RayCaster::new(&bank).unwrap());
    let [far, near] = [(); 2].map(|()| crowd.spawn(RIG, CLIP).unwrap());
    let doubled = Mat4::from_translation(20.0 * Vec3::X)
        * Mat4::from_rotation_y(90f32.to_radians())
        * Mat4::from_scale(Vec3::splat(2.0));
    let placements = [doubled, Mat4::from_translation(10.0 * Vec3::X)].map(from_mat4);
    let at_height = |height| Ray::new([0.0, height, 0.0], [3.0, 0.0, 0.0]);
    let mut cast = |crowd: &Crowd, ray| {
        let hit = caster.cast(crowd, &placements, ray).unwrap();
        hit.map(|hit| (hit.instance, hit.node, (hit.distance * 100.0).round() / 100.0))
    };
    assert_eq!(cast(&crowd, at_height(2.0)), None);

    crowd.advance(seconds(0.5), |_| {}).unwrap();
    assert_eq!(cast(&crowd, at_height(0.0)), Some((near, 0, 9.75)));
    assert_eq!(cast(&crowd, at_height(2.0)), Some((near, 1, 9.75)));
    assert_eq!(cast(&crowd, at_height(4.4)), Some((far, 1, 19.5)));
    assert_eq!(cast(&crowd, at_height(4.4).with_length(19.0)), None);
    assert_eq!(cast(&crowd, Ray::new([10.0, 0.0, 0.0], [0.0, 0.0, 1.0])), Some((near, 0, 0.0)));
    assert_eq!(cast(&crowd, Ray::new([0.0; 3], [-1.0, 0.0, 0.0])), None);

    // A clip that came later reaches further.
    let mut larger = bank.extend();
    let soars = larger.add_clip(RIG, &clip_of([moves("fist", &[0.0, 1.0], &[[0.0, 50.0, 0.0]; 2])])).unwrap();
    crowd.adopt(&larger.build().unwrap()).unwrap();
    crowd.play(near, soars).unwrap();
    assert_eq!(cast(&crowd, at_height(50.0)), Some((near, 1, 9.75)));

    let past_the_near_one = caster.cast_at(&crowd, &placements, at_height(0.0), |id, _| id != near).unwrap().unwrap();
    assert_close(&at_height(0.0).at(past_the_near_one.distance), &[19.5, 0.0, 0.0], 1e-4);
    assert_error(caster.cast(&crowd, &placements[..1], at_height(0.0)), ErrorKind::TooSmall, &[]);
    assert_error(caster.cast(&crowd, &placements, Ray::new([0.0; 3], [0.0; 3])), ErrorKind::NotFinite, &[]);
}
