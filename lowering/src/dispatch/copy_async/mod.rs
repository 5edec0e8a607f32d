//! The variants of `copy_async`.

mod tma;

use super::variant::Variant;

pub(super) const VARIANTS: &[Variant] = &[tma::AUTO, tma::EXPLICIT];
