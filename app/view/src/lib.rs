//! Display-ready answers about a Trace, shared by the window and the command line.
