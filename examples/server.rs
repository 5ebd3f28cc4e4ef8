//! A server's crowd: events, root motion and hand positions, with no GPU. It needs no default feature.
//!
//!     cargo run --example server --no-default-features

use std::time::Duration;

use throng::glam::{Mat4, Vec3};
use throng::playback::{Crowd, Cue, Looping, Play};
use throng::{Bank, mannequin, to_mat4};

/// Walks for two seconds and then waves. Returns the footsteps, and where the hand was at the greeting.
fn walk_up_and_wave() -> throng::Result<(usize, Vec3)> {
    let mut bank = Bank::builder();
    let rig = bank.add_rig(&mannequin::rig())?;
    let walk = bank.add_clip(rig, &mannequin::walk())?;
    let wave = bank.add_clip(rig, &mannequin::wave())?;
    let bank = bank.build()?;
    let hand = bank.rig(rig)?.find("hand.r")?;

    let mut crowd = Crowd::new(&bank, 1)?;
    let visitor = crowd.spawn(rig, Play::new(walk).looping(Looping::RepeatTimes(2)))?;
    let (mut placement, mut footsteps) = (Mat4::IDENTITY, 0);
    loop {
        let (mut has_arrived, mut has_greeted) = (false, false);
        crowd.advance(Duration::from_millis(50), |notice| match notice.cue {
            Cue::Event { event, .. } if event.name() == "greet" => has_greeted = true,
            Cue::Event { .. } => footsteps += 1,
            Cue::Finished => has_arrived = true,
            _ => {}
        })?;
        placement *= crowd.root_motion(visitor)?.to_mat4();
        if has_arrived {
            crowd.fade_to(visitor, wave, Duration::from_millis(200))?;
        }
        if has_greeted {
            let hand = placement * to_mat4(&crowd.node_transform(visitor, hand)?);
            return Ok((footsteps, hand.w_axis.truncate()));
        }
    }
}

fn main() -> throng::Result<()> {
    let (footsteps, hand) = walk_up_and_wave()?;
    println!("{footsteps} footsteps, and then a wave at {hand}");
    Ok(())
}

#[test]
fn it_takes_four_steps_and_waves_overhead() {
    let (footsteps, hand) = walk_up_and_wave().unwrap();
    assert_eq!(footsteps, 4);
    assert!(hand.y > 1.7 && (hand.z - 2.5).abs() < 0.1, "{hand}");
}
