//! One statement, for people: the decision first, then the threads.

use crate::output::table;
use tirx_ir::{Stmt, StmtKind};
use tirx_lowering::Trace;
use tirx_lowering::dispatch::{Choice, ContextField, Decision, Hint};
use tirx_lowering::reach::{Step, StepKind};
use tirx_view::{
    CallbackRow, CandidateRow, ContextView, DecisionTable, Fate, Problem, Threads, hint_sentence, line_of,
};

/// A label and its text.
type Row = [String; 2];

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// With neither the conditions that held, the chain nor the context.
    Brief,
    Full,
}

pub fn statement(trace: &Trace, stmt: &Stmt, hints: &[Hint], detail: Detail) -> String {
    let (decision, chain) = (trace.decision(stmt.id()), trace.chain(stmt.id()));
    let (mut text, mut rows) = (heading(trace, stmt) + "\n", Vec::new());
    if let Some(decision) = decision {
        let table = DecisionTable::new(trace, decision);
        text += &format!("  {}\n", table.headline);
        rows.extend(table.warnings.iter().flat_map(warning_rows));
        rows.extend(decision_rows(&table, &decision.choices, detail));
        rows.extend(hints.iter().map(|hint| row("verified hint", hint_sentence(hint))));
        rows.extend(decision.callbacks.iter().map(|kind| row("callback", kind.name())));
    } else if matches!(stmt.kind(), StmtKind::Tile(_)) {
        text += "  Dispatch did not get this far.\n";
    }
    match Threads::at(trace, stmt.id()) {
        Ok(threads) => rows.extend(threads.summary().map(|teams| row("scope", format!("{}: {teams}", threads.scope)))),
        Err(why) => rows.push(row("threads", why)),
    }
    let is_split = |step: &&Step| detail == Detail::Brief && matches!(step.kind, StepKind::Inter | StepKind::Intra);
    rows.extend(chain.iter().filter(is_split).map(|step| row(&step.title, &step.detail)));
    rows.extend(trace.reach(stmt.id()).map(|reach| row("active", reach.summary)));
    text += &labelled("  ", rows);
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
    table(indent, &rows.into_iter().map(Vec::from).collect::<Vec<_>>())
}

fn row(label: &str, text: impl ToString) -> Row {
    [label.into(), text.to_string()]
}

fn under(text: impl std::fmt::Display) -> Row {
    row("", format!("  {text}"))
}

fn warning_rows(warning: &Problem) -> Vec<Row> {
    [row("warning", warning.message.replace('\n', " "))].into_iter().chain(warning.help.iter().map(under)).collect()
}

/// The candidates in the order tried, then one row for those that had no bearing on the op.
fn decision_rows(table: &DecisionTable, choices: &[Choice], detail: Detail) -> Vec<Row> {
    let mut rows: Vec<_> = table.rows.iter().flat_map(|candidate| candidate_rows(candidate, choices, detail)).collect();
    rows.extend(table.folded_summary().map(|summary| row("folded", summary)));
    let unfolded = table.folded.iter().filter(|_| detail == Detail::Full);
    rows.extend(unfolded.map(|it| under(format!("{}: {}", name(it), outcome(it)))));
    rows
}

fn name(candidate: &CandidateRow) -> String {
    let label = candidate.origin.label().map(|label| format!(" ({label})")).unwrap_or_default();
    format!("{}{label}", candidate.name)
}

fn outcome(candidate: &CandidateRow) -> String {
    let summary = (candidate.fate == Fate::Won).then(|| candidate.summary.clone());
    let reason = candidate.unmet.as_ref().map(ToString::to_string).or(candidate.trouble.clone()).or(summary);
    reason.into_iter().fold(candidate.verdict.clone(), |verdict, reason| format!("{verdict}: {reason}"))
}

fn candidate_rows(candidate: &CandidateRow, choices: &[Choice], detail: Detail) -> Vec<Row> {
    let priority = if detail == Detail::Full { format!("priority {}, ", candidate.priority) } else { String::new() };
    let mut rows = vec![row(&name(candidate), priority + &outcome(candidate))];
    let remedy = candidate.unmet.as_ref().and_then(|unmet| unmet.remedy.as_ref());
    rows.extend(remedy.map(|remedy| under(format!("to get it: {remedy}"))));
    for choice in choices.iter().filter(|_| candidate.fate == Fate::Won) {
        let limit = choice.limited_by.as_ref().map(|limit| format!("; the limit: {limit}")).unwrap_or_default();
        rows.push(under(format!("{}: {}{limit}", choice.name, choice.value)));
    }
    let lists_met = detail == Detail::Full && !matches!(candidate.fate, Fate::WouldPass | Fate::WouldFail);
    rows.extend(candidate.met.iter().filter(|_| lists_met).map(|met| under(format!("met: {met}"))));
    rows
}

fn chain_table(trace: &Trace, chain: &[Step]) -> String {
    let cells = |step: &Step| {
        let is_counted = matches!(step.kind, StepKind::Launch | StepKind::Followed | StepKind::Unfollowed);
        let count = |threads: Option<usize>| threads.map_or("?".into(), |threads| threads.to_string());
        let place = line_of(trace, &step.stmt).map(|line| line.to_string()).unwrap_or_default();
        let numbers = if is_counted { [place, count(step.believed), count(step.actual)] } else { Default::default() };
        numbers.into_iter().chain([format!("{}: {}", step.title, step.detail)]).collect()
    };
    let header = ["line", "believed", "real", "step"].map(String::from).to_vec();
    let rows: Vec<_> = [header].into_iter().chain(chain.iter().map(cells)).collect();
    format!("\n  Chain, in threads of one CTA\n{}", table("    ", &rows))
}

fn context_table(trace: &Trace, decision: &Decision) -> String {
    let (view, mut rows) = (ContextView::new(trace, decision), Vec::new());
    for each in &view.fields {
        rows.push(row(each.field.name(), each.field.meaning()));
        if each.field == ContextField::Callbacks {
            rows.extend(view.callbacks.iter().flat_map(callback_rows));
        } else {
            rows.extend(each.values.iter().map(under));
        }
        rows.extend(each.values.is_empty().then(|| under("none")));
    }
    format!("\n  Context. {}\n{}", ContextField::OVERVIEW, labelled("    ", rows))
}

fn callback_rows(callback: &CallbackRow) -> Vec<Row> {
    let title = under(format!("{}: {}", callback.kind.name(), callback.kind.meaning()));
    let lines = callback.code.lines().chain(callback.remark.as_deref());
    [title].into_iter().chain(lines.map(|line| under(format!("  {line}")))).collect()
}
