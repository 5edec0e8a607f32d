//! The verifier. A well-formed module keeps these invariants:
//!
//! 1. No two statements have one id.
//! 2. A variable or tensor is used only where its definition is in sight, and is defined once. An environment thread
//!    may be launched more than once.
//! 3. An access has an integer index for each dimension, and only the last may be a vector.
//! 4. A binding, a store and a loop's bounds have the type of their target; a condition is a `bool`.
//! 5. `break` and `continue` stand in a loop.
//! 6. A kernel call names a function of the module, and passes as many arguments as that takes.

use crate::*;
use rustc_hash::FxHashSet;

/// Finds the first broken invariant.
pub fn verify(module: &Module) -> Result<(), Diagnostic> {
    let mut ids = FxHashSet::default();
    if let Some(twice) = module.statements().find(|stmt| !ids.insert(stmt.id())) {
        return Err(Diagnostic::error("two statements have one id").at_stmt(twice.span()));
    }
    module.functions().iter().try_for_each(|function| {
        let mut verifier = Verifier { module, function, in_sight: FxHashSet::default(), defined: FxHashSet::default() };
        let vars = function.args.iter().cloned().chain(function.symbolic_sizes()).map(Name::Var);
        let tensors = function.buffer_map.iter().map(|(_, tensor)| tensor).chain(&function.root_alloc_buffers);
        vars.chain(tensors.cloned().map(Name::Tensor))
            .try_for_each(|name| verifier.define(name))
            .map_err(Diagnostic::error)?;
        verifier.block(&function.body, false)
    })
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Name {
    Var(Var),
    Tensor(Tensor),
}

impl Name {
    fn text(&self) -> &str {
        match self {
            Self::Var(var) => var.name(),
            Self::Tensor(tensor) => tensor.name(),
        }
    }
}

fn definitions(kind: &StmtKind) -> impl Iterator<Item = Name> {
    let vars = kind.defined_vars().into_iter().cloned().map(Name::Var);
    vars.chain(kind.defined_tensors().iter().cloned().map(Name::Tensor))
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}

struct Verifier<'a> {
    module: &'a Module,
    function: &'a Function,
    in_sight: FxHashSet<Name>,
    defined: FxHashSet<Name>,
}

impl Verifier<'_> {
    fn define(&mut self, name: Name) -> Result<(), String> {
        let is_env_thread = self.function.env_threads.iter().any(|(var, _)| name == Name::Var(var.clone()));
        require(self.defined.insert(name.clone()) || is_env_thread, || format!("`{}` is defined twice", name.text()))?;
        self.in_sight.insert(name);
        Ok(())
    }

    fn block(&mut self, block: &[Stmt], in_loop: bool) -> Result<(), Diagnostic> {
        for stmt in block {
            let kind = stmt.kind();
            self.stmt(kind, in_loop).map_err(|message| Diagnostic::error(message).at_stmt(stmt.span()))?;
            for inner in kind.blocks() {
                self.block(inner, in_loop || matches!(kind, StmtKind::For(_) | StmtKind::While { .. }))?;
            }
            if kind.blocks().next().is_some() {
                definitions(kind).for_each(|name| _ = self.in_sight.remove(&name));
            }
        }
        block.iter().flat_map(|stmt| definitions(stmt.kind())).for_each(|name| _ = self.in_sight.remove(&name));
        Ok(())
    }

    fn stmt(&mut self, kind: &StmtKind, in_loop: bool) -> Result<(), String> {
        // These two use their own definitions: a block in its regions, a tile op in its lambda.
        let defines_first = matches!(kind, StmtKind::Schedulable(_) | StmtKind::Tile(_));
        if defines_first {
            definitions(kind).try_for_each(|name| self.define(name))?;
        }
        let mut problem = Ok(());
        kind.for_each_expr(&mut |expr| expr.walk(&mut |node| problem = problem.clone().and_then(|()| self.node(node))));
        problem?;
        if !defines_first {
            definitions(kind).try_for_each(|name| self.define(name))?;
        }
        let has_type = |expr: &Expr, dtype: DType| {
            require(expr.dtype() == dtype, || format!("`{expr}` is {}, not {dtype}", expr.dtype()))
        };
        match kind {
            StmtKind::Bind { var, value } => has_type(value, var.dtype()),
            StmtKind::Store { tensor, indices, value } => {
                access(tensor, indices).and(has_type(value, Expr::load(tensor, indices.clone()).dtype()))
            }
            StmtKind::If { condition, .. } | StmtKind::While { condition, .. } | StmtKind::Assert { condition, .. } => {
                has_type(condition, DType::BOOL)
            }
            StmtKind::For(each) => [&each.min, &each.extent, &each.step]
                .into_iter()
                .try_for_each(|bound| has_type(bound, each.var.dtype())),
            StmtKind::Break | StmtKind::Continue => {
                require(in_loop, || "`break` or `continue` stands outside any loop".into())
            }
            StmtKind::KernelCall(call) => {
                let fits =
                    self.module.function(&call.kernel).is_some_and(|kernel| kernel.args.len() == call.args.len());
                require(fits, || {
                    format!("the module has no function `{}` of {} arguments", call.kernel, call.args.len())
                })
            }
            _ => Ok(()),
        }
    }

    fn node(&self, node: &Expr) -> Result<(), String> {
        if let Some(name) = node.as_var().cloned().map(Name::Var).or_else(|| node.tensor().cloned().map(Name::Tensor)) {
            require(self.in_sight.contains(&name), || format!("`{}` is used where it is not defined", name.text()))?;
        }
        match node.kind() {
            ExprKind::Load(tensor, indices) | ExprKind::AddressOf(tensor, indices) => access(tensor, indices),
            _ => Ok(()),
        }
    }
}

fn access(tensor: &Tensor, indices: &[Expr]) -> Result<(), String> {
    let (name, rank) = (tensor.name(), tensor.shape.len());
    require(indices.len() == rank, || {
        format!("`{name}` has {rank} dimensions, and is given {} indices", indices.len())
    })?;
    indices.iter().enumerate().try_for_each(|(position, index)| {
        let fits = index.dtype().is_integer() && (position + 1 == rank || !index.dtype().is_vector());
        require(fits, || format!("`{index}`, of type {}, cannot be index {} of `{name}`", index.dtype(), position + 1))
    })
}
