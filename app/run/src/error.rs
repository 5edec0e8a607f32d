//! Why a run gave no verdict.

use tirx_ir::Diagnostic;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The request is wrong: an input, a setting or a stage.
    #[error("{0}")]
    Usage(Diagnostic),
    /// This machine lacks something: a driver, NVRTC or its headers.
    #[error("{0}")]
    Unavailable(Diagnostic),
    /// The kernel cannot be lowered, compiled or launched. Never empty.
    #[error("{}", .0[0])]
    Refused(Vec<Diagnostic>),
    /// The kernel started and did not finish.
    #[error("{diagnostic}")]
    Fault {
        diagnostic: Box<Diagnostic>,
        /// `out_of_bounds`, `misaligned` or `deadlock`, where the simulator found one.
        hazard: Option<&'static str>,
    },
    #[error("the run was cancelled")]
    Cancelled,
}

impl Error {
    /// What to show. Never empty.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        match self {
            Self::Usage(diagnostic) | Self::Unavailable(diagnostic) => vec![diagnostic.clone()],
            Self::Fault { diagnostic, .. } => vec![(**diagnostic).clone()],
            Self::Refused(diagnostics) => diagnostics.clone(),
            Self::Cancelled => vec![Diagnostic::error(self.to_string())],
        }
    }

    pub(crate) fn usage(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Usage(Diagnostic::error(message).help(help))
    }

    pub(crate) fn unavailable(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Unavailable(Diagnostic::error(message).help(help))
    }

    pub(crate) fn refused(diagnostic: Diagnostic) -> Self {
        Self::Refused(vec![diagnostic])
    }
}
