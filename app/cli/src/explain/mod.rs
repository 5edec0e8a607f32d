//! `explain`.

mod json;
mod text;

use crate::args::Common;
use crate::load;
use crate::output::{self, Status, Stop};
use std::path::Path;
use tirx_lowering::Trace;
use tirx_view::Selection;

pub fn explain(file: &Path, line: Option<usize>, common: &Common) -> Result<Status, Stop> {
    let trace = load::trace(file, common)?;
    let selection = line.map(|line| select(&trace, line)).transpose()?;
    let settings = load::settings(&trace)?;
    match (common.json, &selection) {
        (true, _) => output::print_json(&json::explanation(&trace, &settings, selection.as_ref())),
        (false, Some(selection)) => output::print(&text::of_line(&trace, selection)),
        (false, None) => output::print(&text::of_kernel(&trace, &settings)),
    }?;
    load::conclude(&trace)
}

fn select(trace: &Trace, line: usize) -> Result<Selection, Stop> {
    Selection::of_line(trace, 0, line).ok_or_else(|| {
        let lines = trace.stages[0].listing().lines.len();
        Stop::usage(format!("{} has no line {line}", trace.source.name()), format!("give a line from 1 to {lines}"))
    })
}

/// The source, or once dispatch has run, its stage, which also holds what variants allocate.
fn tensor_stage(trace: &Trace) -> usize {
    trace.find_stage(tirx_lowering::dispatch::PASS_NAME).unwrap_or(0)
}
