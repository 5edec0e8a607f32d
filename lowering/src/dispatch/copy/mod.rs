//! The variants of `copy`. `docs/copy.md` lists their conditions.

mod cache_hints;
mod conditions;
mod fallback;
mod faults;
mod forced;
mod global_shared;
mod ldstmatrix;
mod operands;
mod registers;
mod transfer;
mod vec_auto;
mod width;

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
