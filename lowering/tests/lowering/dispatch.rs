//! The dispatch pass, and the variants of elementwise ops and reductions.

use crate::exec::{kernel, trace};
use insta::assert_snapshot;
use tirx_ir::{Array, Number, ScalarType, Source};
use tirx_lowering::dispatch::{Outcome, PASS_NAME};
use tirx_lowering::{Arch, Options, Trace, lower};

const WARP: &str = "t = T.thread_id([32]); T.lane_id([32])";
const WARPGROUP: &str = "t = T.thread_id([128]); T.warpgroup_id([1]); T.warp_id([4])";

/// Declares a tensor, and fills it from `A`. `registers` is each thread's share; none for shared memory.
fn tensor(name: &str, shape: &str, options: &str, registers: Option<usize>) -> String {
    let seed = usize::from(name.as_bytes()[0]);
    let (scope, view, fill) = match registers {
        Some(n) => (
            "local",
            format!("local({n})"),
            format!("for i in range({n}):\n {name}_[i] = A[(t * {n} + i + {seed}) % 512]"),
        ),
        None => (
            "shared",
            "view(-1)".into(),
            format!("if t == 0:\n for i in range({name}_.shape[0]):\n  {name}_[i] = A[(i + {seed}) % 512]"),
        ),
    };
    format!(
        "{name} = T.alloc_buffer(({shape},), scope='{scope}', {options}); {name}_ = {name}.{view}; {fill}; T.cuda.cta_sync()"
    )
}

fn shared(name: &str, shape: &str) -> String {
    tensor(name, shape, "dtype='float32'", None)
}

fn own(name: &str, shape: &str, registers: usize) -> String {
    tensor(name, shape, "dtype='float32'", Some(registers))
}

fn spread(name: &str, shape: &str, layout: &str, registers: usize) -> String {
    tensor(name, shape, &format!("dtype='float32', layout=TileLayout({layout})"), Some(registers))
}

/// Lowers `op` after the `setup`, and writes the tensor `d` out to `B`.
fn lowered_for(arch: Arch, ids: &str, setup: &[&str], op: &str) -> Trace {
    let output = match setup.iter().any(|each| each.starts_with("d = ") && each.contains("'shared'")) {
        true => "if t == 0:\n for i in range(d_.shape[0]):\n  B[i] = d_[i]",
        false => "for i in range(d_.shape[0]):\n B[t * d_.shape[0] + i] = d_[i]",
    };
    let body = format!("{ids}; {}; {op}; T.cuda.cta_sync(); {output}", setup.join("; "));
    lower(Source::new("kernel.py", &kernel(&body)), &Options { arch, ..Options::default() })
}

fn lowered(ids: &str, setup: &[&str], op: &str) -> Trace {
    lowered_for(Arch::default(), ids, setup, op)
}

fn output(trace: &Trace, stage: usize) -> Vec<f64> {
    let mut arguments = tirx_sim::Arguments::default();
    let input = Array::from_fn(ScalarType::F32, vec![512], |i| Number::Float(0.5 + (i * 7919 % 509) as f64 / 509.0));
    arguments.tensors.extend([("A".into(), input), ("B".into(), Array::zeros(ScalarType::F32, vec![1024]))]);
    tirx_sim::run(trace.stages[stage].module.as_ref().unwrap(), &mut arguments, &Default::default()).unwrap();
    (0..1024).map(|i| arguments.tensors["B"].get(i).as_f64()).collect()
}

fn dispatched(trace: &Trace) -> usize {
    trace.find_stage(PASS_NAME).unwrap()
}

fn keeps_results(trace: &Trace) -> bool {
    output(trace, 0)
        .iter()
        .zip(output(trace, dispatched(trace)))
        .all(|(meant, got)| (meant - got).abs() <= 1e-4 * meant.abs())
}

/// That `variant` wins, and that its code gives what the op means.
#[track_caller]
fn check(trace: &Trace, variant: &str) {
    assert!(trace.failure.is_none(), "{:?}", trace.failure);
    assert_eq!(trace.dispatches[0].winner().unwrap().variant, variant);
    assert!(keeps_results(trace), "{}", trace.stages[dispatched(trace)].listing().text());
}

