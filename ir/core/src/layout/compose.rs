//! New layouts from old: tiling, permuting, and changing the element size.

use super::factors::exact_quotient;
use super::{Axis, Layout, LayoutError, LayoutIter, Swizzle};
use crate::Expr;
use crate::arith::simplify;

impl Layout {
    /// What one thread sees: the layout without its thread axes.
    pub fn storage(&self) -> Self {
        let mut storage = self.clone();
        storage.shard.retain(|iter| !iter.axis.is_thread());
        storage.replica.retain(|iter| !iter.axis.is_thread());
        storage.offset.retain(|axis, _| !axis.is_thread());
        storage
    }

    /// Repeats this layout of an `inner_shape` tile over an `outer_shape` grid. `outer` steps in whole tiles.
    pub fn tile(&self, outer: &Self, outer_shape: &[Expr], inner_shape: &[Expr]) -> Result<Self, LayoutError> {
        if outer_shape.len() != inner_shape.len() {
            return Err(LayoutError(format!("the grid {outer_shape:?} and the tile {inner_shape:?} differ in rank")));
        }
        if outer.swizzle.is_some() {
            return Err(LayoutError("only the inner layout of a tiling may be swizzled".into()));
        }
        let (tile, in_tile) = self.fitted_to(inner_shape).canonicalize().group(inner_shape)?;
        let (grid, in_grid) = outer.canonicalize().group(outer_shape)?;
        let in_whole_tiles = |iter: &LayoutIter| match tile.shard.iter().any(|inner| inner.axis == iter.axis) {
            true => LayoutIter::new(&iter.extent, simplify(&(&iter.stride * tile.span(iter.axis))), iter.axis),
            false => iter.clone(),
        };
        let mut tiled = Self { shard: Vec::new(), ..tile.clone() };
        for (outside, inside) in in_grid.windows(2).zip(in_tile.windows(2)) {
            tiled.shard.extend(grid.shard[outside[0]..outside[1]].iter().map(in_whole_tiles));
            tiled.shard.extend_from_slice(&tile.shard[inside[0]..inside[1]]);
        }
        tiled.replica.extend(grid.replica);
        grid.offset.iter().for_each(|(&axis, offset)| tiled.shift(axis, offset));
        Ok(tiled.canonicalize())
    }

    /// Repeats this layout of a `current_shape` tile, row-major, until it covers `shape`.
    pub fn tile_to(&self, shape: &[Expr], current_shape: &[Expr]) -> Result<Self, LayoutError> {
        if shape.len() != current_shape.len() || current_shape.iter().any(|extent| extent.is_int(0)) {
            return Err(LayoutError(format!("tiles of {current_shape:?} cannot cover {shape:?}")));
        }
        let grid: Vec<_> = shape.iter().zip(current_shape).map(|(whole, tile)| whole / tile).collect();
        self.tile(&Self::row_major(&grid), &grid, current_shape)
    }

    /// Reorders the shards: the new shard `i` is the old shard `order[i]`.
    pub fn permute_dims(&self, order: &[usize]) -> Result<Self, LayoutError> {
        self.permute_by_groups(&(0..=self.shard.len()).collect::<Vec<_>>(), order)
    }

    /// Reorders the groups that [`Self::group`] made.
    pub fn permute_by_groups(&self, separators: &[usize], order: &[usize]) -> Result<Self, LayoutError> {
        if separators.first() != Some(&0) || separators.last() != Some(&self.shard.len()) || !separators.is_sorted() {
            return Err(LayoutError(format!("{separators:?} must rise from 0 to the {} shards", self.shard.len())));
        }
        let groups = separators.len() - 1;
        if order.len() != groups || !(0..groups).all(|group| order.contains(&group)) {
            return Err(LayoutError(format!("{order:?} must name each of the {groups} dimensions once")));
        }
        let shard = order.iter().flat_map(|&group| &self.shard[separators[group]..separators[group + 1]]);
        Ok(Self { shard: shard.cloned().collect(), ..self.clone() })
    }

    /// For elements `count` times as small. As in TVM, every shard's stride grows, and no offset does.
    pub fn unpack(&self, count: i64) -> Result<Self, LayoutError> {
        let swizzle = self.resized_swizzle(count, u32::checked_add)?;
        let widened = self.shard.iter().map(|iter| LayoutIter::new(&iter.extent, &iter.stride * count, iter.axis));
        Ok(Self { shard: widened.chain([LayoutIter::new(count, 1, Axis::Memory)]).collect(), swizzle, ..self.clone() })
    }

    /// For elements `count` times as large. As in TVM, every shard's stride shrinks, and no offset does.
    pub fn pack(&self, count: i64) -> Result<Self, LayoutError> {
        let swizzle = self.resized_swizzle(count, u32::checked_sub)?;
        let run = self.shard.split_last().filter(|(last, _)| last.stride.is_int(1) && !last.axis.is_thread());
        let packed = run.and_then(|(last, rest)| {
            let last = LayoutIter::new(exact_quotient(&last.extent, &count.into())?, 1, last.axis);
            Some(rest.iter().map(|it| LayoutIter::new(&it.extent, &it.stride / count, it.axis)).chain([last]).collect())
        });
        let misfit =
            || LayoutError(format!("the last shard must be a run of memory, a multiple of {count} elements long"));
        Ok(Self { shard: packed.ok_or_else(misfit)?, swizzle, ..self.clone() })
    }

    fn resized_swizzle(&self, count: i64, resize: fn(u32, u32) -> Option<u32>) -> Result<Option<Swizzle>, LayoutError> {
        if count < 1 {
            return Err(LayoutError(format!("an element cannot have {count} parts")));
        }
        let Some(swizzle) = self.swizzle else { return Ok(None) };
        let fits = |bits: &u32| count.count_ones() == 1 && bits + swizzle.swizzle_len + swizzle.atom_len <= 30;
        match resize(swizzle.per_element, count.ilog2()).filter(fits) {
            Some(per_element) => Ok(Some(Swizzle { per_element, ..swizzle })),
            None => Err(LayoutError(format!(
                "a swizzle of {}-element chunks cannot be resized by {count}",
                swizzle.chunk()
            ))),
        }
    }
}
