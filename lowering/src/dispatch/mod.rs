//! Tile-op dispatch: which variant supplies the code of each op, and why.

mod conditions;
mod context;
mod copy;
mod copy_async;
mod decision;
mod elementwise;
mod host;
mod launch;
mod not_modelled;
mod pass;
mod reduction;
mod refusal;
mod regions;
mod registry;
mod variant;

pub use decision::{CallbackKind, Candidate, Choice, Condition, Decision, Outcome};
pub(crate) use pass::run;

use variant::Variant;

/// The name of the stage that dispatch makes.
pub const PASS_NAME: &str = "TilePrimitiveDispatch";

/// Every variant of every op.
const FAMILIES: &[&[Variant]] = &[copy::VARIANTS, copy_async::VARIANTS, elementwise::VARIANTS, reduction::VARIANTS, not_modelled::VARIANTS];
