//! Trying the variants of one op.

use super::context::{Callback, DispatchContext, LaunchParams};
use super::variant::{Refusal, Variant};
use super::{Candidate, Condition, Decision, Outcome};
use crate::Arch;
use crate::exec::ExecContext;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use tirx_ir::{Block, Expr, Range, ScopeBinding, Stmt, TileCall, TileOp, Var};

/// An op, and what is known where it stands.
pub(super) struct Site<'a> {
    pub stmt: &'a Stmt,
    pub call: &'a TileCall,
    pub target: Arch,
    pub context: &'a ExecContext,
    pub launch_params: &'a LaunchParams,
    pub var_range_map: &'a [(Var, Range)],
}

/// What the winner gives.
pub(super) struct Built {
    pub code: Block,
    pub callbacks: Vec<Callback>,
    pub deferred_ids: BTreeSet<ScopeBinding>,
}

/// By falling priority, then by name.
pub(super) fn variants_of<'a>(families: &[&'a [Variant]], op: TileOp) -> Vec<&'a Variant> {
    let mut variants: Vec<_> = families.iter().copied().flatten().filter(|each| each.ops.contains(&op)).collect();
    variants.sort_by_key(|variant| (Reverse(variant.priority), variant.name));
    variants
}

pub(super) fn dispatch(
    families: &[&[Variant]],
    site: &Site,
    shared_state: &mut BTreeMap<String, Expr>,
) -> (Decision, Option<Built>) {
    let mut decision = Decision {
        stmt: site.stmt.clone(),
        op: site.call.op,
        context: site.context.clone(),
        forced: site.call.dispatch.clone(),
        candidates: Vec::new(),
        choices: Vec::new(),
        callbacks: Vec::new(),
        warnings: Vec::new(),
    };
    let (mut built, mut settled) = (None, false);
    for variant in variants_of(families, site.call.op) {
        let mut state = shared_state.clone();
        let mut context = site.context_for_variant(&mut state);
        let result = match &decision.forced {
            Some(forced) if forced != variant.name => Err(Outcome::Excluded),
            _ if settled => Err(Outcome::NotReached),
            _ => attempt(variant, site.call, &mut context),
        };
        let DispatchContext { met, choices, warnings, callbacks, deferred_ids, .. } = context;
        let outcome = result.map_or_else(
            |outcome| outcome,
            |code| {
                decision.choices = choices;
                decision.warnings = warnings.into_iter().map(|warning| warning.at_stmt(site.stmt.span())).collect();
                decision.callbacks = Vec::from_iter(callbacks.iter().map(Callback::kind).collect::<BTreeSet<_>>());
                built = Some(Built { code, callbacks, deferred_ids: deferred_ids.into_inner() });
                *shared_state = state;
                Outcome::Chosen
            },
        );
        // Past a variant that is missing or broken here, the next one might win where in TVM it would not.
        settled |= matches!(outcome, Outcome::Chosen | Outcome::NotModelled(_) | Outcome::Crashed(_));
        let Variant { name, priority, summary, force_only, .. } = *variant;
        let (variant, summary) = (name.into(), summary.into());
        decision.candidates.push(Candidate { variant, priority, summary, force_only, met, outcome });
    }
    (decision, built)
}

fn attempt(variant: &Variant, call: &TileCall, context: &mut DispatchContext) -> Result<Block, Outcome> {
    if variant.force_only {
        let keyword = format!("`dispatch=\"{}\"`", variant.name);
        let found = if call.dispatch.is_some() { &keyword } else { "no `dispatch=`" };
        let forced = Condition::new("forced", &keyword, found);
        context.require(call.dispatch.is_some(), forced).map_err(Outcome::Rejected)?;
    }
    match catch_unwind(AssertUnwindSafe(|| (variant.lower)(call, context))) {
        Ok(Ok(code)) => Ok(code),
        Ok(Err(Refusal::Rejected(condition))) => Err(Outcome::Rejected(condition)),
        Ok(Err(Refusal::Declined(condition))) => Err(Outcome::Declined(condition)),
        Ok(Err(Refusal::NotModelled(why))) => Err(Outcome::NotModelled(why)),
        Err(panic) => Err(Outcome::Crashed(crate::panic_message(&*panic).into())),
    }
}

impl<'a> Site<'a> {
    fn context_for_variant(&self, shared_state: &'a mut BTreeMap<String, Expr>) -> DispatchContext<'a> {
        DispatchContext {
            target: self.target,
            scope_kind: self.call.scope,
            launch_params: self.launch_params,
            var_range_map: self.var_range_map,
            inter: &self.context.inter,
            intra: &self.context.intra,
            callbacks: Vec::new(),
            shared_state,
            deferred_ids: Default::default(),
            met: Vec::new(),
            choices: Vec::new(),
            warnings: Vec::new(),
        }
    }
}
