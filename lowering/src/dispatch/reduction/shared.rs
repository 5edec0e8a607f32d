//! `shared`: a reduction of shared memory, by groups of lanes.

use super::operands::{Dimensions, Reduction, assign, registers};
use crate::dispatch::Condition;
use crate::dispatch::conditions::{Checked, all_in_shared, one_thread_axis, scope_within_cta, team_size, whole_team};
use crate::dispatch::context::DispatchContext;
use crate::dispatch::regions::{barrier, guarded, repeat};
use crate::dispatch::variant::{Refusal, Variant};
use tirx_ir::{Block, Diagnostic, ExecScope, Expr, LoopKind, TileCall};

pub(super) const VARIANT: Variant = Variant {
    name: "shared",
    ops: super::OPS,
    priority: 10,
    summary: "A group of lanes reads the terms of each result from shared memory, and shuffles combine them.",
    force_only: false,
    lower,
};

fn lower(call: &TileCall, context: &mut DispatchContext) -> Result<Block, Refusal> {
    let reduction = Reduction::of(call)?;
    all_in_shared(context, &[reduction.dst, reduction.src])?;
    scope_within_cta(context)?;
    reduction.check_types(context)?;
    let is_launched = !context.launch_params.is_empty();
    let launched =
        Condition::new("launch", "scope ids that give the threads", if is_launched { "some" } else { "none" });
    context.require(is_launched, launched.remedy("declare `T.thread_id([n])` after `T.device_entry()`"))?;
    one_thread_axis(context)?;
    let dimensions = reduction.dimensions(context)?;
    reduction.check_result_count(&dimensions, context)?;

    context.warnings.push(
        Diagnostic::warning(format!(
            "TVM 0.27 crashes on this `{}`: the code of its `shared` variant fails TVM's own well-formedness check",
            call.op
        ))
        .help("it is lowered here as that variant intends; for TVM, reduce in registers or with `T.cuda.cta_reduce`"),
    );
    match context.scope_kind {
        ExecScope::Thread => Ok(reduction.in_one_thread(&dimensions)),
        _ => in_groups(&reduction, &dimensions, context).map_err(Refusal::Declined),
    }
}

fn in_groups(reduction: &Reduction, dimensions: &Dimensions, context: &mut DispatchContext) -> Checked<Block> {
    let (results, terms, threads) = (dimensions.results(), dimensions.terms(), team_size(context)?);
    let constant = Condition::new("constant extents", "a constant number of terms in each result", &terms);
    let terms = context.require_some(terms.as_int(), constant)?;
    warn_of_missing_threads(context);
    let (lanes, limit) = group_size(terms, threads);
    let groups = threads / lanes;
    context.chose("lanes per result", lanes, Some(limit));
    context.chose("results at a time", groups, None);

    // Unlike the other variants, this one asks for no scope id, so the kernel need not declare its lanes.
    let thread = match context.scope_kind {
        ExecScope::Cta => context.thread_in_cta(),
        _ => context.thread_in_cta() % threads,
    };
    let (group, lane) = (&thread / lanes, &thread % lanes);
    let below =
        |index: &Expr, limit: Expr, is_exact: bool| if is_exact { Expr::bool(true) } else { index.below(limit) };
    let mut code = Block::new();
    let partial = registers("partial", reduction.dtype(), 1, &mut code)(0.into());
    code.extend(repeat(LoopKind::Serial, "step", (&results + (groups - 1)) / groups, |step| {
        let result = step * groups + &group;
        let has_result = below(&result, results.clone(), (&results % groups).is_int(0)).and(below(
            &group,
            groups.into(),
            threads % lanes == 0,
        ));
        let gather = repeat(LoopKind::Serial, "k", (terms + lanes - 1) / lanes, |k| {
            let term = k * lanes + &lane;
            let value = Expr::load(&reduction.src.tensor, dimensions.indices(&result, &term));
            guarded(below(&term, terms.into(), terms % lanes == 0), vec![reduction.fold_into(&partial, value)])
        });
        [
            vec![assign(&partial, reduction.identity())],
            guarded(has_result.clone(), gather),
            reduction.butterfly(&partial, lanes),
            guarded(has_result.and(lane.equals(0)), vec![reduction.write(&result, &partial)]),
        ]
        .concat()
    }));
    code.extend(barrier(context.scope_kind));
    Ok(code)
}

/// A power of two, and what limits it.
fn group_size(terms: i64, threads: i64) -> (i64, String) {
    let wanted = (terms.clamp(1, 32) as u64).next_power_of_two() as i64;
    match 1 << threads.ilog2() {
        available if available < wanted => (available, format!("there are {threads} threads")),
        _ if terms > 32 => (wanted, "a shuffle stays within a warp".into()),
        _ => (wanted, format!("each result has {terms} terms")),
    }
}

/// The code needs every thread, but TVM does not make that a condition.
fn warn_of_missing_threads(context: &mut DispatchContext) {
    let checked = context.met.len();
    if let Err(missing) = whole_team(context) {
        let warning = Diagnostic::warning(format!("this reduction {missing}; TVM does not check that"));
        context.warnings.push(Diagnostic { help: missing.remedy, ..warning });
    }
    context.met.truncate(checked);
}
