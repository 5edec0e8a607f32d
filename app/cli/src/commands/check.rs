//! `check`.

use super::run::{comparison_json, hazard_json};
use crate::args::Common;
use crate::load;
use crate::output::{self, Status, Stop};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};
use tirx_ir::Diagnostic;
use tirx_lowering::{StageKind, Trace};
use tirx_run::{Backend, Comparison, Control, Error, Request, Session};

/// What came of one file.
#[derive(Default)]
struct Finding {
    stages_run: usize,
    first_bad_stage: Option<String>,
    differences: Vec<Comparison>,
    hazards: Vec<Value>,
    stop: Option<Stop>,
}

pub fn check(files: &[PathBuf], seed: u64, common: &Common) -> Result<Status, Stop> {
    load::options(common)?;
    let traces: Vec<_> = files.iter().map(|file| load::trace_with_spare_settings(file, common)).collect();
    // A setting need suit only one of the files.
    for (name, _) in &common.settings {
        if traces.iter().flatten().all(|trace| trace.unknown_settings.contains(name)) {
            traces.iter().flatten().try_for_each(|trace| load::check_setting_is_known(trace, name))?;
        }
    }
    let request = Request { seed, ..Default::default() };
    let mut worst = Status::Fine;
    for (file, trace) in files.iter().zip(traces) {
        let (finding, trace) = match trace {
            Ok(trace) => (examine(&trace, &request), Some(trace)),
            Err(stop) => (Finding { stop: Some(stop), ..Finding::default() }, None),
        };
        if common.json {
            output::print_json(&finding.json(file, trace.as_ref()))
        } else {
            output::print(&finding.text(file))
        }?;
        worst = worst.max(finding.status());
        trace.iter().for_each(|trace| output::report(&load::warnings(trace), Some(&trace.source)));
        finding.stop.map(Stop::report);
    }
    output::note(
        "the hazards looked for are out-of-bounds and misaligned accesses and deadlocks; races and uninitialised reads are not",
    );
    Ok(worst)
}

fn examine(trace: &Trace, request: &Request) -> Finding {
    let mut finding = Finding::default();
    if let Err(error) = run_stages(trace, request, &mut finding) {
        finding.hazards.extend(hazard_json(&error, trace));
        finding.stop = Some(Stop::of_run(&error, trace));
    }
    finding.stop = finding.stop.or_else(|| Stop::of_trace(trace));
    finding
}

/// Stops at the first that goes wrong. A stage that changed nothing would only repeat the run before.
fn run_stages(trace: &Trace, request: &Request, finding: &mut Finding) -> Result<(), Error> {
    let session = Session::new(trace, request)?;
    for (index, stage) in
        trace.stages.iter().enumerate().filter(|(_, stage)| stage.changed && stage.kind != StageKind::Cuda)
    {
        let result = session.run(index, Backend::Simulator, &Control::default());
        let is_bad =
            result.as_ref().map_or_else(|error| matches!(error, Error::Fault { .. }), |report| !report.passed());
        finding.first_bad_stage = (is_bad && index > 0).then(|| stage.name.clone());
        finding.differences.extend(result?.comparisons.into_iter().filter(|comparison| !comparison.passed()));
        finding.stages_run += 1;
        if is_bad {
            break;
        }
    }
    Ok(())
}

impl Finding {
    fn status(&self) -> Status {
        let unless_stopped = if self.first_bad_stage.is_some() { Status::BadKernel } else { Status::Fine };
        self.stop.as_ref().map_or(unless_stopped, |stop| stop.status)
    }

    fn errors(&self) -> &[Diagnostic] {
        self.stop.as_ref().map_or(&[], |stop| &stop.errors)
    }

    fn text(&self, file: &Path) -> String {
        let file = file.display();
        let head = match (&self.first_bad_stage, self.errors().first()) {
            (Some(stage), _) => format!("FAIL  {file}: the first bad stage is {stage}\n"),
            (None, Some(error)) => format!("FAIL  {file}: {}\n", error.message.lines().next().unwrap_or_default()),
            (None, None) => format!("PASS  {file}: all {} distinct stages agree on the simulator\n", self.stages_run),
        };
        self.differences.iter().fold(head, |text, difference| format!("{text}  {difference}\n"))
    }

    fn json(&self, file: &Path, trace: Option<&Trace>) -> Value {
        let source = trace.map(|trace| &*trace.source);
        json!({
            "file": file.to_string_lossy(),
            "passed": self.status() == Status::Fine,
            "first_bad_stage": self.first_bad_stage,
            "hazards": self.hazards,
            "hazards_checked": ["out_of_bounds", "misaligned", "deadlock"],
            "stages_run": self.stages_run,
            "comparisons": self.differences.iter().map(comparison_json).collect::<Value>(),
            "error": trace.map(load::failure_json),
            "errors": output::diagnostics_json(self.errors(), source),
            "warnings": output::diagnostics_json(&trace.map(load::warnings).unwrap_or_default(), source),
        })
    }
}
