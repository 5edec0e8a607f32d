//! The keywords of a TMA copy.

use super::Mode;
use super::operands::Operands;
use crate::dispatch::Condition;
use crate::dispatch::conditions::Checked;
use crate::dispatch::context::DispatchContext;
use tirx_ir::intrinsics::ptx::ReduceOp;
use tirx_ir::{AttrValue, Attrs, DType, Expr, MemoryScope, Tensor, TileCall};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Load,
    Store,
}

const COMMON: [&str; 10] = [
    "cache_hint",
    "cta_group",
    "cta_mask",
    "mbar",
    "mbarrier_addr",
    "oob",
    "prefetch_tensormap",
    "tensormap_l2_promotion",
    "tma_dtype",
    "use_tma_reduce",
];
const EXPLICIT_ONLY: [&str; 2] = ["gather4", "src_selector"];

pub(super) struct Keywords {
    /// Every load has one, and no store.
    pub barrier: Option<Expr>,
    pub multicast: Option<Expr>,
    pub reduce: Option<ReduceOp>,
    pub cache_policy: Option<Expr>,
    pub l2_promotion: u8,
    pub fills_nan: bool,
    pub rounds_to_tf32: bool,
    pub prefetch: bool,
    /// The first whose condition holds is read in place of the source.
    pub other_sources: Vec<(Expr, Tensor)>,
    pub blackwell_feature: Option<&'static str>,
}

impl Keywords {
    pub fn read(call: &TileCall, context: &mut DispatchContext, operands: &Operands, mode: Mode) -> Checked<Self> {
        let arch = context.target;
        let condition = Condition::new("architecture", "sm_90 or later", arch);
        context.require(arch.version >= 90, condition.remedy("lower for sm_90a, or copy with `ldgsts`"))?;
        let mut given = Given { config: &call.config, context };
        given.all_known(mode)?;
        given.all_for(operands.direction)?;
        let mask = given.value("cta_mask", "an integer of 16 bits", cta_mask)?;
        given.value("mbarrier_addr", "a flag", |flag| {
            matches!(flag, AttrValue::Bool(_) | AttrValue::Expr(_)).then_some(())
        })?;
        let reductions = "add, min, max, inc, dec, and, or, or xor";
        let promotions = "0 to 3, none, L2::64B, L2::128B or L2::256B";
        let policies = "evict_normal, evict_first, evict_last, or a uint64 policy";
        let pairs = "a list of (condition, global tensor) pairs";
        Ok(Self {
            barrier: given.barrier(operands.direction)?,
            // A constant mask of one CTA is taken to mean the running one.
            multicast: mask.filter(|mask| mask.as_int().is_none_or(|bits| bits.count_ones() > 1)),
            reduce: given.value("use_tma_reduce", reductions, |op| ReduceOp::from_name(op.as_str()?))?,
            cache_policy: given.value("cache_hint", policies, cache_policy)?.flatten(),
            l2_promotion: given.value("tensormap_l2_promotion", promotions, l2_promotion)?.unwrap_or(2),
            fills_nan: given.value("oob", "zero or nan", |fill| position(fill, &["zero", "nan"]))? == Some(1),
            rounds_to_tf32: given.value("tma_dtype", "tf32", |name| position(name, &["tf32", "tfloat32"]))?.is_some(),
            prefetch: given.value("prefetch_tensormap", "a constant flag", AttrValue::as_bool)? == Some(true),
            other_sources: given.value("src_selector", pairs, other_sources)?.unwrap_or_default(),
            blackwell_feature: given.blackwell_feature()?,
        })
    }
}

struct Given<'a, 'c> {
    config: &'a Attrs,
    context: &'a mut DispatchContext<'c>,
}

