use crate::{fill, int_var, module};
use tirx_ir::*;

#[test]
fn names_do_not_count_but_values_do() {
    let doubling = |name| module(|a| vec![fill(a, name, |i| i * 2)]);
    assert!(doubling("i").structural_eq(&doubling("j")));
    assert!(!doubling("i").structural_eq(&module(|a| vec![fill(a, "i", |i| i * 3)])));
}

#[test]
fn which_variable_is_used_counts() {
    let storing = |chosen: usize| {
        let vars = [int_var("x"), int_var("x")];
        let binds = vars.iter().map(|var| Stmt::bind(var, 1.into()));
        module(|a| binds.chain([Stmt::store(a, vec![0.into()], vars[chosen].expr())]).collect())
    };
    assert!(storing(1).structural_eq(&storing(1)));
    assert!(!storing(0).structural_eq(&storing(1)));
}
