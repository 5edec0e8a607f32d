//! The `TilePrimitiveDispatch` pass.

use super::context::{Callback, LaunchParams};
use super::launch::Launch;
use super::registry::{self, Built, Site};
use super::variant::Variant;
use crate::exec::{self, ExecContext};
use crate::passes::PassContext;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use tirx_ir::rewrite::stamp;
use tirx_ir::{
    Block, Diagnostic, Expr, Function, Intrinsic, Module, Range, ScopeBinding, Stmt, StmtId, StmtKind, Tensor,
    TileCall, Var,
};

/// Replaces each `T.device_entry()` by its launch and each tile op by its winning variant's code. Leaves alone a
/// function that has neither.
pub(crate) fn run(module: &Module, context: &mut PassContext) -> Result<Vec<Function>, Diagnostic> {
    run_with(super::FAMILIES, module, context)
}

fn run_with(families: &[&[Variant]], module: &Module, pass: &mut PassContext) -> Result<Vec<Function>, Diagnostic> {
    let mut dispatcher = Dispatcher {
        families,
        pass,
        contexts: exec::contexts(module),
        shared_state: BTreeMap::new(),
        var_ranges: Vec::new(),
        placed: Placed::default(),
        deferred_ids: Vec::new(),
    };
    let lower = |function: &Function| {
        let body = dispatcher.block(&function.body, None)?;
        let (host, body) = std::mem::take(&mut dispatcher.placed).around(body);
        Ok(function.with_body([host, body].concat()))
    };
    module.functions().iter().map(lower).collect()
}

struct Dispatcher<'a> {
    families: &'a [&'a [Variant]],
    pass: &'a mut PassContext,
    contexts: FxHashMap<StmtId, ExecContext>,
    shared_state: BTreeMap<String, Expr>,
    var_ranges: Vec<(Var, Range)>,
    placed: Placed,
    /// The ids that the code of each op uses.
    deferred_ids: Vec<(ScopeBinding, Stmt)>,
}

impl Dispatcher<'_> {
    fn block(&mut self, block: &[Stmt], launch: Option<&Launch>) -> Result<Block, Diagnostic> {
        let known = self.var_ranges.len();
        let mut lowered = Block::with_capacity(block.len());
        for stmt in block {
            lowered.extend(self.stmt(stmt, launch).map_err(|error| error.at_stmt(stmt.span()))?);
        }
        self.var_ranges.truncate(known);
        Ok(self.placed.after_definitions(lowered))
    }

    fn stmt(&mut self, stmt: &Stmt, launch: Option<&Launch>) -> Result<Block, Diagnostic> {
        match (stmt.kind(), launch) {
            (StmtKind::DeviceEntry(body), None) => self.kernel(stmt, body),
            (StmtKind::DeviceEntry(_), Some(_)) => Err(Diagnostic::error("one kernel cannot start inside another")
                .help("remove this `T.device_entry()`, or move the code after it to a function of its own")),
            (StmtKind::ScopeIds(_), Some(_)) => Ok(Block::new()),
            (StmtKind::ScopeIds(def), None) => {
                Err(Diagnostic::error(format!("`T.{}` stands outside any kernel", def.scope.spelling()))
                    .help("put `T.device_entry()` before it"))
            }
            (StmtKind::Tile(call), _) => self.tile_op(stmt, call, launch),
            _ => Ok(vec![self.other(stmt, launch)?]),
        }
    }

    fn kernel(&mut self, entry: &Stmt, body: &[Stmt]) -> Result<Block, Diagnostic> {
        let launch = Launch::of(body)?;
        let body = self.block(body, Some(&launch))?;
        self.deferred_ids.drain(..).try_for_each(|(binding, op)| launch.check_inferred(binding, &op))?;
        let (host, body) = std::mem::take(&mut self.placed).around(body);
        let kernel = launch.around(body, entry, &mut self.pass.warnings)?;
        Ok([super::host::before_kernel(&host, &kernel)?, kernel].concat())
    }

    fn other(&mut self, stmt: &Stmt, launch: Option<&Launch>) -> Result<Stmt, Diagnostic> {
        let mut kind = stmt.kind().clone();
        let known = self.var_ranges.len();
        match &mut kind {
            StmtKind::If { condition, .. } => *condition = without_filters(condition),
            StmtKind::For(each) => self.var_ranges.push((each.var.clone(), Range::new(&each.min, &each.extent))),
            StmtKind::Bind { var, value } if value.dtype().is_integer() && value.is_pure() => {
                self.var_ranges.push((var.clone(), Range::new(&*value, Expr::int(1, value.dtype()))));
                return Ok(stmt.clone());
            }
            _ => {}
        }
        for block in kind.blocks_mut() {
            *block = self.block(block, launch)?;
        }
        self.var_ranges.truncate(known);
        Ok(stmt.with_kind(kind))
    }

    fn tile_op(&mut self, stmt: &Stmt, call: &TileCall, launch: Option<&Launch>) -> Result<Block, Diagnostic> {
        let no_launch = LaunchParams::new();
        let site = Site {
            stmt,
            call,
            target: self.pass.arch,
            context: &self.contexts[&stmt.id()],
            launch_params: launch.map_or(&no_launch, |launch| &launch.params),
            var_range_map: &self.var_ranges,
        };
        let (decision, built) = registry::dispatch(self.families, &site, &mut self.shared_state);
        let built = built.ok_or_else(|| super::refusal::explain(&decision, self.families));
        self.pass.warnings.extend(decision.warnings.iter().cloned());
        self.pass.decisions.push(decision);
        let Built { mut code, callbacks, deferred_ids } = built?;
        self.deferred_ids.extend(deferred_ids.into_iter().map(|binding| (binding, stmt.clone())));
        callbacks.into_iter().for_each(|callback| self.placed.add(callback, stmt));
        stamp(&mut code, stmt);
        Ok(code)
    }
}

