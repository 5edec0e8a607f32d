//! The sample kernels built into tirx-explorer.
