//! Lowering, from text to CUDA.

mod cuda;
mod passes;
mod stages;
