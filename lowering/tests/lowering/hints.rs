//! Verified hints.

use crate::exec::{kernel, trace};
use insta::assert_snapshot;
use std::path::Path;
use tirx_ir::Source;
use tirx_lowering::{Options, Trace, lower};

const SHARED: &str =
    "t = T.thread_id([64]); w = T.warp_id([2]); l = T.lane_id([32]); s = T.alloc_shared((512,), 'float32')";

fn case_text(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/conformance/{name}.py"))).unwrap()
}

fn lowered(text: &str) -> Trace {
    lower(Source::new("kernel.py", text), &Options::default())
}

/// Of the first op.
fn hints(trace: &Trace) -> String {
    let hints = trace.hints(trace.dispatches[0].stmt.id());
    hints.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

fn check(op: &str) -> String {
    hints(&trace(&format!("{SHARED}; {op}")))
}

#[test]
fn a_row_stride_is_padded_or_trimmed() {
    let text = case_text("copy/odd_row_stride");
    assert_snapshot!(hints(&lowered(&text)), @"
    a row stride of 36 in place of 33 in `A` gives 128-bit loads in place of 32-bit ones
    a row stride of 32 in place of 33 in `A` gives 128-bit loads in place of 32-bit ones
    ");
    assert_eq!(lowered(&text.replace("(16, 33)", "(16, 36)")).dispatches[0].vector_bits, Some(128));
    let padded = "p = T.alloc_shared((16, 32), 'float32', layout=TileLayout(S[(16, 32) : (34, 1)]))";
    assert_snapshot!(check(&format!("{padded}; Tx.cta.copy(p, A.view(16, 32))")), @"a row stride of 36 in place of 34 in `p` gives 128-bit loads in place of 64-bit ones");
}

#[test]
fn an_uneven_share_gets_other_counts() {
    assert_snapshot!(hints(&lowered(&case_text("copy/uneven_share"))), @"
    a region of 256 elements in place of 150 gives `vec_auto` in place of `fallback`, with 128-bit loads
    a region of 128 elements in place of 150 gives `vec_auto` in place of `fallback`, with 64-bit loads
    ");
    assert_snapshot!(check("Tx.cta.copy(s[0:480], A[0:480])"), @"
    a region of 512 elements in place of 480 gives `vec_auto` in place of `fallback`, with 128-bit loads
    a region of 256 elements in place of 480 gives `vec_auto` in place of `fallback`, with 128-bit loads
    a CTA of 32 threads in place of 64 gives `vec_auto` in place of `fallback`, with 32-bit loads
    ");
}

#[test]
fn part_of_a_team_gets_another_scope_or_loses_its_condition() {
    assert_snapshot!(hints(&lowered(&case_text("filters/half_a_warp"))), @"moving the op out of the `if` on line 14 gives `vec_auto` in place of `fallback`, with 128-bit loads");
    assert_snapshot!(check("if w == 1:\n Tx.cta.copy(s, A)"), @"
    using warp scope in place of cta scope gives `vec_auto` in place of `fallback`, with 128-bit loads
    moving the op out of the `if` on line 11 gives `vec_auto` in place of `fallback`, with 128-bit loads
    ");
    assert_snapshot!(check("if w == 1 and l >= 16:\n Tx.warp.copy(s, A)"), @"running the op without the condition `l >= 16` on line 11 gives `vec_auto` in place of `fallback`, with 128-bit loads");
}

#[test]
fn obstacles_that_hide_one_another_are_removed_together() {
    assert_snapshot!(check("Tx.cta.copy(s[1:257], A[3:259])"), @"starting the region of `s` at 0 in place of 1, together with starting the region of `A` at 0 in place of 3, gives 128-bit loads in place of 32-bit ones");
}

#[test]
fn refused_ops_get_hints() {
    let cases = ["cluster_scope_op", "misaligned_warpgroup", "mixed_operands", "unknown_variant"];
    let shown = cases.map(|name| format!("{name}:\n{}", hints(&lowered(&case_text(&format!("errors/{name}"))))));
    assert_snapshot!(shown.join("\n"), @r#"
    cluster_scope_op:
    using cta scope in place of cluster scope lets `smem` take the op, with 32-bit accesses
    misaligned_warpgroup:
    using cta scope in place of warpgroup scope, together with moving the op out of the `if` on line 14, lets `vec_auto` take the op, with 64-bit loads
    using cta scope in place of warpgroup scope lets `fallback` take the op, with 32-bit loads
    mixed_operands:
    having `A` in shared memory in place of global lets `smem` take the op, with 32-bit accesses
    unknown_variant:
    dropping `dispatch="vec_128"` lets `vec_auto` take the op, with 32-bit loads
    "#);
    assert_snapshot!(check("Tx.cta.add(s[0:64], s[64:128], s[128:256])"), @"a region of 64 elements of `s` in place of 128 lets `smem` take the op, with 32-bit accesses");
    assert_snapshot!(check("h = T.alloc_shared((512,), 'float16'); Tx.cta.copy(h, A)"), @"
    using float32 in place of float16 for `h` lets `vec_auto` take the op, with 128-bit loads
    using float16 in place of float32 for `A` lets `vec_auto` take the op, with 128-bit loads
    ");
}

#[test]
fn a_hint_that_needs_no_edit_carries_its_options() {
    let row_sum = "x = T.alloc_local((16,), 'float32'); y = T.alloc_local((1,), 'float32'); Tx.sum(y, x, axes=(0,))";
    for (op, variant) in [
        ("Tx.cta.copy(s, A, dispatch='fallback')", "vec_auto"),
        ("Tx.cta.copy(B[0:512], A)", "staged"),
        (row_sum, "packed_add_sum"),
    ] {
        let text = kernel(&format!("{SHARED}; {op}"));
        let trace = lowered(&text);
        let hint = trace.hints(trace.dispatches[0].stmt.id()).remove(0);
        let changed = lower(Source::new("kernel.py", &text), &hint.options.unwrap());
        assert_eq!([&hint.variant, &changed.dispatches[0].winner().unwrap().variant], [variant; 2]);
    }
}

#[test]
fn nothing_is_offered_that_gains_nothing_or_harms_another_op() {
    assert_eq!(check("Tx.cta.copy(s, A)"), "");
    let uneven = "Tx.cta.copy(s[0:96], A[0:96])";
    assert!(check(uneven).contains("a CTA of"));
    let spread = "r = T.alloc_local((64,), 'float32', layout=TileLayout(S[64 : 1 @ tx])); Tx.cta.zero(r)";
    assert!(!check(&format!("{uneven}; {spread}")).contains("a CTA of"));
}

#[test]
fn nothing_is_offered_that_would_break_the_kernel() {
    let last_column = case_text("copy/odd_row_stride").replace("T.cuda.cta_sync()", "As[0, 0] = A[0, 32]");
    assert_snapshot!(hints(&lowered(&last_column)), @"a row stride of 36 in place of 33 in `A` gives 128-bit loads in place of 32-bit ones");
    assert!(check("if w == 0:\n Tx.warp.copy(B[0:512], A)").contains("staged"));
    assert_eq!(check("if w == 0 and l % 2 == 0:\n Tx.warp.copy(B[0:512], A)"), "");
}

#[test]
fn tma_on_ampere_points_to_hopper() {
    let options = Options { arch: tirx_lowering::Arch::SM_80, ..Options::default() };
    let trace = lower(Source::new("kernel.py", &case_text("async/tma_store")), &options);
    let hints = trace.hints(trace.dispatches.last().unwrap().stmt.id());
    assert_snapshot!(hints[0], @"targeting sm_90a in place of sm_80 lets `tma_explicit` take the op");
}
