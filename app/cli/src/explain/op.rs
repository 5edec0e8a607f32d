//! One statement, for people: the decision first, then the threads.

use super::line;
use crate::output::table;
use tirx_ir::{Diagnostic, Expr, Range, Stmt, StmtKind, ThreadTag, Var};
use tirx_lowering::Trace;
use tirx_lowering::dispatch::{Allocation, CallbackUse, Candidate, ContextField, Decision, Hint, Outcome, StateAccess};
use tirx_lowering::exec::describe;
use tirx_lowering::reach::{Step, StepKind};
use tirx_view::Threads;

type Row = (&'static str, String);

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// With neither the conditions that held, the chain nor the context.
    Brief,
    Full,
}

pub fn statement(trace: &Trace, stmt: &Stmt, hints: &[Hint], detail: Detail) -> String {
    let decision = trace.decision(stmt.id());
    let headline = match (decision, stmt.kind()) {
        (Some(decision), _) => format!("  {}\n", decision.headline()),
        (None, StmtKind::Tile(_)) => "  Dispatch did not get this far.\n".into(),
        (None, _) => String::new(),
    };
    let reach = trace.reach(stmt.id());
    let warnings = decision.iter().flat_map(|it| &it.warnings).chain(reach.iter().flat_map(|it| &it.warning));
    let mut rows: Vec<_> = warnings.flat_map(warning_rows).collect();
    rows.extend(decision.into_iter().flat_map(|decision| decision_rows(decision, detail)));
    rows.extend(hints.iter().flat_map(hint_rows));
    if let Some(decision) = decision.filter(|_| detail == Detail::Brief) {
        rows.extend(decision.callbacks.iter().map(|kind| ("callback", kind.name().into())));
    }
    let chain = trace.chain(stmt.id());
    match Threads::at(trace, stmt.id()) {
        Ok(threads) => rows.extend(threads.summary().map(|teams| ("scope", format!("{}: {teams}", threads.scope)))),
        Err(why) => rows.push(("threads", why.to_string())),
    }
    rows.extend(chain.iter().filter(|_| detail == Detail::Brief).filter_map(|step| match step.kind {
        StepKind::Inter => Some(("inter", step.detail.clone())),
        StepKind::Intra => Some(("intra", step.detail.clone())),
        _ => None,
    }));
    rows.extend(reach.map(|reach| ("active", reach.summary)));

    let mut text = format!("{}\n{headline}{}", heading(trace, stmt), labelled("  ", rows));
    if detail == Detail::Full {
        text.extend((!chain.is_empty()).then(|| chain_table(trace, &chain)));
        text.extend(decision.map(|decision| context_table(trace, decision)));
    }
    text
}

fn heading(trace: &Trace, stmt: &Stmt) -> String {
    stmt.span().map_or("A statement".into(), |span| {
        let line = |span: &tirx_ir::Span| trace.source.line_of(span.start);
        let calls: String = span.call_sites().iter().map(|call| format!(", inlined at line {}", line(call))).collect();
        let text = trace.source.slice(span.written).lines().next().unwrap_or_default();
        format!("Line {}{calls}: {text}", line(&span.written))
    })
}

fn labelled(indent: &str, rows: Vec<Row>) -> String {
    table(indent, &rows.into_iter().map(|(label, text)| vec![label.to_owned(), text]).collect::<Vec<_>>())
}

fn under(text: impl std::fmt::Display) -> Row {
    ("", format!("  {text}"))
}

fn warning_rows(warning: &Diagnostic) -> Vec<Row> {
    [("warning", warning.message.replace('\n', " "))].into_iter().chain(warning.help.iter().map(under)).collect()
}

fn hint_rows(hint: &Hint) -> Vec<Row> {
    [("hint", format!("{hint} (checked by dispatching again)"))]
        .into_iter()
        .chain(hint.caveats.iter().map(under))
        .collect()
}

/// The candidates in the order tried, then a row for each kind that had no bearing on the op.
fn decision_rows(decision: &Decision, detail: Detail) -> Vec<Row> {
    let fold_of = |candidate: &Candidate| match candidate {
        _ if decision.forced.as_ref() == Some(&candidate.variant) => None,
        Candidate { other_architecture: true, .. } => Some("other GPUs"),
        Candidate { force_only: true, .. } => Some("force-only"),
        _ => None,
    };
    let shown = decision.candidates.iter().filter(|candidate| fold_of(candidate).is_none());
    let mut rows: Vec<_> = shown.flat_map(|candidate| candidate_rows(decision, candidate, detail)).collect();
    for fold in ["force-only", "other GPUs"] {
        let folded: Vec<_> = decision.candidates.iter().filter(|candidate| fold_of(candidate) == Some(fold)).collect();
        let names: Vec<_> = folded.iter().map(|candidate| name(candidate)).collect();
        rows.extend((!folded.is_empty()).then(|| (fold, names.join(", "))));
        let tried = folded.into_iter().filter(|_| detail == Detail::Full && fold == "force-only");
        rows.extend(tried.filter_map(|it| Some(under(format!("{} {}", it.variant, prospect(decision, it)?)))));
    }
    rows
}

fn name(candidate: &Candidate) -> String {
    candidate
        .origin
        .label()
        .map_or_else(|| candidate.variant.clone(), |label| format!("{} ({label})", candidate.variant))
}

