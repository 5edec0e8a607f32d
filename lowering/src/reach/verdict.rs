//! What a survey means for a statement, in words.

use super::grid::Cta;
use super::search::{Survey, blamed};
use super::{Actual, Consequence, Doubt, DoubtKind, Reach, ThreadSet};
use crate::Trace;
use std::collections::BTreeSet;
use tirx_ir::intrinsics::Meaning;
use tirx_ir::{Axis, Diagnostic, ExecScope, Stmt, StmtKind, TileCall};

pub(super) fn reach(trace: &Trace, stmt: &Stmt, survey: &Survey) -> Reach {
    let actual = actual(trace, survey);
    let untracked = trace.contexts.get(&stmt.id()).and_then(|context| context.untracked.as_deref());
    let (consequence, mut causes) = judge(survey, &actual, untracked.is_some());
    if causes.is_empty() && consequence != Consequence::Agrees {
        causes.extend(likely_cause(trace, stmt, consequence));
    }
    let mut reach = Reach {
        threads_per_cta: survey.threads,
        cta: survey.first.as_ref().map(|first| first.cta),
        believed: survey.believed,
        counted: survey.counted,
        varies: survey.first.as_ref().is_some_and(|first| first.varies),
        elected: survey.elected,
        summary: String::new(),
        warning: None,
        actual,
        consequence,
        causes,
    };
    reach.summary = summary(&reach, survey);
    if let StmtKind::Tile(call) = stmt.kind() {
        reach.warning = Op { trace, stmt, call, survey, reach: &reach }.warning(untracked);
    }
    reach
}

fn actual(trace: &Trace, survey: &Survey) -> Actual {
    let threads = survey.first.as_ref().map(|first| first.threads).unwrap_or_default();
    let (kind, guard, possible) = match survey.cut_short {
        Some(kind) => (kind, None, ThreadSet::span(0..survey.threads.unwrap_or(0))),
        None if threads.is_exact() => return Actual::Known(threads.sure),
        None => {
            let mut diverted = survey.first.iter().flat_map(|first| &first.diverted);
            let doubted = diverted.find_map(|it| Some((it.doubt?, it.guard.clone())));
            (doubted.as_ref().map_or(DoubtKind::Data, |it| it.0), doubted.map(|it| it.1), threads.possible)
        }
    };
    let unset: Vec<_> = survey.unset.iter().map(|var| format!("`{}`", var.name())).collect();
    let reason = match (kind, &survey.unread) {
        (_, Some(unread)) => format!("is not known: line {} could not be read", line(trace, unread)),
        (DoubtKind::Data, _) => "depends on data".into(),
        (DoubtKind::Setting, _) => format!("depends on {}, which no setting gives", unset.join(" and ")),
        (DoubtKind::Bound, _) if survey.searched == 0 => {
            "is not known: the search stopped at its bound, in a loop".into()
        }
        (DoubtKind::Bound, _) => {
            format!("is not known: the search stopped at its bound, with none in the first {} CTAs", survey.searched)
        }
        (DoubtKind::Unsupported, _) if guard.is_none() => {
            "is not known: the scope ids give no launch that a GPU takes".into()
        }
        (DoubtKind::Unsupported, _) => "depends on something that is not evaluated here".into(),
    };
    let text = guard.iter().fold(reason, |reason, guard| format!("{reason}: {}", named(trace, guard)));
    Actual::Unknown { sure: threads.sure, possible, why: Doubt { kind, guard, text } }
}

fn judge(survey: &Survey, actual: &Actual, is_untracked: bool) -> (Consequence, Vec<Stmt>) {
    let believed = survey.believed.unwrap_or_default();
    match (actual, &survey.torn) {
        (Actual::Known(real), _) if real.is_empty() => {
            (Consequence::NeverReached, survey.last_blocker.iter().cloned().collect())
        }
        _ if is_untracked => (Consequence::Untracked, Vec::new()),
        (Actual::Known(sure) | Actual::Unknown { sure, .. }, _) if !(*sure - believed).is_empty() => {
            (Consequence::Uncounted, Vec::new())
        }
        (_, Some(torn)) => (Consequence::PartOfTeamMissing, torn.causes.clone()),
        (Actual::Unknown { why, .. }, _) => (Consequence::Unknown, why.guard.iter().cloned().collect()),
        (Actual::Known(real), _) if *real == believed => match &survey.absent {
            Some((_, guard)) => (Consequence::WholeTeamsMissing, vec![guard.clone()]),
            None => (Consequence::Agrees, Vec::new()),
        },
        (Actual::Known(real), _) => {
            let causes = survey.first.iter().flat_map(|first| blamed(&first.diverted, believed - *real));
            (Consequence::WholeTeamsMissing, causes.collect())
        }
    }
}