/// `T.filter` only speaks to dispatch.
fn without_filters(condition: &Expr) -> Expr {
    match condition.as_intrinsic() {
        Some((Intrinsic::Filter, [_, wrapped])) => without_filters(wrapped),
        _ => condition.map_operands(&mut without_filters),
    }
}

/// What callbacks have asked for, until the place for it is reached.
#[derive(Default)]
struct Placed {
    allocations: Block,
    device_init: Block,
    host_init: Block,
    after_definition: Vec<(Tensor, Stmt)>,
}

impl Placed {
    fn add(&mut self, callback: Callback, op: &Stmt) {
        let from_op = |mut stmt: Stmt| {
            stamp(std::slice::from_mut(&mut stmt), op);
            stmt
        };
        match callback {
            Callback::AllocTensor { tensor, annotations } => {
                self.allocations.push(from_op(Stmt::new(StmtKind::Alloc { tensor, annotations })));
            }
            Callback::DeviceInit(stmt) => self.device_init.push(from_op(stmt)),
            Callback::HostInit(stmt) => self.host_init.push(from_op(stmt)),
            Callback::PostTensorDef(tensor, stmt) => self.after_definition.push((tensor, from_op(stmt))),
        }
    }

    fn after_definitions(&mut self, block: Block) -> Block {
        let with_followers = |stmt: Stmt| {
            let defined = stmt.kind().defined_tensors();
            let followers = self.after_definition.extract_if(.., |(tensor, _)| defined.contains(tensor));
            [stmt.clone()].into_iter().chain(followers.map(|(_, follower)| follower)).collect::<Block>()
        };
        block.into_iter().flat_map(with_followers).collect()
    }

    /// The host's statements and the kernel's. What follows a tensor that is defined outside the kernel starts it.
    fn around(self, body: Block) -> (Block, Block) {
        let followers = self.after_definition.into_iter().map(|(_, follower)| follower).collect();
        (self.host_init, [self.allocations, followers, self.device_init, body].concat())
    }
}

#[cfg(test)]
mod tests;
