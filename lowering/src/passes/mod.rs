//! The passes, under TVM's names and in TVM's order.

use crate::Arch;
use crate::dispatch::Decision;
use tirx_ir::{Diagnostic, Function, Module};

pub(crate) struct Pass {
    pub name: &'static str,
    /// One sentence on what it is for.
    pub summary: &'static str,
    /// Whether CUDA can be emitted only after it.
    pub needed_for_cuda: bool,
    /// Gives the functions of the next stage, the entry first.
    pub run: fn(&Module, &mut PassContext) -> Result<Vec<Function>, Diagnostic>,
}

/// What a pass is told, and the facts that it records.
pub(crate) struct PassContext {
    pub arch: Arch,
    pub decisions: Vec<Decision>,
    pub warnings: Vec<Diagnostic>,
}

impl PassContext {
    pub fn new(arch: Arch) -> Self {
        Self { arch, decisions: Vec::new(), warnings: Vec::new() }
    }
}

pub(crate) const PIPELINE: &[Pass] = &[Pass {
    name: crate::dispatch::PASS_NAME,
    summary: "Turns scope ids into launch indices, and replaces each tile op by the code of the variant that wins.",
    needed_for_cuda: true,
    run: crate::dispatch::run,
}];
