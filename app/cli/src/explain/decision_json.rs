//! The `decisions` of `explain --json`.

use super::{line, line_of};
use crate::output::diagnostics_json;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use tirx_ir::{Stmt, StmtId};
use tirx_lowering::Trace;
use tirx_lowering::dispatch::{
    Allocation, CallbackUse, Candidate, Choice, Condition, Decision, Hint, Origin, Outcome, Provider, StateAccess,
};
use tirx_lowering::reach::{Actual, Consequence, DoubtKind, Reach, Step, StepKind, ThreadSet};

/// `hints` is None where they were not looked for.
pub fn decision(trace: &Trace, decision: &Decision, hints: Option<Vec<Hint>>) -> Value {
    let choice = |choice: &Choice| json!({"name": choice.name, "value": choice.value, "limited_by": choice.limited_by});
    let hint = |it: &Hint| json!({"change": it.change, "effect": it.effect, "caveats": it.caveats, "variant": it.variant, "vector_bits": it.vector_bits});
    let candidate = |each: &Candidate| {
        let mut object = attempt(each);
        object["variant"] = json!(each.variant);
        object["priority"] = json!(each.priority);
        object["summary"] = json!(each.summary);
        object["origin"] = json!(match each.origin {
            Origin::Tvm => "tvm",
            Origin::Blackwell => "blackwell",
            Origin::Own => "not_in_tvm",
        });
        object["force_only"] = json!(each.force_only);
        object["other_architecture"] = json!(each.other_architecture);
        object["if_tried"] = json!(decision.if_tried(each).as_ref().map(attempt));
        object
    };
    json!({
        "line": line(trace, &decision.stmt),
        "headline": decision.headline(),
        "forced": decision.forced,
        "candidates": decision.candidates.iter().map(candidate).collect::<Value>(),
        "choices": decision.choices.iter().map(choice).collect::<Value>(),
        "vector_bits": decision.vector_bits,
        "hints": hints.map(|hints| hints.iter().map(hint).collect::<Value>()),
        "warnings": diagnostics_json(&decision.warnings, Some(&trace.source)),
        "context": context(trace, decision),
        "threads": threads(trace, decision.stmt.id()),
    })
}

fn attempt(candidate: &Candidate) -> Value {
    let (outcome, reason) = match &candidate.outcome {
        Outcome::Chosen => ("chosen", None),
        Outcome::Rejected(unmet) => ("rejected", Some(unmet.to_string())),
        Outcome::Declined(unmet) => ("declined", Some(unmet.to_string())),
        Outcome::Crashed(why) => ("crashed", Some(why.clone())),
        Outcome::Excluded => ("excluded", None),
        Outcome::NotReached => ("not_reached", None),
        Outcome::NotModelled(why) => ("not_modelled", Some(why.clone())),
    };
    let condition =
        |it: &Condition| json!({"name": it.name, "needed": it.needed, "found": it.found, "remedy": it.remedy});
    json!({
        "outcome": outcome,
        "reason": reason,
        "unmet": candidate.unmet().map(condition),
        "met": candidate.met.iter().map(condition).collect::<Value>(),
    })
}

fn context(trace: &Trace, decision: &Decision) -> Value {
    let launch = decision
        .launch_params
        .iter()
        .map(|(tag, (var, extent))| (tag.to_string(), json!({"var": var.name(), "extent": extent.to_string()})));
    let ranges = decision.var_range_map.iter().map(
        |(var, range)| json!({"var": var.name(), "min": range.min.to_string(), "extent": range.extent.to_string()}),
    );
    let state = |it: &StateAccess| {
        let reused_by: Vec<_> = it.reused_by.iter().map(|&id| line_of(trace, id)).collect();
        json!({"key": it.key, "value": it.value.to_string(), "set_by": line_of(trace, it.set_by), "reused_by": reused_by})
    };
    json!({
        "target": decision.target.to_string(),
        "scope_kind": decision.context.scope.name(),
        "launch_params": launch.collect::<Value>(),
        "var_range_map": ranges.collect::<Value>(),
        "inter": super::json::axes(&decision.context.inter),
        "intra": super::json::axes(&decision.context.intra),
        "alloc_only": decision.dry_run().iter().map(allocation).collect::<Value>(),
        "callbacks": decision.callback_uses.iter().map(|used| callback(trace, used)).collect::<Value>(),
        "shared_state": decision.shared_state.iter().map(state).collect::<Value>(),
    })
}

