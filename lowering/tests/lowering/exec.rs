//! Exec contexts. Every expectation here is what TVM 0.27 gives, unless a test says otherwise.

use tirx_ir::{Source, StmtKind};
use tirx_lowering::exec::AxisMap;
use tirx_lowering::{Options, Trace, lower};

const THREADS: &str = "wg = T.warpgroup_id([4]); w = T.warp_id([16]); wi = T.warp_id_in_wg([4]); \
    t = T.thread_id([512]); tw = T.thread_id_in_wg([128]); l = T.lane_id([32])";

/// A kernel whose body starts on line 7. `; ` separates lines.
pub fn kernel(body: &str) -> String {
    let lines: Vec<_> = body.split("; ").flat_map(str::lines).map(|line| format!("    {line}\n")).collect();
    format!(
        "from tvm.script import tirx as T\nfrom tvm.script.tirx import tile as Tx\n\
         from tvm.tirx.layout import R, S, TileLayout, laneid, tid_in_wg, tx, warpid, wid_in_wg\n@T.prim_func\n\
         def kernel(A: T.Buffer((512,), 'float32'), B: T.Buffer((1024,), 'float32')):\n    T.device_entry()\n{}",
        lines.concat()
    )
}

pub fn trace(body: &str) -> Trace {
    lower(Source::new("kernel.py", &kernel(body)), &Options::default())
}

fn shown(axes: &AxisMap) -> String {
    let each = axes.iter().map(|(axis, range)| {
        let offset = range.offset.as_int().map_or("?".into(), |offset| offset.to_string());
        let stride = if range.stride.is_int(1) { String::new() } else { format!(",{}", range.stride) };
        format!("{axis}[{},{offset}{stride}]", range.extent)
    });
    each.collect::<Vec<_>>().join(" ")
}

/// `inter | intra` of the last statement.
fn last_context(body: &str) -> String {
    let trace = trace(body);
    let context = &trace.contexts[&trace.stages[0].statements().last().unwrap().id()];
    context.untracked.clone().unwrap_or_else(|| format!("{} | {}", shown(&context.inter), shown(&context.intra)))
}

fn nested(conditions: &[&str], statement: &str) -> String {
    let lines = conditions.iter().map(|condition| format!("if {condition}:")).chain([statement.to_owned()]);
    lines.enumerate().map(|(depth, line)| format!("{}{line}\n", " ".repeat(depth))).collect()
}

/// Checks the axes that the nested conditions change.
#[track_caller]
fn check(ids: &str, conditions: &[&str], expected: &str) {
    let context = |conditions| last_context(&format!("{ids}; {}", nested(conditions, "B[0] = 1.0")));
    let (before, after) = (context(&[]), context(conditions));
    let changed: Vec<_> = after.split(' ').filter(|axis| !before.split(' ').any(|old| old == *axis)).collect();
    assert_eq!(changed.join(" "), expected, "{conditions:?}");
}

#[test]
fn ranges_narrow() {
    check(THREADS, &["w == 3"], "warpid[1,3]");
    check(THREADS, &["8 > l"], "laneid[8,0]");
    check(THREADS, &["wg >= 1 and wg <= 2"], "warpid[8,4]");
    check(THREADS, &["16 - w > 12"], "warpid[4,0]");
    check(THREADS, &["wi == 2 and wg == 1"], "warpid[1,6]");
    check(THREADS, &["w == 1 and A[0] > 0"], "warpid[1,1]");
    check(THREADS, &["T.filter(w, w == 1)"], "warpid[1,1]");
}

#[test]
fn flat_ranges_narrow_while_they_are_rectangles() {
    check(THREADS, &["t >= 64"], "warpid[14,2]");
    check(THREADS, &["t >= 36 and t < 40"], "warpid[1,1] laneid[4,4]");
    check(THREADS, &["wg == 1", "tw >= 64"], "warpid[2,6]");
    check(THREADS, &["t >= 40"], "");
    check(THREADS, &["tw == 0"], "");
}

