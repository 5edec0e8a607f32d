use crate::int_var;
use tirx_ir::ScopeBinding::*;
use tirx_ir::scope::ScopeIds;
use tirx_ir::*;

/// No extents make a deferred definition.
fn def(scope: ScopeBinding, extents: &[i64]) -> ScopeIdDef {
    ScopeIdDef {
        def_ids: (0..extents.len().max(1)).map(|_| int_var("id")).collect(),
        extents: (!extents.is_empty()).then(|| extents.iter().map(|&extent| extent.into()).collect()),
        scope,
        preferred_extents: None,
    }
}

/// Each definition's span starts at its position.
fn ids(defs: &[(ScopeBinding, &[i64])]) -> ScopeIds {
    let stmt = |(&(scope, extents), at)| {
        Stmt::written_at(StmtKind::ScopeIds(def(scope, extents)), Span { start: at, end: at + 1 }.into())
    };
    ScopeIds::of(&defs.iter().zip(0..).map(stmt).collect::<Vec<_>>())
}

#[test]
fn extents_follow_by_product_and_quotient() {
    let ids = ids(&[(CtaWarpgroup, &[2]), (WarpgroupThread, &[128]), (WarpThread, &[32]), (CtaWarp, &[])]);
    let derived =
        |binding| ids.extent(binding).map(|extent| format!("{} = {}", extent.total, ids.explain(extent.derivation)));
    assert_eq!(derived(CtaThread).unwrap(), "256 = 2 warpgroups per CTA × 128 threads per warpgroup");
    assert_eq!(derived(WarpgroupWarp).unwrap(), "4 = 128 threads per warpgroup ÷ 32 threads per warp");
    assert!(ids.extent(CtaWarp).unwrap().total.is_int(8));
    assert_eq!(derived(KernelCta), None);
}

#[test]
fn explicit_axes_keep_their_shape() {
    let shape = ids(&[(KernelCluster, &[3]), (ClusterCta, &[2, 2]), (CtaThread, &[16, 8])]).launch_shape().unwrap();
    let shape: Vec<_> = shape.iter().map(|(tag, extent)| format!("{tag}={extent}")).collect();
    assert_eq!(shape, ["clusterCtaIdx.x=2", "clusterCtaIdx.y=2", "blockIdx.x=12", "threadIdx.x=16", "threadIdx.y=8"]);
}

#[test]
fn a_conflict_points_at_the_definitions_behind_it_and_no_others() {
    let ids = ids(&[(KernelCta, &[1]), (CtaWarp, &[4]), (WarpThread, &[32]), (CtaThread, &[96])]);
    let [conflict] = &ids.conflicts[..] else { panic!("{:?}", ids.conflicts) };
    assert!(conflict.message.ends_with("`T.warp_id([4])`, `T.lane_id([32])`, `T.thread_id([96])`"), "{conflict}");
    assert_eq!(conflict.labels.iter().map(|(span, _)| span.start).collect::<Vec<_>>(), [1, 2, 3]);
}

#[test]
fn an_unknown_deferred_extent_is_no_conflict_but_cannot_launch() {
    let ids = ids(&[(KernelCta, &[1]), (CtaThread, &[])]);
    assert_eq!(ids.conflicts, []);
    assert_eq!(ids.launch_shape().unwrap_err().span.unwrap().start, 1);
}

#[test]
fn definitions_compare_and_hash_by_structure() {
    let (a, b) = (def(CtaThread, &[16, 8]), def(CtaThread, &[16, 8]));
    assert!(a != b && a.structural_eq(&b) && a.structural_hash() == b.structural_hash());
    let preferring = ScopeIdDef { preferred_extents: a.extents.clone(), ..a.clone() };
    for other in [def(CtaThread, &[8, 16]), def(KernelCta, &[16, 8]), def(CtaThread, &[]), preferring] {
        assert!(!a.structural_eq(&other) && a.structural_hash() != other.structural_hash());
    }
}

#[test]
fn what_the_hardware_cannot_index_cannot_launch() {
    let refusal = |extents| ids(&[(KernelCta, extents), (CtaThread, &[32])]).launch_shape().unwrap_err().message;
    assert_eq!(refusal(&[1, 1, 1, 1]), "`T.cta_id` has 4 axes, and the hardware has three");
    assert!(refusal(&[1 << 40]).ends_with("is int64, and a launch takes int32"));
}
