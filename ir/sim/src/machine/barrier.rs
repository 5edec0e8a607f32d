//! The barriers of a CTA. Threads that have exited, or that a partial warp lacks, are not waited for.

use super::cluster::Cta;
use super::launch::Launch;
use super::warp::{Wait, Warp};
use crate::program::{Barrier, Mask, Op, WARP, WARPGROUP, lanes};

const WARPS_IN_GROUP: usize = WARPGROUP / WARP;

pub fn release_all<'a>(warps: impl IntoIterator<Item = &'a mut Warp>, wait: Wait) -> bool {
    warps.into_iter().fold(false, |any, warp| warp.release(wait, Mask::MAX) | any)
}

/// What every live thread of these warps waits for, where that is one thing.
fn common_wait(warps: &[Warp]) -> Option<Wait> {
    let wait = warps.iter().find_map(|warp| warp.groups.first())?.wait;
    warps.iter().all(|warp| warp.all_wait(wait)).then_some(wait)
}

impl Cta {
    /// Opens each barrier that is complete. Says whether there was any.
    pub(super) fn open_barriers(&mut self, launch: &Launch) -> bool {
        if common_wait(&self.warps) == Some(Wait::Cta) {
            self.count_votes(launch);
            return release_all(&mut self.warps, Wait::Cta);
        }
        let mut any = false;
        for warps in self.warps.chunks_mut(WARPS_IN_GROUP) {
            let is_whole = warps.iter().filter(|warp| warp.live != 0).count() == WARPS_IN_GROUP;
            match common_wait(warps) {
                Some(wait @ Wait::Warpgroup) => any |= release_all(warps, wait),
                Some(wait @ Wait::Named(_)) if is_whole => any |= release_all(warps, wait),
                _ => {}
            }
        }
        any
    }

    /// Opens a named barrier for warps of different warpgroups, or for all that are left. This is the last resort, so
    /// that warpgroups which use one number each for itself do not mix.
    pub(super) fn open_mixed_barrier(&mut self) -> bool {
        let waits: Vec<_> = self.warps.chunks(1).map(common_wait).collect();
        let live = self.warps.iter().filter(|warp| warp.live != 0).count();
        let is_full =
            |wait: &Wait| waits.iter().filter(|other| **other == Some(*wait)).count() >= WARPS_IN_GROUP.min(live);
        let Some(wait) = waits.iter().flatten().copied().find(|wait| matches!(wait, Wait::Named(_)) && is_full(wait))
        else {
            return false;
        };
        let arrived = self.warps.iter_mut().zip(&waits).filter(|(_, own)| **own == Some(wait));
        release_all(arrived.map(|(warp, _)| warp).take(WARPS_IN_GROUP), wait)
    }

    fn count_votes(&mut self, launch: &Launch) {
        let mut voters = Vec::new();
        let (mut in_all, mut in_any) = (true, false);
        for (at, warp) in self.warps.iter().enumerate() {
            for group in &warp.groups {
                if let Op::Barrier(Barrier::CtaVote { dst, predicate, all }) = launch.code.ops[group.pc] {
                    let votes = warp.get(launch, predicate);
                    in_all &= lanes(group.mask).all(|lane| votes[lane] != 0);
                    in_any |= lanes(group.mask).any(|lane| votes[lane] != 0);
                    voters.push((at, dst, group.mask, all));
                }
            }
        }
        for (at, dst, mask, all) in voters {
            self.warps[at].set(dst, mask, &[if all { in_all } else { in_any }.into(); WARP]);
        }
    }
}
