//! Reads TVMScript into TIRx, with no Python installed.
