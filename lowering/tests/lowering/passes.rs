//! Each pass, before and after. Every kernel here also runs at every stage.

use crate::stages::{assert_stages_agree, assert_stages_are_well_formed, lowered};
use insta::assert_snapshot;
use tirx_ir::Diagnostic;
use tirx_lowering::{Arch, Trace};

pub const FLOATS: &str = r#"A: T.Buffer((256,), "float32", layout=None), B: T.Buffer((256,), "float32", layout=None)"#;
pub const THREADS: &str = r#"t = T.launch_thread("threadIdx.x", 32)"#;

/// A kernel whose body starts at line 5. The body's lines are given without their common indentation.
pub fn kernel(parameters: &str, body: &str) -> String {
    let lines: Vec<&str> = body.lines().filter(|line| !line.trim().is_empty()).collect();
    let margin = lines.iter().map(|line| line.len() - line.trim_start().len()).min().unwrap();
    let body: String = lines.iter().map(|line| format!("    {}\n", &line[margin..])).collect();
    let imports = "from tvm.script import tirx as T\nfrom tvm.tirx.layout import TileLayout, S, laneid";
    format!("{imports}\n@T.prim_func\ndef kernel({parameters}):\n{}", body.replace("THREADS", THREADS))
}

pub fn checked(parameters: &str, body: &str, arch: Arch) -> Trace {
    let trace = lowered(&kernel(parameters, body), arch);
    assert!(trace.failure.is_none(), "{:?}", trace.failure);
    assert_stages_are_well_formed(&trace, "the kernel");
    assert_stages_agree(&trace, "the kernel");
    trace
}

pub fn placed(trace: &Trace, diagnostic: &Diagnostic) -> String {
    format!("line {}: {}", trace.source.line_of(diagnostic.span.unwrap().start), diagnostic.message)
}

/// The lines that a pass removes and adds, then its warnings.
fn changes(trace: &Trace, pass: &str) -> String {
    let stage = trace.find_stage(pass).unwrap();
    let [before, after] =
        [stage - 1, stage].map(|at| tirx_ir::print::module(trace.stages[at].module.as_ref().unwrap()).text());
    let only_in = |text: &str, other: &str, mark: char| -> Vec<String> {
        let is_new = |line: &&str| !line.trim().is_empty() && other.lines().all(|known| known.trim() != line.trim());
        text.lines().filter(is_new).map(|line| format!("{mark}{}", line.replace("threadIdx_x", "t"))).collect()
    };
    let warnings = trace.warnings.iter().map(|warning| placed(trace, warning)).collect();
    [only_in(&before, &after, '-'), only_in(&after, &before, '+'), warnings].concat().join("\n")
}

fn check(pass: &str, body: &str) -> String {
    changes(&checked(FLOATS, body, Arch::SM_90A), pass)
}

pub fn refusal(body: &str) -> String {
    let trace = lowered(&kernel(FLOATS, body), Arch::SM_90A);
    let failure = trace.failure.as_ref().expect("the kernel is refused");
    format!("{}, {}", failure.stage, placed(&trace, &failure.errors[0]))
}

