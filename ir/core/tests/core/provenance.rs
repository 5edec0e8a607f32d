use crate::{fill, module};
use tirx_ir::rewrite::{Rewriter, rewrite_function, rewrite_parts};
use tirx_ir::*;

/// Puts a guard around each store in a loop, and writes each barrier twice.
struct GuardAndRepeat;

impl Rewriter for GuardAndRepeat {
    fn stmt(&mut self, stmt: &Stmt, out: &mut Block) {
        match stmt.kind() {
            StmtKind::Store { tensor, indices, value } if value.as_int().is_none() => {
                out.push(Stmt::when(value.above(0), vec![Stmt::store(tensor, indices.clone(), value.clone())]));
            }
            StmtKind::Eval(_) => out.extend([stmt.clone(), stmt.clone()]),
            _ => out.push(rewrite_parts(self, stmt)),
        }
    }
}

#[test]
fn the_rewriter_stamps_what_changes_and_shares_the_rest() {
    let barrier = Stmt::eval(Expr::call(Intrinsic::CtaSync, vec![]));
    let before = module(|a| vec![Stmt::store(a, vec![0.into()], 1.into()), fill(a, "i", |i| i), barrier]);
    let after = before.sealed(vec![rewrite_function(&mut GuardAndRepeat, before.entry())]);
    verify(&after).unwrap();

    let position = |id| before.statements().position(|stmt| stmt.id() == id);
    let history = |stmt: &Stmt| match position(stmt.id()) {
        Some(kept) => format!("is {kept}"),
        None => format!("from {:?}", stmt.origins().iter().filter_map(|&id| position(id)).collect::<Vec<_>>()),
    };
    let histories: Vec<_> = after.statements().map(history).collect();
    assert_eq!(histories, ["is 0", "from [1]", "from [2]", "from [2]", "is 3", "from [3]"]);
}