/// The filter that made the box wrong, where no guard turned a thread away.
fn likely_cause(trace: &Trace, stmt: &Stmt, consequence: Consequence) -> Option<Stmt> {
    let path = trace.outline().path(stmt);
    let changes = |pair: &[&Stmt], axis| {
        let [outer, inner] =
            [pair[0], pair[1]].map(|it| trace.contexts.get(&it.id()).and_then(|it| it.active.get(&axis)));
        outer.is_some() && outer != inner
    };
    let mut pairs = path.windows(2).rev();
    let pair = match consequence {
        Consequence::Untracked => pairs.find(|pair| changes(pair, Axis::WarpId)),
        Consequence::Uncounted => pairs.find(|pair| changes(pair, Axis::LaneId) || changes(pair, Axis::WarpId)),
        _ => None,
    };
    pair.map(|pair| pair[0].clone())
}

fn summary(reach: &Reach, survey: &Survey) -> String {
    let place = reach.cta.map_or_else(String::new, |cta| cta_name(cta, survey));
    let believed = match reach.believed_count() {
        Some(count) => format!("Dispatch counts {}", threads(count)),
        None => "Dispatch has no box here".into(),
    };
    match &reach.actual {
        Actual::Unknown { why, .. } => format!("{believed}; who arrives {}.", why.text),
        Actual::Known(real) if real.is_empty() => format!("{believed}; none arrives, in any CTA."),
        Actual::Known(real) => {
            let (verb, noun) = if real.len() == 1 { ("arrives", "thread") } else { ("arrive", "threads") };
            let elected = if reach.elected { ", if lane 0 is elected" } else { "" };
            let turns = if reach.varies { ", not all at each turn of a loop" } else { "" };
            format!("{believed}; {} {verb} ({noun} {real} of {place}{elected}{turns}).", real.len())
        }
    }
}

struct Op<'a> {
    trace: &'a Trace,
    stmt: &'a Stmt,
    call: &'a TileCall,
    survey: &'a Survey,
    reach: &'a Reach,
}

impl Op<'_> {
    fn warning(&self, untracked: Option<&str>) -> Option<Diagnostic> {
        let Self { call: TileCall { op, scope, .. }, reach, survey, .. } = self;
        let names: Vec<_> = reach.causes.iter().map(|cause| self.blame(cause)).collect();
        let because = if names.is_empty() { String::new() } else { format!(", because of {}", names.join(" and ")) };
        let counts = reach.believed_count().unwrap_or(0);
        let counted = format!("dispatch counts {} at this {op}", threads(counts));
        let remedy = match reach.believed {
            Some(_) => "let whole warpgroups reach the op, or use a warp op",
            None => "declare scope ids that give a CTA a constant number of threads",
        };
        let (message, help) = match (reach.consequence, &reach.actual) {
            (Consequence::Untracked, _) => (
                format!("dispatch loses track of the threads at this {op}{because}: {}", untracked?),
                format!("inter and intra are empty, so no variant knows its team; {remedy}"),
            ),
            (Consequence::NeverReached, _) => {
                (format!("no thread reaches this {op}{because}"), "it is dispatched, and never runs".into())
            }
            (Consequence::Uncounted, Actual::Known(real) | Actual::Unknown { sure: real, .. }) => {
                let extra = *real - reach.believed?;
                let because = if names.is_empty() { ", because dispatch counts whole warps only" } else { &because };
                let help = match scope {
                    ExecScope::Thread => "harmless: each of them does the op for itself".into(),
                    _ => format!(
                        "the op's code is made for the box, so these threads may repeat another's share, or work outside the region{}",
                        self.waits()
                    ),
                };
                (format!("{counted}, but threads {extra} arrive too{because}"), help)
            }
            (Consequence::PartOfTeamMissing, _) => {
                let torn = survey.torn.as_ref()?;
                let place = cta_name(torn.cta, survey);
                (
                    format!(
                        "part of a {scope} does not reach this {op}{because}: dispatch counts on threads {} of {place}, which stay away",
                        torn.missing
                    ),
                    format!(
                        "any share of the elements that they were given is not done{}; move the op out of the guard, or use a condition that dispatch follows",
                        self.waits()
                    ),
                )
            }
            (Consequence::WholeTeamsMissing, Actual::Known(real)) => {
                let seen = if survey.is_complete { "" } else { " in the CTAs that were checked" };
                let help = match scope {
                    ExecScope::Thread => "harmless: each thread does the op for itself".into(),
                    _ => format!(
                        "harmless: only whole {scope}s stay away{seen}, and each that arrives does its own {op} in full"
                    ),
                };
                let message = match survey.absent.as_ref().filter(|_| reach.believed == Some(*real)) {
                    Some(&(cta, _)) => format!(
                        "dispatch counts {} at this {op}, but none of its threads arrives{because}",
                        cta_name(cta, survey)
                    ),
                    None => format!("{counted}, but only {} of them arrive{because}", real.len()),
                };
                (message, help)
            }
            (Consequence::Unknown, Actual::Unknown { why, .. })
                if why.kind != DoubtKind::Setting
                    && survey.threads.is_some()
                    && survey.unread.is_none()
                    && !(survey.teams_agree && is_loop(why.guard.as_ref())) =>
            {
                let help = match survey.teams_agree {
                    true => format!("harmless: each {scope} arrives whole or not at all"),
                    false => format!(
                        "harmless if each {scope} arrives whole or not at all; otherwise the share of those who stay away is not done{}",
                        self.waits()
                    ),
                };
                (format!("{counted}, but who arrives {}", why.text), help)
            }
            _ => return None,
        };
        let spans = reach.causes.iter().filter_map(|cause| head(self.trace, cause));
        let warning = Diagnostic::warning(message).at_stmt(self.stmt.span()).help(help);
        Some(spans.fold(warning, |warning, span| warning.label(span, "the cause")))
    }

    fn blame(&self, cause: &Stmt) -> String {
        let path = self.trace.outline().path(self.stmt);
        let is_in_else = matches!(cause.kind(), StmtKind::If { otherwise, .. }
            if otherwise.iter().any(|inner| path.iter().any(|around| around.id() == inner.id())));
        format!("{}{}", if is_in_else { "the `else` of " } else { "" }, named(self.trace, cause))
    }

    /// What more follows where the op's code holds a barrier, or an instruction of the whole warp.
    fn waits(&self) -> &'static str {
        let Some(stage) = self.trace.find_stage(crate::dispatch::PASS_NAME) else { return "" };
        let made = self.trace.follow(&BTreeSet::from([self.stmt.id()]), 0, stage);
        let mut waits = false;
        for stmt in made.into_iter().filter_map(|id| self.trace.stages[stage].statement(id)) {
            stmt.kind().for_each_expr(&mut |expr| waits |= expr.any(&mut waits_for_others));
        }
        if waits { ", and a barrier or warp-wide instruction in the op's code waits for the whole team" } else { "" }
    }
}

