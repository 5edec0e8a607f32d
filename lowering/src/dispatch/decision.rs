//! The record of one dispatch.

use crate::exec::ExecContext;
use tirx_ir::{Diagnostic, Stmt, TileOp};

#[derive(Clone, Debug)]
pub struct Decision {
    /// The op, in the source stage.
    pub stmt: Stmt,
    pub op: TileOp,
    pub context: ExecContext,
    /// The name given by `dispatch=`.
    pub forced: Option<String>,
    /// Every variant of the op, in the order tried.
    pub candidates: Vec<Candidate>,
    /// What the winner settled on while building.
    pub choices: Vec<Choice>,
    pub callbacks: Vec<CallbackKind>,
    /// These are in the trace's warnings too.
    pub warnings: Vec<Diagnostic>,
}

impl Decision {
    pub fn winner(&self) -> Option<&Candidate> {
        self.candidates.iter().find(|candidate| candidate.outcome == Outcome::Chosen)
    }

    /// The variants that were tried and did not supply the code.
    pub fn rejected(&self) -> impl Iterator<Item = &Candidate> {
        let failed =
            |outcome: &Outcome| matches!(outcome, Outcome::Rejected(_) | Outcome::Declined(_) | Outcome::Crashed(_));
        self.candidates.iter().filter(move |candidate| failed(&candidate.outcome))
    }
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub variant: String,
    pub priority: i32,
    /// One sentence on the code that it makes.
    pub summary: String,
    /// Whether it wins only when `dispatch=` names it.
    pub force_only: bool,
    /// The conditions that held, in the order checked.
    pub met: Vec<Condition>,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Chosen,
    /// A predicate failed on this condition.
    Rejected(Condition),
    /// The predicates passed, and building met this condition unfulfilled.
    Declined(Condition),
    Crashed(String),
    /// `dispatch=` names another variant.
    Excluded,
    NotReached,
    /// TVM would, or might, choose it, and this program does not have it. Lowering stops here.
    NotModelled(String),
}

/// One thing that a variant asks of an op.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    /// What it is about: "even share".
    pub name: String,
    /// "an element count that 64 threads divide".
    pub needed: String,
    /// "150 elements".
    pub found: String,
    /// What would satisfy it, where that is known.
    pub remedy: Option<String>,
}

impl Condition {
    pub(crate) fn new(name: &str, needed: impl ToString, found: impl ToString) -> Self {
        Self { name: name.into(), needed: needed.to_string(), found: found.to_string(), remedy: None }
    }

    pub(crate) fn remedy(self, remedy: impl ToString) -> Self {
        Self { remedy: Some(remedy.to_string()), ..self }
    }
}

impl std::fmt::Display for Condition {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "needs {}; found {}", self.needed, self.found)
    }
}

/// Something that the winner chose, such as its vector width.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    pub name: String,
    pub value: String,
    pub limited_by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CallbackKind {
    DeviceInit,
    HostInit,
    PostTensorDef,
    PrivateAlloc,
}

impl CallbackKind {
    /// TVM's key for it in `DispatchContext.callbacks`.
    pub fn name(self) -> &'static str {
        match self {
            Self::DeviceInit => "device_init_stmt",
            Self::HostInit => "host_init_stmt",
            Self::PostTensorDef => "post_buffer_def_stmt",
            Self::PrivateAlloc => "private_alloc",
        }
    }
}
