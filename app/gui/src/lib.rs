//! The window of tirx-explorer.
