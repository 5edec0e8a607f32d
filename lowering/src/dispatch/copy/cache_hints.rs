//! The keywords `cache`, `l1_evict`, `l2_evict` and `prefetch_size`, which tune a load from global memory.

use super::operands::Operands;
use crate::dispatch::Condition;
use crate::dispatch::context::DispatchContext;
use tirx_ir::{AttrValue, MemoryScope, TileCall};

const CACHE: &str = "cache";
const L2_EVICT: &str = "l2_evict";
const KEYWORDS: [(&str, &[&str]); 4] = [
    (CACHE, &["nc"]),
    ("l1_evict", &["L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last", "L1::no_allocate"]),
    (L2_EVICT, &["L2::evict_normal", "L2::evict_first", "L2::evict_last"]),
    ("prefetch_size", &["L2::64B", "L2::128B", "L2::256B"]),
];

struct Hint<'a> {
    keyword: &'static str,
    /// None where it is not a string.
    value: Option<&'a str>,
    allowed: &'static [&'static str],
}

impl Hint<'_> {
    fn is_known(&self) -> bool {
        self.value.is_some_and(|value| self.allowed.contains(&value))
    }
}

impl std::fmt::Display for Hint<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.value {
            Some(value) => write!(f, "`{}={value:?}`", self.keyword),
            None => write!(f, "a `{}` that is not a string", self.keyword),
        }
    }
}

fn given(call: &TileCall) -> impl Iterator<Item = Hint<'_>> {
    KEYWORDS.into_iter().filter_map(|(keyword, allowed)| {
        let value = call.config.get(keyword).filter(|value| **value != AttrValue::None)?.as_str();
        (keyword == CACHE || value != Some("")).then_some(Hint { keyword, value, allowed })
    })
}

pub(super) fn check_on_forced<'a>(
    call: &'a TileCall,
    copy: Operands,
    bits: i64,
    context: &mut DispatchContext,
) -> Result<Vec<&'a str>, Condition> {
    check(given(call).collect(), copy, bits, context)
}

/// `vec_auto` passes over a `cache` that does not apply, and on a store over all but a misplaced `l2_evict`.
pub(super) fn check_on_vec_auto<'a>(
    call: &'a TileCall,
    copy: Operands,
    bits: i64,
    context: &mut DispatchContext,
) -> Result<Vec<&'a str>, Condition> {
    let source = copy.src.tensor.scope;
    let counts = |hint: &Hint| match hint.keyword {
        CACHE => hint.is_known() && source == MemoryScope::Global,
        keyword => source != MemoryScope::Local || (keyword == L2_EVICT && bits < 64),
    };
    check(given(call).filter(counts).collect(), copy, bits, context)
}

/// Gives the words that they add to the instruction, in PTX's order.
fn check<'a>(
    hints: Vec<Hint<'a>>,
    copy: Operands,
    bits: i64,
    context: &mut DispatchContext,
) -> Result<Vec<&'a str>, Condition> {
    for hint in &hints {
        let from_global = Condition::new("hinted load", format!("a global source, for {hint}"), copy.route());
        context.require(copy.src.tensor.scope == MemoryScope::Global, from_global.remedy("leave the keyword out"))?;
        let known = Condition::new("known hint", format!("a `{}` among {:?}", hint.keyword, hint.allowed), hint);
        context.require(hint.is_known(), known)?;
        if hint.keyword == L2_EVICT {
            let wide = Condition::new("hinted width", format!("a 256-bit load, for {hint}"), format!("{bits} bits"));
            context.require(bits == 256, wide.remedy("leave the keyword out"))?;
        }
    }
    Ok(hints.iter().filter_map(|hint| hint.value).collect())
}
