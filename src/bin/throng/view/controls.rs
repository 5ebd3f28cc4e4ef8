//! What the keys and the mouse mean.

use winit::dpi::PhysicalPosition;
use winit::event::{KeyEvent, MouseButton, MouseScrollDelta, WindowEvent};
use winit::keyboard::{Key, NamedKey};

pub const HELP: &str = "drag to orbit, scroll to zoom, Space to pause, Up and Down for one clip at a time, Left and Right or \
    the right button to scrub, C for the crowd, Escape to quit";
pub const MACHINE_HELP: &str = "1 to 9 for the triggers, Tab to choose a parameter, + and - to change it";

const STEP_OF_PARAMETER: f32 = 0.25;
const RADIANS_A_PIXEL: f32 = 0.005;
const SECONDS_A_PIXEL: f32 = 0.002;
const SECONDS_A_KEY: f32 = 1.0 / 30.0;
const ZOOM_A_LINE: f32 = 1.15;
const ZOOM_A_PIXEL: f32 = 1.005;

pub enum Action {
    Quit,
    TogglePause,
    /// By a yaw and a pitch.
    Orbit(f32, f32),
    Zoom(f32),
    /// So many clips further on.
    ChangeClip(isize),
    /// By seconds.
    Scrub(f32),
    ShowCrowd,
    /// By its index in the machine.
    Trigger(usize),
    NextParameter,
    ChangeParameter(f32),
}

#[derive(Default)]
pub struct Controls {
    held: Option<MouseButton>,
    pointer: PhysicalPosition<f64>,
}

impl Controls {
    pub fn action(&mut self, event: &WindowEvent) -> Option<Action> {
        match *event {
            WindowEvent::CloseRequested => Some(Action::Quit),
            WindowEvent::KeyboardInput { ref event, .. } if event.state.is_pressed() => of_key(event),
            WindowEvent::MouseInput { button, state, .. } => {
                self.held = state.is_pressed().then_some(button);
                None
            }
            WindowEvent::CursorMoved { position, .. } => {
                let before = std::mem::replace(&mut self.pointer, position);
                let (right, down) = ((position.x - before.x) as f32, (position.y - before.y) as f32);
                match self.held? {
                    MouseButton::Left => Some(Action::Orbit(-RADIANS_A_PIXEL * right, RADIANS_A_PIXEL * down)),
                    MouseButton::Right => Some(Action::Scrub(SECONDS_A_PIXEL * right)),
                    _ => None,
                }
            }
            WindowEvent::MouseWheel { delta, .. } => Some(Action::Zoom(match delta {
                MouseScrollDelta::LineDelta(_, lines) => ZOOM_A_LINE.powf(lines),
                MouseScrollDelta::PixelDelta(pixels) => ZOOM_A_PIXEL.powf(pixels.y as f32),
            })),
            _ => None,
        }
    }
}

fn of_key(event: &KeyEvent) -> Option<Action> {
    match event.logical_key.as_ref() {
        Key::Named(NamedKey::ArrowLeft) => Some(Action::Scrub(-SECONDS_A_KEY)),
        Key::Named(NamedKey::ArrowRight) => Some(Action::Scrub(SECONDS_A_KEY)),
        Key::Named(NamedKey::ArrowUp) => Some(Action::ChangeClip(-1)),
        Key::Named(NamedKey::ArrowDown) => Some(Action::ChangeClip(1)),
        Key::Character("+" | "=") => Some(Action::ChangeParameter(STEP_OF_PARAMETER)),
        Key::Character("-") => Some(Action::ChangeParameter(-STEP_OF_PARAMETER)),
        _ if event.repeat => None,
        Key::Named(NamedKey::Escape) => Some(Action::Quit),
        Key::Named(NamedKey::Space) => Some(Action::TogglePause),
        Key::Character("c" | "C") => Some(Action::ShowCrowd),
        Key::Named(NamedKey::Tab) => Some(Action::NextParameter),
        Key::Character(digit) => digit.parse::<usize>().ok()?.checked_sub(1).map(Action::Trigger),
        _ => None,
    }
}
