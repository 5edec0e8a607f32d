//! The step budget, cancelling and progress.

use super::launch::Launch;
use crate::program::Pc;
use crate::{Error, FaultKind, Options};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use tirx_ir::Diagnostic;

pub struct Meter<'a> {
    options: Options<'a>,
    steps: AtomicU64,
    kernels: usize,
    percent: AtomicU32,
}

impl<'a> Meter<'a> {
    pub fn new(options: &Options<'a>, kernels: usize) -> Self {
        Self { options: *options, steps: AtomicU64::new(0), kernels, percent: AtomicU32::new(0) }
    }

    pub fn steps(&self) -> u64 {
        self.steps.load(Relaxed)
    }

    /// Counts steps that ended at `pc`, and says whether the run may go on.
    pub fn charge(&self, steps: u64, launch: &Launch, pc: Pc) -> Result<(), Error> {
        if self.options.cancel.is_some_and(|cancel| cancel.load(Relaxed)) {
            return Err(Error::Cancelled);
        }
        if self.steps.fetch_add(steps, Relaxed) + steps <= self.options.max_steps {
            return Ok(());
        }
        let diagnostic =
            Diagnostic::error(format!("the kernel was still running after {} steps", self.options.max_steps))
                .help("check that this loop ends; if it does, run a smaller size");
        Err(Error::fault(FaultKind::StepBudget, diagnostic.at_stmt(launch.span(pc))))
    }

    /// Says that a fraction of one kernel is done. Each kernel of the program counts the same.
    pub fn report(&self, kernel: usize, fraction: f32) {
        let Some(progress) = self.options.progress else { return };
        let done = if kernel < self.kernels { (kernel as f32 + fraction) / self.kernels as f32 } else { 1.0 };
        let percent = (done * 100.0) as u32;
        if self.percent.fetch_max(percent, Relaxed) < percent {
            progress(done);
        }
    }
}
