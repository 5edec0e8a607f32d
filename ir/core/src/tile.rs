//! Tile ops: operations on whole regions, done by a team of threads.

use crate::{AttrValue, Attrs, ExecScope, Expr, Region, Tensor};
use std::collections::BTreeMap;
use std::fmt;

macro_rules! tile_ops {
    ($($op:ident $name:literal [$($param:literal)*])*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum TileOp { $($op),* }

        impl TileOp {
            pub const ALL: &[Self] = &[$(Self::$op),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$op => $name),* }
            }

            /// TVM's names for the arguments, in order.
            pub fn parameters(self) -> &'static [&'static str] {
                match self { $(Self::$op => &[$($param),*]),* }
            }
        }
    };
}

tile_ops! {
    Copy "copy" ["dst" "src"]
    CopyAsync "copy_async" ["dst" "src"]
    PermuteLayout "permute_layout" ["dst" "src"]
    Gemm "gemm" ["D" "A" "B" "C" "transpose_A" "transpose_B" "alpha" "beta"]
    GemmAsync "gemm_async" ["C" "A" "B" "SFA" "SFB" "transA" "transB" "accum"]
    Zero "zero" ["dst" "src"]
    Fill "fill" ["dst" "value"]
    Memset "memset" ["dst" "value"]
    Cast "cast" ["dst" "src"]
    Reciprocal "reciprocal" ["dst" "src"]
    Silu "silu" ["dst" "src"]
    Sqrt "sqrt" ["dst" "src" "bias" "scale"]
    Exp "exp" ["dst" "src" "bias" "scale"]
    Exp2 "exp2" ["dst" "src" "bias" "scale"]
    Log2 "log2" ["dst" "src" "bias" "scale"]
    Add "add" ["dst" "src1" "src2"]
    Sub "sub" ["dst" "src1" "src2"]
    Mul "mul" ["dst" "src1" "src2"]
    Fdiv "fdiv" ["dst" "src1" "src2"]
    Maximum "maximum" ["dst" "src1" "src2"]
    Minimum "minimum" ["dst" "src1" "src2"]
    Fma "fma" ["dst" "src" "scale" "bias"]
    Sum "sum" ["dst" "src" "axes" "accum"]
    Max "max" ["dst" "src" "axes" "accum"]
    Min "min" ["dst" "src" "axes" "accum"]
    Select "select" ["dst" "true_value" "false_value" "pred"]
    BinaryReduce "binary_reduce" [
        "binary_output" "reduce_output" "binary_input1" "binary_input2" "binary_op" "reduce_op" "reduce_axes"
    ]
    UnaryReduce "unary_reduce" [
        "unary_output" "reduce_output" "unary_input" "unary_op" "reduce_op" "bias" "scale" "reduce_axes"
    ]
    BinaryChain "binary_chain" ["output" "data" "operand0" "operand1" "op0" "op1" "reverse1"]
    ReduceNegate "reduce_negate" ["output" "input" "reduce_op" "reduce_axes" "accum"]
}

impl TileOp {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|op| op.name() == name)
    }

    pub fn is_reduction(self) -> bool {
        matches!(self, Self::Sum | Self::Max | Self::Min)
    }

    pub fn is_elementwise(self) -> bool {
        (Self::Zero..=Self::Fma).contains(&self)
    }
}

impl fmt::Display for TileOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TileArg {
    Region(Region),
    /// A scalar, a flag, a list of axes, or `None` for an operand left out.
    Value(AttrValue),
    /// A plain Python integer as the value of `fill`. TVM makes no expression of it, and dispatch then refuses it.
    Unconverted(AttrValue),
    /// `select`'s predicate over an element's indices.
    Lambda(Vec<crate::Var>, Expr),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TileCall {
    pub op: TileOp,
    pub scope: ExecScope,
    /// One for each of [`TileOp::parameters`], defaults filled in: an in-place op has its `dst` as `src`.
    pub args: Vec<TileArg>,
    pub workspace: BTreeMap<String, Tensor>,
    /// The remaining keywords.
    pub config: Attrs,
    /// The variant forced by `dispatch=`.
    pub dispatch: Option<String>,
}

impl TileCall {
    pub fn arg(&self, parameter: &str) -> Option<&TileArg> {
        self.args.get(self.op.parameters().iter().position(|&name| name == parameter)?)
    }

    pub fn region(&self, parameter: &str) -> Option<&Region> {
        match self.arg(parameter)? {
            TileArg::Region(region) => Some(region),
            _ => None,
        }
    }

    pub fn value(&self, parameter: &str) -> Option<&AttrValue> {
        match self.arg(parameter)? {
            TileArg::Value(value) | TileArg::Unconverted(value) => Some(value),
            _ => None,
        }
    }

    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        self.args.iter().filter_map(|arg| if let TileArg::Region(region) = arg { Some(region) } else { None })
    }
}
