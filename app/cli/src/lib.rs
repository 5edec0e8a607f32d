//! Explore, lower and run TIRx GPU kernels.
