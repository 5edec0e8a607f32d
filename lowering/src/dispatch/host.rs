//! Moves what a variant wrote inside a kernel out to the host.

use tirx_ir::rewrite::{Rewriter, rewrite_operands};
use tirx_ir::visit::statements;
use tirx_ir::{Block, Diagnostic, Expr, ExprKind, Stmt, StmtKind};

/// `host`, with each view that `kernel` declares replaced by its memory. Nothing else of the kernel exists yet there.
pub(super) fn before_kernel(host: &[Stmt], kernel: &[Stmt]) -> Result<Block, Diagnostic> {
    let mut mover = Mover { kernel, stray: None };
    let mut moved = Block::new();
    for stmt in host {
        moved.extend(mover.block(std::slice::from_ref(stmt)));
        if let Some(stray) = &mover.stray {
            let message = format!("the host prepares this op before the launch, when `{stray}` has no value yet");
            return Err(Diagnostic::error(message)
                .at_stmt(stmt.span())
                .help(format!("view the whole tensor, and put `{stray}` in the indices of the region")));
        }
    }
    Ok(moved)
}

struct Mover<'a> {
    kernel: &'a [Stmt],
    stray: Option<Expr>,
}

impl Rewriter for Mover<'_> {
    fn expr(&mut self, expr: &Expr) -> Expr {
        let defines = |kind: &&StmtKind| {
            expr.as_var().is_some_and(|var| kind.defined_vars().contains(&var))
                || expr.tensor().is_some_and(|tensor| kind.defined_tensors().contains(tensor))
        };
        match (statements(self.kernel).map(Stmt::kind).find(defines), expr.kind()) {
            (None, _) => rewrite_operands(self, expr),
            (Some(StmtKind::Decl { data, .. }), ExprKind::Data(_)) => self.expr(data),
            (Some(StmtKind::Bind { value, .. }), _) if value.as_int().is_some() => value.clone(),
            _ => self.stray.insert(expr.clone()).clone(),
        }
    }
}
