//! The conformance cases and the samples, as written and as printed.

use crate::{load_text, module};
use std::path::{Path, PathBuf};

/// TVM prints a one-element shared tensor as a scalar variable, which it then reads back as a register.
const PRINTED_WITH_LOSS: &[&str] = &["wait_for_too_many"];

fn entries(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

fn in_project(path: &str) -> Vec<PathBuf> {
    entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path))
}

fn read(path: &Path) -> String {
    std::fs::read_to_string(path).unwrap()
}

#[test]
fn cases_load_where_tvm_parses_them_and_equal_their_printed_form() {
    let files = in_project("lowering/tests/conformance").into_iter().flat_map(|group| entries(&group));
    let cases: Vec<_> = files
        .filter(|path| path.extension().unwrap() == "py" && path.with_extension("expected.json").exists())
        .collect();
    assert!(cases.len() > 70);
    for case in cases {
        let text = read(&case);
        if read(&case.with_extension("expected.json")).contains(r#""stage": "parse""#) {
            let diagnostics = load_text(&text).diagnostics;
            assert!(
                diagnostics.first().is_some_and(|it| it.span.is_some() && it.help.is_some()),
                "{case:?}: {diagnostics:?}"
            );
            continue;
        }
        let is_faithful = !PRINTED_WITH_LOSS.iter().any(|name| case.file_stem().unwrap() == *name);
        assert_eq!(
            module(&text).structural_eq(&module(&read(&case.with_extension("printed.py")))),
            is_faithful,
            "{case:?}"
        );
    }
}

#[test]
fn samples_load() {
    let samples: Vec<_> =
        in_project("samples/kernels").into_iter().filter(|path| path.extension().unwrap() == "py").collect();
    assert!(samples.len() >= 12);
    samples.iter().for_each(|sample| drop(module(&read(sample))));
}
