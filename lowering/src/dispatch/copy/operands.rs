//! The two regions of a copy, and their layouts as plain numbers.

use crate::dispatch::Condition;
use std::cmp::Reverse;
use tirx_ir::arith::simplify;
use tirx_ir::layout::{LayoutError, unflatten};
use tirx_ir::{Axis, Expr, Layout, MemoryScope, Region, TileCall};

#[derive(Clone, Copy)]
pub(crate) struct Operands<'a> {
    pub dst: &'a Region,
    pub src: &'a Region,
}

impl<'a> Operands<'a> {
    pub fn of(call: &'a TileCall) -> Result<Self, Condition> {
        match (call.region("dst"), call.region("src")) {
            (Some(dst), Some(src)) => Ok(Self { dst, src }),
            _ => Err(Condition::new("operands", "two regions of tensors", "a value in place of one")),
        }
    }

    pub fn both(self) -> [&'a Region; 2] {
        [self.dst, self.src]
    }

    /// The operand in `scope` and the other one, where exactly one is.
    pub fn one_in(self, scope: MemoryScope) -> Option<(&'a Region, &'a Region)> {
        match self.both().map(|region| region.tensor.scope == scope) {
            [true, false] => Some((self.dst, self.src)),
            [false, true] => Some((self.src, self.dst)),
            _ => None,
        }
    }

    /// Whether it moves data between two of global memory, shared memory and registers.
    pub fn changes_memory(self) -> bool {
        let [dst, src] = self.both().map(|region| region.tensor.scope);
        dst != src && !(dst.is_shared() && src.is_shared()) && ![dst, src].contains(&MemoryScope::Tmem)
    }

    pub fn route(self) -> String {
        format!("a copy from {} to {}", self.src.tensor.scope, self.dst.tensor.scope)
    }

    pub fn element_bits(self) -> i64 {
        8 * self.src.tensor.dtype.bytes() as i64
    }
}

pub(crate) fn elements(region: &Region) -> Expr {
    simplify(&Expr::product(region.ranges.iter().map(|range| &range.extent)))
}

/// The indices of a region's first element.
pub(crate) fn first_of(region: &Region) -> Vec<Expr> {
    region.ranges.iter().map(|range| range.min.clone()).collect()
}

/// The dimensions that are more than one element long, each with its extent.
pub(crate) fn long_dimensions(region: &Region) -> Vec<(usize, Expr)> {
    region.ranges.iter().map(|range| simplify(&range.extent)).enumerate().filter(|(_, size)| !size.is_int(1)).collect()
}

/// The layout of the region alone, with its thread axes folded into one.
pub(crate) fn sliced(region: &Region) -> Result<Layout, Condition> {
    let name = region.tensor.name();
    let misfit = |found: String| {
        Condition::new("regular region", format!("a region that strides of `{name}` can describe"), found)
    };
    let layout = region.tensor.layout.as_ref().ok_or_else(|| misfit("a tensor with no layout".into()))?;
    let slice = layout.canonicalize_on_cuda().and_then(|layout| layout.slice(&region.tensor.shape, &region.ranges));
    slice.map_err(|error| misfit(format!("that {error}")))?.ok_or_else(|| {
        misfit("one that cuts across the layout's tiles".into()).remedy("start and end the region on a tile boundary")
    })
}

/// Splits `layout` into parts of the sizes of `leader`'s shards, and puts the parts in `order`.
pub(crate) fn follow(layout: &Layout, leader: &Layout, order: &[usize]) -> Result<Layout, LayoutError> {
    let (grouped, separators) = layout.group(&leader.extents())?;
    grouped.permute_by_groups(&separators, order)
}

pub(crate) fn no_common_split(error: LayoutError) -> Condition {
    Condition::new("matching tiles", "two layouts whose extents divide one another", format!("that {error}"))
}

/// A shard whose extent and stride are numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub extent: i64,
    pub stride: i64,
    pub axis: Axis,
}

pub(crate) fn extent_of(steps: &[Step]) -> i64 {
    steps.iter().map(|step| step.extent).product()
}

/// How far the element at a row-major position among `steps` lies from the first.
pub(crate) fn distance(steps: &[Step], position: &Expr) -> Expr {
    let shape: Vec<Expr> = steps.iter().map(|step| step.extent.into()).collect();
    unflatten(position, &shape).into_iter().zip(steps).fold(0.into(), |sum, (index, step)| sum + index * step.stride)
}

pub(crate) fn steps(layout: &Layout) -> Option<Vec<Step>> {
    let step = |iter: &tirx_ir::LayoutIter| {
        Some(Step {
            extent: iter.extent.as_int().filter(|&size| size > 0)?,
            stride: iter.stride.as_int()?,
            axis: iter.axis,
        })
    };
    layout.shard.iter().map(step).collect()
}

pub(crate) fn constant_steps(layout: &Layout, region: &Region) -> Result<Vec<Step>, Condition> {
    steps(layout).ok_or_else(|| {
        let (extents, strides): (Vec<_>, Vec<_>) = layout.shard.iter().map(|iter| (&iter.extent, &iter.stride)).unzip();
        let needed =
            format!("strides and positive extents of `{}` that are known at compile time", region.tensor.name());
        Condition::new("constant strides", needed, format!("extents {extents:?} with strides {strides:?}"))
            .remedy("let only the tensor's first dimension be symbolic")
    })
}

/// Thread axes first, and within each kind the largest stride first.
pub(crate) fn falling_order(steps: &[Step]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..steps.len()).collect();
    order.sort_by_key(|&at| (!steps[at].axis.is_thread(), Reverse(steps[at].stride)));
    order
}

pub(crate) fn memory_offset(layout: &Layout) -> Expr {
    layout.offset.get(&Axis::Memory).cloned().unwrap_or_else(|| 0.into())
}

pub(crate) fn exprs(numbers: &[i64]) -> Vec<Expr> {
    numbers.iter().map(|&number| number.into()).collect()
}
