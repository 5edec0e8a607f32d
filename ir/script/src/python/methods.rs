//! The methods of lists, dictionaries, sets, strings and numbers.

use super::attribute::position;
use super::{Args, Dict, Interpreter, Value};
use crate::error::Result;
use std::cell::RefCell;

pub fn names(value: &Value) -> impl Iterator<Item = &'static str> {
    let names = match value {
        Value::List(_) => "append clear copy count extend index insert pop remove reverse sort",
        Value::Tuple(_) | Value::Range(_) => "count index",
        Value::Dict(_) => "clear copy get items keys pop setdefault update values",
        Value::Set(_) => "add discard",
        Value::Str(_) => {
            "endswith format isdigit join lower lstrip removeprefix removesuffix replace rstrip split startswith strip upper"
        }
        Value::Int(_) => "bit_count bit_length",
        Value::Float(_) => "is_integer",
        _ => crate::tirx::method_names(value),
    };
    names.split_whitespace()
}

impl Interpreter<'_> {
    /// Calls `args.callee`, which is one of the receiver's [`names`].
    pub(super) fn built_in_method(&mut self, receiver: &Value, args: &mut Args) -> Result<Value> {
        let name = args.callee.clone();
        Ok(match (receiver, &*name) {
            (Value::Str(text), _) => self.string_method(text, &name, args)?,
            (Value::Dict(dict) | Value::Set(dict), _) => self.dict_method(dict, &name, args)?,
            (Value::Int(value), "bit_count") => i64::from(value.unsigned_abs().count_ones()).into(),
            (Value::Int(value), _) => i64::from(128 - value.unsigned_abs().leading_zeros()).into(),
            (Value::Float(value), _) => (value.fract() == 0.0).into(),
            (_, "count") => self.positions_of(receiver, &args.get("value")?)?.len().into(),
            (_, "index") => self.index_of(receiver, &args.get("value")?)?.into(),
            (Value::List(items), _) => self.list_method(receiver, items, args)?,
            _ => self.ir_method(receiver, args)?,
        })
    }

    fn index_of(&mut self, items: &Value, item: &Value) -> Result<usize> {
        let found = self.positions_of(items, item)?.first().copied();
        found.ok_or_else(|| error!("{} is not among the items", item.describe()).raises("ValueError"))
    }

    fn list_method(&mut self, list: &Value, items: &RefCell<Vec<Value>>, args: &mut Args) -> Result<Value> {
        let length = items.borrow().len();
        let name = args.callee.clone();
        self.spend(if matches!(&*name, "append" | "extend") { 0 } else { length / 64 })?;
        match &*name {
            "append" => items.borrow_mut().push(args.get("item")?),
            "clear" => items.borrow_mut().clear(),
            "copy" => return self.iterate(list).map(Value::list),
            "extend" => {
                let more = self.iterate(&args.get("items")?)?;
                items.borrow_mut().extend(more);
            }
            "insert" => {
                let at = args.get("index")?.int()?;
                let at = if at < 0 { at + length as i64 } else { at }.clamp(0, length as i64);
                items.borrow_mut().insert(at as usize, args.get("item")?);
            }
            "pop" => {
                return Ok(items.borrow_mut().remove(position(&args.opt("index").unwrap_or(Value::Int(-1)), length)?));
            }
            "remove" => {
                let (at, mut kept) = (self.index_of(list, &args.get("value")?)?, list.sequence()?);
                kept.drain(at.min(kept.len())..(at + 1).min(kept.len()));
                items.replace(kept);
            }
            "reverse" => items.borrow_mut().reverse(),
            _ => drop(items.replace(self.sorted(list, args)?)),
        }
        Ok(Value::None)
    }

    fn dict_method(&mut self, dict: &RefCell<Dict>, name: &str, args: &mut Args) -> Result<Value> {
        self.spend(if matches!(name, "get" | "setdefault" | "add" | "update") { 0 } else { dict.borrow().len() })?;
        Ok(match name {
            "clear" => {
                dict.take();
                Value::None
            }
            "copy" => dict.borrow().clone().into(),
            "keys" => Value::list(dict.borrow().keys()),
            "values" => Value::list(dict.borrow().pairs().into_iter().map(|(_, value)| value)),
            "items" => Value::list(dict.borrow().pairs().into_iter().map(<[Value; 2]>::from).map(Value::tuple)),
            "update" => self
                .entries(args)?
                .into_iter()
                .try_for_each(|(key, value)| dict.borrow_mut().insert(key, value))?
                .into(),
            "add" => dict.borrow_mut().insert(args.get("item")?, Value::None)?.into(),
            "discard" => dict.borrow_mut().remove(&args.get("item")?).map(|_| Value::None)?,
            "pop" => {
                let (key, default) = (args.get("key")?, args.given("default"));
                let removed = dict.borrow_mut().remove(&key)?.or(default);
                removed.ok_or_else(|| error!("the dictionary has no key {}", key.repr()).raises("KeyError"))?
            }
            _ => {
                let (key, default) = (args.get("key")?, args.given("default").unwrap_or(Value::None));
                let value = dict.borrow().get(&key)?.unwrap_or(default);
                if name == "setdefault" {
                    dict.borrow_mut().insert(key, value.clone())?;
                }
                value
            }
        })
    }

    /// The arguments of `dict` and of `update`.
    pub(super) fn entries(&mut self, args: &mut Args) -> Result<Vec<(Value, Value)>> {
        let pair = |item: &Value| {
            <[Value; 2]>::try_from(item.sequence()?).map(Into::into).map_err(|_| item.expected("a pair"))
        };
        let mut pairs = match args.positional.pop_front() {
            Some(dict @ Value::Dict(_)) => dict.pairs()?,
            Some(items) => self.iterate(&items)?.iter().map(pair).collect::<Result<_>>()?,
            None => Vec::new(),
        };
        pairs.extend(args.rest_keywords().into_iter().map(|(name, value)| (name.into(), value)));
        self.spend(pairs.len()).map(|()| pairs)
    }

    fn string_method(&mut self, text: &str, name: &str, args: &mut Args) -> Result<Value> {
        self.reserve(text.len())?;
        Ok(match name {
            "format" => self.brace_format(text, args)?.into(),
            "lower" => text.to_lowercase().into(),
            "upper" => text.to_uppercase().into(),
            "isdigit" => (!text.is_empty() && text.chars().all(|letter| letter.is_ascii_digit())).into(),
            "startswith" | "endswith" => {
                let parts = args.get("part")?.one_or_many().iter().map(Value::str).collect::<Result<Vec<_>>>()?;
                parts
                    .iter()
                    .any(|part| if name == "startswith" { text.starts_with(&**part) } else { text.ends_with(&**part) })
                    .into()
            }
            "removeprefix" => text.strip_prefix(&*args.get("prefix")?.str()?).unwrap_or(text).into(),
            "removesuffix" => text.strip_suffix(&*args.get("suffix")?.str()?).unwrap_or(text).into(),
            "join" => {
                let parts = self.iterate(&args.get("items")?)?.iter().map(Value::str).collect::<Result<Vec<_>>>()?;
                self.reserve(parts.iter().map(|part| part.len() + text.len()).sum())?;
                parts.join(text).into()
            }
            "replace" => {
                let (old, new) = (args.get("old")?.str()?, args.get("new")?.str()?);
                self.reserve(text.len() + text.matches(&*old).count() * new.len())?;
                text.replace(&*old, &new).into()
            }
            "split" => match args.opt("sep") {
                Some(separator) => {
                    let splits = usize::try_from(args.int_or("maxsplit", -1)?).map_or(usize::MAX, |splits| splits + 1);
                    Value::list(text.splitn(splits, &*separator.str()?))
                }
                None => Value::list(text.split_whitespace()),
            },
            _ => {
                let letters = args.opt("chars").map(|letters| letters.str()).transpose()?;
                let strips =
                    |letter: char| letters.as_ref().map_or(letter.is_whitespace(), |letters| letters.contains(letter));
                let text = if name == "rstrip" { text } else { text.trim_start_matches(strips) };
                if name == "lstrip" { text } else { text.trim_end_matches(strips) }.into()
            }
        })
    }
}
