//! What a variant sees and changes.

use super::shared_state::SharedState;
use super::{Choice, Condition};
use crate::Arch;
use crate::exec::AxisMap;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use tirx_ir::arith::Analyzer;
use tirx_ir::{Attrs, DType, Diagnostic, Dim, ExecScope, Expr, Range, ScopeBinding, Stmt, Tensor, ThreadTag, Var};

/// Each hardware index with its variable and extent.
pub type LaunchParams = BTreeMap<ThreadTag, (Var, Expr)>;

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
    /// Set for a dry run. A variant may then stop once it has asked for its tensors.
    pub alloc_only: bool,
    pub callbacks: Vec<Callback>,
    /// Lives for the whole pass.
    pub shared_state: SharedState,
    /// The tensors of `workspace=` that the variant took, by key.
    pub workspaces: Vec<(String, Tensor)>,
    /// Those asked of [`Self::scope_id`].
    pub deferred_ids: RefCell<BTreeSet<ScopeBinding>>,
    pub met: Vec<Condition>,
    pub choices: Vec<Choice>,
    pub vector_bits: Option<i64>,
    pub warnings: Vec<Diagnostic>,
}

/// Code that a variant needs somewhere other than in the op's place.
pub(crate) enum Callback {
    AllocTensor { tensor: Tensor, annotations: Attrs },
    DeviceInit(Stmt),
    HostInit(Stmt),
    PostTensorDef(Tensor, Stmt),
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

    /// Records the vector width, which hints compare.
    pub fn chose_width(&mut self, elements: i64, dtype: DType, limited_by: impl Into<String>) {
        let bits = elements * 8 * dtype.bytes() as i64;
        self.vector_bits = Some(bits);
        self.chose("vector width", format!("{bits} bits ({elements} x {dtype})"), Some(limited_by.into()));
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
            ExecScope::Warp => self.scope_id(ScopeBinding::WarpThread),
            ExecScope::Warpgroup => self.scope_id(ScopeBinding::WarpgroupThread),
            _ => self.thread_in_cta(),
        }
    }

    /// An id within the CTA. TVM's variants declare it with a deferred extent, so a kernel whose own ids do not settle
    /// that extent is refused after dispatch.
    pub fn scope_id(&self, binding: ScopeBinding) -> Expr {
        self.deferred_ids.borrow_mut().insert(binding);
        let thread = self.thread_in_cta();
        match binding {
            ScopeBinding::WarpThread => thread % 32,
            ScopeBinding::WarpgroupThread => thread % 128,
            ScopeBinding::WarpgroupWarp => thread / 32 % 4,
            ScopeBinding::CtaWarp => thread / 32,
            ScopeBinding::CtaWarpgroup => thread / 128,
            ScopeBinding::CtaThread => thread,
            _ => unreachable!("{binding} is no id within a CTA"),
        }
    }
}
