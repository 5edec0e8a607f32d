//! Tile-op dispatch: which variant supplies the code of each op, and why.

mod context;
mod decision;
mod variant;

pub use decision::{CallbackKind, Candidate, Choice, Condition, Decision, Outcome};

use crate::passes::PassContext;
use tirx_ir::{Diagnostic, Function, Module};

/// The name of the stage that dispatch makes.
pub const PASS_NAME: &str = "TilePrimitiveDispatch";

pub(crate) fn run(_module: &Module, _context: &mut PassContext) -> Result<Vec<Function>, Diagnostic> {
    Err(Diagnostic::error("dispatch is not available"))
}
