//! The simplest spelling of a layout, and the levels of the thread hierarchy that it spans.

use super::factors::same_value;
use super::{Axis, Layout, LayoutError, LayoutIter};
use crate::ExecScope;
use std::collections::BTreeMap;

impl Axis {
    /// What a thread axis counts, and within what: `laneid` counts the threads of a warp.
    pub fn scopes(self) -> Option<(ExecScope, ExecScope)> {
        use ExecScope::*;
        Some(match self {
            Self::CtaId | Self::Bx | Self::By | Self::Bz => (Cta, Kernel),
            Self::Cbx | Self::Cby | Self::Cbz => (Cta, Cluster),
            Self::WgId => (Warpgroup, Cta),
            Self::WarpId => (Warp, Cta),
            Self::WidInWg => (Warp, Warpgroup),
            Self::Tx => (Thread, Cta),
            Self::TidInWg => (Thread, Warpgroup),
            Self::LaneId => (Thread, Warp),
            Self::Memory | Self::TLane | Self::TCol => return None,
        })
    }

    /// The one axis that counts `unit`s in a `team`, and how far one step of this axis moves along it.
    fn fused(self, unit: ExecScope, team: ExecScope) -> (Self, i64) {
        let threads_in = |scope| match scope {
            ExecScope::Warpgroup => 128,
            ExecScope::Warp => 32,
            _ => 1,
        };
        let flat = [Self::Tx, Self::TidInWg, Self::WarpId].into_iter().find(|axis| axis.scopes() == Some((unit, team)));
        match (flat, self.scopes()) {
            (Some(flat), Some((counted, _))) => (flat, threads_in(counted) / threads_in(unit)),
            _ => (self, 1),
        }
    }
}

impl Layout {
    /// Drops unit extents and zero offsets, and merges neighbours that continue one another.
    pub fn canonicalize(&self) -> Self {
        let mut shard: Vec<LayoutIter> = Vec::new();
        for iter in self.shard.iter().filter(|iter| !iter.extent.is_int(1)) {
            match shard.last_mut() {
                Some(outer) if outer.axis == iter.axis && same_value(&outer.stride, &(&iter.extent * &iter.stride)) => {
                    *outer = LayoutIter::new(&outer.extent * &iter.extent, &iter.stride, iter.axis);
                }
                _ => shard.push(iter.clone()),
            }
        }
        if shard.is_empty() {
            shard.extend(self.shard.first().map(|iter| LayoutIter::new(1, 1, iter.axis)));
        }
        let mut canonical = Self { shard, ..self.clone() };
        canonical.offset.retain(|_, offset| !offset.is_int(0));
        canonical.replica.sort_by_key(|iter| (iter.axis, iter.stride.as_int(), iter.extent.as_int()));
        canonical
    }

    /// Also folds the thread axes into one, as TVM does inside a CUDA target: `warpid` and `laneid` become `tx`.
    pub fn canonicalize_on_cuda(&self) -> Result<Self, LayoutError> {
        let plain = self.canonicalize();
        let Some((unit, team)) = plain.thread_scope()? else { return Ok(plain) };
        let fuse = |iter: &LayoutIter| {
            let (axis, step) = iter.axis.fused(unit, team);
            LayoutIter::new(&iter.extent, &iter.stride * step, axis)
        };
        let (shard, replica) = (plain.shard.iter().map(fuse).collect(), plain.replica.iter().map(fuse).collect());
        let mut fused = Self { shard, replica, offset: BTreeMap::new(), swizzle: self.swizzle };
        for (axis, offset) in &plain.offset {
            let (axis, step) = axis.fused(unit, team);
            fused.shift(axis, &(offset * step));
        }
        Ok(fused.canonicalize())
    }

    /// Whether elements lie one after another in memory, unswizzled and from the start.
    pub fn is_trivial(&self) -> bool {
        self.swizzle.is_none() && self.canonicalize().is_one_run()
    }

    /// Whether it is a swizzle over a trivial layout.
    pub fn is_swizzle(&self) -> bool {
        self.swizzle.is_some() && self.canonicalize().is_one_run()
    }

    pub(super) fn is_one_run(&self) -> bool {
        let dense = self.shard.iter().all(|iter| !iter.axis.is_thread() && iter.stride.is_int(1));
        dense && self.shard.len() <= 1 && self.replica.is_empty() && self.offset.is_empty()
    }

    /// The finest unit that owns elements, and the team that owns them all. None where no shard is on a thread axis.
    pub fn thread_scope(&self) -> Result<Option<(ExecScope, ExecScope)>, LayoutError> {
        if !self.shard.iter().any(|iter| iter.axis.is_thread()) {
            return Ok(None);
        }
        let mut links: Vec<_> = self.axes().into_iter().filter_map(|axis| Some((axis.scopes()?, axis))).collect();
        links.sort();
        links.dedup_by_key(|(scopes, _)| *scopes);
        for pair in links.windows(2) {
            let [((counted, _), outer), ((_, within), inner)] = [pair[0], pair[1]];
            if counted != within {
                return Err(LayoutError(format!(
                    "the thread axes `{inner}` and `{outer}` do not chain: `{inner}` counts within a {within}, but \
                     `{outer}` counts {counted}s"
                )));
            }
        }
        Ok(links.last().zip(links.first()).map(|(inner, outer)| (inner.0.0, outer.0.1)))
    }

    pub fn check_well_formed(&self) -> Result<(), LayoutError> {
        if let Some(swizzle) = self.swizzle {
            if swizzle.atom_len < swizzle.swizzle_len {
                return Err(LayoutError("a swizzle's atom_len must be at least its swizzle_len".into()));
            }
            if swizzle.per_element.saturating_add(swizzle.swizzle_len).saturating_add(swizzle.atom_len) > 30 {
                return Err(LayoutError("a swizzle's three lengths are in bits, and must add up to 30 or less".into()));
            }
        }
        self.thread_scope().map(drop)
    }
}