impl<'a> Given<'a, '_> {
    fn get(&self, key: &str) -> Option<&'a AttrValue> {
        let takes_none = !matches!(key, "cta_group" | "cta_mask" | "mbarrier_addr");
        self.config.get(key).filter(|value| !(takes_none && **value == AttrValue::None))
    }

    fn value<T>(&mut self, key: &str, wanted: &str, read: impl Fn(&AttrValue) -> Option<T>) -> Checked<Option<T>> {
        let Some(value) = self.get(key) else { return Ok(None) };
        let condition = Condition::new(key, format!("`{key}` to be {wanted}"), shown(value));
        self.context.require_some(read(value), condition.remedy(format!("correct `{key}`"))).map(Some)
    }

    fn all_known(&mut self, mode: Mode) -> Checked {
        let is_explicit = |key: &str| EXPLICIT_ONLY.contains(&key) || (key == "oob" && self.get(key).is_some());
        let is_known = |key: &str| if is_explicit(key) { mode == Mode::Explicit } else { COMMON.contains(&key) };
        let other = self.config.keys().find(|key| !is_known(key));
        let remedy = match other {
            Some(key) if is_explicit(key) => "use `dispatch=\"tma_explicit\"`, which has it".into(),
            _ => format!("remove it; TMA copies take {}", COMMON.join(", ")),
        };
        let found = other.map_or("no others".into(), |key| format!("`{key}`"));
        let condition = Condition::new("keywords", "only keywords that this variant takes", found);
        self.context.require(other.is_none(), condition.remedy(remedy))
    }

    fn all_for(&mut self, direction: Direction) -> Checked {
        let (name, foreign): (_, &[_]) = match direction {
            Direction::Load => ("load", &["use_tma_reduce"]),
            Direction::Store => ("store", &["mbar", "oob", "mbarrier_addr", "cta_mask", "gather4", "src_selector"]),
        };
        let is_set = |key: &str| match self.get(key) {
            Some(AttrValue::List(items)) => !items.is_empty(),
            value => value.is_some_and(|value| value.as_int() != Some(0)),
        };
        let other = foreign.iter().find(|key| is_set(key));
        let found = other.map_or("no others".into(), |key| format!("`{key}`"));
        let condition = Condition::new("direction", format!("only keywords that a {name} takes"), found);
        self.context.require(other.is_none(), condition.remedy("remove it: it is for a copy in the other direction"))
    }

    fn barrier(&mut self, direction: Direction) -> Checked<Option<Expr>> {
        let barrier = self.value("mbar", "a pointer or a uint32 shared address", |value| match value {
            AttrValue::Expr(address) if [DType::HANDLE, DType::U32].contains(&address.dtype()) => Some(address.clone()),
            _ => None,
        })?;
        if direction == Direction::Load && barrier.is_none() {
            return Err(Condition::new("mbar", "an mbarrier for the load to signal", "no `mbar=`")
                .remedy("pass `mbar=bar.ptr_to([0])`, and announce the bytes with `mbarrier.arrive.expect_tx`"));
        }
        Ok(barrier)
    }

    fn blackwell_feature(&mut self) -> Checked<Option<&'static str>> {
        let group = self.value("cta_group", "1 or 2", |group| group.as_int().filter(|size| matches!(size, 1 | 2)))?;
        let are_four = |rows: &AttrValue| matches!(rows, AttrValue::List(rows) if rows.len() == 4).then_some(());
        let feature = match (self.value("gather4", "four row indices", are_four)?, group) {
            (Some(()), _) => "`gather4`",
            (None, Some(2)) => "`cta_group=2`",
            _ => return Ok(None),
        };
        let arch = self.context.target;
        let condition = Condition::new("architecture", format!("sm_100 or later, for {feature}"), arch);
        self.context.require(arch.version >= 100, condition.remedy(format!("remove {feature}")))?;
        Ok(Some(feature))
    }
}

fn shown(value: &AttrValue) -> String {
    match value {
        AttrValue::Str(text) => format!("{text:?}"),
        AttrValue::Expr(expr) => format!("`{expr}`"),
        AttrValue::Bool(flag) => if *flag { "True" } else { "False" }.into(),
        AttrValue::Tensor(tensor) => format!("the tensor `{}`", tensor.name()),
        AttrValue::List(items) => format!("[{}]", items.iter().map(shown).collect::<Vec<_>>().join(", ")),
        AttrValue::None => "None".into(),
        _ => "another kind of value".into(),
    }
}

fn position(value: &AttrValue, names: &[&str]) -> Option<usize> {
    names.iter().position(|&name| value.as_str() == Some(name))
}

fn cta_mask(value: &AttrValue) -> Option<Expr> {
    match (value.as_int(), value) {
        (Some(bits), _) => u16::try_from(bits).is_ok().then(|| bits.into()),
        (None, AttrValue::Expr(mask)) if mask.dtype().is_integer() => Some(mask.clone()),
        _ => None,
    }
}

fn l2_promotion(value: &AttrValue) -> Option<u8> {
    let named = position(value, &["L2::none", "L2::64B", "L2::128B", "L2::256B"]).or(position(value, &["none"]));
    named.map(|level| level as u8).or_else(|| u8::try_from(value.as_int()?).ok().filter(|&level| level <= 3))
}

/// The named policies are what `createpolicy.fractional` gives for all of the data.
fn cache_policy(value: &AttrValue) -> Option<Option<Expr>> {
    let high_bits: i64 = match (value, value.as_str()) {
        (AttrValue::Expr(policy), _) if policy.dtype() == DType::U64 => return Some(Some(policy.clone())),
        (_, Some("")) => return Some(None),
        (_, Some("evict_normal")) => 0x100,
        (_, Some("evict_first")) => 0x12F,
        (_, Some("evict_last")) => 0x14F,
        _ => return None,
    };
    Some(Some(Expr::int(high_bits << 52, DType::U64)))
}

fn other_sources(value: &AttrValue) -> Option<Vec<(Expr, Tensor)>> {
    let AttrValue::List(pairs) = value else { return None };
    let source = |pair: &AttrValue| {
        let AttrValue::List(pair) = pair else { return None };
        let [AttrValue::Expr(condition), AttrValue::Tensor(tensor)] = pair.as_slice() else { return None };
        let is_fit = condition.dtype() == DType::BOOL && tensor.scope == MemoryScope::Global;
        is_fit.then(|| (condition.clone(), tensor.clone()))
    };
    pairs.iter().map(source).collect()
}
