//! `stages`, `show` and `compile`.

use crate::args::{Common, Emit};
use crate::load;
use crate::output::{self, Status, Stop};
use serde_json::json;
use std::path::Path;
use tirx_lowering::Stage;
use tirx_run::nvrtc::{self, Nvrtc};

pub fn stages(file: &Path, common: &Common) -> Result<Status, Stop> {
    let trace = load::trace(file, common)?;
    let stages = trace.stages.iter().enumerate();
    if common.json {
        let one = |(index, stage): (usize, &Stage)| json!({"index": index, "name": stage.name, "changed": stage.changed, "summary": stage.summary});
        output::print_json(
            &json!({"stages": stages.map(one).collect::<Vec<_>>(), "error": load::failure_json(&trace)}),
        )?;
    } else {
        let row = |(index, stage): (usize, &Stage)| {
            let summary = if stage.changed { &stage.summary } else { "(changed nothing)" };
            vec![format!("{index:2}"), stage.name.clone(), summary.to_owned()]
        };
        let failed = trace.failure.iter().map(|failure| vec![String::new(), failure.stage.clone(), "(failed)".into()]);
        output::print(&output::table("", &stages.map(row).chain(failed).collect::<Vec<_>>()))?;
    }
    load::conclude(&trace)
}

pub fn show(file: &Path, stage: Option<&str>, common: &Common) -> Result<Status, Stop> {
    let trace = load::trace(file, common)?;
    let index = load::stage(&trace, stage)?;
    let stage = &trace.stages[index];
    let text = stage.listing().text();
    if common.json {
        output::print_json(
            &json!({"index": index, "stage": stage.name, "text": text, "error": load::failure_json(&trace)}),
        )?;
    } else {
        output::print(&text)?;
    }
    load::conclude(&trace)
}

pub fn compile(file: &Path, stage: Option<&str>, emit: Emit, common: &Common) -> Result<Status, Stop> {
    if emit == Emit::Sass {
        return Err(Stop::not_available(
            "SASS",
            "`--emit ptx` prints PTX, which `ptxas` and `nvdisasm` turn into SASS",
        ));
    }
    let trace = load::trace(file, common)?;
    let index = load::stage(&trace, stage)?;
    let compiled = nvrtc::cuda_program(&trace, index).and_then(|program| match emit {
        Emit::Ptx => Ok(("ptx", Nvrtc::find(common.python.as_deref())?.ptx(&program, common.arch)?)),
        _ => Ok(("cuda", program.listing.text())),
    });
    let (emit, text) = compiled.map_err(|error| Stop::of_run(&error, &trace))?;
    if common.json {
        let (stage, arch) = (&trace.stages[index].name, common.arch.to_string());
        output::print_json(&json!({"stage": stage, "emit": emit, "arch": arch, "text": text}))?;
    } else {
        output::print(&text)?;
    }
    output::report(&trace.warnings, Some(&trace.source));
    Ok(Status::Fine)
}