fn is_loop(guard: Option<&Stmt>) -> bool {
    guard.is_some_and(|guard| matches!(guard.kind(), StmtKind::For(_) | StmtKind::While { .. }))
}

fn waits_for_others(node: &tirx_ir::Expr) -> bool {
    use Meaning::{Barrier, CtaReduce, Elect, Shuffle, Vote, WarpReduce};
    match (node.as_intrinsic(), node.kind()) {
        (Some((known, _)), _) => {
            matches!(known.info().meaning, Barrier(_) | Shuffle(_) | Vote(_) | Elect | WarpReduce | CtaReduce)
        }
        (None, tirx_ir::ExprKind::Call(call)) => {
            call.callee.name().split('.').any(|part| ["sync", "mma", "ldmatrix", "stmatrix"].contains(&part))
        }
        _ => false,
    }
}

pub(super) fn threads(count: usize) -> String {
    format!("{count} thread{}", if count == 1 { "" } else { "s" })
}

fn cta_name([x, y, z]: Cta, survey: &Survey) -> String {
    match (survey.has_many_axes, z) {
        (false, _) => format!("CTA {x}"),
        (true, 0) => format!("CTA ({x}, {y})"),
        (true, _) => format!("CTA ({x}, {y}, {z})"),
    }
}

fn line(trace: &Trace, stmt: &Stmt) -> usize {
    stmt.span().map_or(0, |span| trace.source.line_of(span.written.start))
}

/// The first line of a statement.
fn head(trace: &Trace, stmt: &Stmt) -> Option<tirx_ir::Span> {
    let span = stmt.span()?.written;
    let text = trace.source.slice(span).lines().next()?.trim_end();
    Some(tirx_ir::Span { end: span.start + text.len() as u32, ..span })
}

/// `if warp < 2`: as it is written where that is one plain line, and otherwise as it is printed.
pub(super) fn heading(trace: &Trace, stmt: &Stmt) -> String {
    let written = head(trace, stmt).map(|span| trace.source.slice(span)).and_then(|text| text.strip_suffix(':'));
    match (written, stmt.kind()) {
        (Some(text), _) if !text.contains('#') => text.into(),
        (_, StmtKind::If { condition, .. }) => format!("if {condition}"),
        (_, StmtKind::While { condition, .. }) => format!("while {condition}"),
        (_, StmtKind::For(each)) => format!("for {}", each.var.name()),
        _ => tirx_ir::print::block(std::slice::from_ref(stmt)).lines().next().unwrap_or_default().into(),
    }
}

fn named(trace: &Trace, guard: &Stmt) -> String {
    format!("`{}` on line {}", heading(trace, guard), line(trace, guard))
}
