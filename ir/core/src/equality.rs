//! Equality of programs up to the names and identities of what they define.

use crate::rewrite::{Rewriter, Substitution, rewrite_function, rewrite_type};
use crate::{Expr, Function, Module, Tensor, Var};
use std::collections::VecDeque;

impl Module {
    /// Whether the two are one program. Spans, statement ids and the names of variables and tensors do not count.
    pub fn structural_eq(&self, other: &Self) -> bool {
        self.functions().len() == other.functions().len()
            && self.functions().iter().zip(other.functions()).all(|(a, b)| a.structural_eq(b))
    }
}

impl Function {
    pub fn structural_eq(&self, other: &Self) -> bool {
        let (this, other) = (self.normalised(), other.normalised());
        let mut definitions = Definitions::default();
        rewrite_function(&mut definitions, &this);
        let sizes = other.symbolic_sizes().into_iter().zip(this.symbolic_sizes());
        let vars = sizes.filter(|(a, b)| a.dtype() == b.dtype()).map(|(theirs, ours)| (theirs, ours.expr())).collect();
        let mut renamer = Renamer { definitions, renamed: Substitution { vars, ..Substitution::default() } };
        rewrite_function(&mut renamer, &other) == this
    }

    /// Drops what TVM's printer drops: where launched threads were declared, and a symbol that repeats the name.
    fn normalised(&self) -> Self {
        let mut function = Self { span: None, env_threads: Vec::new(), ..self.clone() };
        function.attrs.retain(|key, value| key != "global_symbol" || value.as_str() != Some(&self.name));
        function.buffer_map.sort_by_key(|(handle, _)| self.args.iter().position(|arg| arg == handle));
        function
    }
}

/// What a function defines, in order.
#[derive(Default)]
struct Definitions {
    vars: VecDeque<Var>,
    tensors: VecDeque<Tensor>,
}

impl Rewriter for Definitions {
    fn define_var(&mut self, var: &Var) -> Var {
        self.vars.push_back(var.clone());
        var.clone()
    }

    fn define_tensor(&mut self, tensor: &Tensor) -> Tensor {
        self.tensors.push_back(tensor.clone());
        tensor.clone()
    }
}

/// Replaces each definition by the other function's at the same position, where their types agree.
struct Renamer {
    definitions: Definitions,
    renamed: Substitution,
}

impl Rewriter for Renamer {
    fn expr(&mut self, expr: &Expr) -> Expr {
        self.renamed.expr(expr)
    }

    fn tensor(&mut self, tensor: &Tensor) -> Tensor {
        self.renamed.tensor(tensor)
    }

    fn define_var(&mut self, var: &Var) -> Var {
        let type_of = |var: &Var| (var.dtype(), var.pointee(), var.is_tensor_map());
        let alike = |twin: &Var| type_of(twin) == type_of(var);
        let twin = self.definitions.vars.pop_front().filter(alike).unwrap_or_else(|| var.fresh(var.name()));
        self.renamed.vars.insert(var.clone(), twin.expr());
        twin
    }

    fn define_tensor(&mut self, tensor: &Tensor) -> Tensor {
        let ty = rewrite_type(self, tensor.ty());
        let twin = self.definitions.tensors.pop_front().filter(|twin| *twin.ty() == ty);
        let twin = twin.unwrap_or_else(|| Tensor::new(tensor.name(), ty));
        self.renamed.tensors.insert(tensor.clone(), twin.clone());
        twin
    }
}
