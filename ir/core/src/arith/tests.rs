use super::*;
use crate::{DType, Swizzle};
use proptest::prelude::*;

/// `t` in 0..128, `i` in 0..4, `s` in -5..6, and `n`, of which nothing is known.
fn setting() -> (Analyzer, [Var; 4]) {
    let vars = ["t", "i", "s", "n"].map(|name| Var::new(name, DType::I32));
    let mut analyzer = Analyzer::default();
    for (var, (min, extent)) in vars.iter().zip([(0, 128), (0, 4), (-5, 11)]) {
        analyzer.bind_range(var, &Range::new(min, extent));
    }
    (analyzer, vars)
}

#[track_caller]
fn check(build: impl Fn(&Expr, &Expr, &Expr) -> Expr, expected: &str) {
    let (analyzer, [t, i, _, n]) = setting();
    assert_eq!(analyzer.simplify(&build(&t.expr(), &i.expr(), &n.expr())).to_string(), expected);
}

#[test]
fn sums_cancel_and_sort() {
    check(|_, i, _| (i + 1) * 16 - i * 16, "16");
    check(|_, i, n| (i + 1) * n - n * i, "n");
    check(|t, i, _| i + 3 + t * 4 - 5, "t * 4 + i - 2");
}

#[test]
fn division_uses_ranges() {
    check(|t, i, _| (i * 128 + t) / 128, "i");
    check(|t, i, _| (t * 4 + i) / 16, "t // 4");
    check(|t, i, _| (t * 4 + i) % 16, "t % 4 * 4 + i");
    check(|_, _, n| n * 8 / n, "8");
    check(|_, _, n| (n + 256 - 1) / 256, "(n + 255) // 256");
}

#[test]
fn split_digits_rejoin() {
    check(|t, i, _| (t * 4 + i) / 16 * 16 + (t * 4 + i) % 16, "t * 4 + i");
    check(|_, _, n| n / 64 * 64 + n / 8 % 8 * 8 + n % 8, "n");
}

#[test]
fn nothing_moves_across_a_swizzle() {
    let swizzle = Swizzle { per_element: 3, swizzle_len: 3, atom_len: 3, inner: true };
    check(|t, _, _| swizzle.apply(&(t * 8 + 1)), "t * 8 + 1 ^ t & 56");
}

#[test]
fn what_overflows_is_not_rearranged() {
    check(|t, _, _| t * 1_103_515_245 % 15, "t * 1103515245 % 15");
}

#[test]
fn assumptions_hold_until_rolled_back() {
    let (mut analyzer, [t, i, _, n]) = setting();
    let inside = (i.expr() * 128 + t.expr()).below(&n);
    let mark = analyzer.mark();
    analyzer.assume(&inside.and(t.expr().at_least(64).logical_not()));
    assert!(analyzer.can_prove(&inside) && analyzer.can_prove(&(t.expr() / 64).equals(0)));
    analyzer.rollback(mark);
    assert!(!analyzer.can_prove(&inside));
}

#[derive(Clone, Debug)]
enum Tree {
    Var(usize),
    Int(i64),
    Binary(BinaryOp, Box<Tree>, Box<Tree>),
}

impl Tree {
    fn build(&self, leaves: &[Expr]) -> Expr {
        match self {
            Self::Var(index) => leaves[*index].clone(),
            Self::Int(value) => (*value).into(),
            Self::Binary(op, a, b) => Expr::binary(*op, &a.build(leaves), &b.build(leaves)),
        }
    }
}

fn trees() -> impl Strategy<Value = Tree> {
    use BinaryOp::*;
    use proptest::sample::select;
    let leaf = prop_oneof![3 => (0..4_usize).prop_map(Tree::Var), 1 => (-9..40_i64).prop_map(Tree::Int)];
    let node = |(op, a, b): (BinaryOp, Tree, Tree)| Tree::Binary(op, a.into(), b.into());
    leaf.prop_recursive(5, 24, 2, move |inner| {
        let constant = || select(&[1, 2, 3, 4, 7, 8, 16, 32][..]).prop_map(Tree::Int);
        prop_oneof![
            3 => (select(&[Add, Add, Add, Sub, Min, Max, BitXor][..]), inner.clone(), inner.clone()).prop_map(node),
            4 => (select(&[Mul, Mul, FloorDiv, FloorMod, Div, Mod, BitAnd][..]), inner.clone(), constant()).prop_map(node),
            1 => (select(&[Shl, Shr][..]), inner.clone(), (0..4_i64).prop_map(Tree::Int)).prop_map(node),
            1 => (Just(Mul), inner, (1..3_usize).prop_map(Tree::Var)).prop_map(node),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn analysis_agrees_with_evaluation(tree in trees(), point in (0..128_i64, 0..4_i64, -5..6_i64, -50..50_i64), limit in -9..99_i64) {
        let (analyzer, vars) = setting();
        let values = [point.0, point.1, point.2, point.3].map(Expr::from);
        let evaluate = |expr: Expr| vars.iter().zip(&values).fold(expr, |expr, (var, value)| expr.substitute(var, value));
        let (expr, value) = (tree.build(&vars.each_ref().map(Var::expr)), tree.build(&values));
        prop_assert_eq!(&evaluate(analyzer.simplify(&expr)), &value, "{}", expr);
        prop_assert_eq!(evaluate(analyzer.simplify(&expr.below(limit))), value.below(limit));
        prop_assert_eq!(evaluate(analyzer.simplify(&expr.equals(limit))), value.equals(limit));
        let (value, bounds, factor) = (i128::from(value.as_int().unwrap()), analyzer.bounds(&expr), analyzer.known_factor(&expr));
        prop_assert!((bounds.min..=bounds.max).contains(&value), "{} in {:?}", expr, bounds);
        prop_assert_eq!(value.checked_rem(factor).unwrap_or(value), 0, "{} by {}", expr, factor);
    }
}
