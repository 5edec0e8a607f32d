//! Element types.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ScalarType {
    Void,
    /// A pointer.
    Handle,
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F8E4M3,
    F8E5M2,
    F16,
    BF16,
    F32,
    F64,
}

/// Each type with TVM's name for it and its size in memory, in the order of declaration.
const TYPES: [(ScalarType, &str, u32); 17] = [
    (ScalarType::Void, "void", 0),
    (ScalarType::Handle, "handle", 64),
    (ScalarType::Bool, "bool", 8),
    (ScalarType::I8, "int8", 8),
    (ScalarType::I16, "int16", 16),
    (ScalarType::I32, "int32", 32),
    (ScalarType::I64, "int64", 64),
    (ScalarType::U8, "uint8", 8),
    (ScalarType::U16, "uint16", 16),
    (ScalarType::U32, "uint32", 32),
    (ScalarType::U64, "uint64", 64),
    (ScalarType::F8E4M3, "float8_e4m3fn", 8),
    (ScalarType::F8E5M2, "float8_e5m2", 8),
    (ScalarType::F16, "float16", 16),
    (ScalarType::BF16, "bfloat16", 16),
    (ScalarType::F32, "float32", 32),
    (ScalarType::F64, "float64", 64),
];

impl ScalarType {
    pub fn all() -> impl Iterator<Item = Self> {
        TYPES.iter().map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        TYPES[self as usize].1
    }

    pub fn bits(self) -> u32 {
        TYPES[self as usize].2
    }

    pub fn bytes(self) -> usize {
        self.bits() as usize / 8
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// Signed or unsigned; not `bool`.
    pub fn is_integer(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F8E4M3 | Self::F8E5M2 | Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    /// The least and greatest value of an integer type or of `bool`.
    pub fn integer_range(self) -> Option<(i128, i128)> {
        match self {
            Self::Bool => Some((0, 1)),
            _ if self.is_signed() => Some((-(1 << (self.bits() - 1)), (1 << (self.bits() - 1)) - 1)),
            _ if self.is_unsigned() => Some((0, (1 << self.bits()) - 1)),
            _ => None,
        }
    }
}

impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A scalar type, or a short vector of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct DType {
    pub scalar: ScalarType,
    pub lanes: u16,
}

impl DType {
    pub const VOID: Self = Self::of(ScalarType::Void);
    pub const HANDLE: Self = Self::of(ScalarType::Handle);
    pub const BOOL: Self = Self::of(ScalarType::Bool);
    pub const I32: Self = Self::of(ScalarType::I32);
    pub const I64: Self = Self::of(ScalarType::I64);
    pub const U32: Self = Self::of(ScalarType::U32);
    pub const U64: Self = Self::of(ScalarType::U64);
    pub const F16: Self = Self::of(ScalarType::F16);
    pub const F32: Self = Self::of(ScalarType::F32);
    pub const F64: Self = Self::of(ScalarType::F64);

    pub const fn of(scalar: ScalarType) -> Self {
        Self { scalar, lanes: 1 }
    }

    /// Reads a name such as `float16` or `int32x4`.
    pub fn from_name(name: &str) -> Option<Self> {
        let (scalar, lanes) = match name.rsplit_once('x') {
            Some((scalar, lanes)) => (scalar, lanes.parse().ok().filter(|&lanes| lanes > 0)?),
            None => (name, 1),
        };
        ScalarType::all().find(|candidate| candidate.name() == scalar).map(|scalar| Self { scalar, lanes })
    }

    pub fn with_lanes(self, lanes: u16) -> Self {
        Self { lanes, ..self }
    }

    pub fn element(self) -> Self {
        self.with_lanes(1)
    }

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    pub fn is_float(self) -> bool {
        self.scalar.is_float()
    }

    pub fn is_integer(self) -> bool {
        self.scalar.is_integer()
    }

    /// The size of all lanes together.
    pub fn bytes(self) -> usize {
        self.scalar.bytes() * usize::from(self.lanes)
    }
}

impl From<ScalarType> for DType {
    fn from(scalar: ScalarType) -> Self {
        Self::of(scalar)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vector() { write!(f, "{}x{}", self.scalar, self.lanes) } else { self.scalar.fmt(f) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_back() {
        for scalar in ScalarType::all() {
            for dtype in [DType::of(scalar), DType { scalar, lanes: 4 }] {
                assert_eq!(DType::from_name(&dtype.to_string()), Some(dtype));
            }
        }
        assert_eq!(DType::from_name("float32x0"), None);
    }
}
