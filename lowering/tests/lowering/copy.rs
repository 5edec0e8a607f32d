//! The variants of `copy`. Each winner and width here is the one that TVM 0.27 gives.

use insta::assert_snapshot;
use tirx_ir::{Array, Module, Number, Parameter, Source};
use tirx_lowering::dispatch::{Decision, Outcome, PASS_NAME};
use tirx_lowering::{Options, Trace};
use tirx_sim::Arguments;

/// The value of the symbolic size `n`. The parameter `k` is 1.
const N: i64 = 40;

/// A kernel of 128 threads with two global tensors, `A` and `B`, both declared by `global`.
fn lower(global: &str, body: &[&str]) -> Trace {
    let size = if global.contains("n,") || global.contains("n)") { "n = T.int32()" } else { "" };
    let text = format!(
        "from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx
from tvm.tirx.layout import S, ComposeLayout, TileLayout, laneid, tid_in_wg, wid_in_wg
@T.prim_func
def kernel(a: T.handle, b: T.handle, k: T.int32):
    {size}
    A = T.match_buffer(a, {global})
    B = T.match_buffer(b, {global})
    T.device_entry()
    T.cta_id([1])
    T.warpgroup_id([1])
    w = T.warp_id_in_wg([4])
    lane = T.lane_id([32])
    {}
",
        body.join("\n    ")
    );
    tirx_lowering::lower(Source::new("kernel.py", &text), &Options::default())
}

fn run(module: &Module) -> Result<Arguments, tirx_sim::Error> {
    let mut arguments = Arguments::default();
    let sizes = module.entry().symbolic_sizes();
    arguments.scalars.insert("k".into(), Number::Int(1));
    arguments.scalars.extend(sizes.iter().map(|size| (size.name().into(), Number::Int(N.into()))));
    for parameter in module.entry().parameters() {
        let Parameter::Tensor(tensor) = parameter else { continue };
        let elements = sizes.iter().fold(tensor.storage_elements(), |count, size| count.substitute(size, &N.into()));
        let value = |at: usize| Number::Int(if tensor.name() == "A" { 1 + at as i128 % 113 } else { 0 });
        let array = Array::from_fn(tensor.dtype.scalar, vec![elements.as_int().unwrap() as usize], value);
        arguments.tensors.insert(tensor.name().into(), array);
    }
    tirx_sim::run(module, &mut arguments, &tirx_sim::Options::default())?;
    Ok(arguments)
}

fn describe(decision: &Decision) -> String {
    let mut lines = Vec::new();
    for candidate in &decision.candidates {
        let name = &candidate.variant;
        match &candidate.outcome {
            Outcome::Rejected(_) if decision.forced.is_none() && name != "vec_auto" && name != "fallback" => {}
            Outcome::Rejected(condition) => lines.push(format!("{name} rejected: {condition}")),
            Outcome::Declined(condition) => lines.push(format!("{name} declined: {condition}")),
            Outcome::Chosen if name == "vec_auto" => {
                let [width, threads, share] = &decision.choices[..] else { panic!("{:?}", decision.choices) };
                lines.push(format!("{name}: {}, {} threads, {} each", width.value, threads.value, share.value));
                lines.extend(width.limited_by.clone());
            }
            Outcome::Chosen => lines.push(name.clone()),
            Outcome::NotModelled(why) | Outcome::Crashed(why) => lines.push(format!("{name} stops: {why}")),
            Outcome::Excluded | Outcome::NotReached => {}
        }
    }
    lines.extend(decision.warnings.iter().map(|warning| format!("warning: {warning}")));
    lines.join("\n")
}

/// The first decision, and whether dispatch keeps the kernel's result.
fn check(global: &str, body: &[&str]) -> String {
    let trace = lower(global, body);
    let first = trace.dispatches.first().unwrap_or_else(|| panic!("{:?}", trace.failure));
    let verdict = match trace.find_stage(PASS_NAME) {
        None => {
            let place = trace.failure.as_ref().unwrap().errors[0].span.unwrap();
            format!("refused at `{}`", trace.source.slice(place))
        }
        Some(stage) => {
            let before = run(trace.source_module().unwrap()).unwrap();
            assert!(before.tensors["B"].bytes.iter().any(|&byte| byte != 0), "the kernel copies nothing");
            match run(trace.stages[stage].module.as_ref().unwrap()) {
                Ok(after) => if after == before { "same result" } else { "wrong result" }.into(),
                Err(tirx_sim::Error::Fault { kind, .. }) => format!("{kind:?}"),
                Err(error) => panic!("{error}"),
            }
        }
    };
    format!("{}\n{verdict}", describe(first))
}

