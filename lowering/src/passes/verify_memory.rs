//! `VerifyMemory`.

use super::launch::host_statements;
use super::{PassContext, PassResult};
use tirx_ir::{Diagnostic, ExprKind, MemoryScope, Module, Stmt, StmtKind};

/// Warns of host code that reads or writes the GPU's memory, and changes nothing. TVM lowers such code too, because
/// its check does not look through the flat view of a parameter, so this is no refusal.
pub(super) fn run(module: &Module, context: &mut PassContext) -> PassResult {
    context.warnings.extend(
        host_accesses(module).into_iter().map(|error| Diagnostic { severity: tirx_ir::Severity::Warning, ..error }),
    );
    Ok(module.functions().to_vec())
}

pub(crate) fn host_accesses(module: &Module) -> Vec<Diagnostic> {
    host_statements(&module.entry().body).into_iter().filter_map(host_access).collect()
}

fn host_access(stmt: &Stmt) -> Option<Diagnostic> {
    let mut accessed = Vec::new();
    if let StmtKind::Store { tensor, .. } = stmt.kind() {
        accessed.push(tensor.clone());
    }
    stmt.kind().for_each_expr(&mut |expr| {
        expr.walk(&mut |node| {
            if let ExprKind::Load(tensor, _) = node.kind() {
                accessed.push(tensor.clone());
            }
        });
    });
    let tensor = accessed.into_iter().find(|tensor| tensor.scope != MemoryScope::Local)?;
    let message =
        format!("this line runs on the host, but `{}` is in the GPU's {} memory", tensor.name(), tensor.scope);
    Some(Diagnostic::error(message).at_stmt(stmt.span()).help("move it after `T.device_entry()`"))
}
