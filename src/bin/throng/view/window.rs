//! The window: what its controls do, when it draws, and its title.
//!
//! Frames follow one another only while something moves and can be seen. Otherwise one is drawn for each action.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::viewer::{Camera, Order, Renderer, Show, Timer};
use throng::Event;
use winit::application::ApplicationHandler;
use winit::dpi::LogicalSize;
use winit::event::{StartCause, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::{Window, WindowId};

use super::captions;
use super::controls::{self, Action, Controls};
use super::opening::{PICTURE_SIZE, Subject};
use super::surface::Surface;
use crate::{Result, console};

const LONGEST_STEP: Duration = Duration::from_millis(250);
/// The wait after the surface has refused a frame.
const RETRY: Duration = Duration::from_millis(100);
/// How long a crowd's timings, and the name of an event, stay in the title.
const LEGIBLE: Duration = Duration::from_millis(500);
/// The poses of a clip that the camera makes room for.
const POSES_FRAMED: usize = 32;

pub fn show(subject: &Subject) -> Result {
    let events = EventLoop::new().map_err(|_| "there is no display to open a window on; --png renders without one")?;
    let mut application = Application { subject, viewer: None, outcome: Ok(()) };
    events.run_app(&mut application)?;
    application.outcome
}

struct Application<'a> {
    subject: &'a Subject<'a>,
    viewer: Option<Viewer<'a>>,
    outcome: Result,
}

impl Application<'_> {
    fn stop_on_error(&mut self, events: &ActiveEventLoop, result: Result) {
        if result.is_err() {
            self.outcome = result;
            events.exit();
        }
    }
}

impl ApplicationHandler for Application<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let opened = Viewer::open(events, self.subject).map(|viewer| self.viewer = Some(viewer));
        self.stop_on_error(events, opened);
    }

    fn new_events(&mut self, events: &ActiveEventLoop, cause: StartCause) {
        if let (StartCause::ResumeTimeReached { .. }, Some(viewer)) = (cause, &self.viewer) {
            events.set_control_flow(ControlFlow::Wait);
            viewer.window.request_redraw();
        }
    }

    fn window_event(&mut self, events: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let handled = self.viewer.as_mut().map_or(Ok(()), |viewer| viewer.handle(events, &event));
        self.stop_on_error(events, handled);
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The surface must go before the display connection does.
        self.viewer = None;
    }
}

struct Viewer<'a> {
    subject: &'a Subject<'a>,
    window: Arc<Window>,
    surface: Surface,
    renderer: Renderer,
    timer: Timer,
    show: Show,
    camera: Camera,
    controls: Controls,
    /// The index of the machine's parameter that the keys change.
    parameter: usize,
    is_paused: bool,
    is_covered: bool,
    is_minimised: bool,
    /// When the last frame began, if this one follows on from it.
    last_frame: Option<Instant>,
    last_title: Instant,
    last_event: Option<(String, Instant)>,
}

impl<'a> Viewer<'a> {
    fn open(events: &ActiveEventLoop, subject: &'a Subject<'a>) -> Result<Self> {
        let size = LogicalSize::<u32>::from(PICTURE_SIZE);
        let window =
            Arc::new(events.create_window(Window::default_attributes().with_title("throng").with_inner_size(size))?);
        let surface = Surface::new(events, &window)?;
        let (show, camera) = subject.opening()?;
        console::note(format_args!("drawing on {}; {}", surface.device.adapter_info().name, controls::HELP));
        if let Some(machine) = &subject.character.machine {
            let triggers = Vec::from_iter(machine.trigger_names());
            console::note(format_args!("{}; the triggers are {triggers:?}", controls::MACHINE_HELP));
        }
        window.request_redraw();
        Ok(Self {
            renderer: renderer(subject, &surface, &show)?,
            timer: Timer::new(&surface.device, &surface.queue),
            controls: Controls::default(),
            parameter: 0,
            is_paused: matches!(show, Show::Solo(_)),
            is_covered: false,
            is_minimised: false,
            last_frame: None,
            last_title: Instant::now(),
            last_event: None,
            subject,
            window,
            surface,
            show,
            camera,
        })
    }

    fn handle(&mut self, events: &ActiveEventLoop, event: &WindowEvent) -> Result {
        match *event {
            WindowEvent::RedrawRequested => return self.frame(events),
            WindowEvent::Occluded(is_covered) => self.is_covered = is_covered,
            WindowEvent::Resized(size) => {
                self.is_minimised = size.width == 0 || size.height == 0;
                if !self.is_minimised {
                    self.surface.resize(size.width, size.height);
                }
            }
            _ => match self.controls.action(event) {
                Some(action) => self.act(events, action)?,
                None => return Ok(()),
            },
        }
        self.window.request_redraw();
        Ok(())
    }