/// That dispatch fails, and `variant` on the named condition.
#[track_caller]
fn check_unmet(trace: &Trace, variant: &str, name: &str) {
    assert_eq!(trace.failure.as_ref().unwrap().stage, PASS_NAME, "{:?}", trace.failure);
    let candidate = trace.dispatches[0].candidates.iter().find(|candidate| candidate.variant == variant).unwrap();
    let (Outcome::Rejected(condition) | Outcome::Declined(condition)) = &candidate.outcome else {
        panic!("{candidate:?}")
    };
    assert_eq!(condition.name, name, "{condition}");
}

fn refusal(body: &str) -> String {
    let trace = trace(body);
    let failure = trace.failure.as_ref().unwrap();
    assert_eq!(failure.stage, PASS_NAME, "{failure:?}");
    let error = &failure.errors[0];
    format!("line {}: {error}\nhelp: {}", trace.source.line_of(error.span.unwrap().start), error.help.as_ref().unwrap())
}

fn choice<'a>(trace: &'a Trace, name: &str) -> &'a str {
    &trace.dispatches[0].choices.iter().find(|choice| choice.name == name).unwrap().value
}

#[test]
fn scope_ids_become_launch_indices() {
    let trace = trace(
        "bx = T.cta_id([4]); p = T.cta_id_in_pair(); T.cta_id_in_cluster([2]); x, y = T.thread_id([16, 16]); wg = T.warpgroup_id([2]); w = T.warp_id_in_wg([4]); l = T.lane_id(); if T.filter(l, l == 0):\n B[w] = 1.0",
    );
    let text = trace.stages[dispatched(&trace)].listing().text();
    assert_snapshot!(text[text.find("clusterCtaIdx_x").unwrap()..].replace("\n    ", "\n"), @r#"
    clusterCtaIdx_x = T.launch_thread("clusterCtaIdx.x", 2)
    blockIdx_x = T.launch_thread("blockIdx.x", 4)
    threadIdx_x = T.launch_thread("threadIdx.x", 16)
    threadIdx_y = T.launch_thread("threadIdx.y", 16)
    warp_id_in_cta: T.let[T.int32] = T.tvm_warp_shuffle(T.uint32(4294967295), (threadIdx_y * 16 + threadIdx_x) // 32, 0, 32, 32)
    bx: T.let[T.int32] = blockIdx_x
    p: T.let[T.int32] = clusterCtaIdx_x % 2
    cta_id_in_cluster: T.let[T.int32] = clusterCtaIdx_x
    x: T.let[T.int32] = threadIdx_x
    y: T.let[T.int32] = threadIdx_y
    wg: T.let[T.int32] = warp_id_in_cta // 4
    w: T.let[T.int32] = warp_id_in_cta % 4
    l: T.let[T.int32] = (threadIdx_y * 16 + threadIdx_x) % 32
    if l == 0:
        B[w] = T.float32(1.0)
    "#);
}

#[test]
fn launches_that_cannot_be_made_are_refused() {
    assert_snapshot!(refusal("T.cta_id([2]); B[0] = 1.0"), @r#"
    line 7: the scope ids do not say how many threads a CTA has
    help: add `T.thread_id([n])`, or `T.warp_id([n])` with `T.lane_id([32])`
    "#);
    assert_snapshot!(refusal("T.thread_id([64]); x, y = T.thread_id([32, 2])"), @r#"
    line 8: this `T.thread_id` needs threadIdx.y, which the launch lacks
    help: the first `T.thread_id` sets the launch's axes; give them all the same extents
    "#);
    assert_snapshot!(refusal("T.thread_id([64]); s = T.alloc_shared((64,), 'float32'); Tx.warp.zero(s)"), @r#"
    line 9: the code for this op uses `T.lane_id()`, and the kernel's scope ids do not give its extent (warp → thread)
    help: beside the other ids, declare `T.lane_id([32])`
    "#);
}

#[test]
fn a_refusal_explains_each_candidate() {
    let refused = |op: &str| refusal(&format!("{WARP}; s = T.alloc_shared((32,), 'float32'); {op}"));
    assert_snapshot!(refused("if t >= 16:\n Tx.warp.zero(s)"), @r#"
    line 11: no variant takes this `zero` at warp scope
      `reg` needs every operand in registers; found `s` in shared
      `smem` needs the whole warp, laneid [32, 0]; found laneid [16, 16]
    help: move the op out of the `if` that narrows its threads, or give it the scope of those that arrive
    "#);
    assert_snapshot!(refused("Tx.warp.zero(s, dispatch='reg')"), @r#"
    line 10: the variant that `dispatch=` names does not take this `zero` at warp scope
      `reg` needs every operand in registers; found `s` in shared
    help: copy the operands so that all are in registers, or all in shared memory
    "#);
    assert_snapshot!(refused("Tx.warp.zero(s, dispatch='fast')"), @r#"
    line 10: `zero` has no variant named "fast"
    help: leave `dispatch=` out, or name one of reg, smem
    "#);
    assert_snapshot!(refused("Tx.warp.minimum(s, s, s)"), @r#"
    line 10: TVM declares `minimum`, but has no variant of it for CUDA
    help: write it as a loop over the elements
    "#);
}

#[test]
fn every_elementwise_op_keeps_its_meaning_in_both_memories() {
    let ops = "zero(d)|fill(d, 2.5)|cast(d, x)|reciprocal(d, x)|silu(d, x)|sqrt(d)|exp(d, x, bias=y, scale=0.5)|\
        exp2(d, x, bias=0.25)|log2(d, x)|add(d, 2.0, x)|sub(d, x, y)|mul(d, d, d)|fdiv(d, x, y)|maximum(d, x, y)|\
        fma(d, x, A[3] + 1.0, y)";
    let in_shared = ["d", "x", "y"].map(|name| shared(name, "4, 32")).join("; ");
    let in_registers = ["d", "x", "y"].map(|name| spread(name, "32, 4", "S[(32, 4) : (1 @ laneid, 1)]", 4)).join("; ");
    for op in ops.split('|') {
        check(&lowered(WARP, &[&in_shared], &format!("Tx.warp.{op}")), "smem");
        check(&lowered(WARP, &[&in_registers], &format!("Tx.warp.{op}")), "reg");
    }
}

#[test]
fn smem_takes_the_widest_vector_that_divides_the_work() {
    for (op, width) in [
        ("Tx.cta.add(d, d, x)", "4"),
        ("Tx.wg.add(d[0:4, :], d[0:4, :], x[4:8, :])", "2"),
        ("Tx.cta.add(d[:, 1:33], d[:, 1:33], x[:, 0:32])", "4"),
        ("Tx.cta.mul(d, d, x[:, 0:1])", "1"),
        ("Tx.cta.mul(d, x[3, :], d)", "4"),
        ("Tx.cta.exp(d[0:3, 0:50], x[0:3, 0:50])", "1"),
        ("if t == 5:\n Tx.exp(d, x)", "4"),
    ] {
        let trace = lowered(WARPGROUP, &[&shared("d", "16, 64"), &shared("x", "16, 64")], op);
        check(&trace, "smem");
        assert_eq!(choice(&trace, "vector width").split(['(', ' ']).nth(3), Some(width), "{op}");
    }
}

#[test]
fn elementwise_operands_are_checked() {
    let setup =
        [shared("d", "4, 32"), shared("x", "4, 32"), tensor("n", "4, 32", "dtype='int32'", None), own("r", "4", 4)];
    let unmet = |op: &str, name| check_unmet(&lowered(WARP, &[&setup.join("; ")], op), "smem", name);
    unmet("Tx.cluster.zero(d)", "scope");
    unmet("Tx.warp.add(d, d, r)", "memory");
    unmet("Tx.warp.add(d, 1.0, 2.0)", "tile operand");
    unmet("Tx.warp.sub(d, x[0, :], d)", "operand order");
    unmet("Tx.warp.exp(d, x, scale=T.float16(2))", "keyword type");
    unmet("Tx.warp.add(d, d, x[0:2, :])", "broadcast");
    unmet("Tx.warp.fdiv(n, n, n)", "operand type");
    check_unmet(
        &lowered("t, y = T.thread_id([32, 2]); T.lane_id([32])", &[&setup[0]], "Tx.warp.zero(d)"),
        "smem",
        "flat CTA",
    );
}

#[test]
fn reg_follows_the_layouts() {
    let d = spread("d", "128, 2, 2", "S[(4, 32, 2, 2) : (1 @ wid_in_wg, 1 @ laneid, 2, 1)]", 4);
    let x = spread("x", "128, 2, 2", "S[(128, 2, 2) : (1 @ tid_in_wg, 1, 2)]", 4);
    let across = spread("y", "128, 2, 2", "S[(4, 128) : (1, 1 @ tid_in_wg)]", 4);
    let with = |op| lowered(WARPGROUP, &[&d, &x, &across, &own("r", "4", 4)], op);
    check(&with("Tx.wg.add(d, d, x)"), "reg");
    check(&with("Tx.wg.mul(d[:, 1:2, :], d[:, 0:1, :], x[:, 1:2, 0:1])"), "reg");
    check(&with("Tx.add(d_[0:2], r[2:4], r[0:1])"), "reg");
    check_unmet(&with("Tx.wg.zero(r)"), "reg", "spread over threads");
    check_unmet(&with("Tx.cta.zero(d)"), "reg", "thread axis");
    check_unmet(&with("Tx.wg.zero(d[0:64, :, :])"), "reg", "every thread once");
    let mispaired = with("Tx.wg.add(d, d, y)");
    assert!(!keeps_results(&mispaired) && mispaired.warnings[0].message.contains("other threads"));
    check_unmet(&with("Tx.wg.add(d, d, x[0:1, :, :])"), "reg", "same owners");
}

#[test]
fn one_thread_reduces_any_axes() {
    let setup = [own("d", "6", 6), own("x", "2, 3, 4", 24), own("row", "21", 21)].join("; ");
    for op in
        ["Tx.sum(d, x)", "Tx.max(d[1:4], x, axes=(0, -1))", "Tx.min(d[0:2], x[:, 1:3, :], axes=(1, 2), accum=True)"]
    {
        check(&lowered(WARP, &[&setup], op), "local");
    }
    check_unmet(&lowered(WARP, &[&setup], "Tx.sum(d, x, axes=3)"), "local", "axes");
    let on_blackwell = |op| lowered_for(Arch::SM_100A, WARP, &[&setup], op);
    check(&on_blackwell("Tx.sum(d[2:3], row, accum=True)"), "packed_add_sum");
    check(&on_blackwell("Tx.min(d[0:1], row[1:20])"), "3input_maxmin");
    check(&on_blackwell("Tx.max(d[0:1], row[0:7])"), "local");
}

#[test]
fn a_team_reduces_its_registers() {
    let rows = spread("x", "32, 4", "S[(32, 4) : (1 @ laneid, 1)]", 4);
    let column = spread("d", "32", "S[32 : 1 @ laneid]", 1);
    check(&lowered(WARP, &[&column, &rows], "Tx.warp.sum(d, x[:, 1:4], accum=True)"), "local");
    let everywhere = spread("d", "4", "S[4 : 1] + R[32 : 1 @ laneid]", 4);
    check(&lowered(WARP, &[&everywhere, &rows], "Tx.warp.max(d, x, axes=0)"), "local");
    let quads = spread("x", "8, 8", "S[(8, 2, 4) : (4 @ laneid, 1, 1 @ laneid)]", 2);
    let per_lane = spread("d", "8, 4", "S[(8, 4) : (4 @ laneid, 1 @ laneid)]", 1);
    check(&lowered(WARP, &[&per_lane, &quads], "Tx.warp.sum(d, x, accum=True, thread_reduce=True)"), "local");

    let single = spread("d", "1", "S[1 : 1] + R[32 : 1 @ laneid]", 1);
    let overrun = lowered(WARP, &[&single, &rows], "Tx.warp.sum(d, x, axes=(0, 1))");
    assert!(overrun.dispatches[0].warnings[0].message.contains("whatever the destination's size"));
    let single_column = spread("x", "32, 1", "S[(32, 1) : (1 @ laneid, 1)]", 1);
    check_unmet(&lowered(WARP, &[&column, &single_column], "Tx.warp.sum(d, x)"), "local", "own registers");
    check_unmet(&lowered(WARP, &[&column, &rows], "Tx.cta.sum(d, x)"), "local", "scope");
    check_unmet(&lowered(WARP, &[&column, &rows], "Tx.wg.sum(d, x, thread_reduce=True)"), "local", "shuffles");
    check_unmet(&lowered(WARP, &[&column, &rows], "Tx.warp.sum(d, x, axes=0)"), "local", "matching destination");
    check_unmet(&lowered(WARP, &[&column, &quads], "Tx.warp.sum(d, x[:, 0:3])"), "local", "even region");
}

#[test]
fn shared_reductions_lower_with_a_warning() {
    for (ids, op, lanes) in [
        (WARP, "Tx.warp.sum(d[0:5], x)", "32"),
        (WARPGROUP, "Tx.wg.min(d, x, axes=0, accum=True)", "8"),
        ("t = T.thread_id([48])", "Tx.cta.sum(d[0:5], x, accum=True)", "32"),
        ("t = T.thread_id([6])", "Tx.cta.max(d[0:1], x, axes=(0, 1))", "4"),
    ] {
        let trace = lowered(ids, &[&shared("d", "40"), &shared("x", "5, 40")], op);
        check(&trace, "shared");
        assert_eq!(choice(&trace, "lanes per result"), lanes);
        assert!(trace.dispatches[0].warnings[0].message.starts_with("TVM 0.27 crashes"));
    }
    check_unmet(
        &lowered(WARP, &[&shared("d", "4"), &shared("x", "5, 40")], "Tx.warp.sum(d, x)"),
        "shared",
        "result count",
    );
}

#[test]
fn where_tvm_computes_the_wrong_result_so_does_the_code_and_it_warns() {
    let rows = spread("x", "32, 4", "S[(32, 4) : (1 @ laneid, 1)]", 4);
    let everywhere = spread("d", "4", "S[4 : 1] + R[32 : 1 @ laneid]", 4);
    let quads = spread("x", "8, 8", "S[(8, 4, 2) : (4 @ laneid, 1 @ laneid, 1)]", 2);
    let per_quad = spread("d", "8", "S[8 : 4 @ laneid] + R[4 : 1 @ laneid]", 1);
    for (trace, said) in [
        (lowered(WARP, &[&per_quad, &quads], "Tx.warp.sum(d, x)"), "whatever the destination's size"),
        (lowered(WARP, &[&own("d", "4", 4)], "Tx.exp(d, d, bias=A[0] + 1.0)"), "leaves the bias"),
        (lowered(WARP, &[&own("d", "2, 4", 8)], "half = d.sub[1]; Tx.zero(half)"), "starts at element 4"),
        (lowered(WARP, &[&everywhere, &rows], "Tx.warp.sum(d, x, axes=0, accum=True)"), "although `accum=True`"),
    ] {
        assert!(!keeps_results(&trace));
        assert!(trace.warnings[0].message.contains(said), "{:?}", trace.warnings);
        assert_eq!(trace.warnings[0].span, trace.dispatches[0].stmt.span().map(|span| span.written));
    }
}

#[test]
fn fill_takes_a_typed_integer_but_not_a_plain_one() {
    let filled = |op: &str| lowered("t = T.thread_id([32])", &[&own("d", "4", 4)], op);
    check_unmet(&filled("Tx.fill(d, 7)"), "reg", "operands");
    check(&filled("Tx.fill(d, T.int32(7))"), "reg");
    check(&filled("T.tile.fill(d, 7)"), "reg");
}
