//! CUDA C++ from a lowered module.

use crate::Arch;
use tirx_ir::{Diagnostic, Listing, Module};

/// Device code, and the host function that starts it.
#[derive(Clone, Debug)]
pub struct CudaProgram {
    pub listing: Listing,
    /// Its entry function holds a `KernelCall` for each launch, with the arguments in the kernel's order.
    pub module: Module,
    /// For each device function: its name in the module, and its `extern "C"` symbol.
    pub symbols: Vec<(String, String)>,
    /// Why the text cannot be compiled: a feature that the architecture lacks, or an opaque call.
    pub obstacles: Vec<Diagnostic>,
}

pub(crate) fn emit(_module: &Module, _arch: Arch) -> Result<CudaProgram, Diagnostic> {
    Err(Diagnostic::error("CUDA emission is not available"))
}
