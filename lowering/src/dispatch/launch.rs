//! Scope ids as launch indices.

use super::context::{LaunchParams, flat_index};
use tirx_ir::scope::{Declared, ScopeIds};
use tirx_ir::{Block, DType, Diagnostic, Dim, Expr, Intrinsic, ScopeBinding, Stmt, StmtKind, ThreadTag, Var};

/// The launch of one `T.device_entry()`.
pub(super) struct Launch {
    pub params: LaunchParams,
    ids: ScopeIds,
    warp_in_cta: Var,
}

impl Launch {
    pub fn of(body: &[Stmt]) -> Result<Self, Diagnostic> {
        let ids = ScopeIds::of(body);
        let param =
            |(tag, extent): (ThreadTag, Expr)| (tag, (Var::new(tag.to_string().replace('.', "_"), DType::I32), extent));
        let params = ids.launch_shape()?.into_iter().map(param).collect();
        Ok(Self { params, ids, warp_in_cta: Var::new("warp_id_in_cta", DType::I32) })
    }

    /// Launches `body`, with every scope id bound at its start.
    pub fn around(&self, body: Block, entry: &Stmt, warnings: &mut Vec<Diagnostic>) -> Result<Block, Diagnostic> {
        let mut kernel = Block::from_iter(self.bind_warp_in_cta());
        for Declared { stmt, def } in &self.ids.declared {
            for (var, dim) in def.def_ids.iter().zip(Dim::ALL) {
                let value = self.index(def.scope, dim).map_err(|error| error.at_stmt(stmt.span()))?;
                kernel.push(Stmt::derived(StmtKind::Bind { var: var.clone(), value: value.cast(var.dtype()) }, [stmt]));
            }
        }
        warnings.extend(self.ids.declared.iter().filter_map(|declared| self.reshaped(declared)));
        kernel.extend(body);
        Ok(self.params.iter().rev().fold(kernel, |body, (&tag, (var, extent))| {
            let launch = StmtKind::Launch { var: var.clone(), tag, extent: extent.clone(), body };
            let declares = |declared: &&Declared| hardware_tag(declared.def.scope, dim_of(tag)) == Some(tag);
            let definitions = self.ids.declared.iter().filter(declares).map(|declared| &declared.stmt);
            vec![Stmt::derived(launch, definitions.chain([entry]))]
        }))
    }

    /// That the kernel's ids settle the extent of one that the code of `op` uses.
    pub fn check_inferred(&self, binding: ScopeBinding, op: &Stmt) -> Result<(), Diagnostic> {
        if self.ids.extent(binding).is_some() {
            return Ok(());
        }
        let declaration = match binding {
            ScopeBinding::WarpThread | ScopeBinding::CtaWarp => "`T.lane_id([32])`",
            ScopeBinding::WarpgroupWarp => "`T.warp_id_in_wg([4])`",
            _ => "`T.thread_id_in_wg([128])`, with whole warpgroups in the CTA",
        };
        let message = format!(
            "the code for this op uses `T.{}()`, and the kernel's scope ids do not give its extent ({binding})",
            binding.spelling()
        );
        Err(Diagnostic::error(message).at_stmt(op.span()).help(format!("beside the other ids, declare {declaration}")))
    }

    /// Taking the value from lane 0 tells the CUDA compiler that it is the same in the whole warp.
    fn bind_warp_in_cta(&self) -> Option<Stmt> {
        use ScopeBinding::*;
        let counts_warps = |each: &&Declared| matches!(each.def.scope, CtaWarpgroup | CtaWarp | WarpgroupWarp);
        let users: Vec<_> = self.ids.declared.iter().filter(counts_warps).map(|each| &each.stmt).collect();
        let all_lanes = Expr::int(u32::MAX.into(), DType::U32);
        let warp = flat_index(&self.params, ThreadTag::Thread) / 32;
        let value = Expr::call(Intrinsic::Shuffle, vec![all_lanes, warp, 0.into()]);
        (!users.is_empty()).then(|| Stmt::derived(StmtKind::Bind { var: self.warp_in_cta.clone(), value }, users))
    }

    fn index(&self, binding: ScopeBinding, dim: Dim) -> Result<Expr, Diagnostic> {
        use ScopeBinding::*;
        let spelling = binding.spelling();
        if let Some(tag) = hardware_tag(binding, dim) {
            // A deferred definition that comes first makes the launch one-dimensional.
            let first = self.ids.declared.iter().find(|each| each.def.scope == binding);
            let is_launched = dim == Dim::X || first.is_some_and(|first| first.def.extents.is_some());
            return match self.params.get(&tag).filter(|_| is_launched) {
                Some((var, _)) => Ok(var.expr()),
                None if binding == ClusterCta => Ok(0.into()),
                None => Err(Diagnostic::error(format!("this `T.{spelling}` needs {tag}, which the launch lacks"))
                    .help(format!("the first `T.{spelling}` sets the launch's axes; give them all the same extents"))),
            };
        }
        let thread = || flat_index(&self.params, ThreadTag::Thread);
        Ok(match binding {
            KernelCluster => {
                Expr::call(Intrinsic::SpecialRegister, vec![32.into(), Expr::str(&format!("clusterid.{}", dim.name()))])
            }
            _ if dim != Dim::X => {
                return Err(Diagnostic::error(format!("`T.{spelling}` has only one axis"))
                    .help("declare one id with the product of the extents, and split it with `//` and `%`"));
            }
            ClusterCtaPair => flat_index(&self.params, ThreadTag::ClusterCta) % 2,
            CtaWarpgroup => self.warp_in_cta.expr() / 4,
            WarpgroupWarp => self.warp_in_cta.expr() % 4,
            WarpgroupThread => thread() % 128,
            WarpThread => thread() % 32,
            _ => self.warp_in_cta.expr(),
        })
    }

    /// Ids are bound axis by axis, so a second definition with another shape does not count what it says.
    fn reshaped(&self, Declared { stmt, def }: &Declared) -> Option<Diagnostic> {
        let tag = hardware_tag(def.scope, Dim::X)?;
        let launched = self.ids.extent(def.scope)?;
        let declared = def.extents.clone().unwrap_or_else(|| vec![launched.total.clone()]);
        let differs = |(a, b): (&Expr, &Expr)| a.as_int().zip(b.as_int()).is_some_and(|(a, b)| a != b);
        declared.iter().zip(&launched.axes).any(differs).then(|| {
            let message = format!(
                "this `T.{}` has the extents {declared:?}, but its ids are bound to {tag} and its siblings, launched as {:?}",
                def.scope.spelling(),
                launched.axes
            );
            Diagnostic::warning(message).at_stmt(stmt.span()).help("compute these ids from those of the first definition")
        })
    }
}

/// The hardware index that is the id itself.
fn hardware_tag(binding: ScopeBinding, dim: Dim) -> Option<ThreadTag> {
    match binding {
        ScopeBinding::KernelCta => Some(ThreadTag::Block(dim)),
        ScopeBinding::ClusterCta => Some(ThreadTag::ClusterCta(dim)),
        ScopeBinding::CtaThread => Some(ThreadTag::Thread(dim)),
        _ => None,
    }
}

fn dim_of(tag: ThreadTag) -> Dim {
    let (ThreadTag::ClusterCta(dim)
    | ThreadTag::PreferredClusterCta(dim)
    | ThreadTag::Block(dim)
    | ThreadTag::Thread(dim)) = tag;
    dim
}
