//! The arguments of a call.

use super::Value;
use crate::error::Result;
use std::collections::VecDeque;
use std::rc::Rc;

/// A library function takes its parameters from here in order, each by position or by keyword.
#[derive(Clone, Default)]
pub struct Args {
    /// The library's name for the function called.
    pub callee: Rc<str>,
    pub positional: VecDeque<Value>,
    pub keywords: Vec<(Rc<str>, Value)>,
    asked: Vec<&'static str>,
}

impl Args {
    pub fn of(positional: impl IntoIterator<Item = Value>) -> Self {
        Self { positional: positional.into_iter().collect(), ..Self::default() }
    }

    /// What follows the callee's last dot.
    pub fn short_name(&self) -> Rc<str> {
        self.callee.rsplit('.').next().unwrap_or_default().into()
    }

    /// A keyword-only parameter, as given.
    pub fn keyword(&mut self, name: &'static str) -> Option<Value> {
        self.asked.push(name);
        let at = self.keywords.iter().position(|(keyword, _)| **keyword == *name)?;
        Some(self.keywords.remove(at).1)
    }

    /// A keyword-only parameter, where `None` means left out.
    pub fn option(&mut self, name: &'static str) -> Option<Value> {
        self.keyword(name).filter(|value| !value.is_none())
    }

    pub fn flag(&mut self, name: &'static str, default: bool) -> Result<bool> {
        self.keyword(name).map_or(Ok(default), |value| value.truth())
    }

    /// The next parameter, as given.
    pub fn given(&mut self, name: &'static str) -> Option<Value> {
        self.positional.pop_front().or_else(|| self.keyword(name))
    }

    /// The next parameter, where `None` means left out.
    pub fn opt(&mut self, name: &'static str) -> Option<Value> {
        self.given(name).filter(|value| !value.is_none())
    }

    pub fn int_or(&mut self, name: &'static str, default: i64) -> Result<i64> {
        self.opt(name).map_or(Ok(default), |value| value.int())
    }

    pub fn get(&mut self, name: &'static str) -> Result<Value> {
        self.given(name)
            .ok_or_else(|| error!("`{}` is missing its argument `{name}`", self.callee; "add it to the call"))
    }

    pub fn rest(&mut self) -> Vec<Value> {
        self.positional.drain(..).collect()
    }

    pub fn rest_keywords(&mut self) -> Vec<(Rc<str>, Value)> {
        std::mem::take(&mut self.keywords)
    }

    /// Fails where an argument was not taken.
    pub fn finish(&self) -> Result<()> {
        if let Some(extra) = self.positional.front() {
            bail!("`{}` has no parameter left for {}", self.callee, extra.describe(); "remove the argument");
        }
        match self.keywords.first() {
            Some((name, _)) => Err(error!("`{}` does not take `{name}=` here", self.callee; "remove the argument")
                .suggest(name, &self.asked)),
            None => Ok(()),
        }
    }
}