fn allocation(Allocation { tensor, provider, .. }: &Allocation) -> Value {
    let (provider, key) = match provider {
        Provider::Private => ("private", None),
        Provider::Workspace(key) => ("workspace", Some(key)),
        Provider::InPlace => ("in_place", None),
    };
    json!({
        "name": tensor.name(),
        "scope": tensor.scope.name(),
        "dtype": tensor.dtype.to_string(),
        "shape": tensor.shape.iter().map(|extent| extent.as_int()).collect::<Value>(),
        "provider": provider,
        "workspace": key,
    })
}

fn callback(trace: &Trace, used: &CallbackUse) -> Value {
    let listing = trace.find_stage(tirx_lowering::dispatch::PASS_NAME).map(|stage| trace.stages[stage].listing());
    let rows = (1..).zip(listing.into_iter().flat_map(|listing| &listing.lines));
    let placed = rows.filter(|(_, row)| row.statements.iter().any(|id| used.placed.contains(id)));
    let annotations = used
        .annotations()
        .map(|all| all.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect::<BTreeMap<_, _>>());
    json!({
        "kind": used.kind.name(),
        "code": tirx_ir::print::block(std::slice::from_ref(&used.stmt)),
        "tensor": used.tensor.as_ref().map(|tensor| tensor.name()),
        "address": used.address().map(ToString::to_string),
        "annotations": annotations,
        "lines": placed.map(|(number, _): (usize, _)| number).collect::<Value>(),
    })
}

pub fn active(trace: &Trace, stmt: StmtId) -> Value {
    let reach = trace.reach(stmt);
    let count = |of: fn(&Reach) -> Option<usize>| reach.as_ref().and_then(of);
    json!({"believed": count(Reach::believed_count), "actual": count(Reach::actual_count)})
}

pub fn threads(trace: &Trace, stmt: StmtId) -> Option<Value> {
    let reach = trace.reach(stmt)?;
    let runs = |set: &ThreadSet| set.runs().into_iter().map(|run| json!([run.start, run.end - 1])).collect::<Value>();
    let lines = |stmts: &[Stmt]| stmts.iter().map(|stmt| line(trace, stmt)).collect::<Value>();
    let (actual, unknown) = match &reach.actual {
        Actual::Known(threads) => (Some(runs(threads)), None),
        Actual::Unknown { sure, possible, why } => {
            let kind = match why.kind {
                DoubtKind::Data => "data",
                DoubtKind::Setting => "setting",
                DoubtKind::Bound => "bound",
                DoubtKind::Unsupported => "unsupported",
            };
            let line = why.guard.as_ref().and_then(|guard| line(trace, guard));
            (None, Some(json!({"kind": kind, "line": line, "sure": runs(sure), "possible": runs(possible)})))
        }
    };
    let consequence = match reach.consequence {
        Consequence::Agrees => "agrees",
        Consequence::WholeTeamsMissing => "whole_teams_missing",
        Consequence::PartOfTeamMissing => "part_of_team_missing",
        Consequence::Uncounted => "uncounted",
        Consequence::NeverReached => "never_reached",
        Consequence::Untracked => "untracked",
        Consequence::Unknown => "unknown",
    };
    Some(json!({
        "summary": reach.summary,
        "cta": reach.cta,
        "believed": reach.believed.as_ref().map(runs),
        "actual": actual,
        "unknown": unknown,
        "varies": reach.varies,
        "consequence": consequence,
        "causes": lines(&reach.causes),
        "warning": diagnostics_json(reach.warning.as_slice(), Some(&trace.source)).get(0),
        "chain": trace.chain(stmt).iter().map(|each| step(trace, each)).collect::<Value>(),
    }))
}

fn step(trace: &Trace, step: &Step) -> Value {
    let kind = match step.kind {
        StepKind::Launch => "launch",
        StepKind::Followed => "followed",
        StepKind::Unfollowed => "unfollowed",
        StepKind::ScopeSwitch => "scope_switch",
        StepKind::Inter => "inter",
        StepKind::Intra => "intra",
    };
    json!({
        "kind": kind,
        "line": line(trace, &step.stmt),
        "title": step.title,
        "detail": step.detail,
        "believed": step.believed,
        "actual": step.actual,
    })
}
