//! Fonts, icon and syntax definitions of tirx-explorer.
