//! `explain`, for people.

use crate::output::table;
use std::collections::BTreeMap;
use tirx_ir::{MemoryScope, Number, Stmt, StmtKind};
use tirx_lowering::Trace;
use tirx_view::{
    Allocator, AxisRow, DispatchView, FunctionFrame, Membership, Role, ScopeEdge, ScopeTree, Selection, TensorRow,
    Tensors, Threads,
};

/// A grid with more CTAs than this is described by its axes alone.
const MOST_INDICES: i64 = 1 << 16;
const MOST_RUNS: usize = 8;

pub fn of_kernel(trace: &Trace, settings: &BTreeMap<String, Number>) -> String {
    let Some(module) = trace.source_module() else { return String::new() };
    let ops: Vec<_> = module.statements().filter(|stmt| matches!(stmt.kind(), StmtKind::Tile(_))).collect();
    let mut sections = vec![frame(trace, &FunctionFrame::new(module.entry()))];
    sections.extend(ScopeTree::all(trace).iter().map(scope_tree));
    sections.extend(launch(trace, settings));
    sections.extend(ops.iter().map(|op| statement(trace, op, false)));
    sections.push(if ops.is_empty() {
        "There are no tile ops. `--line N` shows the threads at any statement.\n".into()
    } else {
        format!("{}\n`--line N` tells more, of any statement.\n", Threads::CAVEAT)
    });
    sections.push(tensors(trace));
    sections.join("\n")
}

pub fn of_line(trace: &Trace, selection: &Selection) -> String {
    if selection.subjects.is_empty() {
        return format!("Line {} makes no statement of the kernel.\n", selection.line);
    }
    let tree =
        ScopeTree::index_of(trace, selection.subjects[0].id()).map(|index| scope_tree(&ScopeTree::all(trace)[index]));
    let caveat = tree.as_ref().map(|_| format!("{}\n", Threads::CAVEAT));
    let mut sections: Vec<_> =
        tree.into_iter().chain(selection.subjects.iter().map(|stmt| statement(trace, stmt, true))).collect();
    sections.dedup();
    sections.extend(caveat);
    sections.push(tensors(trace));
    sections.join("\n")
}

fn frame(trace: &Trace, frame: &FunctionFrame) -> String {
    let mut rows = Vec::new();
    for field in &frame.fields {
        let values = field.values.iter().map(String::as_str).chain(field.values.is_empty().then_some("none"));
        rows.extend(
            values.enumerate().map(|(at, value)| vec![if at == 0 { field.name } else { "" }.into(), value.into()]),
        );
    }
    format!("Function {} ({}, {} engine)\n{}", frame.name, trace.options.arch, trace.engine.name(), table("  ", &rows))
}

fn scope_tree(tree: &ScopeTree) -> String {
    let mut rows = Vec::new();
    let levels = tree.levels();
    for (depth, &level) in levels.iter().enumerate() {
        let name = format!("{}{}", "  ".repeat(depth), level.name());
        let edges = tree.edges_into(level);
        if edges.is_empty() {
            rows.push(vec![name.clone()]);
        }
        rows.extend(edges.iter().enumerate().map(|(at, edge)| scope_row(if at == 0 { &name } else { "" }, edge)));
    }
    let place = tree.line.map(|line| format!(" (line {line})")).unwrap_or_default();
    format!("Scope tree{place}\n{}", table("  ", &rows))
}

fn scope_row(name: &str, edge: &ScopeEdge) -> Vec<String> {
    let definitions = edge.definitions.iter().map(|definition| {
        let preferred =
            definition.preferred.as_ref().map(|extents| format!(", preferably {extents}")).unwrap_or_default();
        let line = definition.line.map(|line| format!(" (line {line})")).unwrap_or_default();
        format!("{} = T.{}{preferred}{line}", definition.ids.join(", "), edge.binding.spelling())
    });
    let notes: Vec<_> = definitions.chain(edge.inferred.iter().map(|how| format!("inferred: {how}"))).collect();
    let extent = format!("{} per {}", edge.extent.as_deref().unwrap_or("?"), edge.binding.parent().name());
    vec![name.into(), extent, notes.join("; ")]
}

fn launch(trace: &Trace, settings: &BTreeMap<String, Number>) -> Option<String> {
    let row = |(tag, extent): (&tirx_ir::ThreadTag, &tirx_ir::Expr)| {
        let value = tirx_run::evaluate_with(extent, settings).filter(|_| extent.as_int().is_none());
        vec![tag.to_string(), value.map_or_else(|| extent.to_string(), |value| format!("{extent} = {value}"))]
    };
    let rows: Vec<_> = trace.launch.iter().map(row).collect();
    (!rows.is_empty()).then(|| format!("Launch\n{}", table("  ", &rows)))
}

fn statement(trace: &Trace, stmt: &Stmt, in_full: bool) -> String {
    let heading = stmt.span().map_or("A statement".into(), |span| {
        let line = |span: &tirx_ir::Span| trace.source.line_of(span.start);
        let calls: String = span.call_sites().iter().map(|call| format!(", inlined at line {}", line(call))).collect();
        let text = trace.source.slice(span.written).lines().next().unwrap_or_default();
        format!("Line {}{calls}: {text}", line(&span.written))
    });
    let mut rows = match Threads::at(trace, stmt.id()) {
        Ok(threads) => thread_rows(&threads),
        Err(why) => vec![("threads", why.to_string())],
    };
    match trace.decision(stmt.id()) {
        Some(decision) => rows.extend(dispatch_rows(&DispatchView::new(trace, decision), in_full)),
        None if matches!(stmt.kind(), StmtKind::Tile(_)) => {
            rows.push(("variant", "dispatch did not get this far".into()))
        }
        None => {}
    }
    let rows: Vec<_> = rows.into_iter().map(|(label, text)| vec![label.to_owned(), text]).collect();
    format!("{heading}\n{}", table("  ", &rows))
}

