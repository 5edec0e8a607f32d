//! Variants that TVM does not have. Each wins only where `dispatch=` names it.

mod workspace;

/// Declares each module, and lists its `VARIANT`.
macro_rules! register {
    ($($file:ident,)*) => {
        $(mod $file;)*
        pub(super) const VARIANTS: &[super::variant::Variant] = &[$($file::VARIANT),*];
    };
}

register! {
    staged,
    two_level,
}
