//! Asking the user's Python about its environment. Nothing in the current directory is run or imported.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// That of the active virtual environment, or else the first on the `PATH`.
pub fn active() -> Option<PathBuf> {
    let inside = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };
    let of_environment = variable("VIRTUAL_ENV").map(|prefix| prefix.join(inside)).filter(|path| path.is_file());
    of_environment.or_else(|| on_path("python3")).or_else(|| on_path("python"))
}

/// The lines that a script prints, in isolated mode; none where it cannot be run.
pub fn ask(python: &Path, script: &str) -> Vec<String> {
    let output = Command::new(python).args(["-I", "-c", script]).stdin(Stdio::null()).output();
    output
        .map(|output| String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect())
        .unwrap_or_default()
}

/// An environment variable that holds an absolute path.
pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

pub(crate) fn on_path(program: &str) -> Option<PathBuf> {
    let (path, name) = (env::var_os("PATH")?, format!("{program}{}", env::consts::EXE_SUFFIX));
    env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(&name))
        .find(|path| path.is_file())
}
