//! Errors and warnings, with their places.

use crate::{SourceSpan, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Warning,
    Error,
}

/// Something to tell the user: what is wrong, where, and what to do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub span: Option<Span>,
    /// Other places that take part, each with its role.
    pub labels: Vec<(Span, String)>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), span: None, labels: Vec::new(), help: None }
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Sets the place, unless a more precise one is already known.
    pub fn at(mut self, span: Span) -> Self {
        self.span.get_or_insert(span);
        self
    }

    /// Places the diagnostic at a statement, and points at the calls that inlined it.
    pub fn at_stmt(self, span: Option<&SourceSpan>) -> Self {
        match span {
            Some(span) if self.span.is_none() => {
                span.call_sites().iter().fold(self.at(span.written), |this, &call| this.label(call, "inlined here"))
            }
            _ => self,
        }
    }

    pub fn label(mut self, span: Span, role: impl Into<String>) -> Self {
        self.labels.push((span, role.into()));
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}
