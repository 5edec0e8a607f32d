//! Lowering, from text to CUDA.

mod cuda;
mod dispatch;
mod exec;
mod passes;
mod stages;
