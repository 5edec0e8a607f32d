mod equality;
mod folding;
mod provenance;
mod ptx;
mod scope_ids;
mod verifier;

use tirx_ir::*;

fn int_var(name: &str) -> Var {
    Var::new(name, DType::I32)
}

/// A module whose one function takes `A: T.Buffer((8,), "int32")`.
fn module(body: impl FnOnce(&Tensor) -> Block) -> Module {
    let tensor = Tensor::new("A", TensorType::new(DType::I32, vec![8.into()], MemoryScope::Global));
    let handle = Var::new("A", DType::HANDLE);
    let body = body(&tensor);
    let frame = Function { name: "kernel".into(), args: vec![handle.clone()], ..Function::default() };
    Module::new(vec![Function { buffer_map: vec![(handle, tensor)], body, ..frame }])
}

/// `for name in range(8): A[name] = value`.
fn fill(tensor: &Tensor, name: &str, value: impl FnOnce(Expr) -> Expr) -> Stmt {
    let var = int_var(name);
    Stmt::repeat(LoopKind::Serial, &var, 8, vec![Stmt::store(tensor, vec![var.expr()], value(var.expr()))])
}
