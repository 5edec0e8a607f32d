//! Variables.

use super::Value;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use std::cell::RefCell;
use std::rc::Rc;

/// The variables of a module, a call, a block of a kernel, a class or an object, in the order of their definition.
#[derive(Default)]
pub struct Scope {
    variables: RefCell<IndexMap<Rc<str>, Value, FxBuildHasher>>,
    /// Names declared `global` or `nonlocal`, with the scopes that own them.
    borrowed: RefCell<Vec<(Rc<str>, Rc<Scope>)>>,
    parent: Option<Rc<Scope>>,
}

impl Scope {
    pub fn root() -> Rc<Self> {
        Rc::default()
    }

    pub fn child(self: &Rc<Self>) -> Rc<Self> {
        Rc::new(Self { parent: Some(self.clone()), ..Self::default() })
    }

    pub fn own(&self, name: &str) -> Option<Value> {
        self.variables.borrow().get(name).cloned()
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        self.own(name).or_else(|| self.lender(name).as_ref().or(self.parent.as_ref())?.get(name))
    }

    pub fn set(&self, name: &str, value: Value) {
        if let Some(owner) = self.lender(name) {
            return owner.set(name, value);
        }
        let mut variables = self.variables.borrow_mut();
        match variables.get_mut(name) {
            Some(slot) => *slot = value,
            None => drop(variables.insert(name.into(), value)),
        }
    }

    pub fn remove(&self, name: &str) {
        self.variables.borrow_mut().shift_remove(name);
    }

    fn lender(&self, name: &str) -> Option<Rc<Self>> {
        self.borrowed.borrow().iter().find(|(borrowed, _)| **borrowed == *name).map(|(_, owner)| owner.clone())
    }

    /// The nearest scope around this one that defines `name`.
    pub fn outer_owner(&self, name: &str) -> Option<Rc<Self>> {
        let parent = self.parent.as_ref()?;
        if parent.own(name).is_some() { Some(parent.clone()) } else { parent.outer_owner(name) }
    }

    pub fn share(self: &Rc<Self>, name: &str, owner: Rc<Self>) {
        if !Rc::ptr_eq(self, &owner) && self.lender(name).is_none() {
            self.borrowed.borrow_mut().push((name.into(), owner));
        }
    }

    pub fn entries(&self) -> Vec<(Rc<str>, Value)> {
        self.variables.borrow().iter().map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    pub fn visible_names(&self) -> Vec<Rc<str>> {
        let mut names = self.parent.as_ref().map_or_else(Vec::new, |parent| parent.visible_names());
        names.extend(self.variables.borrow().keys().cloned());
        names
    }

    /// Empties this scope and those around it.
    pub fn clear(&self) {
        drop(self.variables.take());
        self.parent.iter().for_each(|parent| parent.clear());
    }
}
