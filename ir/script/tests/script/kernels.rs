//! Signatures, frames, and the choice of a kernel.

use crate::{kernel, load_text, printed, report};
use insta::assert_snapshot;
use tirx_ir::{Source, print};
use tirx_script::{LoadOptions, load};

/// The kernels listed, the one chosen, the settings used, and its signature or the diagnostics.
fn check(text: &str, name: Option<&str>, settings: &[(&str, &str)]) -> String {
    let settings = settings.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let loaded = load(&Source::new("", text), &LoadOptions { kernel: name.map(Into::into), settings });
    let listing = loaded.module.as_ref().map(|module| print::module(module).text()).unwrap_or_default();
    let signature = listing.lines().find(|line| line.starts_with("def")).unwrap_or_default();
    format!("{:?} {:?} {:?}\n{signature}{}", loaded.kernels, loaded.kernel, loaded.used_settings, report(text, &loaded))
}

const SEVERAL: &str = "\
def make(n, dtype='int32'):
    @T.prim_func
    def made(A: T.Buffer((n,), dtype)): pass
    return made
@T.jit
def tuned(A: T.Buffer((N,)), B: T.Optional(T.handle), *, N: T.constexpr): pass
small = make(2)
@T.prim_func
def broken(): missing()
";

#[test]
fn the_first_ready_kernel_is_the_default() {
    assert_snapshot!(check(SEVERAL, None, &[("n", "5")]), @r#"
    ["tuned", "small", "broken"] Some("small") {}
    def made(A: T.Buffer((2,), "int32")):
    "#);
    assert_snapshot!(check(SEVERAL, Some("absent"), &[]), @r#"
    ["tuned", "small", "broken"] None {}
    the file has no kernel `absent`
      help: it has: tuned, small, broken
    "#);
}

#[test]
fn settings_fill_factories_and_constexpr_parameters() {
    assert_snapshot!(check(SEVERAL, Some("make"), &[("n", "2 * 4"), ("dtype", "float16"), ("other", "1")]), @r#"
    ["tuned", "small", "broken"] Some("make") {"dtype", "n"}
    def made(A: T.Buffer((8,), "float16")):
    "#);
    assert_snapshot!(check(SEVERAL, Some("tuned"), &[("N", "3"), ("B", "None")]), @r#"
    ["tuned", "small", "broken"] Some("tuned") {"B", "N"}
    def tuned(A: T.Buffer((3,), "float32")):
    "#);
    assert_snapshot!(check(SEVERAL, Some("tuned"), &[]), @r#"
    ["tuned", "small", "broken"] Some("tuned") {}
    6 «N»: `tuned` needs a compile-time value for `N`
      help: give --set N=VALUE
    "#);
}

#[test]
fn a_kernel_sees_the_values_at_its_definition() {
    let text = "size = [1]\n@T.prim_func\ndef kernel(A: T.Buffer(size)): pass\nsize[0] = 2";
    assert!(check(text, None, &[]).contains("T.Buffer((1,)"));
}

#[test]
fn code_that_the_kernel_does_not_need_is_passed_over() {
    let around = "import torch\nSET = {'n': 4, 'mode': 'fast'}\nARCH = 'sm_80'\nx = torch.ones(3)\n@torch.compile\ndef reference(): yield\n\
        if __name__ == '__main__':\n    while True: pass\n";
    let loaded = load_text(&format!("{around}{}", kernel("pass")));
    assert_eq!((loaded.kernels, loaded.diagnostics), (vec!["kernel".into()], vec![]));
    assert_eq!(
        format!("{:?} {:?}", loaded.suggested_settings, loaded.suggested_arch),
        r#"{"mode": "fast", "n": "4"} Some("sm_80")"#
    );
}

#[test]
fn symbolic_shapes_under_each_spelling() {
    let text = "@T.prim_func\ndef kernel[k](A: T.Buffer(('n', 'm * 2')), B: T.Buffer((n, k)), c: T.handle, m: T.int64):\n    \
        n = T.int32()\n    C = T.match_buffer(c, (n,), strides=('s',), layout=None)";
    assert_snapshot!(printed(text), @r#"
    @T.prim_func
    def kernel(A_handle: T.handle, B_handle: T.handle, c: T.handle, m: T.int64):
        n = T.int32()
        k = T.int64()
        s = T.int32()
        A = T.match_buffer(A_handle, (n, m * T.int64(2)), "float32")
        B = T.match_buffer(B_handle, (n, k), "float32")
        C = T.match_buffer(c, (n,), "float32", strides=(s,), layout=None)
        pass
    "#);
}

#[test]
fn every_field_of_the_frame() {
    let text = "\
@T.prim_func(private=True, s_tir=True, persistent=True)
def kernel(A: T.Buffer((4, 4)), scale: T.float32) -> T.int32:
    T.func_attr({'tirx.noalias': True})
    tx = T.env_thread('threadIdx.x')
    sums = T.sblock_alloc_buffer((4,))
    T.launch_thread(tx, 1)
    for i, k in T.grid(4, 4):
        with T.sblock('sum'):
            vi, vk = T.axis.remap('SR', [i, k])
            T.where(i < 3)
            T.reads(A[vi, vk])
            T.writes(sums[vi])
            with T.init():
                sums[vi] = 0.0
            sums[vi] += A[vi, vk] * scale
    return 0";
    assert_snapshot!(printed(text), @r#"
    @T.prim_func(private=True, s_tir=True, persistent=True)
    def kernel(A: T.Buffer((4, 4), "float32"), scale: T.float32) -> T.int32:
        T.func_attr({"tirx.noalias": True})
        tx = T.env_thread("threadIdx.x")
        sums = T.sblock_alloc_buffer((4,), "float32")
        T.launch_thread(tx, 1)
        for i in range(4):
            for k in range(4):
                with T.sblock("sum"):
                    vi = T.axis.spatial(4, i)
                    vk = T.axis.reduce(4, k)
                    T.where(i < 3)
                    T.reads(A[vi:vi + 1, vk:vk + 1])
                    T.writes(sums[vi:vi + 1])
                    with T.init():
                        sums[vi] = T.float32(0.0)
                    sums[vi] = sums[vi] + A[vi, vk] * scale
        return 0
    "#);
}

#[test]
fn a_module_holds_the_entry_and_what_it_launches() {
    let text = "\
@I.ir_module
class Module:
    @T.prim_func
    def device(p: T.handle('float32')):
        tx = T.launch_thread('threadIdx.x', 8)
    @T.prim_func
    def unused(): pass
    @T.prim_func
    def main(A: T.Buffer((8,))):
        T.call_ffi_kernel('device', A.data, 8, 64, launch_params=['threadIdx.x', 'tirx.use_dyn_shared_memory'], ret_ty='int32')";
    assert_eq!(load_text(text).kernels, ["unused", "main"]);
    assert_snapshot!(printed(text), @r#"
    @I.ir_module
    class Module:
        @T.prim_func
        def main(A: T.Buffer((8,), "float32")):
            T.call_ffi_kernel("device", A.data, 8, 64, launch_params=["threadIdx.x", "tirx.use_dyn_shared_memory"])

        @T.prim_func
        def device(p: T.handle("float32", "global")):
            tx = T.launch_thread("threadIdx.x", 8)
            pass
    "#);
}