#[test]
fn the_target_and_the_entry_are_recorded() {
    assert_snapshot!(check("BindTarget", "THREADS\nB[t] = A[t]"), @r#"+    T.func_attr({"global_symbol": "kernel", "target": T.target({"arch": "sm_90a", "host": {"kind": "llvm"}, "kind": "cuda"})})"#);
    assert!(check("AnnotateEntryFunc", "THREADS\nB[t] = A[t]").contains(r#""tirx.is_entry_func": True"#));
}

#[test]
fn layouts_become_offsets() {
    let body = r#"
        THREADS
        C = T.alloc_shared((4, 8), "float32", layout=TileLayout(S[(4, 8) : (9, 1)]))
        R = T.alloc_buffer((32, 2), "float32", scope="local", layout=TileLayout(S[(32, 2) : (1 @ laneid, 1)]))
        C[t // 8, t % 8] = A[1, t]
        A[0, t] = C[t // 8, t % 8]"#;
    assert_snapshot!(changes(&checked(r#"A: T.Buffer((2, 32), "float32")"#, body, Arch::SM_90A), "LowerTIRxCleanup"), @r#"
    -from tvm.tirx.layout import Axis
    -def kernel(A: T.Buffer((2, 32), "float32")):
    -    C = T.alloc_shared((4, 8), "float32", layout=T.TileLayout(T.S[(4, 8):(9, 1)]))
    -    R = T.alloc_local((32, 2), "float32", layout=T.TileLayout(T.S[(32, 2):(1 @ Axis.laneid, 1)]))
    -    C[t // 8, t % 8] = A[1, t]
    -    A[0, t] = C[t // 8, t % 8]
    +def kernel(A: T.Buffer((2, 32), "float32", layout=None)):
    +    A_1 = T.decl_buffer((64,), "float32", data=A.data, layout=None)
    +    C = T.alloc_shared((35,), "float32", layout=None)
    +    R = T.alloc_local((2,), "float32", layout=None)
    +    C[t // 8 * 9 + t % 8] = A_1[t + 32]
    +    A_1[t] = C[t // 8 * 9 + t % 8]
    "#);
}

#[test]
fn a_layout_that_overrides_strides_stays_in_the_signature() {
    let trace =
        checked(r#"A: T.Buffer((2, 32), "float32", strides=(33, 1))"#, "THREADS\nA[1, t] = A[0, t]", Arch::SM_90A);
    let parameter = |stage: usize| trace.stages[stage].module.as_ref().unwrap().entry().buffer_map[0].1.ty().clone();
    assert_eq!(parameter(0), parameter(trace.last_ir_stage()));
}

#[test]
fn a_huge_tensor_gets_64_bit_offsets() {
    let trace =
        lowered(&kernel(r#"A: T.Buffer((65536, 65536), "int8")"#, "THREADS\nA[65535 - t, t] = 1"), Arch::SM_90A);
    assert_snapshot!(changes(&trace, "LowerTIRxCleanup"), @r#"
    -def kernel(A: T.Buffer((T.int64(65536), T.int64(65536)), "int8")):
    -    A[65535 - t, t] = T.int8(1)
    +def kernel(A: T.Buffer((T.int64(65536), T.int64(65536)), "int8", layout=None)):
    +    A_1 = T.decl_buffer((T.int64(4294967296),), "int8", data=A.data, layout=None)
    +    A_1[T.Cast("int64", 65535 - t) * T.int64(65536) + T.Cast("int64", t)] = T.int8(1)
    "#);
}

#[test]
fn a_tile_spread_over_threads_cannot_be_indexed() {
    let body = r#"
        THREADS
        R = T.alloc_buffer((32, 2), "float32", scope="local", layout=TileLayout(S[(32, 2) : (1 @ laneid, 1)]))
        R[t, 0] = A[t]"#;
    assert_snapshot!(refusal(body), @"LowerTIRxCleanup, line 7: `R` is spread over threads, so an index into it may name another's register");
}

#[test]
fn a_tile_with_one_element_in_each_thread_can_be_indexed() {
    let body = r#"
        THREADS
        R = T.alloc_buffer((32,), "float32", scope="local", layout=TileLayout(S[(32,) : (1 @ laneid,)]))
        R[t] = A[t]
        B[t] = R[t]"#;
    assert!(check("LowerTIRxCleanup", body).contains("B[t] = R[0]"));
}

#[test]
fn thread_loops_are_unified_then_launched() {
    let body = r#"
        for b in T.thread_binding(2, thread="blockIdx.x"):
            for i in T.thread_binding(1, 33, thread="threadIdx.x"):
                B[b * 64 + i] = A[i]
            for j in T.thread_binding(32, thread="threadIdx.x"):
                for once in range(1):
                    B[b * 64 + 128 + j + once] = A[j]"#;
    assert_snapshot!(check("UnifyThreadBinding", body), @r#"
    -    for b in T.thread_binding(2, thread="blockIdx.x"):
    -        for i in T.thread_binding(1, 33, thread="threadIdx.x"):
    -            B[b * 64 + i] = A[i]
    -        for j in T.thread_binding(32, thread="threadIdx.x"):
    -                B[b * 64 + 128 + j + once] = A[j]
    +    for blockIdx_x in T.thread_binding(2, thread="blockIdx.x"):
    +        for t in T.thread_binding(32, thread="threadIdx.x"):
    +            B[blockIdx_x * 64 + (1 + t)] = A[1 + t]
    +                B[blockIdx_x * 64 + 128 + t + once] = A[t]
    "#);
    assert_snapshot!(check("LowerTIRxOpaque", body), @r#"
    -    for blockIdx_x in T.thread_binding(2, thread="blockIdx.x"):
    -        for t in T.thread_binding(32, thread="threadIdx.x"):
    -            for once in range(1):
    +    blockIdx_x = T.launch_thread("blockIdx.x", 2)
    +    t = T.launch_thread("threadIdx.x", 32)
    "#);
}

#[test]
fn a_launch_has_one_extent_that_the_host_knows() {
    let inner = |extent| format!("THREADS\nfor j in T.thread_binding({extent}):\n    B[j] = A[t]");
    assert_snapshot!(refusal(&inner(r#"64, thread="threadIdx.x""#)), @"UnifyThreadBinding, line 6: `threadIdx.x` has the extent 64 here, and 32 earlier in the kernel");
    assert_snapshot!(refusal(&inner(r#"t, thread="threadIdx.y""#)), @"UnifyThreadBinding, line 6: the extent of `threadIdx.y` is `t`, which is not known until the kernel runs");
}

#[test]
fn simplifying_uses_ranges_and_conditions() {
    let body = "
        THREADS
        i: T.let = t * 4 + 1
        if t < 32:
            B[i // 4] = A[i % 4]
        if t < 8:
            B[32 + t % 8] = A[t // 8]
        else:
            B[t] = B[t]";
    assert_snapshot!(check("StmtSimplify", body), @r"
    -        if t < 32:
    -            B[i // 4] = A[i % 4]
    -            B[32 + t % 8] = A[t // 8]
    -        else:
    -            B[t] = B[t]
    +        B[t] = A[1]
    +            B[t + 32] = A[0]
    ");
}

#[test]
fn a_condition_on_memory_is_not_remembered() {
    let body = "
        THREADS
        x: T.int32 = t
        if x < 8:
            x = x + 8
            if x < 8:
                B[t] = 0";
    assert_eq!(check("StmtSimplify", body), "");
}

#[test]
fn a_chain_of_lets_does_not_explode() {
    let chain: String = (0..24).map(|n| format!("h{}: T.let = (h{n} ^ (h{n} >> 1)) % 251\n", n + 1)).collect();
    let trace = checked(FLOATS, &format!("THREADS\nh0: T.let = t\n{chain}B[t] = A[h24]"), Arch::SM_90A);
    assert!(trace.stages.iter().all(|stage| stage.listing().text().len() < 20_000));
}

#[test]
fn element_offsets_move_into_indices() {
    let body = r#"
        THREADS
        V = T.decl_buffer((32,), "float32", data=A.data, elem_offset=64)
        B[t] = V[t]"#;
    assert_snapshot!(check("FlattenBuffer", body), @r#"
    -    V = T.decl_buffer((32,), "float32", data=A.data, elem_offset=64, layout=None)
    -    B[t] = V[t]
    +    V = T.decl_buffer((96,), "float32", data=A.data, layout=None)
    +    B[t] = V[t + 64]
    "#);
}

#[test]
fn narrow_floats_are_promoted_only_where_the_gpu_lacks_them() {
    let promote = |dtype: &str, pass, arch: &str| {
        let parameters = format!(r#"A: T.Buffer((32,), "{dtype}")"#);
        changes(&checked(&parameters, "THREADS\nA[t] = A[t] * A[t]", arch.parse().unwrap()), pass)
    };
    assert_snapshot!(promote("bfloat16", "BF16ComputeLegalize", "sm_75"), @r#"
    -    A_1[t] = A_1[t] * A_1[t]
    +    A_1[t] = T.Cast("bfloat16", T.Cast("float32", A_1[t]) * T.Cast("float32", A_1[t]))
    "#);
    assert_snapshot!(promote("float8_e4m3fn", "FP8ComputeLegalize", "sm_80"), @r#"
    -    A_1[t] = A_1[t] * A_1[t]
    +    A_1[t] = T.Cast("float8_e4m3fn", T.Cast("float32", A_1[t]) * T.Cast("float32", A_1[t]))
    "#);
    assert_eq!(promote("bfloat16", "BF16ComputeLegalize", "sm_80"), "");
    assert_eq!(promote("float8_e4m3fn", "FP8ComputeLegalize", "sm_89"), "");
}

#[test]
fn indices_narrow_only_where_they_fit() {
    let body = r#"
        THREADS
        for i in range(T.int64(4)):
            B[i * T.int64(32) + T.Cast("int64", t)] = A[i * T.int64(3000000000) % T.int64(7)]"#;
    assert_snapshot!(check("NarrowDataType", body), @r#"
    -    for i in range(T.int64(4)):
    -        B[i * T.int64(32) + T.Cast("int64", t)] = A[i * T.int64(3000000000) % T.int64(7)]
    +    for i in range(4):
    +        B[i * 32 + t] = A[T.Cast("int64", i) * T.int64(3000000000) % T.int64(7)]
    "#);
}

#[test]
fn vectorized_loops_become_ramps() {
    let body = "
        THREADS
        for v in T.vectorized(4):
            x: T.let = T.exp(A[t * 4 + v])
            if t < 16:
                B[t * 8 + v * 2] = x * A[0]";
    assert_snapshot!(check("VectorizeLoop", body), @r"
    -    for v in T.vectorized(4):
    -        x: T.let[T.float32] = T.exp(A[t * 4 + v])
    -            B[t * 8 + v * 2] = x * A[0]
    +    x: T.let[T.float32x4] = T.exp(A[T.Ramp(t * 4, 1, 4)])
    +        B[T.Ramp(t * 8, 2, 4)] = x * T.Broadcast(A[0], 4)
    ");
}

#[test]
fn a_loop_with_no_vector_form_stays_serial() {
    let vectorized = |line| check("VectorizeLoop", &format!("THREADS\nfor v in T.vectorized(4):\n    {line}"));
    assert_snapshot!(vectorized("B[t * 4 + v] = T.if_then_else(v < t, A[v], 0.0)"), @r"
    -    for v in T.vectorized(4):
    +    for v in range(4):
    ");
    assert_snapshot!(vectorized("B[t] = B[t] + A[v]"), @r"
    -    for v in T.vectorized(4):
    +    for v in range(4):
    line 6: this loop stays serial: its iterations share elements of `B`
    ");
    assert!(vectorized("B[t * 8 + v + 1] = B[t * 8 + v]").contains("stays serial"));
    assert!(!vectorized("B[t * 8 + v + 4] = B[t * 8 + v]").contains("stays serial"));
}

#[test]
fn malformed_vectorized_and_unrolled_loops_are_refused() {
    let each = |range| refusal(&format!("THREADS\nfor i in {range}:\n    B[i] = A[i]"));
    assert_snapshot!(each("T.vectorized(t)"), @"VectorizeLoop, line 6: a vectorized loop needs a constant extent, not `threadIdx_x`");
    assert_snapshot!(each("T.vectorized(2, 6)"), @"VectorizeLoop, line 6: a vectorized loop must count from 0 by steps of 1");
    assert_snapshot!(each("T.unroll(t)"), @"UnrollLoop, line 6: an unrolled loop needs a constant extent and step, not `threadIdx_x` and `1`");
    assert_snapshot!(each("T.unroll(2000000000)"), @"UnrollLoop, line 6: unrolling 2000000000 iterations adds more than 65536 statements");
    assert_snapshot!(refusal("THREADS\nfor i in T.vectorized(4):\n    while B[i] < 3:\n        B[i] = 3"), @"VectorizeLoop, line 6: a vectorized loop cannot hold a `while` loop");
}

#[test]
fn unrolling_copies_the_body_with_its_definitions() {
    let body = r#"
        THREADS
        for i in T.unroll(1, 3):
            x: T.let = A[i]
            B[t + i * 32] = x
        for j in T.serial(2, annotations={"pragma_auto_unroll_max_step": 4}):
            B[t + 128] = B[t + 128] + A[j]
        for k in T.unroll(2):
            if t < k:
                break
            B[t] = A[k]"#;
    assert_snapshot!(check("UnrollLoop", body), @r#"
    -    for i in T.unroll(1, 3):
    -        x: T.let[T.float32] = A[i]
    -        B[i * 32 + t] = x
    -    for j in T.serial(2, annotations={"pragma_auto_unroll_max_step": 4}):
    -        B[t + 128] = B[t + 128] + A[j]
    +    x: T.let[T.float32] = A[1]
    +    B[32 + t] = x
    +    x_1: T.let[T.float32] = A[2]
    +    B[64 + t] = x_1
    +    B[t + 128] = B[t + 128] + A[0]
    +    B[t + 128] = B[t + 128] + A[1]
    "#);
}

#[test]
fn repeats_are_named_but_guarded_divisions_stay() {
    let body = "
        THREADS
        B[t * 2 + 1] = A[t * 2 + 1] + A[t * 2]
        if t > 0:
            B[64 + t] = A[99 // t]
        if t > 1:
            B[128 + t] = A[99 // t]";
    assert_snapshot!(check("CommonSubexprElim", body), @r"
    -    B[t * 2 + 1] = A[t * 2 + 1] + A[t * 2]
    +    cse_v1: T.let[T.int32] = t * 2
    +    cse_v2: T.let[T.int32] = cse_v1 + 1
    +    B[cse_v2] = A[cse_v2] + A[cse_v1]
    ");
}

#[test]
fn the_host_touching_device_memory_is_reported() {
    let trace = lowered(&kernel(FLOATS, "B[0] = A[0]"), Arch::SM_90A);
    assert_snapshot!(placed(&trace, &trace.warnings[0]), @"line 5: this line runs on the host, but `B` is in the GPU's global memory");
    assert_eq!(trace.finish(0).unwrap().obstacles.len(), 1);
}

#[test]
fn a_kernel_takes_what_it_uses_from_the_host() {
    let body = r#"
        rounds: T.int32 = n + 1
        for step in range(2):
            with T.launch_thread("threadIdx.x", 32) as t:
                C = T.alloc_buffer((n * 32,), "float32", scope="shared.dyn")
                C[t] = B[t] + T.Cast("float32", rounds + step)
                B[t] = C[t]"#;
    assert_snapshot!(changes(&checked(&format!("{FLOATS}, n: T.int32"), body, Arch::SM_90A), "SplitHostDevice"), @r#"
    -        C[t] = B[t] + T.Cast("float32", rounds[0] + step)
    +from tvm.script import ir as I
    +@I.ir_module
    +class Module:
    +            T.call_ffi_kernel("kernel_kernel", B.data, n, step, rounds[0], 32, T.Cast("int64", n * 32) * T.int64(4), launch_params=["threadIdx.x", "tirx.use_dyn_shared_memory"])
    +    def kernel_kernel(B_ptr: T.handle("float32", "global"), n: T.int32, step: T.int32, rounds: T.int32):
    +        T.func_attr({"calling_conv": 2, "target": T.target({"arch": "sm_90a", "kind": "cuda"}), "tirx.is_global_func": True, "tirx.kernel_launch_params": ["threadIdx.x", "tirx.use_dyn_shared_memory"], "tirx.noalias": True})
    +        B = T.decl_buffer((256,), "float32", data=B_ptr, layout=None)
    +        C[t] = B[t] + T.Cast("float32", rounds + step)
    "#);
}

#[test]
fn a_kernel_has_one_dynamic_allocation() {
    let alloc = r#"T.alloc_buffer((32,), "float32", scope="shared.dyn")"#;
    assert_snapshot!(refusal(&format!("THREADS\nC = {alloc}\nD = {alloc}")), @"SplitHostDevice, line 7: a kernel can have only one `shared.dyn` allocation");
}

#[test]
fn floor_division_becomes_what_the_gpu_has() {
    let body = r#"
        THREADS
        x: T.int32 = t - 16
        B[t] = A[t // 4] + A[t % 3]
        B[t + 32] = T.Cast("float32", x // 3)
        B[t + 64] = T.Cast("float32", x % 3)
        B[t + 96] = T.Cast("float32", 7 // (x * 2 + 1))"#;
    assert_snapshot!(check("LowerIntrin", body), @r#"
    -        B[t] = A[t // 4] + A[t % 3]
    -        B[t + 32] = T.Cast("float32", x[0] // 3)
    -        B[t + 64] = T.Cast("float32", x[0] % 3)
    +        B[t] = A[t >> 2] + A[T.truncmod(t, 3)]
    +        B[t + 32] = T.Cast("float32", T.truncdiv(x[0], 3) + (T.truncmod(x[0], 3) >> 31))
    +        B[t + 64] = T.Cast("float32", T.truncmod(x[0], 3) + (3 & T.truncmod(x[0], 3) >> 31))
    "#);
}

#[test]
fn an_unrolled_copy_leads_back_to_its_line_and_its_loop() {
    let trace = checked(FLOATS, "THREADS\nfor i in T.unroll(2):\n    B[t + i * 32] = A[i]", Arch::SM_90A);
    let cuda = trace.stages.len() - 1;
    let line = trace.stages[cuda].listing().lines.iter().find(|line| line.text.contains("A[1]")).unwrap();
    let origins = trace.follow(&line.statements.iter().copied().collect(), cuda, 0);
    let line_of = |&id| trace.source.line_of(trace.stages[0].statement(id).unwrap().span().unwrap().written.start);
    assert_eq!(origins.iter().map(line_of).collect::<Vec<_>>(), [6, 7]);
}

#[test]
fn a_filter_that_dispatch_does_not_read_is_refused() {
    let guarded =
        |condition| format!("T.device_entry()\nT.cta_id([1])\nt = T.thread_id([32])\nif {condition}:\n    B[t] = A[t]");
    checked(FLOATS, &guarded("T.filter(t, t < 5) and t > 1"), Arch::SM_90A);
    assert_snapshot!(refusal(&guarded("T.filter(t, t < 5) or t == 9")), @"LowerIntrin, line 8: `T.filter` has no code: it must be the condition of an `if`, or a term that `and` joins to it");
}

#[test]
fn an_else_after_an_integer_warns_that_tvm_crashes() {
    let warnings = |condition: &str| {
        let body = format!("THREADS\nif {condition}:\n    B[t] = A[t]\nelse:\n    B[t] = A[0]");
        let trace = checked(FLOATS, &body, Arch::SM_90A);
        trace.warnings.iter().map(|warning| placed(&trace, warning)).collect::<String>()
    };
    assert_snapshot!(warnings("t % 2"), @"line 6: TVM 0.27 crashes on an `else` whose `if` tests an integer");
    assert_eq!(warnings("t % 2 != 0"), "");
}

#[test]
fn a_vector_of_a_swizzled_index_is_not_made_contiguous() {
    let body = "THREADS\nfor v in T.vectorized(4):\n    B[t * 4 + v] = A[(t * 4 + v) ^ (t & 28)]";
    let trace = checked(FLOATS, body, Arch::SM_90A);
    let last = trace.stages[trace.find_stage("LowerIntrin").unwrap()].module.as_ref().unwrap();
    let text = tirx_ir::print::module(last).text();
    assert!(text.contains("^ T.Broadcast("), "{text}");
}
