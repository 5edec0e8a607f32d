//! The variants of `copy_async`.

mod dsmem;
mod ldgsts;
mod tma;

use super::variant::Variant;

pub(super) const VARIANTS: &[Variant] = &[ldgsts::VARIANT, dsmem::VARIANT, tma::AUTO, tma::EXPLICIT];
