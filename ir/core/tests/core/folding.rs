use crate::int_var;
use tirx_ir::*;

#[track_caller]
fn check(expr: Expr, expected: &str) {
    assert_eq!(expr.to_string(), expected);
}

#[test]
fn constants_fold_as_python_divides() {
    check(Expr::from(-7) / 2, "-4");
    check(Expr::from(-7) % 2, "1");
    check(Expr::binary(BinaryOp::Div, &(-7).into(), &2.into()), "-3");
    check(Expr::from(1) / 0, "T.int32(1) // 0");
}

#[test]
fn operands_meet_in_the_wider_type() {
    let (i, u, h) = (int_var("i").expr(), Var::new("u", DType::U32).expr(), Var::new("h", DType::F16).expr());
    check(&i + &u, r#"T.Cast("uint32", i) + u"#);
    check(&h * &i, r#"h * T.Cast("float16", i)"#);
    check(&h / 2, "h / T.float16(2.0)");
    assert!(Expr::try_binary(BinaryOp::Shl, &h, &i).is_err());
}

#[test]
fn what_might_matter_is_not_dropped() {
    check(Var::new("x", DType::F32).expr() * Expr::float(0.0, DType::F32), "x * T.float32(0.0)");
    check(Expr::call(Intrinsic::Elect, vec![]) * Expr::int(0, DType::U32), "T.cuda.elect_sync() * T.uint32(0)");
}

#[test]
fn brackets_follow_the_tree() {
    let [a, b, c] = ["a", "b", "c"].map(|name| int_var(name).expr());
    check(&a - (&b - &c), "a - (b - c)");
    check((&a + &b) * &c, "(a + b) * c");
    check(a.below(&b).equals(b.below(&c)).logical_not(), "not (a < b) == (b < c)");
}
