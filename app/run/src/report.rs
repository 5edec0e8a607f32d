//! What a finished run tells.

use crate::{Backend, Comparison, Reference};
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;
use tirx_ir::{Array, Diagnostic, Number};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The name of the stage that ran.
    pub stage: String,
    pub timing: Timing,
    /// The value given to each symbolic size and scalar parameter.
    pub settings: BTreeMap<String, Number>,
    /// Every tensor parameter after the run, in the kernel's order.
    pub outputs: Vec<(String, Array)>,
    /// One for each tensor and reference. Empty where there was nothing to compare with.
    pub comparisons: Vec<Comparison>,
    /// Why the outputs were not compared with the source's, where they were not.
    pub not_compared: Option<String>,
    /// Where the run failed, the trace's warnings, which may say why; and anything else that qualifies the verdict.
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Debug)]
pub enum Timing {
    /// How long this machine's CPU took. It says nothing of a GPU.
    Simulator { wall: Duration },
    Gpu {
        device: String,
        /// Between CUDA events, around all launches of one run.
        median: Duration,
        fastest: Duration,
        repeats: usize,
        compile: Duration,
    },
}

impl Report {
    pub fn backend(&self) -> Backend {
        match self.timing {
            Timing::Simulator { .. } => Backend::Simulator,
            Timing::Gpu { .. } => Backend::Gpu,
        }
    }

    /// Whether no comparison failed. See [`Report::is_verified`] too.
    pub fn passed(&self) -> bool {
        self.comparisons.iter().all(Comparison::passed)
    }

    /// False where the run ended but its outputs were compared with nothing.
    pub fn is_verified(&self) -> bool {
        !self.comparisons.is_empty()
    }

    pub fn largest_error(&self) -> Option<f64> {
        self.comparisons.iter().map(|comparison| comparison.largest_error).reduce(f64::max)
    }

    /// The verdict in one sentence: which stage ran, where, and what it was compared with.
    pub fn headline(&self) -> String {
        let ran = format!("`{}` on {}", self.stage, self.backend());
        let references = |keep: fn(&Comparison) -> bool, joint| {
            let used = |reference: &Reference| self.comparisons.iter().any(|c| c.reference == *reference && keep(c));
            let used = [Reference::Source, Reference::Expected].into_iter().filter(used);
            used.map(|reference| reference.to_string()).collect::<Vec<_>>().join(joint)
        };
        if !self.is_verified() {
            format!("{ran} ran to its end, and was compared with nothing")
        } else if self.passed() {
            format!("{ran} matches {}", references(|_| true, " and "))
        } else {
            format!("{ran} differs from {}", references(|comparison| !comparison.passed(), " and from "))
        }
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Simulator { wall } => write!(f, "simulated in {wall:.1?} on the CPU (not a GPU time)"),
            Self::Gpu { device, median, fastest, repeats, compile } => write!(
                f,
                "{median:.2?} on {device} (median of {repeats}, fastest {fastest:.2?}; compiled in {compile:.0?})"
            ),
        }
    }
}
