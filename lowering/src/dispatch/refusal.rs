//! What the user is told when no variant supplies an op's code.

use super::headline::TVM_ENGINE;
use super::registry::variants_of;
use super::variant::Family;
use super::{Candidate, Decision, Outcome};
use tirx_ir::{Diagnostic, TileOp};

pub(super) fn explain(decision: &Decision, families: &[Family]) -> Diagnostic {
    let op = decision.op;
    if decision.candidates.is_empty() {
        return no_variants(op, families);
    }
    if let Some(error) = decision.candidates.iter().find_map(|candidate| stopped_at(op, candidate)) {
        return error;
    }
    match &decision.forced {
        Some(forced) if decision.runner_up().is_none() => {
            let names: Vec<_> = decision.candidates.iter().map(|candidate| candidate.variant.as_str()).collect();
            Diagnostic::error(format!("`{op}` has no variant named {forced:?}"))
                .help(format!("leave `dispatch=` out, or name one of {}", names.join(", ")))
        }
        _ => all_rejected(decision),
    }
}

fn no_variants(op: TileOp, families: &[Family]) -> Diagnostic {
    let help = match op {
        TileOp::Memset => "use `fill` or `zero`".into(),
        TileOp::Minimum | TileOp::Select => "write it as a loop over the elements".into(),
        _ => {
            let available = TileOp::ALL.iter().filter(|&&op| !variants_of(families, op).is_empty());
            format!("compose it from {}", available.map(|op| op.name()).collect::<Vec<_>>().join(", "))
        }
    };
    Diagnostic::error(format!("TVM declares `{op}`, but has no variant of it for CUDA")).help(help)
}

fn stopped_at(op: TileOp, candidate: &Candidate) -> Option<Diagnostic> {
    let name = &candidate.variant;
    match &candidate.outcome {
        Outcome::NotModelled(why) => Some(
            Diagnostic::error(format!("TVM may lower this `{op}` with `{name}`, which is not modelled here: {why}"))
                .help(format!("this says nothing against the kernel; the later stages need {TVM_ENGINE}")),
        ),
        Outcome::Crashed(why) => Some(
            Diagnostic::error(format!("internal error in the `{name}` variant of `{op}`: {why}"))
                .help("this is a bug in tirx-explorer; please report it with the file"),
        ),
        _ => None,
    }
}

fn all_rejected(decision: &Decision) -> Diagnostic {
    let nearest = decision.runner_up().map(|nearest| &nearest.variant);
    let is_in_the_running =
        |each: &&Candidate| !(each.force_only || each.other_architecture) || Some(&each.variant) == nearest;
    let tried: Vec<_> = decision.candidates.iter().filter(is_in_the_running).collect();
    let (op, scope) = (decision.op, decision.context.scope);
    let mut message = match &decision.forced {
        Some(_) => format!("the variant that `dispatch=` names does not take this `{op}` at {scope} scope"),
        None => format!("no variant takes this `{op}` at {scope} scope"),
    };
    for candidate in &tried {
        message.extend(candidate.unmet().map(|condition| format!("\n  `{}` {condition}", candidate.variant)));
    }
    if let Some(why) = &decision.context.untracked {
        message += &format!("\n  inter and intra are not tracked here: {why}");
    }
    // The variant that got furthest is most likely the one that the author meant.
    let remedies = tried.iter().filter_map(|candidate| Some((candidate.met.len(), candidate.unmet()?.remedy.clone()?)));
    let help = remedies.max_by_key(|(met, _)| *met).map(|(_, remedy)| remedy);
    Diagnostic::error(message).help(help.unwrap_or_else(|| "change the op to meet one variant's condition".into()))
}
