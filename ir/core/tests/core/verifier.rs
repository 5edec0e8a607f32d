use crate::{fill, int_var, module};
use tirx_ir::*;

#[track_caller]
fn check(body: impl FnOnce(&Tensor) -> Block, expected: &str) {
    assert_eq!(verify(&module(body)).unwrap_err().message, expected);
}

#[test]
fn a_definition_ends_with_its_block() {
    let x = int_var("x");
    let bind = Stmt::when(Expr::bool(true), vec![Stmt::bind(&x, 1.into())]);
    check(|a| vec![bind, Stmt::store(a, vec![0.into()], x.expr())], "`x` is used where it is not defined");
}

#[test]
fn a_copied_loop_needs_a_new_variable() {
    check(|a| vec![fill(a, "i", |i| i); 2], "`i` is defined twice");
}

#[test]
fn accesses_and_types_must_fit() {
    check(|a| vec![Stmt::store(a, vec![0.into(), 0.into()], 1.into())], "`A` has 1 dimensions, and is given 2 indices");
    check(|_| vec![Stmt::bind(&int_var("x"), Expr::bool(true))], "`T.bool(True)` is bool, not int32");
    check(|_| vec![Stmt::new(StmtKind::Break)], "`break` or `continue` stands outside any loop");
}
