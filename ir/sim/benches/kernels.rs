//! The time of a whole run, compiling included, and the elements of output each second.

use divan::Bencher;
use divan::counter::ItemsCount;
use tirx_ir::{Array, Number, ScalarType, Source};
use tirx_sim::{Arguments, Options};

const SIZE: usize = 256;

fn main() {
    divan::main();
}

fn bench(bencher: Bencher, body: &str) {
    let tensor = format!("T.Buffer(({SIZE}, {SIZE}), 'float32')");
    let text = format!(
        "from tvm.script import tirx as T\nfrom tvm.script.tirx import tile as Tx\nN = {SIZE}\n\
         @T.prim_func\ndef kernel(A: {tensor}, B: {tensor}):\n        T.device_entry(){body}\n"
    );
    let module = tirx_script::load(&Source::new("kernel.py", &text), &Default::default()).module.unwrap();
    let array = Array::from_fn(ScalarType::F32, vec![SIZE, SIZE], |at| Number::Int(at as i128 % 7));
    let tensors = ["A", "B"].map(|name| (name.into(), array.clone())).into();
    let mut arguments = Arguments { tensors, ..Arguments::default() };
    let run = || tirx_sim::run(&module, &mut arguments, &Options::default()).unwrap();
    bencher.counter(ItemsCount::new(SIZE * SIZE)).bench_local(run);
}

#[divan::bench]
fn normalise_rows(bencher: Bencher) {
    let body = "
        row = T.cta_id([N])
        t = T.thread_id([N])
        scratch = T.alloc_shared((8,), 'float32')
        B[row, t] = A[row, t] / T.cuda.cta_reduce(A[row, t], 'sum', 8, scratch.data)";
    bench(bencher, body);
}

#[divan::bench(sample_count = 10)]
fn matrix_product(bencher: Bencher) {
    let body = "
        row = T.cta_id([N])
        t = T.thread_id([N])
        total: T.float32 = T.float32(0)
        for k in range(N):
            total += A[row, k] * A[k, t]
        B[row, t] = total";
    bench(bencher, body);
}

#[divan::bench]
fn tile_ops(bencher: Bencher) {
    let body = "
        bx = T.cta_id([N // 16])
        T.thread_id([128])
        tile = T.alloc_shared((16, N), 'float32')
        Tx.cta.copy(tile, A[bx * 16 : bx * 16 + 16, :])
        Tx.cta.mul(tile, tile, tile)
        Tx.cta.copy(B[bx * 16 : bx * 16 + 16, :], tile)";
    bench(bencher, body);
}
