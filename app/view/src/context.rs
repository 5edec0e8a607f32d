//! The `DispatchContext` of one tile op, field by field.

use crate::tensors::type_text;
use crate::text::{join, line_of};
use tirx_ir::{Expr, Range, StmtId, Var};
use tirx_lowering::Trace;
use tirx_lowering::dispatch::{Allocation, CallbackKind, CallbackUse, ContextField, Decision, StateAccess};
use tirx_lowering::exec::AxisMap;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ContextView {
    /// Every field. The values of [`ContextField::Callbacks`] are the names of `callbacks`.
    pub fields: Vec<FieldValues>,
    pub callbacks: Vec<CallbackRow>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FieldValues {
    pub field: ContextField,
    /// Prose with `quoted` code. Empty where the field is.
    pub values: Vec<String>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallbackRow {
    pub kind: CallbackKind,
    /// The statement that it adds, printed.
    pub code: String,
    /// A private tensor's address and annotations, or the tensor whose definition it follows.
    pub remark: Option<String>,
    /// Its statements in the stage that dispatch makes. Empty where that stage failed.
    pub placed: Vec<StmtId>,
}

impl ContextView {
    /// Runs the winner again, for the dry run.
    pub fn new(trace: &Trace, decision: &Decision) -> Self {
        let teams = |map: &AxisMap| match &decision.context.untracked {
            Some(why) => vec![format!("empty: {why}")],
            None => axes(map),
        };
        let values = |field| match field {
            ContextField::Target => vec![format!("`{}`", decision.target)],
            ContextField::ScopeKind => vec![format!("`{}`", decision.context.scope)],
            ContextField::LaunchParams => {
                decision.launch_params.iter().map(|(tag, (_, extent))| format!("`{tag}` extent `{extent}`")).collect()
            }
            ContextField::VarRangeMap => decision.var_range_map.iter().map(var_range).collect(),
            ContextField::Inter => teams(&decision.context.inter),
            ContextField::Intra => teams(&decision.context.intra),
            ContextField::AllocOnly => dry_run(decision),
            ContextField::Callbacks => decision.callbacks.iter().map(|kind| format!("`{}`", kind.name())).collect(),
            ContextField::SharedState => decision.shared_state.iter().map(|it| state(trace, decision, it)).collect(),
        };
        Self {
            fields: ContextField::ALL.map(|field| FieldValues { field, values: values(field) }).into(),
            callbacks: decision.callback_uses.iter().map(CallbackRow::new).collect(),
        }
    }
}

impl CallbackRow {
    fn new(callback: &CallbackUse) -> Self {
        let remark = match (callback.kind, &callback.tensor) {
            (CallbackKind::PrivateAlloc, _) => {
                let address =
                    callback.address().map_or("address left to the compiler".into(), |at| format!("at address `{at}`"));
                let annotations = callback.annotations().into_iter().flatten();
                let annotations = join(annotations.map(|(key, value)| format!("`{key}={value}`")), ", ");
                Some(format!("{address}; {}", if annotations.is_empty() { "no annotations" } else { &annotations }))
            }
            (_, Some(tensor)) => Some(format!("after the definition of `{}`", tensor.name())),
            _ => None,
        };
        let code = tirx_ir::print::block(std::slice::from_ref(&callback.stmt)).trim_end().into();
        Self { kind: callback.kind, code, remark, placed: callback.placed.clone() }
    }
}

fn axes(map: &AxisMap) -> Vec<String> {
    let rows = map.iter().map(|(axis, range)| {
        let offset = range.offset.as_int().map_or("chosen at run time".into(), |offset| format!("`{offset}`"));
        let stride = if range.stride.is_int(1) { String::new() } else { format!(", stride `{}`", range.stride) };
        format!("`{axis}` extent `{}`, offset {offset}{stride}", range.extent)
    });
    rows.collect()
}

fn var_range((var, Range { min, extent }): &(Var, Range)) -> String {
    if extent.is_int(1) {
        return format!("`{} = {min}`", var.name());
    }
    let end: Expr = tirx_ir::arith::simplify(&(min.clone() + extent.clone()));
    format!("`{}` in `[{min}, {end})`", var.name())
}

fn dry_run(decision: &Decision) -> Vec<String> {
    let allocations = decision.dry_run();
    let outcome = match (decision.winner(), allocations.is_empty()) {
        (None, _) => "with no winner there is no dry run",
        (_, true) => "a dry run allocates nothing",
        (_, false) => "a dry run lists:",
    };
    let row = |Allocation { tensor, provider, .. }: &Allocation| {
        format!("`{} {}`, {}, {provider}", tensor.name(), type_text(tensor), tensor.scope)
    };
    std::iter::once(format!("`False`; {outcome}")).chain(allocations.iter().map(row)).collect()
}

fn state(trace: &Trace, decision: &Decision, access: &StateAccess) -> String {
    let name = |&op: &StmtId| match trace.stages[0].statement(op).and_then(|stmt| line_of(trace, stmt)) {
        _ if op == decision.stmt.id() => "this op".into(),
        Some(line) => format!("the op on line {line}"),
        None => "another op".into(),
    };
    let mut reusers: Vec<String> = access.reused_by.iter().map(name).collect();
    reusers.dedup();
    let reused = if reusers.is_empty() { "never reused".into() } else { format!("reused by {}", reusers.join(", ")) };
    format!("`{}`: set by {}; {reused}", access.key, name(&access.set_by))
}
