//! Every conformance case, against what TVM did with it.

use crate::{Ran, check_with, program};
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../lowering/tests/conformance");

fn on_file(line: &str, file: &Path) -> Ran {
    let (command, flags) = line.split_once(' ').unwrap();
    check_with(program().arg(command).arg(file), flags, "")
}

/// The fields that must agree. TVM's printer moves lines.
fn contract(record: &Value, with_lines: bool) -> Value {
    let mut dispatches = record["dispatches"].clone();
    for dispatch in dispatches.as_array_mut().unwrap().iter_mut().filter(|_| !with_lines) {
        dispatch["line"].take();
    }
    json!([record["error"]["stage"], record["launch"], dispatches, record["allocations"]])
}

fn faults_of(case: &Path) -> Vec<String> {
    let expected: Value =
        serde_json::from_slice(&std::fs::read(case.with_extension("expected.json")).unwrap()).unwrap();
    let flags = format!("--json --arch {}", expected["arch"].as_str().unwrap());
    let status = i32::from(!expected["error"].is_null());
    let mut spellings = vec![(case.to_owned(), true)];
    // TVM prints only what it parses.
    spellings.extend((expected["error"]["stage"] != "parse").then(|| (case.with_extension("printed.py"), false)));
    let mut faults = Vec::new();
    for (file, with_lines) in spellings {
        let (explained, checked) =
            (on_file(&format!("explain {flags}"), &file), on_file(&format!("check {flags}"), &file));
        let record = serde_json::from_str::<Value>(&explained.stdout).ok();
        let (found, wanted) =
            (record.as_ref().map(|record| contract(record, with_lines)), contract(&expected, with_lines));
        if found.as_ref() != Some(&wanted) || explained.status != status {
            faults.push(format!(
                "{}\n  found {}\n wanted {wanted}\n{}",
                file.display(),
                json!(found),
                explained.stderr
            ));
        } else if status == 1 && record.is_some_and(|record| record["errors"][0]["line"].is_null()) {
            faults.push(format!("{}: the error has no place", file.display()));
        // A printed kernel has lost its SET, without which a symbolic one cannot run.
        } else if checked.status != status && (with_lines || !checked.stderr.contains("needs a value for")) {
            faults.push(format!("{}: {checked}", file.display()));
        }
    }
    faults
}

fn check(group: &str) {
    let files = std::fs::read_dir(Path::new(CASES).join(group)).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<PathBuf> = files
        .filter_map(|path| Some(format!("{}.py", path.to_str()?.strip_suffix(".expected.json")?).into()))
        .collect();
    let faults: Vec<_> = cases.iter().flat_map(|case| faults_of(case)).collect();
    assert!(!cases.is_empty() && faults.is_empty(), "{}", faults.join("\n"));
}

macro_rules! groups {
    ($($group:ident),*) => {$(
        #[test]
        fn $group() {
            check(stringify!($group));
        }
    )*};
}

groups!(scopes, filters, copy, elementwise, reduce, language, errors);

#[test]
fn a_result_that_dispatch_spoils_is_blamed_on_it_with_the_reason() {
    let file = Path::new(CASES).join("tvm_faults/fallback_on_spread_registers.py");
    assert_eq!(
        on_file("check --json", &file).complains(1, &["warning"]).json()["first_bad_stage"],
        "TilePrimitiveDispatch"
    );
    on_file("run --on sim", &file)
        .prints(1, &["FAIL", "first B["])
        .complains(1, &["warning", "fallback_on_spread_registers.py:22:"]);
}