    fn act(&mut self, events: &ActiveEventLoop, action: Action) -> Result {
        match (action, &mut self.show) {
            (Action::Quit, _) => events.exit(),
            (Action::TogglePause, _) => self.is_paused = !self.is_paused,
            (Action::Orbit(yaw, pitch), _) => self.camera.orbit(yaw, pitch),
            (Action::Zoom(factor), _) => self.camera.zoom(factor),
            (Action::ChangeClip(by), Show::Solo(solo)) => {
                solo.change_clip(by);
                self.frame_clip()?;
            }
            (Action::Scrub(seconds), Show::Solo(solo)) => {
                self.is_paused = true;
                let passed = solo.scrub(seconds)?;
                self.announce(&passed);
            }
            (Action::ChangeClip(_) | Action::Scrub(_), Show::Crowd(_)) => {
                self.switch_to(Show::Solo(self.subject.solo(0, 0.0)?))?;
                self.frame_clip()?;
            }
            (Action::ShowCrowd, Show::Solo(_)) => {
                let (crowd, camera) = self.subject.crowd()?;
                (self.camera, self.is_paused) = (camera, false);
                self.switch_to(crowd)?;
            }
            (Action::Trigger(index), Show::Crowd(stage)) => {
                if let Some(name) = self.subject.character.machine.as_ref().and_then(|it| it.trigger_names().nth(index))
                {
                    stage.plan(Duration::ZERO, Order::Trigger(name.into()))?;
                }
            }
            (Action::ChangeParameter(by), Show::Crowd(stage)) => {
                if let Some(name) = parameter_name(self.subject, self.parameter) {
                    stage.plan(Duration::ZERO, Order::Set(name.into(), stage.parameter(name)? + by))?;
                }
            }
            (Action::NextParameter, _) => self.parameter += 1,
            (Action::ShowCrowd, Show::Crowd(_)) | (Action::Trigger(_) | Action::ChangeParameter(_), Show::Solo(_)) => {}
        }
        Ok(())
    }

    fn switch_to(&mut self, show: Show) -> Result {
        self.renderer = renderer(self.subject, &self.surface, &show)?;
        (self.show, self.last_frame) = (show, None);
        Ok(())
    }

    fn frame_clip(&mut self) -> Result {
        if let Show::Solo(solo) = &self.show {
            let extents = solo.extents(&self.subject.character, &solo.spread(POSES_FRAMED)?)?;
            self.subject.reframe(&mut self.camera, &extents, self.surface.aspect());
        }
        self.last_event = None;
        Ok(())
    }

    fn announce(&mut self, fired: &[Event]) {
        for event in fired {
            let name = console::one_line(event.name()).replace(char::is_control, " ");
            console::note(format_args!("{:.3} s: {name}", event.time()));
            self.last_event = Some((name, Instant::now()));
        }
    }

    fn frame(&mut self, events: &ActiveEventLoop) -> Result {
        let last_frame = self.last_frame.take();
        if self.is_covered || self.is_minimised {
            return Ok(());
        }
        let Some(target) = self.surface.next_texture()? else {
            events.set_control_flow(ControlFlow::wait_duration(RETRY));
            return Ok(());
        };
        let start = Instant::now();
        let step = last_frame.map_or(Duration::ZERO, |last| start - last);
        if !self.is_paused {
            self.advance(step.min(LONGEST_STEP))?;
            self.last_frame = Some(start);
            self.window.request_redraw();
        }
        let playback = start.elapsed();

        let mut encoder = self.surface.device.create_command_encoder(&Default::default());
        self.renderer.record(&mut encoder, &mut self.show, &self.camera, &target.texture, self.timer.timestamps())?;
        self.timer.record(&mut encoder, self.renderer.visible_count());
        self.surface.queue.submit([encoder.finish()]);
        self.window.pre_present_notify();
        self.surface.queue.present(target);

        let has_machine = self.subject.character.machine.is_some();
        if self.is_paused || has_machine || matches!(self.show, Show::Solo(_)) || self.last_title.elapsed() > LEGIBLE {
            self.last_title = start;
            self.window.set_title(&self.title(step, playback)?);
        }
        Ok(())
    }

    fn advance(&mut self, step: Duration) -> Result {
        match &mut self.show {
            Show::Crowd(stage) => stage.advance(step)?,
            Show::Solo(solo) => {
                let fired = solo.advance(step)?;
                self.announce(&fired);
            }
        }
        Ok(())
    }

    fn title(&self, step: Duration, playback: Duration) -> Result<String> {
        let mut parts = Vec::new();
        match &self.show {
            Show::Crowd(stage) if self.subject.character.machine.is_some() => {
                parts.push(captions::states(stage)?);
                if let Some(name) = parameter_name(self.subject, self.parameter) {
                    parts.push(format!("{name:?} = {}", stage.parameter(name)?));
                }
            }
            Show::Crowd(stage) if self.is_paused => parts.push(format!("{} characters", stage.crowd.len())),
            Show::Crowd(stage) => {
                let sampling = self.timer.milliseconds.map_or("not timed".into(), |time| format!("{time:.2}ms"));
                parts.push(format!("{} of {} in view", self.timer.visible, stage.crowd.len()));
                parts.push(format!(
                    "frame {step:.1?} | playback on the CPU {playback:.1?} | sampling on the GPU {sampling}"
                ));
            }
            Show::Solo(solo) => {
                parts.push(self.subject.label(solo.clip));
                parts.push(format!("{:.3} of {:.3} s", solo.time, solo.info()?.duration()));
                let recent = self.last_event.as_ref().filter(|(_, when)| when.elapsed() < LEGIBLE);
                parts.extend(recent.map(|(name, _)| name.clone()));
            }
        }
        parts.extend(self.is_paused.then(|| "paused".into()));
        Ok(format!("throng: {}", parts.join(" | ")))
    }
}

/// One of the machine's parameters, counting round and round.
fn parameter_name<'a>(subject: &'a Subject, index: usize) -> Option<&'a str> {
    let mut names = subject.character.machine.as_ref()?.parameter_names();
    names.nth(index.checked_rem(names.len())?)
}

fn renderer(subject: &Subject, surface: &Surface, show: &Show) -> Result<Renderer> {
    let Surface { device, queue, configuration, .. } = surface;
    subject.arguments.files.named(Renderer::new(device, queue, configuration.format, &subject.character, show))
}
