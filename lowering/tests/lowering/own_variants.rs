//! The variants that TVM does not have.

use crate::exec::trace;
use tirx_ir::{Array, Number, ScalarType};
use tirx_lowering::Trace;
use tirx_lowering::dispatch::{Origin, Outcome};

const CTA: &str = "t = T.thread_id([96]); w = T.warp_id([3])";
const VIEWS: &str = "a = A.view(16, 32); \
    b = T.decl_buffer((16, 32), 'float32', data=B.data, layout=TileLayout(S[(16, 32) : (1, 16)]))";

fn output(trace: &Trace, stage: usize) -> Vec<f64> {
    let mut arguments = tirx_sim::Arguments::default();
    // Whole numbers, so that the order of a sum does not matter.
    let input = Array::from_fn(ScalarType::F32, vec![512], |i| Number::Float((i * 7919 % 509) as f64 - 600.0));
    arguments.tensors.extend([("A".into(), input), ("B".into(), Array::zeros(ScalarType::F32, vec![1024]))]);
    tirx_sim::run(trace.stages[stage].module.as_ref().unwrap(), &mut arguments, &Default::default()).unwrap();
    (0..1024).map(|i| arguments.tensors["B"].get(i).as_f64()).collect()
}

/// That the first and the last stage write the same, and something.
#[track_caller]
fn check(body: &str) -> Trace {
    let trace = trace(body);
    assert!(trace.failure.is_none() && trace.warnings.is_empty(), "{:?} {:?}", trace.failure, trace.warnings);
    let meant = output(&trace, 0);
    assert!(meant.iter().any(|&value| value != 0.0));
    assert!(meant == output(&trace, trace.last_ir_stage()), "{body}");
    trace
}

#[track_caller]
fn check_unmet(body: &str, condition: &str) {
    let trace = trace(body);
    let decision = trace.dispatches.last().unwrap();
    assert_eq!(decision.runner_up().and_then(|forced| forced.unmet()).unwrap().name, condition);
    assert!(trace.failure.as_ref().unwrap().errors[0].message.contains("does not take"), "{:?}", trace.failure);
}

fn tile(trace: &Trace) -> &str {
    &trace.dispatches[0].choices[0].value
}

#[test]
fn they_are_labelled_and_change_nothing_unless_forced() {
    let trace = trace(&format!("{CTA}; Tx.cta.copy(B[0:512], A); Tx.cta.sum(B[0:1], A, axes=(0,))"));
    assert_eq!(trace.dispatches[0].winner().unwrap().variant, "fallback");
    assert!(trace.dispatches[1].winner().is_none());
    for decision in &trace.dispatches {
        let own = decision.candidates.iter().find(|each| each.origin == Origin::Own).unwrap();
        assert_eq!((own.origin.label(), &own.outcome), (Some("not in TVM"), &Outcome::NotReached));
        assert!(decision.rejected().all(|each| each.variant != own.variant));
        assert_eq!(decision.if_tried(own).unwrap().outcome, Outcome::Chosen);
    }
}

#[test]
fn staged_copies_what_the_op_means() {
    for op in [
        "Tx.cta.copy(b, a, dispatch='staged')",
        "Tx.cta.copy(b[1:14, 3:30], a[2:15, 0:27], dispatch='staged')",
        "Tx.cta.copy(B[7:8], a[3, 4:5], dispatch='staged')",
        "Tx.cta.copy(B[1:17], a[:, 5], dispatch='staged')",
        "Tx.warp.copy(b[w * 5:w * 5 + 5, :], a[w * 5:w * 5 + 5, :], dispatch='staged')",
        "if w >= 1:\n Tx.warp.copy(b[w, :], a[w, :], dispatch='staged')",
    ] {
        check(&format!("{CTA}; {VIEWS}; {op}"));
    }
}

#[test]
fn staged_sizes_its_tile_by_the_ranges_of_loops() {
    let op = "Tx.cta.copy(B[i * 200:i * 200 + i * 50 + 3], A[0:i * 50 + 3], dispatch='staged')";
    assert_eq!(tile(&check(&format!("{CTA}; for i in range(4):\n {op}"))), "[153]");
}

#[test]
fn staged_fits_its_tile_to_a_workspace() {
    let op =
        "W = T.alloc_shared((100,), 'float32'); Tx.SCOPE.copy(REGIONS, dispatch='staged', workspace={'staging': W})";
    let by_cta =
        check(&format!("{CTA}; {VIEWS}; {}", op.replace("SCOPE", "cta").replace("REGIONS", "b[0:15, :], a[0:15, :]")));
    assert_eq!((tile(&by_cta), by_cta.dispatches[0].callback_uses.len()), ("[8, 8]", 0));
    let rows = "b[w * 5:w * 5 + 5, :], a[w * 5:w * 5 + 5, :]";
    assert_eq!(
        tile(&check(&format!("{CTA}; {VIEWS}; {}", op.replace("SCOPE", "warp").replace("REGIONS", rows)))),
        "[5, 4]"
    );
}

#[test]
fn two_level_reduces_what_the_op_means() {
    for threads in [32, 96, 1024] {
        for op in [
            "Tx.cta.sum(B[0:1], A, axes=(0,), dispatch='two_level')",
            "Tx.cta.max(B[0:3], a[4:7, 1:30], axes=(1,), dispatch='two_level')",
            "for i in range(3):\n Tx.cta.sum(B[0:1], A[0:i * 99 + 1], axes=(0,), accum=True, dispatch='two_level')",
            "W = T.alloc_shared((32,), 'float32'); \
             Tx.cta.max(B[0:1], A, axes=(0,), dispatch='two_level', workspace={'scratch': W}); \
             Tx.cta.max(B[1:3], a[:, 0:2], axes=(0,), dispatch='two_level', workspace={'scratch': W}); \
             Tx.cta.min(B[3:4], A, axes=(0,), dispatch='two_level')",
        ] {
            check(&format!("T.thread_id([{threads}]); {VIEWS}; {op}"));
        }
    }
}

#[test]
fn they_refuse_what_they_cannot_do() {
    let reduce = |op: &str, key: &str| {
        format!("Tx.cta.{op}(B[0:1], A, axes=(0,), dispatch='two_level', workspace={{'{key}': W}})")
    };
    let shared = |length: usize| format!("{CTA}; W = T.alloc_shared(({length},), 'float32')");
    check_unmet(&format!("{}; {}", shared(31), reduce("sum", "scratch")), "workspace");
    check_unmet(&format!("{}; {}", shared(32), reduce("sum", "staging")), "workspace key");
    check_unmet(
        &format!("{}; {}; {}", shared(32), reduce("sum", "scratch"), reduce("max", "scratch")),
        "own workspace",
    );
    check_unmet(&format!("{}; Tx.cta.copy(W, A[0:32], dispatch='staged')", shared(32)), "memory");
    check_unmet(&format!("{CTA}; if w == 0:\n Tx.cta.copy(B[0:512], A, dispatch='staged')"), "all threads arrive");
    check_unmet("T.thread_id([48]); Tx.cta.copy(B[0:512], A, dispatch='staged')", "whole warps");
}
