//! The variants of `copy`. `docs/copy.md` lists their conditions.

mod cache_hints;
pub(super) mod conditions;
mod fallback;
pub(super) mod faults;
mod forced;
pub(super) mod global_shared;
mod ldstmatrix;
pub(super) mod operands;
mod registers;
pub(super) mod transfer;
mod vec_auto;
pub(super) mod width;

use super::variant::Variant;

pub(super) const VARIANTS: &[Variant] = &[
    forced::variant::<16>("vec_16b"),
    forced::variant::<32>("vec_32b"),
    forced::variant::<64>("vec_64b"),
    forced::variant::<128>("vec_128b"),
    forced::variant::<256>("vec_256b"),
    ldstmatrix::VARIANT,
    vec_auto::VARIANT,
    fallback::VARIANT,
];
