//! The dispatcher itself, through variants made up here.

use super::*;
use crate::dispatch::context::{Callback, DispatchContext};
use crate::dispatch::variant::{Refusal, Variant};
use crate::dispatch::{CallbackKind, Condition, Origin, Outcome};
use crate::{Arch, Options};
use tirx_ir::{Attrs, DType, MemoryScope, Source, Tensor, TensorType, TileOp};

const KERNEL: &str = r#"
from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx

@T.prim_func
def kernel():
    T.device_entry()
    t = T.thread_id([32])
    x = T.alloc_local((4,), "float32")
    T.evaluate(t)
    Tx.zero(x)
    for i in range(3):
        Tx.zero(x)
"#;

fn variant(name: &'static str, lower: fn(&TileCall, &mut DispatchContext) -> Result<Block, Refusal>) -> Variant {
    Variant { name, ops: &[TileOp::Zero], priority: 0, summary: "", force_only: false, lower }
}

fn dispatch(variants: &[Variant]) -> (Result<String, Diagnostic>, PassContext) {
    let trace = crate::lower(Source::new("kernel.py", KERNEL), &Options::default());
    let (module, mut pass) = (trace.source_module().unwrap(), PassContext::new(Arch::default()));
    let functions = run_with(&[(Origin::Tvm, variants)], module, &mut pass);
    (functions.map(|functions| tirx_ir::print::module(&module.sealed(functions)).text()), pass)
}

fn mark(number: i64) -> Stmt {
    Stmt::eval(number.into())
}

fn with_callbacks(call: &TileCall, context: &mut DispatchContext) -> Result<Block, Refusal> {
    if context.shared_state.get("set up").is_none() {
        context.shared_state.insert("set up".into(), 1.into());
        let tensor = Tensor::new("scratch", TensorType::new(DType::F32, vec![8.into()], MemoryScope::Shared));
        context.callbacks.extend([
            Callback::HostInit(mark(101)),
            Callback::DeviceInit(mark(102)),
            Callback::PostTensorDef(call.region("dst").unwrap().tensor.clone(), mark(103)),
            Callback::AllocTensor { tensor, annotations: Attrs::new() },
        ]);
    }
    Ok(vec![mark(200 + context.var_range_map.len() as i64)])
}

#[test]
fn callbacks_land_in_their_places_and_a_refusal_leaves_none_behind() {
    let declining = variant("a", |call, context| {
        with_callbacks(call, context)?;
        Err(Refusal::Declined(Condition::new("never", "", "")))
    });
    let (text, pass) = dispatch(&[variant("b", with_callbacks), declining]);
    let text = text.unwrap();
    let marks = ["(101)", "threadIdx.x", "scratch", "(102)", "alloc_local", "(103)", "evaluate(t)", "(200)", "(201)"];
    assert!(marks.iter().all(|mark| text.matches(mark).count() == 1), "{text}");
    assert!(marks.map(|mark| text.find(mark)).is_sorted(), "{text}");
    use CallbackKind::*;
    assert_eq!(pass.decisions[0].callbacks, [DeviceInit, HostInit, PostTensorDef, PrivateAlloc]);
    assert_eq!(pass.decisions[1].callbacks, []);
}

#[test]
fn a_variant_that_crashes_stops_the_lowering() {
    let (text, pass) = dispatch(&[variant("a", |_, _| panic!("broken")), variant("b", with_callbacks)]);
    assert_eq!(text.unwrap_err().message, "internal error in the `a` variant of `zero`: broken");
    let outcomes: Vec<_> = pass.decisions[0].candidates.iter().map(|candidate| candidate.outcome.clone()).collect();
    assert_eq!(outcomes, [Outcome::Crashed("broken".into()), Outcome::NotReached]);
}

#[test]
fn an_op_is_not_handed_past_a_variant_that_is_not_modelled() {
    let lacking = variant("a", |_, _| Err(Refusal::NotModelled("it is made up".into())));
    let (text, pass) = dispatch(&[lacking, variant("b", with_callbacks)]);
    assert_eq!(
        text.unwrap_err().message,
        "TVM may lower this `zero` with `a`, which is not modelled here: it is made up"
    );
    assert_eq!(pass.decisions[0].candidates[1].outcome, Outcome::NotReached);
    assert_eq!(pass.decisions[0].rejected().count(), 0);
}