fn thread_rows(threads: &Threads) -> Vec<(&'static str, String)> {
    let mut rows = vec![(
        "scope",
        threads
            .summary()
            .into_iter()
            .fold(threads.scope.name().into(), |scope: String, teams| format!("{scope}: {teams}")),
    )];
    match &threads.untracked {
        Some(why) => rows.push(("untracked", why.clone())),
        None => rows.extend([("inter", axes(&threads.inter)), ("intra", axes(&threads.intra))]),
    }
    let members = members("threads", threads.threads_per_cta, |index| threads.thread(index));
    let parts: Vec<_> =
        members.into_iter().chain(self::members("CTAs", threads.ctas(), |index| threads.cta(index))).collect();
    rows.extend(
        (threads.has_box() && !parts.is_empty()).then(|| ("active", format!("believed: {}", parts.join(", in ")))),
    );
    rows.extend(threads.remarks().into_iter().map(|remark| ("note", remark)));
    rows
}

fn axes(rows: &[AxisRow]) -> String {
    let one = |row: &AxisRow| {
        let offset = row.offset.map_or("set at run time".into(), |offset| offset.to_string());
        let stride = row.stride.as_ref().map(|stride| format!(", stride {stride}")).unwrap_or_default();
        format!("{} [extent {}, offset {offset}{stride}]", row.axis, row.extent)
    };
    if rows.is_empty() { "none".into() } else { rows.iter().map(one).collect::<Vec<_>>().join("  ") }
}

/// `threads 0-31, 64-95 of 128`.
fn members(noun: &str, count: Option<i64>, membership: impl Fn(i64) -> Membership) -> Option<String> {
    let count = count.filter(|&count| count <= MOST_INDICES)?;
    let mut runs: Vec<(i64, i64)> = Vec::new();
    for index in (0..count).filter(|&index| membership(index) != Membership::Idle) {
        match runs.last_mut() {
            Some((_, last)) if *last + 1 == index => *last = index,
            _ => runs.push((index, index)),
        }
    }
    let run = |&(first, last): &(i64, i64)| if first == last { first.to_string() } else { format!("{first}-{last}") };
    let listed: Vec<_> =
        runs.iter().take(MOST_RUNS).map(run).chain((runs.len() > MOST_RUNS).then(|| "...".into())).collect();
    let some = if (0..count).any(|index| membership(index) == Membership::Possible) { "some of " } else { "" };
    Some(if runs.is_empty() { format!("no {noun}") } else { format!("{some}{noun} {} of {count}", listed.join(", ")) })
}

fn dispatch_rows(view: &DispatchView, in_full: bool) -> Vec<(&'static str, String)> {
    let mut rows: Vec<_> = view.forced.iter().map(|name| ("forced", format!("dispatch=\"{name}\""))).collect();
    for group in &view.variants {
        rows.push((group.status.name(), format!("{}: {}", group.names.join(", "), group.reason)));
        rows.extend(group.remedy.iter().map(|remedy| ("", format!("  to get it: {remedy}"))));
        rows.extend(group.met.iter().filter(|_| in_full).map(|condition| ("", format!("  met: {condition}"))));
        if view.winner() == Some(&group.names[0]) {
            rows.extend(view.choices.iter().map(|choice| {
                let limit =
                    choice.limited_by.as_ref().map(|limit| format!(" (limited by {limit})")).unwrap_or_default();
                ("", format!("  {}: {}{limit}", choice.name, choice.value))
            }));
        }
    }
    rows.extend(view.callbacks.iter().map(|kind| ("callback", kind.name().into())));
    rows
}

fn tensors(trace: &Trace) -> String {
    let stage = super::tensor_stage(trace);
    let tensors = Tensors::of_stage(trace, stage);
    let row = |row: &TensorRow| {
        let origin = match &row.role {
            Role::View { of } => format!("a view of {of}"),
            _ => format!("from {}", row.allocator),
        };
        let size =
            if row.tensor.scope == MemoryScope::Local { format!("{} a thread", row.size) } else { row.size.clone() };
        vec![
            row.tensor.name().into(),
            row.tensor.scope.to_string(),
            row.ty.clone(),
            size,
            origin,
            row.layout.clone().unwrap_or_default(),
        ]
    };
    let is_noise = |row: &TensorRow| {
        matches!((&row.role, &row.allocator), (Role::Scalar, _) | (Role::View { .. }, Allocator::Variant { .. }))
    };
    let rows: Vec<_> = tensors.rows.iter().filter(|row| !is_noise(row)).map(row).collect();
    let shared = tensors.allocated_bytes(MemoryScope::is_shared).filter(|&bytes| bytes > 0);
    let shared =
        shared.map(|bytes| format!("  {} of shared memory in all\n", tirx_view::bytes(bytes))).unwrap_or_default();
    format!("Tensors (stage {})\n{}{shared}", trace.stages[stage].name, table("  ", &rows))
}
