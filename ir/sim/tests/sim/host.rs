//! The host's side: launches, arguments and options.

use crate::{Kernel, in_cta};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use tirx_ir::Number;
use tirx_sim::{Error, FaultKind, Options};

#[test]
fn launches_run_in_order_with_the_hosts_values() {
    let body = r#"
        @T.prim_func
        def kernel(Out: T.Buffer((4,), "int32")):
            between = T.alloc_buffer((4,), "int32")
            for step in range(1, 3):
                with T.launch_thread("blockIdx.x", 4) as bx:
                    between[bx] = Out[3 - bx] * 10
                for t in T.thread_binding(4, thread="threadIdx.x"):
                    Out[t] = between[t] + step
            Out[0] = -1"#;
    Kernel::load(body).check(|at| if at == 0 { -1 } else { at * 100 + 12 });
}

#[test]
fn a_schedule_reduces_across_its_bound_threads() {
    let body = r#"
        @T.prim_func(s_tir=True)
        def kernel(A: T.Buffer((2, 64), "int32"), Out: T.Buffer((2,), "int32")):
            for i in T.thread_binding(2, thread="blockIdx.x"):
                for k in T.thread_binding(64, thread="threadIdx.x"):
                    with T.sblock("sum"):
                        vi, vk = T.axis.remap("SR", [i, k])
                        T.where(k < 60)
                        with T.init():
                            Out[vi] = 0
                        Out[vi] = Out[vi] + A[vi, vk]"#;
    Kernel::load(body).check(|row| (0..60).map(|k| row * 64 + k).sum::<i32>());
}

#[test]
fn the_host_calls_a_split_kernel() {
    let body = r#"
        from tvm.script import ir as I
        @I.ir_module
        class Module:
            @T.prim_func
            def scale(pointer: T.handle("int32", "global"), factor: T.int32):
                T.func_attr({"calling_conv": 2, "tirx.is_global_func": True})
                data = T.decl_buffer((6,), "int32", data=pointer, layout=None)
                bx = T.launch_thread("blockIdx.x", 2)
                t = T.launch_thread("threadIdx.x", 3)
                data[bx * 3 + t] = data[bx * 3 + t] * factor
            @T.prim_func
            def main(Out: T.Buffer((6,), "int32", layout=None)):
                T.call_ffi_kernel("scale", Out.data, 7, 2, 3, launch_params=["blockIdx.x", "threadIdx.x"], ret_ty="int32")"#;
    Kernel::load(body).check(|at| at * 7);
}

fn with_size(n: Option<i128>) -> Kernel {
    let mut kernel = Kernel::load(
        r#"
        @T.prim_func
        def kernel(out: T.handle):
            n = T.int32()
            Out = T.match_buffer(out, (n,), "int32")
            T.device_entry()
            blocks: T.let = (n + 3) // 4
            bx = T.cta_id([blocks])
            t = T.thread_id([4])
            if bx * 4 + t < n:
                Out[bx * 4 + t] = n"#,
    );
    kernel.arguments.scalars.extend(n.map(|n| ("n".into(), Number::Int(n))));
    kernel
}

#[test]
fn a_symbolic_size_shapes_the_launch() {
    assert_eq!(with_size(Some(6)).run().unwrap().threads, 8);
    with_size(Some(6)).check(|at| if at < 6 { 6 } else { at });
}

#[test]
fn arguments_must_fit() {
    assert_eq!(with_size(None).failure(), "no value was given for `n`");
    assert_eq!(with_size(Some(9)).failure(), "`Out` needs 9 elements, but 8 were given");
    assert_eq!(with_size(Some(1 << 40)).failure(), "`n` has type int32, which cannot hold 1099511627776");
}

#[test]
fn an_endless_loop_meets_the_budget_or_is_cancelled() {
    let Kernel { module, mut arguments, .. } = in_cta(1, "Out int32 1", "        while True:\n            Out[0] += 1");
    let before = arguments.clone();
    let result = tirx_sim::run(&module, &mut arguments, &Options { max_steps: 10_000, ..Options::default() });
    assert!(matches!(result, Err(Error::Fault { kind: FaultKind::StepBudget, .. })), "{result:?}");
    let options = Options { cancel: Some(&AtomicBool::new(true)), ..Options::default() };
    assert_eq!(tirx_sim::run(&module, &mut arguments, &options), Err(Error::Cancelled));
    assert_eq!(arguments, before);
}

#[test]
fn progress_is_reported_as_ctas_finish() {
    let Kernel { module, mut arguments, .. } = with_size(Some(8));
    let seen = Mutex::new(Vec::new());
    let progress = |done| seen.lock().unwrap().push(done);
    tirx_sim::run(&module, &mut arguments, &Options { progress: Some(&progress), ..Options::default() }).unwrap();
    assert!(seen.lock().unwrap().contains(&1.0));
}