fn candidate_rows(decision: &Decision, candidate: &Candidate, detail: Detail) -> Vec<Row> {
    let untried = || prospect(decision, candidate).unwrap_or_else(|| "was not tried".into());
    let (label, reason) = match &candidate.outcome {
        Outcome::Chosen => ("chosen", candidate.summary.clone()),
        Outcome::Rejected(unmet) => ("rejected", unmet.to_string()),
        Outcome::Declined(unmet) => ("declined", unmet.to_string()),
        Outcome::Crashed(why) => ("crashed", why.clone()),
        Outcome::NotModelled(why) => ("not modelled", why.clone()),
        Outcome::Excluded => ("excluded", untried()),
        Outcome::NotReached => ("not reached", untried()),
    };
    let priority = if detail == Detail::Full { format!(", priority {}", candidate.priority) } else { String::new() };
    let mut rows = vec![(label, format!("{}{priority}: {reason}", name(candidate)))];
    rows.extend(
        candidate.unmet().and_then(|it| it.remedy.as_ref()).map(|remedy| under(format!("to get it: {remedy}"))),
    );
    rows.extend(candidate.met.iter().filter(|_| detail == Detail::Full).map(|met| under(format!("met: {met}"))));
    for choice in decision.choices.iter().filter(|_| candidate.outcome == Outcome::Chosen) {
        let limit = choice.limited_by.as_ref().map(|limit| format!(" (limited by {limit})")).unwrap_or_default();
        rows.push(under(format!("{}: {}{limit}", choice.name, choice.value)));
    }
    rows
}

/// How a candidate that had no real try ends when it is forced.
fn prospect(decision: &Decision, candidate: &Candidate) -> Option<String> {
    Some(match decision.if_tried(candidate)?.outcome {
        Outcome::Chosen => "would pass".into(),
        Outcome::Rejected(unmet) | Outcome::Declined(unmet) => format!("would fail: {unmet}"),
        Outcome::Crashed(why) | Outcome::NotModelled(why) => format!("cannot be tried: {why}"),
        Outcome::Excluded | Outcome::NotReached => return None,
    })
}

fn chain_table(trace: &Trace, chain: &[Step]) -> String {
    let row = |step: &Step| {
        let is_counted = matches!(step.kind, StepKind::Launch | StepKind::Followed | StepKind::Unfollowed);
        let count = |threads: Option<usize>| threads.map_or("?".into(), |threads| threads.to_string());
        let place = line(trace, &step.stmt).map(|line| line.to_string()).unwrap_or_default();
        let numbers = if is_counted { [place, count(step.believed), count(step.actual)] } else { Default::default() };
        numbers.into_iter().chain([format!("{}: {}", step.title, step.detail)]).collect()
    };
    let header = ["line", "believed", "real", "step"].map(String::from).to_vec();
    let rows: Vec<_> = [header].into_iter().chain(chain.iter().map(row)).collect();
    format!("\n  Chain, in threads of one CTA\n{}", table("    ", &rows))
}

fn context_table(trace: &Trace, decision: &Decision) -> String {
    let mut rows = Vec::new();
    for field in ContextField::ALL {
        let values = context_values(trace, decision, field);
        let values = if values.is_empty() { vec!["none".into()] } else { values };
        rows.extend(values.into_iter().enumerate().map(|(at, value)| (if at == 0 { field.name() } else { "" }, value)));
        rows.push(under(field.meaning()));
        if field == ContextField::Callbacks {
            rows.extend(decision.callbacks.iter().map(|kind| under(kind.meaning())));
        }
    }
    format!("\n  Context. {}\n{}", ContextField::OVERVIEW, labelled("    ", rows))
}

fn context_values(trace: &Trace, decision: &Decision, field: ContextField) -> Vec<String> {
    let launch = |(tag, (var, extent)): (&ThreadTag, &(Var, Expr))| format!("{tag}: {}, extent {extent}", var.name());
    let range = |(var, range): &(Var, Range)| format!("{}: from {}, extent {}", var.name(), range.min, range.extent);
    let allocation = |Allocation { tensor, provider, .. }: &Allocation| {
        format!("{}: {} {} {:?}, {provider}", tensor.name(), tensor.scope, tensor.dtype, tensor.shape)
    };
    match field {
        ContextField::Target => vec![decision.target.to_string()],
        ContextField::ScopeKind => vec![decision.context.scope.to_string()],
        ContextField::LaunchParams => decision.launch_params.iter().map(launch).collect(),
        ContextField::VarRangeMap => decision.var_range_map.iter().map(range).collect(),
        ContextField::Inter => vec![describe(&decision.context.inter)],
        ContextField::Intra => vec![describe(&decision.context.intra)],
        ContextField::AllocOnly => decision.dry_run().iter().map(allocation).collect(),
        ContextField::Callbacks => decision.callback_uses.iter().map(callback).collect(),
        ContextField::SharedState => decision.shared_state.iter().map(|access| state(trace, access)).collect(),
    }
}

fn callback(used: &CallbackUse) -> String {
    let code = tirx_ir::print::block(std::slice::from_ref(&used.stmt));
    let (first, more) = (code.lines().next().unwrap_or_default(), code.lines().count().saturating_sub(1));
    format!(
        "{}: {first}{}",
        used.kind.name(),
        if more > 0 { format!(" ... ({more} more lines)") } else { String::new() }
    )
}

fn state(trace: &Trace, access: &StateAccess) -> String {
    let place = |id| super::line_of(trace, id).map_or("?".into(), |line| line.to_string());
    let reusers: Vec<_> = access.reused_by.iter().map(|&id| place(id)).collect();
    let reused =
        if reusers.is_empty() { "never reused".into() } else { format!("reused on line {}", reusers.join(", ")) };
    format!("{} = {}: set on line {}, {reused}", access.key, access.value, place(access.set_by))
}
