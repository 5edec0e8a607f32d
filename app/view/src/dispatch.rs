//! Which variant a tile op got, and why not the others.

use crate::text::line_of;
use tirx_ir::{ExecScope, StmtId, TileOp};
use tirx_lowering::Trace;
use tirx_lowering::dispatch::{CallbackKind, Candidate, Choice, Condition, Decision, Outcome};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DispatchView {
    pub stmt: StmtId,
    pub line: Option<usize>,
    pub op: TileOp,
    pub scope: ExecScope,
    /// The name given by `dispatch=`.
    pub forced: Option<String>,
    /// The winner, then the variants that failed on their merits, then those that never had a chance.
    pub variants: Vec<VariantGroup>,
    pub choices: Vec<Choice>,
    pub callbacks: Vec<CallbackKind>,
}

/// Variants that met one fate for one reason.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VariantGroup {
    pub names: Vec<String>,
    pub status: Status,
    /// Why; for the winner, what its code does.
    pub reason: String,
    pub remedy: Option<String>,
    /// The winner's conditions.
    pub met: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Chosen,
    NotModelled,
    Crashed,
    Declined,
    Rejected,
    /// Rejected because `dispatch=` does not name it.
    OnRequest,
    Excluded,
    NotReached,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Chosen => "chosen",
            Self::NotModelled => "not modelled",
            Self::Crashed => "crashed",
            Self::Declined => "declined",
            Self::Rejected | Self::OnRequest => "rejected",
            Self::Excluded => "excluded",
            Self::NotReached => "not reached",
        }
    }
}

impl DispatchView {
    /// Every tile op that dispatch got to, in order.
    pub fn all(trace: &Trace) -> Vec<Self> {
        trace.dispatches.iter().map(|decision| Self::new(trace, decision)).collect()
    }

    pub fn new(trace: &Trace, decision: &Decision) -> Self {
        let mut variants: Vec<VariantGroup> = Vec::new();
        for group in decision.candidates.iter().map(|candidate| VariantGroup::of(candidate, decision)) {
            let alike = |other: &&mut VariantGroup| {
                (other.status, &other.reason, &other.remedy) == (group.status, &group.reason, &group.remedy)
            };
            match variants.iter_mut().find(alike) {
                Some(other) => other.names.extend(group.names),
                None => variants.push(group),
            }
        }
        variants.sort_by_key(|group| group.status);
        Self {
            stmt: decision.stmt.id(),
            line: line_of(trace, &decision.stmt),
            op: decision.op,
            scope: decision.context.scope,
            forced: decision.forced.clone(),
            variants,
            choices: decision.choices.clone(),
            callbacks: decision.callbacks.clone(),
        }
    }

    pub fn winner(&self) -> Option<&str> {
        self.variants.first().filter(|group| group.status == Status::Chosen).map(|group| group.names[0].as_str())
    }
}

impl VariantGroup {
    fn of(candidate: &Candidate, decision: &Decision) -> Self {
        let (status, reason, remedy) = match &candidate.outcome {
            Outcome::Chosen => (Status::Chosen, candidate.summary.clone(), None),
            Outcome::Rejected(_) if candidate.force_only && decision.forced.is_none() => {
                (Status::OnRequest, "used only where dispatch= names it".into(), None)
            }
            Outcome::Rejected(condition) => (Status::Rejected, condition.to_string(), condition.remedy.clone()),
            Outcome::Declined(condition) => (Status::Declined, condition.to_string(), condition.remedy.clone()),
            Outcome::Crashed(why) => (Status::Crashed, why.clone(), None),
            Outcome::NotModelled(why) => (Status::NotModelled, why.clone(), None),
            Outcome::Excluded => (Status::Excluded, "dispatch= names another variant".into(), None),
            Outcome::NotReached => (Status::NotReached, "the search ended before it".into(), None),
        };
        let met = if status == Status::Chosen { candidate.met.clone() } else { Vec::new() };
        Self { names: vec![candidate.variant.clone()], status, reason, remedy, met }
    }
}