#[test]
fn other_conditions_leave_the_box() {
    for condition in
        ["w != 0", "w % 2 == 0", "w // 2 == 0", "w == 0 or w == 1", "2 * w < 4", "w < t", "wi == 0", "w > 99"]
    {
        check(THREADS, &[condition], "");
    }
    let otherwise = last_context("t = T.thread_id([64]); if t >= 32:\n B[0] = 1.0\nelse:\n B[1] = 1.0");
    assert_eq!(otherwise, "cta_id[1,0] warpid[2,0] laneid[32,0] | ");
}

#[test]
fn a_missing_lower_bound_is_followed_only_from_the_start_of_an_axis() {
    check(THREADS, &["t < 64"], "");
    check(THREADS, &["t >= 0 and t < 64"], "warpid[2,0]");
    check(THREADS, &["w >= 2", "w < 4"], "warpid[14,2]");
    // Here TVM's extent overflows to a huge negative number.
    check(THREADS, &["w >= 1", "w < 3"], "warpid[2,1]");
}

#[test]
fn an_election_leaves_one_unknown_lane() {
    check(THREADS, &["T.cuda.elect_sync()"], "laneid[1,?]");
    check(THREADS, &["(w == 1) & T.cuda.elect_sync()"], "warpid[1,1] laneid[1,?]");
    check(THREADS, &["T.cuda.elect_sync() != 0 and w == 1"], "laneid[1,?]");
    check("t = T.thread_id([32])", &["T.cuda.elect_sync()"], "");
}

#[test]
fn cta_axes_take_strides() {
    check("bx = T.cta_id([8]); T.thread_id([32])", &["bx % 3 == 1", "bx > 1"], "cta_id[2,4,3]");
    check("bx, by = T.cta_id([4, 3]); T.thread_id([32])", &["bx % 2 == 0 and by == 2"], "bx[2,0,2] by[1,2]");
    let cluster =
        "bx, by = T.cta_id([4, 2]); cx, cy = T.cta_id_in_cluster([2, 2]); p = T.cta_id_in_pair(); T.thread_id([32])";
    check(cluster, &["p == 1"], "cbx[1,1,2]");
    check(cluster, &["bx == 1"], "");
}

#[test]
fn the_scope_of_an_op_splits_the_box() {
    let split = |scope: &str, condition: &str| {
        let op = nested(&[condition], &format!("Tx.{scope}.zero(s)"));
        last_context(&format!("{THREADS}; s = T.alloc_shared((8,), 'float32'); {op}"))
    };
    assert_eq!(split("warp", "w >= 8"), "cta_id[1,0] warpid[8,8] | laneid[32,0]");
    assert_eq!(split("wg", "w >= 8"), "cta_id[1,0] wgid[2,2] | wid_in_wg[4,0] laneid[32,0]");
    assert_eq!(split("cta", "w >= 8"), "cta_id[1,0] | warpid[8,8] laneid[32,0]");
    assert_eq!(split("cluster", "w >= 8"), " | cta_id[1,0] warpid[8,8] laneid[32,0]");
    assert_eq!(split("wg", "w >= 2"), "warps 2 to 15 are neither whole warpgroups nor a part of one");
}

#[test]
fn every_statement_has_a_context_beside_an_opaque_line() {
    let body = "w = T.warp_id([4]); T.lane_id([32]); B[0] = unknown; if w == 1:\n B[1] = 1.0";
    let trace = trace(body);
    assert!(trace.stages[0].statements().any(|stmt| matches!(stmt.kind(), StmtKind::Opaque { .. })));
    assert!(trace.stages[0].statements().all(|stmt| trace.contexts.contains_key(&stmt.id())));
    assert_eq!(last_context(body), "cta_id[1,0] warpid[1,1] laneid[32,0] | ");
    assert!(last_context("t = T.thread_id(); B[t] = 1.0").starts_with("nothing gives the extent"));
}
