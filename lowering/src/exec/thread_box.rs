//! The box of threads that dispatch tracks. Each way of narrowing it gives `None` where TVM keeps the box as it was.

use super::steps::{Bounds, Steps};
use super::{AxisMap, AxisRange};
use std::collections::BTreeMap;
use tirx_ir::scope::LaunchShape;
use tirx_ir::{Axis, Dim, ExecScope, Expr, ScopeBinding, ThreadTag};

const LANES: i128 = 32;
const WARPS_IN_GROUP: i128 = 4;
const GRID_AXES: [Axis; 3] = [Axis::Bx, Axis::By, Axis::Bz];
const CLUSTER_AXES: [Axis; 3] = [Axis::Cbx, Axis::Cby, Axis::Cbz];

/// What one scope id counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Counted {
    pub binding: ScopeBinding,
    /// Which axis of its definition, where that has several.
    pub dim: Option<Dim>,
}

#[derive(Clone, Debug, PartialEq)]
enum Lanes {
    Known(Steps),
    /// One lane, chosen at run time.
    Elected(Expr),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct ThreadBox {
    lanes: Lanes,
    warps: Steps,
    ctas: BTreeMap<Axis, Steps>,
    /// The cluster's extents. Empty where the box spans the grid.
    cluster: Vec<i128>,
}

impl ThreadBox {
    /// Every thread of a launch. A grid whose size is known only at run time counts as one CTA.
    pub fn launched(launch: &LaunchShape) -> Result<Self, String> {
        let extents = |tag: fn(Dim) -> ThreadTag| -> Vec<i128> {
            let given = Dim::ALL.into_iter().filter_map(|dim| launch.get(&tag(dim)));
            given.map(|extent| extent.as_int().map(i128::from)).collect::<Option<_>>().unwrap_or_default()
        };
        let (cluster, threads) = (extents(ThreadTag::ClusterCta), extents(ThreadTag::Thread));
        let threads = threads.into_iter().reduce(i128::saturating_mul).filter(|&threads| threads > 0);
        let threads = threads.ok_or("the number of threads in a CTA is not a known constant")?;
        let (names, ctas) =
            if cluster.is_empty() { (GRID_AXES, extents(ThreadTag::Block)) } else { (CLUSTER_AXES, cluster.clone()) };
        let ctas = match ctas[..] {
            [] | [_] => [(Axis::CtaId, Steps::dense(ctas.iter().product(), 0))].into(),
            _ => names.into_iter().zip(ctas.into_iter().map(|extent| Steps::dense(extent, 0))).collect(),
        };
        Ok(Self { lanes: Lanes::Known(Steps::dense(LANES, 0)), warps: Steps::dense(threads / LANES, 0), ctas, cluster })
    }

    pub fn axes(&self) -> AxisMap {
        let lanes = match &self.lanes {
            Lanes::Known(steps) => (*steps).into(),
            Lanes::Elected(lane) => AxisRange { extent: 1.into(), offset: lane.clone(), stride: 1.into() },
        };
        let ctas = self.ctas.iter().map(|(&axis, &steps)| (axis, steps.into()));
        ctas.chain([(Axis::WarpId, self.warps.into()), (Axis::LaneId, lanes)]).collect()
    }

    /// The scope switch: the inter and the intra axes of an op.
    pub fn split(&self, scope: ExecScope) -> Result<(AxisMap, AxisMap), String> {
        let mut axes = self.axes();
        if scope == ExecScope::Warpgroup {
            let (groups, warps) = self.warpgroups().ok_or_else(|| {
                let (first, last) = (self.warps.offset, self.warps.last());
                format!("warps {first} to {last} are neither whole warpgroups nor a part of one")
            })?;
            axes.remove(&Axis::WarpId);
            axes.extend([(Axis::WgId, groups.into()), (Axis::WidInWg, warps.into())]);
        }
        Ok(axes.into_iter().partition(|(axis, _)| match axis {
            Axis::LaneId => scope == ExecScope::Thread,
            Axis::WarpId | Axis::WidInWg => scope >= ExecScope::Warp,
            _ => scope >= ExecScope::Cta,
        }))
    }

    pub fn elected(self, lane: Expr) -> Self {
        Self { lanes: Lanes::Elected(lane), ..self }
    }

    /// The threads whose id lies within `bounds`.
    pub fn within(&self, id: Counted, bounds: Bounds) -> Option<Self> {
        use ScopeBinding::*;
        let (lanes, warps) = match id.binding {
            KernelCta | ClusterCta => return self.with_ctas(self.cta_axis(id)?, |ctas| ctas.filtered(bounds)),
            ClusterCtaPair => return self.side_of_pair(bounds.single_value().filter(|side| matches!(side, 0 | 1))?),
            KernelCluster => return None,
            _ if id.dim.is_some() => return None,
            WarpThread => (Some(self.known_lanes()?.filtered(bounds)?), self.warps),
            CtaWarp => (None, self.warps.filtered(bounds)?),
            CtaWarpgroup => {
                let (groups, warps) = self.warpgroups().filter(|(_, warps)| warps.extent == WARPS_IN_GROUP)?;
                (None, join_warpgroups(groups.filtered(bounds)?, warps))
            }
            WarpgroupWarp => {
                let (groups, warps) = self.warpgroups().filter(|(groups, _)| groups.extent == 1)?;
                (None, join_warpgroups(groups, warps.filtered(bounds)?))
            }
            CtaThread => {
                let (lanes, warps) = flat_range(self.known_lanes()?, self.warps, bounds)?;
                (Some(lanes), warps)
            }
            WarpgroupThread => {
                let (groups, warps) = self.warpgroups().filter(|(groups, _)| groups.extent == 1)?;
                let (lanes, warps) = flat_range(self.known_lanes()?, warps, bounds)?;
                (Some(lanes), join_warpgroups(groups, warps))
            }
        };
        Some(Self { lanes: lanes.map_or_else(|| self.lanes.clone(), Lanes::Known), warps, ..self.clone() })
    }

