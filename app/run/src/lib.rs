//! Runs a lowering stage on the simulator or a GPU, and judges the result.
