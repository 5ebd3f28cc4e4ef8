//! Conformance in your own tests: of this machine's GPU on your clips, and of a sampler of your own.
//!
//!     cargo test --example conformance

use throng::conformance::{Backend, Case, Suite};
use throng::wgpu_31::Headless;
use throng::{Output, Poses, Result, cpu, mannequin};

/// Stands for your implementation. It could read `case.clips()` instead of the bank.
struct Mine;

impl Backend for Mine {
    fn name(&self) -> String {
        "mine".into()
    }

    fn supports(&self, output: Output) -> bool {
        output == Output::Palette
    }

    fn sample(&mut self, case: &Case, poses: &mut Poses) -> Result<()> {
        cpu::Sampler::new(case.bank()).sample(case.input(), poses)
    }
}

fn my_clips() -> Suite {
    Suite::from_clips(&mannequin::rig(), &[mannequin::walk()], 1)
}

fn main() -> Result<()> {
    println!("{}\n{}", my_clips().run(&mut Mine)?, Headless::new()?.conform(&my_clips())?);
    Ok(())
}

#[test]
fn my_sampler_conforms() {
    let outcome = my_clips().run(&mut Mine).unwrap();
    assert!(outcome.passed(), "{outcome}");
}

#[test]
fn this_gpu_conforms_on_my_clips() {
    if std::env::var_os("THRONG_SKIP_GPU_TESTS").is_none() {
        let outcome = Headless::new().unwrap().conform(&my_clips().only("layers").unwrap()).unwrap();
        assert!(outcome.passed(), "{outcome}");
    }
}
