//! Gives each variable and tensor a Python name that nothing else in sight has.

use crate::{Tensor, TensorId, Var, VarId};
use rustc_hash::{FxHashMap, FxHashSet};

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue", "def", "del", "elif",
    "else", "except", "finally", "for", "from", "global", "if", "import", "in", "is", "lambda", "nonlocal", "not", "or",
    "pass", "raise", "return", "try", "while", "with", "yield",
];

/// Names that the printed text itself relies on.
const RESERVED: &[&str] = &["T", "Tx", "I", "Axis", "range"];

#[derive(Default)]
pub(super) struct Names {
    vars: FxHashMap<VarId, String>,
    tensors: FxHashMap<TensorId, String>,
    /// Tensors declared as `x: T.int32`, whose name stands for their value.
    scalars: FxHashSet<TensorId>,
    in_sight: FxHashSet<String>,
    /// The names in sight, oldest first, each with the stem and suffix that it was made from.
    declared: Vec<(String, String, usize)>,
    /// For each stem, a suffix below which all are taken; without it a long unrolled loop takes quadratic time.
    next_suffix: FxHashMap<String, usize>,
}

/// A valid identifier that stays close to `name`.
pub(super) fn identifier(name: &str) -> String {
    let mut name: String =
        name.chars().map(|c| if c.is_alphabetic() || c.is_ascii_digit() { c } else { '_' }).collect();
    if !name.starts_with(|first: char| !first.is_ascii_digit()) {
        name.insert(0, 'v');
    }
    if KEYWORDS.contains(&name.as_str()) { name + "_" } else { name }
}

impl Names {
    /// How many names are in sight; give it to [`Self::leave`] at the end of a block.
    pub fn enter(&self) -> usize {
        self.declared.len()
    }

    pub fn leave(&mut self, entered: usize) {
        for (name, stem, suffix) in self.declared.drain(entered..).rev() {
            self.in_sight.remove(&name);
            self.next_suffix.insert(stem, suffix);
        }
    }

    fn claim(&mut self, hint: &str) -> String {
        let stem = identifier(hint);
        let mut suffix = self.next_suffix.get(&stem).copied().unwrap_or(0);
        loop {
            let name = if suffix == 0 { stem.clone() } else { format!("{stem}_{suffix}") };
            if !RESERVED.contains(&name.as_str()) && self.in_sight.insert(name.clone()) {
                self.next_suffix.insert(stem.clone(), suffix + 1);
                self.declared.push((name.clone(), stem, suffix));
                return name;
            }
            suffix += 1;
        }
    }

    pub fn declare_var_as(&mut self, var: &Var, hint: &str) -> String {
        let name = self.claim(hint);
        self.vars.insert(var.id(), name.clone());
        name
    }

    pub fn declare_var(&mut self, var: &Var) -> String {
        self.declare_var_as(var, var.name())
    }

    pub fn declare_tensor(&mut self, tensor: &Tensor) -> String {
        let name = self.claim(tensor.name());
        self.tensors.insert(tensor.id(), name.clone());
        name
    }

    pub fn declare_scalar(&mut self, tensor: &Tensor) -> String {
        self.scalars.insert(tensor.id());
        self.declare_tensor(tensor)
    }

    pub fn is_declared(&self, var: &Var) -> bool {
        self.vars.get(&var.id()).is_some_and(|name| self.in_sight.contains(name))
    }

    pub fn var<'a>(&'a self, var: &'a Var) -> &'a str {
        self.vars.get(&var.id()).map_or(var.name(), String::as_str)
    }

    /// The name that stands for a scalar variable's value.
    pub fn scalar(&self, tensor: &Tensor) -> Option<&str> {
        match self.tensors.get(&tensor.id()) {
            Some(name) => self.scalars.contains(&tensor.id()).then_some(name.as_str()),
            None => None,
        }
    }

    pub fn tensor(&self, tensor: &Tensor) -> String {
        match self.scalar(tensor) {
            Some(name) => format!("{name}.source"),
            None => self.tensors.get(&tensor.id()).map_or(tensor.name(), String::as_str).into(),
        }
    }
}
