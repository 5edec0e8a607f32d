//! A descriptor, and the instructions that walk a region with it.

use super::keywords::Keywords;
use super::proof::times;
use crate::dispatch::context::DispatchContext;
use tirx_ir::intrinsics::tensor_map::TensorMap;
use tirx_ir::{Expr, ScalarType, Tensor};

/// One dimension of a descriptor.
#[derive(Clone)]
pub(super) struct Dimension {
    pub size: Expr,
    /// In bytes.
    pub stride: Expr,
    /// Where the region starts.
    pub start: Expr,
    /// How much of it the region covers.
    pub extent: Expr,
    /// The box has one element of it, and an instruction is issued for each step.
    pub is_walked: bool,
}

#[derive(Clone)]
pub(super) struct Plan {
    /// The global one.
    pub tensor: Tensor,
    /// Bytes from the start of its memory to its first element.
    pub base: Expr,
    /// May be wider than the tensor's.
    pub element: ScalarType,
    /// Innermost first, in the order of shared memory.
    pub dimensions: Vec<Dimension>,
    pub shared_start: Expr,
    pub swizzle: u8,
    /// What a larger box would have broken.
    pub limited_by: Option<String>,
}

impl Dimension {
    pub fn box_size(&self) -> Expr {
        if self.is_walked { 1.into() } else { self.extent.clone() }
    }
}

impl Plan {
    pub fn element_bytes(&self) -> i64 {
        self.element.bytes() as i64
    }

    pub fn swizzle_bytes(&self) -> Option<i64> {
        (self.swizzle > 0).then(|| 16 << self.swizzle)
    }

    pub fn box_bytes(&self) -> Expr {
        self.dimensions.iter().fold(self.element_bytes().into(), |bytes, each| times(&bytes, each.box_size()))
    }

    pub fn issues(&self) -> Expr {
        self.dimensions.iter().filter(|each| each.is_walked).fold(1.into(), |count, each| times(&count, &each.extent))
    }

    pub fn descriptor(&self, keywords: &Keywords) -> TensorMap {
        let each = |part: fn(&Dimension) -> Expr| self.dimensions.iter().map(part);
        TensorMap {
            element: self.element,
            rounds_to_tf32: keywords.rounds_to_tf32,
            dims: each(|dimension| dimension.size.clone()).collect(),
            strides: each(|dimension| dimension.stride.clone()).skip(1).collect(),
            box_dims: each(Dimension::box_size).collect(),
            steps: each(|_| 1.into()).collect(),
            swizzle: self.swizzle,
            l2_promotion: keywords.l2_promotion,
            fills_nan: keywords.fills_nan,
        }
    }

    /// Outermost first, as tensors are written.
    pub fn shown_box(&self) -> String {
        self.dimensions.iter().rev().map(|each| each.box_size().to_string()).collect::<Vec<_>>().join(" × ")
    }

    pub fn record_choices(&self, context: &mut DispatchContext) {
        let swizzle = self.swizzle_bytes().map_or("none".into(), |bytes| format!("{bytes} bytes"));
        let is_widened = self.element != self.tensor.dtype.scalar;
        let widened = format!("{} elements are joined, so that the box keeps within its limits", self.tensor.dtype);
        context.chose("box", self.shown_box(), self.limited_by.clone());
        context.chose("element type", self.element, is_widened.then_some(widened));
        context.chose("swizzle", swizzle, None);
        context.chose("instructions", self.issues(), None);
        context.chose("bytes an instruction", self.box_bytes(), None);
    }
}
