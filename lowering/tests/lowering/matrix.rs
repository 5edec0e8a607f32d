//! `ldgsts`, `dsmem`, `ldstmatrix`, `gemm` and `permute_layout`. Each winner and instruction is the one that TVM 0.27 gives.

use insta::assert_snapshot;
use tirx_ir::{Array, Module, Number, Parameter, Source};
use tirx_lowering::Options;
use tirx_lowering::dispatch::{Outcome, PASS_NAME};
use tirx_sim::Arguments;

/// Marks the op whose decision is shown.
const SHOWN: &str = "  # shown";

fn run(module: &Module) -> Result<Arguments, tirx_sim::Error> {
    let mut arguments = Arguments::default();
    for (salt, parameter) in module.entry().parameters().iter().enumerate() {
        let Parameter::Tensor(tensor) = parameter else { continue };
        let shape = vec![tensor.storage_elements().as_int().unwrap() as usize];
        let value = |at: usize| Number::Int(((at * at + 5 * at + 31 * salt) % 113) as i128);
        arguments.tensors.insert(tensor.name().into(), Array::from_fn(tensor.dtype.scalar, shape, value));
    }
    tirx_sim::run(module, &mut arguments, &tirx_sim::Options::default())?;
    Ok(arguments)
}

/// What `variant` makes of the marked op, and whether dispatch and the last stage keep the kernel's result.
fn check(variant: &str, parameters: &str, body: &str) -> String {
    let text = format!(
        "from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx
from tvm.tirx.layout import S, ComposeLayout, TileLayout, laneid, tx
@T.prim_func
def kernel({parameters}):
    T.device_entry()
    {}
",
        body.replace('\n', "\n    ")
    );
    let trace = tirx_lowering::lower(Source::new("kernel.py", &text), &Options::default());
    let marked = text.lines().find_map(|line| line.strip_suffix(SHOWN)).unwrap().trim();
    let is_marked = |stmt: &tirx_ir::Stmt| trace.source.slice(stmt.span().unwrap().written) == marked;
    let decision =
        trace.dispatches.iter().find(|it| is_marked(&it.stmt)).unwrap_or_else(|| panic!("{:?}", trace.failure));
    let mut lines = match &decision.candidates.iter().find(|it| it.variant == variant).unwrap().outcome {
        Outcome::Chosen => vec![Vec::from_iter(decision.choices.iter().map(|it| it.value.as_str())).join(", ")],
        Outcome::Rejected(condition) | Outcome::Declined(condition) => vec![condition.to_string()],
        other => vec![format!("{other:?}")],
    };
    lines.extend(decision.warnings.iter().map(|warning| warning.message.clone()));
    let Some(dispatched) = trace.find_stage(PASS_NAME) else {
        assert_eq!(trace.source.slice(trace.failure.as_ref().unwrap().errors[0].span.unwrap()), marked);
        return lines.join("\n") + "\nrefused";
    };
    let before = run(trace.source_module().unwrap()).unwrap();
    let verdicts =
        [dispatched, trace.last_ir_stage()].map(|stage| match run(trace.stages[stage].module.as_ref().unwrap()) {
            Ok(after) => if after == before { "same result" } else { "wrong result" }.into(),
            Err(tirx_sim::Error::Fault { kind, .. }) => format!("{kind:?}"),
            Err(error) => panic!("{error}"),
        });
    assert_eq!(verdicts[0], verdicts[1]);
    format!("{}\n{}", lines.join("\n"), verdicts[0])
}

const ONE_WARP: &str = "T.cta_id([1])\nT.warp_id([1])\nlane = T.lane_id([32])";

fn ldgsts(dtype: &str, op: &str) -> String {
    let body = format!(
        "{ONE_WARP}
X = T.alloc_shared((32, 16), '{dtype}')
Tx.warp.copy(X, B)
T.cuda.warp_sync()
{op}{SHOWN}
T.ptx.cp.async_.wait_all()
T.cuda.warp_sync()
Tx.warp.copy(B, X)"
    );
    check("ldgsts", &format!("A: T.Buffer((32, 24), '{dtype}'), B: T.Buffer((32, 16), '{dtype}')"), &body)
}

