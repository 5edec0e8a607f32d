//! Lowering, from text to CUDA.

mod copy;
mod context;
mod cuda;
mod dispatch;
mod exec;
mod hints;
mod matrix;
mod own_variants;
mod passes;
mod reach;
mod stages;
mod tma;
