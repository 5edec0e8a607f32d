//! Builds IR on a stack of frames.
