//! The record of one lowering: the one thing that the rest of the program reads.

use crate::Options;
use crate::cuda::CudaProgram;
use crate::dispatch::Decision;
use crate::exec::ExecContext;
use crate::provenance::StatementIndex;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use tirx_ir::scope::ScopeIds;
use tirx_ir::{Diagnostic, Expr, Listing, Module, Source, StmtId, ThreadTag};

/// What made a trace. Views show its name and ask nothing else of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    Native,
}

impl Engine {
    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
        }
    }
}

/// Every stage of one kernel, up to a failure if there is one, and the facts recorded on the way.
///
/// Facts are keyed by the statements of the source stage.
#[derive(Debug)]
#[non_exhaustive]
pub struct Trace {
    pub engine: Engine,
    pub source: Arc<Source>,
    pub options: Options,
    /// Every kernel in the file.
    pub kernels: Vec<String>,
    /// The one that was lowered. None where the file has none, or not the one asked for.
    pub kernel: Option<String>,
    /// The values in the file's own `SET` dictionary, for settings that the user leaves out.
    pub suggested_settings: BTreeMap<String, String>,
    /// The file's own `ARCH`.
    pub suggested_arch: Option<crate::Arch>,
    /// Settings that name no constexpr parameter, scalar parameter or symbolic size of the kernel.
    pub unknown_settings: Vec<String>,
    /// The constexpr parameters, and the arguments of a factory.
    pub compile_time_parameters: Vec<String>,
    /// Whether the failure is that one of those has no value.
    pub lacks_settings: bool,
    /// Never empty: the first is the source.
    pub stages: Vec<Stage>,
    /// One for each `T.device_entry()`.
    pub regions: Vec<DeviceRegion>,
    /// The threads that dispatch believes reach each statement on the device.
    pub contexts: FxHashMap<StmtId, ExecContext>,
    /// Each hardware index with its extent, as it stands after dispatch. Empty where lowering did not get that far.
    pub launch: BTreeMap<ThreadTag, Expr>,
    /// In the order of dispatch; where dispatch failed, the last is the op that it failed on.
    pub dispatches: Vec<Decision>,
    pub warnings: Vec<Diagnostic>,
    pub failure: Option<Failure>,
    pub(crate) reached: crate::reach::Cache,
}

#[derive(Debug)]
pub struct DeviceRegion {
    pub entry: StmtId,
    pub scope_ids: ScopeIds,
}

/// Why lowering stopped.
#[derive(Clone, Debug)]
pub struct Failure {
    /// [`Failure::PARSE`], or the name of the stage that could not be made.
    pub stage: String,
    /// Never empty.
    pub errors: Vec<Diagnostic>,
}

impl Failure {
    pub const PARSE: &str = "parse";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StageKind {
    /// The user's file. Its module is what the file builds.
    Source,
    /// The output of a pass.
    Ir,
    /// CUDA source. Its module is that of the stage before.
    Cuda,
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Stage {
    /// `source`, a pass's name in TVM (a repeat is `StmtSimplify#2`), or `cuda`.
    pub name: String,
    /// One sentence on what it is for.
    pub summary: String,
    pub kind: StageKind,
    /// False for a pass that left the program as it was.
    pub changed: bool,
    /// None only for a source in which no kernel could be read.
    pub module: Option<Module>,
    pub(crate) listing: OnceLock<Listing>,
    pub(crate) index: OnceLock<StatementIndex>,
}

impl Stage {
    pub(crate) fn new(name: &str, summary: &str, kind: StageKind, module: Option<Module>) -> Self {
        let (listing, index) = Default::default();
        Self { name: name.into(), summary: summary.into(), kind, changed: true, module, listing, index }
    }

    /// The text, with the statements on each line. Printed when first asked for.
    pub fn listing(&self) -> &Listing {
        self.listing.get_or_init(|| self.module.as_ref().map(tirx_ir::print::module).unwrap_or_default())
    }
}

impl Trace {
    /// Finds a stage by its index or, ignoring case, by its name.
    pub fn find_stage(&self, name: &str) -> Option<usize> {
        match name.parse::<usize>() {
            Ok(index) => (index < self.stages.len()).then_some(index),
            Err(_) => self.stages.iter().position(|stage| stage.name.eq_ignore_ascii_case(name)),
        }
    }

    pub fn last_ir_stage(&self) -> usize {
        self.stages.iter().rposition(|stage| stage.kind != StageKind::Cuda).unwrap_or(0)
    }

    /// What the source builds, opaque lines included.
    pub fn source_module(&self) -> Option<&Module> {
        self.stages[0].module.as_ref()
    }

    pub fn decision(&self, stmt: StmtId) -> Option<&Decision> {
        self.dispatches.iter().find(|decision| decision.stmt.id() == stmt)
    }

    /// The names of the stages that a failure kept from being made, the failed one first.
    pub fn missing_stages(&self) -> Vec<&'static str> {
        crate::engine::stage_names().skip(self.stages.len()).collect()
    }

    /// Takes a stage to CUDA through only the passes that CUDA needs.
    pub fn finish(&self, stage: usize) -> Result<CudaProgram, Failure> {
        crate::engine::finish(self, stage)
    }
}
