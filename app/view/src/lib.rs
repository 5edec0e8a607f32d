//! Display-ready answers about a [`Trace`](tirx_lowering::Trace), shared by the window and the command line.
//!
//! This crate knows nothing of egui or of terminals, and decides nothing: it only arranges what a trace records.

mod dispatch;
mod frame;
mod problems;
mod scope_tree;
mod selection;
mod tensors;
mod text;
mod threads;

pub use dispatch::{DispatchView, Status, VariantGroup};
pub use frame::{FrameField, FunctionFrame};
pub use problems::{Excerpt, Problem};
pub use scope_tree::{Definition, ScopeEdge, ScopeTree};
pub use selection::Selection;
pub use tensors::{Allocator, Role, TensorRow, Tensors};
pub use text::{bytes, count};
pub use threads::{AxisRow, Membership, NoThreads, Threads};