    /// The threads whose id leaves `residue` when divided by `modulus`. Only CTA axes take a stride.
    pub fn congruent(&self, id: Counted, modulus: i128, residue: i128) -> Option<Self> {
        self.with_ctas(self.cta_axis(id)?, |ctas| ctas.congruent(modulus, residue))
    }

    pub fn spans_cluster(&self) -> bool {
        !self.cluster.is_empty()
    }

    pub fn is_in_one_warpgroup(&self) -> bool {
        self.warpgroups().is_some_and(|(groups, _)| groups.extent == 1)
    }

    fn known_lanes(&self) -> Option<Steps> {
        match self.lanes {
            Lanes::Known(steps) => Some(steps),
            Lanes::Elected(_) => None,
        }
    }

    /// The warps as warpgroups, and as warps in each of them.
    fn warpgroups(&self) -> Option<(Steps, Steps)> {
        let Steps { extent, offset, .. } = self.warps;
        let (group, first) = (offset / WARPS_IN_GROUP, offset % WARPS_IN_GROUP);
        if first == 0 && extent % WARPS_IN_GROUP == 0 {
            return Some((Steps::dense(extent / WARPS_IN_GROUP, group), Steps::dense(WARPS_IN_GROUP, 0)));
        }
        (first + extent <= WARPS_IN_GROUP).then_some((Steps::dense(1, group), Steps::dense(extent, first)))
    }

    fn cta_axis(&self, id: Counted) -> Option<Axis> {
        let names = match id.binding {
            ScopeBinding::KernelCta if self.cluster.is_empty() => GRID_AXES,
            ScopeBinding::ClusterCta => CLUSTER_AXES,
            _ => return None,
        };
        Some(id.dim.map_or(Axis::CtaId, |dim| names[dim as usize]))
    }

    fn with_ctas(&self, axis: Axis, narrow: impl FnOnce(Steps) -> Option<Steps>) -> Option<Self> {
        let mut narrowed = self.clone();
        narrowed.ctas.insert(axis, narrow(*self.ctas.get(&axis)?)?);
        Some(narrowed)
    }

    /// A side is the parity of the flat rank in the cluster: a box only where one axis alone changes that parity.
    fn side_of_pair(&self, side: i128) -> Option<Self> {
        if self.cluster.len() < 2 {
            return self.with_ctas(Axis::CtaId, |ctas| ctas.congruent(2, side)).filter(|_| !self.cluster.is_empty());
        }
        // After an axis of even extent, each step moves the rank by an even number.
        let odd_axes = 1 + self.cluster.iter().take_while(|&&extent| extent % 2 == 1).count();
        let axes = self.ctas.iter().take(odd_axes);
        let first_rank: i128 = axes.clone().map(|(_, steps)| steps.offset).sum();
        match axes.filter(|(_, steps)| steps.extent > 1 && steps.stride % 2 == 1).collect::<Vec<_>>()[..] {
            [(&axis, _)] => self.with_ctas(axis, |ctas| ctas.congruent(2, side - first_rank)),
            _ => None,
        }
    }
}

fn join_warpgroups(groups: Steps, warps: Steps) -> Steps {
    Steps::dense(groups.extent * warps.extent, groups.offset * WARPS_IN_GROUP + warps.offset)
}

/// The lanes and warps whose flat index lies within `bounds`, where they make a rectangle.
fn flat_range(lanes: Steps, warps: Steps, bounds: Bounds) -> Option<(Steps, Steps)> {
    let touched = warps.within(Bounds {
        low: bounds.low.map(|low| (low - lanes.last() + LANES - 1).div_euclid(LANES)),
        high: bounds.high.map(|high| (high - lanes.offset + LANES - 1).div_euclid(LANES)),
    })?;
    // As in `Steps::filtered`, a missing lower bound overflows in TVM, here for all but lane 0 alone.
    if bounds.low.is_none() && (lanes.last() > 0 || (touched.extent == 1 && touched.offset > 0)) {
        return None;
    }
    if touched.extent == 1 {
        return Some((lanes.within(bounds.shifted(-touched.offset * LANES))?, touched));
    }
    let corners = [touched.offset * LANES + lanes.offset, touched.last() * LANES + lanes.last()];
    corners.into_iter().all(|corner| bounds.contains(corner)).then_some((lanes, touched))
}