/// Copies `region` of `A` to the same region of `B` through the tensor `X`.
fn through(op: &str, global: &str, region: &str, middle: &str) -> String {
    let body = [
        &format!("X = T.alloc_buffer({middle})"),
        &format!("{op}(X, A[{region}])"),
        "T.cuda.cta_sync()",
        &format!("{op}(B[{region}], X)"),
    ];
    check(global, &body)
}

const TILE: &str = "(32, 32), 'float32', scope='shared'";
const ROWS: &str = "(128, 8), 'float32', scope='local', layout=TileLayout(S[(128, 8) : (1 @ tid_in_wg, 1)])";
const FRAGMENT: &str =
    "(8, 16), 'float16', scope='local', layout=TileLayout(S[(8, 2, 4, 2) : (4 @ laneid, 2, 1 @ laneid, 1)])";

#[test]
fn every_scope_shares_the_work() {
    let at = |op| through(op, "(32, 32), 'float32'", ":, :", TILE);
    assert_snapshot!(["Tx.copy", "Tx.warp.copy", "Tx.wg.copy", "Tx.cta.copy", "Tx.cluster.copy"].map(at).join("\n\n"), @r"
    vec_auto: 128 bits (4 x float32), 1 threads, 1024 each
    a thread moves at most 128 bits at once
    same result

    vec_auto: 128 bits (4 x float32), 32 threads, 32 each
    a thread moves at most 128 bits at once
    same result

    vec_auto: 128 bits (4 x float32), 128 threads, 8 each
    a thread moves at most 128 bits at once
    same result

    vec_auto: 128 bits (4 x float32), 128 threads, 8 each
    a thread moves at most 128 bits at once
    same result

    vec_auto rejected: needs thread, warp, warpgroup or cta scope; found cluster scope
    fallback declined: needs thread, warp, warpgroup or cta scope; found cluster scope
    refused at `Tx.cluster.copy(X, A[:, :])`
    ");
}

#[test]
fn neighbouring_threads_take_neighbouring_vectors() {
    let trace = lower("(32, 64), 'float32'", &[&format!("X = T.alloc_buffer({TILE})"), "Tx.cta.copy(X, A[:, 32:])"]);
    let module = trace.stages[trace.find_stage(PASS_NAME).unwrap()].module.as_ref().unwrap();
    let code = module.statements().find(|stmt| matches!(stmt.kind(), tirx_ir::StmtKind::For(_))).unwrap();
    assert_snapshot!(tirx_ir::print::block(std::slice::from_ref(code)), @r#"
    for f in range(2):
        words = T.alloc_local((4,), "uint32")
        T.ptx["ld.global.v4.u32"](words[0], words[1], words[2], words[3], T.address_of(A_flat[f * 1024 + threadIdx_x // 8 * 64 + threadIdx_x % 8 * 4 + 32]))
        T.ptx.st.shared.v4.u32(T.address_of(X_flat[f * 512 + threadIdx_x * 4]), words[0], words[1], words[2], words[3])
    "#);
}

#[test]
fn strides_and_starts_limit_the_width() {
    let from = |global, region| through("Tx.cta.copy", global, region, TILE);
    assert_snapshot!(from("(32, 34), 'float32'", ":, :32"), @r"
    vec_auto: 64 bits (2 x float32), 128 threads, 8 each
    `A` has a stride of 34, which is not a multiple of 4
    same result
    ");
    assert_snapshot!(from("(32, 40), 'float32'", ":, 1:33"), @r"
    vec_auto: 32 bits (1 x float32), 128 threads, 8 each
    the region starts at element 1 of `A`, which is not a multiple of 2
    same result
    ");
    assert_snapshot!(from("(32, 40), 'float32'", ":, k * 2 : k * 2 + 32"), @r"
    vec_auto: 64 bits (2 x float32), 128 threads, 8 each
    the region starts at element k * 2 of `A`, which is not known to be a multiple of 4
    same result
    ");
    assert_snapshot!(from("(32, 40), 'float32'", ":, (k & 4) : (k & 4) + 32"), @r"
    vec_auto: 32 bits (1 x float32), 128 threads, 8 each
    the region starts at element k & 4 of `A`, which is not known to be a multiple of 2
    same result
    ");
    assert_snapshot!(from("(n, 32), 'float32'", "k : k + 32, :"), @r"
    vec_auto: 128 bits (4 x float32), 128 threads, 8 each
    a thread moves at most 128 bits at once
    same result
    ");
    assert_snapshot!(through("Tx.cta.copy", "(8, 32), 'float32'", ":, :", "(8, 32), 'float32', scope='shared'"), @r"
    vec_auto: 64 bits (2 x float32), 128 threads, 2 each
    vectors of 4 elements do not deal out evenly to 128 threads
    same result
    ");
}

#[test]
fn the_shared_layout_limits_the_width() {
    let into = |layout| {
        through(
            "Tx.cta.copy",
            "(32, 64), 'float16'",
            ":, :",
            &format!("(32, 64), 'float16', scope='shared', layout={layout}"),
        )
    };
    assert_snapshot!(into("ComposeLayout(3, 3, 3, TileLayout(S[(512,)]))"), @r"
    vec_auto: 128 bits (8 x float16), 128 threads, 16 each
    a thread moves at most 128 bits at once
    same result
    ");
    assert_snapshot!(into("ComposeLayout(2, 3, 3, TileLayout(S[(32, 64)]))"), @r"
    vec_auto: 64 bits (4 x float16), 128 threads, 16 each
    the swizzle of `X` keeps only 4 elements together
    same result
    ");
    assert_snapshot!(into("TileLayout(S[(32, 64) : (1, 32)])"), @r"
    vec_auto: 16 bits (1 x float16), 128 threads, 16 each
    2 elements that are neighbours in `A` are not in `X`
    same result
    ");
}

#[test]
fn the_fallback_takes_what_cannot_be_shared() {
    assert_snapshot!(through("Tx.cta.copy", "(5, 30), 'int32'", ":, :", "(5, 30), 'int32', scope='shared'"), @r"
    vec_auto rejected: needs an element count that 128 threads divide; found 150 elements
    fallback
    same result
    ");
    assert_snapshot!(through("Tx.cta.copy", "(32, n), 'float32'", ":, :32", TILE), @r"
    vec_auto declined: needs strides and positive extents of `A` that are known at compile time; found extents [32, 32] with strides [n, 1]
    fallback
    same result
    ");
    assert_snapshot!(check("(4, 32), 'int8'", &["if w >= 2:", "    Tx.cta.copy(B[k, :], A[0, :])"]), @r"
    vec_auto rejected: needs a copy between two of global, shared and local; found a copy from global to global
    fallback
    same result
    ");
    let narrowed =
        [&format!("X = T.alloc_buffer({TILE})"), "if lane >= 16:", "    Tx.warp.copy(X, A)", "    Tx.warp.copy(B, X)"];
    assert_snapshot!(check("(32, 32), 'float32'", &narrowed), @r"
    vec_auto rejected: needs the whole warp, laneid [32, 0]; found laneid [16, 16]
    fallback
    same result
    ");
}

#[test]
fn a_copy_does_not_convert() {
    assert_snapshot!(through("Tx.cta.copy", "(32, 32), 'float16'", ":, :", TILE), @r"
    vec_auto rejected: needs one element type on both sides; found float16 copied to float32
    fallback rejected: needs one element type on both sides; found float16 copied to float32
    refused at `Tx.cta.copy(X, A[:, :])`
    ");
}

#[test]
fn registers_go_where_their_layout_says() {
    assert_snapshot!(through("Tx.wg.copy", "(128, 8), 'float32'", ":, :", ROWS), @r"
    vec_auto: 128 bits (4 x float32), 128 threads, 8 each
    a thread moves at most 128 bits at once
    same result
    ");
    assert_snapshot!(through("Tx.warp.copy", "(8, 16), 'float16'", ":, :", FRAGMENT), @r"
    vec_auto: 32 bits (2 x float16), 32 threads, 4 each
    a thread's elements lie in `A` in runs of 2, which is not a multiple of 4
    same result
    ");
    let columns = "(4, 128), 'int32', scope='local', layout=TileLayout(S[(4, 4, 32) : (1, 1 @ wid_in_wg, 1 @ laneid)])";
    assert_snapshot!(through("Tx.wg.copy", "(n, 128), 'int32'", "k : k + 4, :", columns), @r"
    vec_auto: 32 bits (1 x int32), 128 threads, 4 each
    a thread's elements lie in `A` in runs of 1, which is not a multiple of 2
    same result
    ");
    assert_snapshot!(through("Tx.wg.copy", "(128, n), 'float32'", ":, :8", ROWS), @r"
    vec_auto: 128 bits (4 x float32), 128 threads, 8 each
    a thread moves at most 128 bits at once
    warning: TVM's code for this copy may be misaligned: it moves 4 elements at once, and the stride of `A` between threads is n
    same result
    ");
    assert_snapshot!(through("Tx.copy", "(128, 8), 'float16'", "w * 32 + lane, :6", "(6,), 'float16', scope='local'"), @r"
    vec_auto: 32 bits (2 x float16), 1 threads, 6 each
    a thread's elements lie in `A` in runs of 6, which is not a multiple of 4
    same result
    ");
}

#[test]
fn forced_widths() {
    let forced = |keywords: &str, part: &str| {
        let load = format!("Tx.copy(X[{part}], A[lane, :4], dispatch={keywords})");
        check(
            "(32, 8), 'float32'",
            &["X = T.alloc_local((8,), 'float32')", &load, &format!("Tx.copy(B[lane, :4], X[{part}])")],
        )
    };
    assert_snapshot!(forced("'vec_128b'", "1:5"), @r"
    vec_128b
    same result
    ");
    assert_snapshot!(forced("'vec_64b'", ":4"), @r"
    vec_64b rejected: needs exactly 2 elements of `A`; found 4
    refused at `Tx.copy(X[:4], A[lane, :4], dispatch='vec_64b')`
    ");
    assert_snapshot!(forced("'vec_128b', cache='nc'", ":4"), @r#"
    vec_128b
    same result
    "#);
    assert_snapshot!(forced("'vec_128b', l2_evict='L2::evict_last'", ":4"), @r#"
    vec_128b rejected: needs a 256-bit load, for `l2_evict="L2::evict_last"`; found 128 bits
    refused at `Tx.copy(X[:4], A[lane, :4], dispatch='vec_128b', l2_evict='L2::evict_last')`
    "#);
}

#[test]
fn where_tvm_is_wrong_there_is_a_warning() {
    let column = "(128,), 'float32', scope='local', layout=TileLayout(S[(128,) : (1 @ tid_in_wg,)])";
    assert_snapshot!(through("Tx.wg.copy", "(128,), 'float32'", ":", column), @r"
    vec_auto declined: needs a dimension of `X` that lies within a thread; found one element in each thread
    fallback
    warning: TVM's code for this copy is wrong: `X` is spread over threads, and the one that copies reaches only its own registers
    wrong result
    ");
    assert_snapshot!(through("Tx.warp.copy", "(128, 4), 'float32'", ":, 0", "(128,), 'float32', scope='shared'"), @r"
    vec_auto: 128 bits (4 x float32), 32 threads, 4 each
    a thread moves at most 128 bits at once
    warning: TVM's code for this copy is wrong: it takes 4 elements of `A` for neighbours, and they are 4 apart
    wrong result
    ");
    assert_snapshot!(through("Tx.wg.copy", "(128, 9), 'float32'", ":, :8", ROWS), @r"
    vec_auto: 128 bits (4 x float32), 128 threads, 8 each
    a thread moves at most 128 bits at once
    warning: TVM's code for this copy is wrong: it moves 4 elements at once, and the stride of `A` between threads is 9, so the access is misaligned
    Misaligned
    ");
    let shifted = "(32, 32), 'float32', scope='shared', layout=TileLayout(S[(32, 32)] + 8)";
    assert_snapshot!(through("Tx.cta.copy", "(32, 32), 'float32'", ":, :", shifted), @r"
    vec_auto: 128 bits (4 x float32), 128 threads, 8 each
    a thread moves at most 128 bits at once
    warning: TVM's code for this copy is wrong: it adds the offset in the layout of `X` twice
    OutOfBounds
    ");
}

#[test]
fn cache_hints_reach_the_load() {
    let load = "Tx.copy(X, A[lane, :], cache='nc', l1_evict='L1::no_allocate', prefetch_size='L2::128B')";
    let body = ["X = T.alloc_local((4,), 'float32')", load, "if w == 0:", "    Tx.copy(B[lane, :], X)"];
    assert!(check("(32, 4), 'float32'", &body).ends_with("same result"));
    let trace = lower("(32, 4), 'float32'", &body);
    let module = trace.stages[trace.last_ir_stage()].module.as_ref().unwrap();
    let code = tirx_ir::print::block(&Vec::from_iter(module.statements().cloned())).to_string();
    assert!(code.contains("ld.global.nc.L1::no_allocate.L2::128B.v4."), "{code}");
}
