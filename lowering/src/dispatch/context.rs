//! What a variant sees and changes.

use super::{CallbackKind, Choice, Condition};
use crate::Arch;
use crate::exec::AxisMap;
use std::collections::BTreeMap;
use tirx_ir::arith::Analyzer;
use tirx_ir::{Attrs, Diagnostic, Dim, ExecScope, Expr, Range, Stmt, Tensor, ThreadTag, Var};

/// Each hardware index with its variable and extent.
pub(crate) type LaunchParams = BTreeMap<ThreadTag, (Var, Expr)>;

/// TVM's `DispatchContext`, once called `ScheduleContext`.
pub(crate) struct DispatchContext<'a> {
    pub target: Arch,
    pub scope_kind: ExecScope,
    /// Empty outside `T.device_entry()`.
    pub launch_params: &'a LaunchParams,
    /// The enclosing loops, and each integer `T.let` as a range of one value.
    pub var_range_map: &'a [(Var, Range)],
    pub inter: &'a AxisMap,
    pub intra: &'a AxisMap,
    pub callbacks: Vec<Callback>,
    /// Lives for the whole pass.
    pub shared_state: &'a mut BTreeMap<String, Expr>,
    pub met: Vec<Condition>,
    pub choices: Vec<Choice>,
    pub warnings: Vec<Diagnostic>,
}

/// Code that a variant needs somewhere other than in the op's place.
pub(crate) enum Callback {
    AllocTensor { tensor: Tensor, annotations: Attrs },
    DeviceInit(Stmt),
    HostInit(Stmt),
    PostTensorDef(Tensor, Stmt),
}

impl Callback {
    pub fn kind(&self) -> CallbackKind {
        match self {
            Self::AllocTensor { .. } => CallbackKind::PrivateAlloc,
            Self::DeviceInit(_) => CallbackKind::DeviceInit,
            Self::HostInit(_) => CallbackKind::HostInit,
            Self::PostTensorDef(..) => CallbackKind::PostTensorDef,
        }
    }
}

/// The position in one family of hardware indices, x fastest.
pub(super) fn flat_index(params: &LaunchParams, family: fn(Dim) -> ThreadTag) -> Expr {
    let axes = Dim::ALL.into_iter().rev().filter_map(|dim| params.get(&family(dim)));
    axes.fold(0.into(), |flat, (var, extent)| flat * extent + var.expr())
}

impl DispatchContext<'_> {
    /// Records a condition that holds, and refuses with one that does not.
    pub fn require(&mut self, holds: bool, condition: Condition) -> Result<(), Condition> {
        if !holds {
            return Err(condition);
        }
        self.met.push(condition);
        Ok(())
    }

    pub fn chose(&mut self, name: &str, value: impl ToString, limited_by: Option<String>) {
        self.choices.push(Choice { name: name.into(), value: value.to_string(), limited_by });
    }

    /// Knows the ranges of the enclosing loops.
    pub fn analyzer(&self) -> Analyzer {
        let mut analyzer = Analyzer::default();
        self.var_range_map.iter().for_each(|(var, range)| analyzer.bind_range(var, range));
        analyzer
    }

    /// The flat index of a thread in its CTA.
    pub fn thread_in_cta(&self) -> Expr {
        flat_index(self.launch_params, ThreadTag::Thread)
    }

    /// The flat index of a thread in the hardware unit of the op's scope.
    pub fn thread_in_scope(&self) -> Expr {
        match self.scope_kind {
            ExecScope::Thread => 0.into(),
            ExecScope::Warp => self.thread_in_cta() % 32,
            ExecScope::Warpgroup => self.thread_in_cta() % 128,
            _ => self.thread_in_cta(),
        }
    }
}