#[test]
fn cp_async_takes_the_widest_aligned_vector() {
    let from = |start: i32| ldgsts("float16", &format!("Tx.warp.copy_async(X, A[:, {start}:{}])", start + 16));
    assert_snapshot!([8, 4, 2, 1].map(from).join("\n\n"), @r"
    128 bits (8 x float16), 32, 16
    same result

    64 bits (4 x float16), 32, 16
    same result

    32 bits (2 x float16), 32, 16
    same result

    needs vectors of 32, 64 or 128 bits; found vectors of 16 bits, since the region starts at element 1 of `A`, which is not a multiple of 2
    refused
    ");
}

#[test]
fn cp_async_keywords() {
    let ops = [
        "Tx.warp.copy_async(X, A[:, :16], predicate=lane > 40)",
        "Tx.warp.copy_async(X, A[:, :16], predicate=lane > 40, fill_mode='zero', prefetch_size=128)",
        "Tx.warp.copy_async(X, A[:, :16], prefetch_size=32)",
        "Tx.copy_async(X[lane, :2], A[lane, 2:4], direct=True)",
        "Tx.copy_async(X[lane, :2], A[lane, 1:3], direct=True)",
        "Tx.warp.copy_async(X, A[:, :16], direct=True)",
    ];
    assert_snapshot!(ops.map(|op| ldgsts("float32", op)).join("\n\n"), @r"
    128 bits (4 x float32), 32, 16
    same result

    128 bits (4 x float32), 32, 16
    same result

    needs a `prefetch_size` of 64, 128 or 256; found 32
    refused

    64 bits (2 x float32), 1, 2
    same result

    64 bits (2 x float32), 1, 2
    TVM's code for this copy may be misaligned: it moves 2 elements at once, and the offset into `A` is lane * 24 + 1
    Misaligned

    needs thread scope; found warp scope
    refused
    ");
}

fn dsmem(layout: &str, region: &str, bytes: i32) -> String {
    let body = format!(
        "T.cta_id([2])
rank = T.cta_id_in_cluster([2])
tid = T.thread_id([32])
X = T.alloc_shared((8, 32), 'float32')
Y = T.alloc_buffer((8, 32), 'float32', scope='shared', layout={layout})
done = T.alloc_shared((1,), 'uint64')
for i in range(8):
    X[i, tid] = A[rank, i, tid]
    Y[i, tid] = T.float32(0)
if tid == 0:
    T.ptx.mbarrier.init.shared.b64(done.ptr_to([0]), T.uint32(1))
    T.ptx.mbarrier.arrive.expect_tx.shared.b64(done.ptr_to([0]), T.uint32({bytes}))
T.ptx.fence.proxy.async_.shared__cta()
T.cuda.cluster_sync()
if tid == 0:
    Tx.copy_async(Y[{region}], X[{region}], mbar=done.ptr_to([0]), remote_cta_id=1 - rank){SHOWN}
T.cuda.mbarrier_wait(done.ptr_to([0]), 0)
for i in range(8):
    A[rank, i, tid] = Y[i, tid]
T.cuda.cluster_sync()"
    );
    check("dsmem", "A: T.Buffer((2, 8, 32), 'float32')", &body)
}

#[test]
fn a_cluster_copy_moves_runs_that_are_contiguous_on_both_sides() {
    let cases = [
        dsmem("TileLayout(S[(8, 32)])", ":, :", 1024),
        dsmem("TileLayout(S[(8, 32) : (36, 1)])", "2:6, 8:", 384),
        dsmem("TileLayout(S[(8, 32) : (1, 8)])", ":, :", 1024),
        dsmem("ComposeLayout(2, 3, 3, TileLayout(S[(8, 32)]))", ":, :", 1024),
    ];
    assert_snapshot!(cases.join("\n\n"), @r"
    1024, 1
    same result

    96, 4
    same result

    needs runs that are contiguous on both sides, of a constant multiple of 16 bytes; found runs of 4 bytes
    refused

    1024, 1
    TVM's code for this copy is wrong: it moves bytes as they lie, and the two regions are not whole rows of one swizzle pattern
    wrong result
    ");
}

/// Loads a fragment from shared memory of one layout, and stores it to a row-major one.
fn ldmatrix(dtype: &str, blocks: i32, layout: &str) -> String {
    let shape = format!("(16, {}), '{dtype}'", 8 * blocks);
    let body = format!(
        "{ONE_WARP}
X = T.alloc_buffer({shape}, scope='shared', layout={layout})
Y = T.alloc_shared({shape})
R = T.alloc_buffer({shape}, scope='local', layout=TileLayout(S[(2, 8, {blocks}, 4, 2) : (2, 4 @ laneid, 4, 1 @ laneid, 1)]))
Tx.warp.copy(X, A)
T.cuda.warp_sync()
Tx.warp.copy(R, X){SHOWN}
Tx.warp.copy(Y, R)
T.cuda.warp_sync()
Tx.warp.copy(B, Y)"
    );
    check("ldstmatrix", &format!("A: T.Buffer({shape}), B: T.Buffer({shape})"), &body)
}

#[test]
fn fragments_move_as_matrices() {
    let cases = [
        ldmatrix("float16", 8, "ComposeLayout(3, 3, 3, TileLayout(S[(512,)]))"),
        ldmatrix("bfloat16", 3, "TileLayout(S[(16, 24) : (1, 24)])"),
        ldmatrix("float16", 2, "TileLayout(S[(16, 16) : (20, 1)])"),
        ldmatrix("float32", 2, "TileLayout(S[(16, 16)])"),
    ];
    assert_snapshot!(cases.join("\n\n"), @r"
    ldmatrix.x4, 32, 32
    same result

    ldmatrix.x2.trans, 32, 12
    same result

    needs the layout of a tensor-core fragment on both sides; found shared strides of 1 in a pair, 2 between lanes and 20 between rows, not rows of 8 neighbours
    same result

    ldmatrix.x4, 32, 8
    TVM's code for this copy is wrong: its instruction moves elements of 16 bits, and these are float32
    wrong result
    ");
}

const B_FRAGMENT: &str = "(4, 4, 2, 2, 8) : (2, 1 @ laneid, 1, 8, 4 @ laneid)";

/// Two warps, each with 16 rows of `a` (32x32) and `d` (32x16), and its own `b` (32x16).
fn gemm(b_layout: &str, arguments: &str) -> String {
    let body = format!(
        "T.cta_id([1])
T.warp_id([2])
T.lane_id([32])
a = T.alloc_local((32, 32), 'float16', layout=TileLayout(S[(2, 2, 8, 4, 4, 2) : (32 @ tx, 2, 4 @ tx, 4, 1 @ tx, 1)]))
b = T.alloc_local((32, 16), 'float16', layout=TileLayout(S[{b_layout}]))
d = T.alloc_local((32, 16), 'float32', layout=TileLayout(S[(2, 2, 8, 2, 4, 2) : (32 @ tx, 4, 4 @ tx, 2, 1 @ tx, 1)]))
Tx.cta.copy(a, A)
Tx.warp.copy(b, B)
Tx.cta.copy(d, D)
Tx.cta.gemm({arguments}){SHOWN}
Tx.cta.copy(D, d)"
    );
    let parameters =
        "A: T.Buffer((32, 32), 'float16'), B: T.Buffer((32, 16), 'float16'), D: T.Buffer((32, 16), 'float32')";
    check("mma.m16n8k*", parameters, &body)
}

#[test]
fn products_take_the_deepest_instruction() {
    let arguments = [
        "d, a, b, d",
        "d, a[:, :24], b[:24, :], d, beta=1.0",
        "d[:, 8:], a, b[:, :8], d[:, :8], beta=1.0",
        "d, a[:, 8:16], b[:8, :], d",
    ];
    assert_snapshot!(arguments.map(|arguments| gemm(B_FRAGMENT, arguments)).join("\n\n"), @r"
    mma.m16n8k16, 4 (1 along M, 2 along N, 2 along K), starts as zero
    same result

    mma.m16n8k8, 6 (1 along M, 2 along N, 3 along K), starts as C
    same result

    mma.m16n8k16, 2 (1 along M, 1 along N, 2 along K), starts as C
    same result

    mma.m16n8k8, 2 (1 along M, 2 along N, 1 along K), starts as zero
    TVM's code for this `gemm` is wrong: the region starts at element 4 of a thread's `a`, and it reads from twice that
    wrong result
    ");
}

#[test]
fn products_that_no_instruction_fits() {
    let cases = [
        gemm(B_FRAGMENT, "d, a, b, d, alpha=2.0"),
        gemm(B_FRAGMENT, "d, a, b, d, transpose_B=True"),
        gemm("(4, 8, 2, 4, 2) : (2, 4 @ laneid, 8, 1 @ laneid, 1)", "d, a, b, d"),
    ];
    assert_snapshot!(cases.join("\n\n"), @r"
    needs `alpha` to be the constant 1; found `T.float32(2.0)`
    refused

    needs A MxK, B KxN, and C and D MxN; found A 32x32, B 16x32, C 32x16 and D 32x16
    refused

    needs K of `b` over 4 lanes 1 apart, each with a pair of neighbouring registers; found (4, 4, 2) : (8 @ laneid, 2, 4 @ laneid), put in the order of its threads
    refused
    ");
}

fn permute(dtype: &str, rows: i32) -> String {
    let shape = format!("({rows}, 32), '{dtype}'");
    let body = format!(
        "{ONE_WARP}
X = T.alloc_shared({shape})
Y = T.decl_buffer({shape}, X.data, scope='shared', layout=TileLayout(S[({rows}, 32) : (1, {rows})]))
Tx.warp.copy(X, A)
T.cuda.warp_sync()
Tx.warp.permute_layout(Y, X){SHOWN}
T.cuda.warp_sync()
Tx.warp.copy(A, X)"
    );
    check("warp_xor_swizzle", &format!("A: T.Buffer({shape})"), &body)
}

#[test]
fn a_warp_permutes_in_place_without_bank_conflicts() {
    assert_snapshot!([permute("float32", 4), permute("float32", 3), permute("float16", 4)].join("\n\n"), @r"
    2, 32, 4
    TVM 0.27 crashes on this `permute_layout`: the code of its `warp_xor_swizzle` variant fails TVM's own well-formedness check
    same result

    needs 32, 64, 128, 256, 512 or 1024 elements; found 96 elements
    refused

    needs an order in which the 32 lanes reach 32 banks; found 16 banks in reading and 16 in writing, with 0 XOR bits
    refused
    ");
}
