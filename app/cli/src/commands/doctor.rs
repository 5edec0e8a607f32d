//! `doctor`.

use crate::args::Common;
use crate::output::{self, Status, Stop};
use serde_json::{Value, json};
use std::path::Path;
use tirx_run::nvrtc::{self, Nvrtc};
use tirx_run::{Error, gpu, python};

/// Reads TVM's version without importing it.
const PRINT_VERSIONS: &str = "import importlib.metadata as m, platform; print(platform.python_version()); \
    print(*[d.version for d in m.distributions(name='apache-tvm')])";

struct Part {
    name: &'static str,
    /// What it is, or why it is missing.
    found: Result<String, String>,
    needed_for: &'static str,
    remedy: String,
}

/// Nothing here is needed to start, so the status is 0 whatever is missing.
pub fn doctor(common: &Common) -> Result<Status, Stop> {
    crate::load::options(common)?;
    let parts = parts(common.python.as_deref());
    if common.json {
        output::print_json(&parts.iter().map(|part| (part.name.to_lowercase(), part.json())).collect())?;
    } else {
        output::print(&output::table("", &parts.iter().flat_map(Part::rows).collect::<Vec<_>>()))?;
    }
    Ok(Status::Fine)
}

fn parts(given_python: Option<&Path>) -> Vec<Part> {
    let part = |name, found, needed_for, remedy: &str| Part { name, found, needed_for, remedy: remedy.into() };
    let driver = gpu::probe(&gpu::Options::default()).map_err(|error| error.to_string()).map(|device| {
        format!("{} (sm_{}), driver for CUDA {}.{}", device.name, device.capability, device.driver.0, device.driver.1)
    });
    let nvrtc = Nvrtc::find(given_python);
    let headers =
        nvrtc.as_ref().ok().and_then(|nvrtc| nvrtc.includes.first()).map(|folder| folder.display().to_string());
    let nvrtc = nvrtc.as_ref().map_err(Error::to_string).map(|nvrtc| {
        let place =
            nvrtc.library.as_ref().map_or("on the system's library path".into(), |path| path.display().to_string());
        format!("{}.{}, {place}", nvrtc.version.0, nvrtc.version.1)
    });
    let interpreter = given_python.map(Path::to_owned).or_else(python::active);
    let versions = interpreter.as_ref().map(|interpreter| python::ask(interpreter, PRINT_VERSIONS)).unwrap_or_default();
    let python = interpreter.zip(versions.first()).map(|(path, version)| format!("{version}, {}", path.display()));
    let tvm = versions.get(1).filter(|version| !version.is_empty()).cloned();
    vec![
        part("Simulator", Ok("built in".into()), "`run --on sim` and `check`", ""),
        part("Driver", driver, "`run --on gpu`", "install NVIDIA's driver, on a machine with an NVIDIA GPU"),
        part("NVRTC", nvrtc, "`compile --emit ptx` and `run --on gpu`", nvrtc::INSTALL),
        part(
            "Headers",
            headers.ok_or("cuda_fp16.h was not found".into()),
            "compiling fp16, bf16 and fp8 kernels",
            nvrtc::INSTALL,
        ),
        part(
            "Python",
            python.ok_or("no Python was found".into()),
            "finding NVIDIA's wheels",
            "install Python 3, or pass `--python PATH`",
        ),
        part(
            "TVM",
            tvm.ok_or("apache-tvm is not installed".into()),
            "nothing in this version",
            "pip install apache-tvm==0.27.0.post1",
        ),
    ]
}

impl Part {
    fn rows(&self) -> Vec<Vec<String>> {
        let row = |name: &str, state: &str, text: String| vec![name.into(), state.into(), text];
        match &self.found {
            Ok(what) => vec![row(self.name, "found", what.clone())],
            Err(why) => vec![
                row(self.name, "missing", why.clone()),
                row("", "", format!("needed for {}", self.needed_for)),
                row("", "", format!("to get it: {}", self.remedy)),
            ],
        }
    }

    fn json(&self) -> Value {
        let (Ok(detail) | Err(detail)) = &self.found;
        let remedy = self.found.is_err().then_some(&self.remedy);
        json!({"found": self.found.is_ok(), "detail": detail, "needed_for": self.needed_for, "remedy": remedy})
    }
}
