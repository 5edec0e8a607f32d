//! Lowering, from text to CUDA.

mod copy;
mod cuda;
mod dispatch;
mod exec;
mod passes;
mod stages;
mod tma;
