//! `copy_async`: what its keywords mean.

use super::tile::region;
use super::{Compiled, Compiler};
use crate::program::{AsyncCopy, Completion, Instruction, Op, Queue, TileOperand, TileWork};
use tirx_ir::intrinsics::ptx::{Address, ReduceOp, Space};
use tirx_ir::{AttrValue, DType, Diagnostic, Expr, MemoryScope, Number, ScalarType, TileArg, TileCall};

fn keyword<'a>(call: &'a TileCall, name: &str) -> Option<&'a AttrValue> {
    call.config.get(name).filter(|value| **value != AttrValue::None)
}

fn word<'a>(call: &'a TileCall, name: &str) -> Option<&'a str> {
    keyword(call, name)?.as_str()
}

fn ill_formed(name: &str, needed: &str) -> Diagnostic {
    Diagnostic::error(format!("`{name}` of `copy_async` must be {needed}"))
}

fn as_expr(name: &str, value: &AttrValue) -> Compiled<Expr> {
    match value {
        AttrValue::Expr(expr) => Ok(expr.clone()),
        AttrValue::Bool(value) => Ok(Expr::bool(*value)),
        _ => Err(ill_formed(name, "an expression")),
    }
}

fn expression(call: &TileCall, name: &str) -> Compiled<Option<Expr>> {
    keyword(call, name).map(|value| as_expr(name, value)).transpose()
}

impl Compiler<'_> {
    pub fn copy_async(&mut self, call: &TileCall) -> Compiled {
        if keyword(call, "gather4").is_some() || keyword(call, "cta_group").is_some_and(|ctas| ctas.as_int() == Some(2))
        {
            return Err(Diagnostic::error(
                "the simulator cannot run `gather4` or `cta_group=2`, which are Blackwell's",
            ));
        }
        match keyword(call, "src_selector") {
            None => self.copy_from_first(call, &[]),
            Some(AttrValue::List(choices)) => self.copy_from_first(call, choices),
            Some(_) => Err(ill_formed("src_selector", "a list")),
        }
    }

    /// Copies from the tensor of the first choice whose condition holds, or else from the op's own.
    fn copy_from_first(&mut self, call: &TileCall, choices: &[AttrValue]) -> Compiled {
        let Some((first, rest)) = choices.split_first() else { return self.guarded_copy(call) };
        let refusal = || ill_formed("src_selector", "pairs of a condition and a tensor of the source's rank");
        let AttrValue::List(pair) = first else { return Err(refusal()) };
        let (mut chosen, mut source) = (call.clone(), region(call, "src")?.clone());
        let [condition, AttrValue::Tensor(tensor)] = &pair[..] else { return Err(refusal()) };
        source.tensor = Some(tensor.clone()).filter(|it| it.shape.len() == source.ranges.len()).ok_or_else(refusal)?;
        chosen.args[1] = TileArg::Region(source);
        let mut to_end = 0;
        let condition = as_expr("src_selector", condition)?;
        self.when(&condition, |this| this.guarded_copy(&chosen).map(|()| to_end = this.emit(Op::Jump(0))))?;
        self.copy_from_first(call, rest)?;
        self.frame.land(to_end);
        Ok(())
    }

    /// Where `predicate` is false, the copy writes zeros or is left out.
    fn guarded_copy(&mut self, call: &TileCall) -> Compiled {
        let always = Expr::bool(true);
        let predicate = expression(call, "predicate")?.unwrap_or_else(|| always.clone());
        let (starts, reads) =
            if word(call, "fill_mode") == Some("zero") { (always, predicate) } else { (predicate, always) };
        self.when(&starts, |this| {
            let (target, copy) = this.async_copy(call, &reads)?;
            this.emit_tile(call, target, TileWork::CopyAsync(Box::new(copy)))
        })
    }

    fn async_copy(&mut self, call: &TileCall, reads: &Expr) -> Compiled<(TileOperand, AsyncCopy)> {
        let (to, from) = (&region(call, "dst")?.tensor, &region(call, "src")?.tensor);
        let (mut target, mut source) = (self.operand(call, "dst")?, self.operand(call, "src")?);
        if target.ty != source.ty {
            return Err(Diagnostic::error(format!("`copy_async` cannot convert {} to {}", source.ty, target.ty)));
        }
        let completion = match expression(call, "mbar")? {
            Some(barrier) if to.scope.is_shared() => self.signalled(call, barrier, &mut target)?,
            _ => Completion::Group(if to.scope.is_shared() { Queue::Plain } else { Queue::Bulk }),
        };
        let is_bulk = !matches!(completion, Completion::Group(Queue::Plain));
        target.clips = is_bulk && to.scope == MemoryScope::Global;
        source.clips = is_bulk && from.scope == MemoryScope::Global;
        let reduce = word(call, "use_tma_reduce").map(|name| {
            ReduceOp::from_name(name)
                .ok_or_else(|| ill_formed("use_tma_reduce", "a reduction that TMA has, such as add"))
        });
        let is_tf32 = matches!(word(call, "tma_dtype"), Some("tf32" | "tfloat32")) && source.ty == ScalarType::F32;
        let copy = AsyncCopy {
            reads: self.scalar_as(reads, DType::BOOL)?,
            fill: if word(call, "oob") == Some("nan") { source.ty.encode(Number::Float(f64::NAN)) } else { 0 },
            reduce: reduce.transpose()?.filter(|_| target.clips),
            rounds_to_tf32: is_tf32 && source.clips,
            completion,
            source,
        };
        Ok((target, copy))
    }

    fn signalled(&mut self, call: &TileCall, barrier: Expr, target: &mut TileOperand) -> Compiled<Completion> {
        let mut barrier = self.address(&Address { space: Space::Cluster, value: barrier })?;
        if let Some(rank) = expression(call, "remote_cta_id")? {
            let rank = self.scalar_as(&rank, DType::I64)?;
            for pointer in [&mut barrier, &mut target.pointer] {
                *pointer = self.result_of(|dst| Instruction::MapAddress { dst, pointer: *pointer, rank });
            }
        }
        let mask = expression(call, "cta_mask")?.filter(|mask| mask.as_int().is_none_or(|bits| bits.count_ones() > 1));
        Ok(Completion::Mbarrier {
            barrier,
            receivers: mask.map(|mask| self.scalar_as(&mask, ScalarType::U16.into())).transpose()?,
        })
    }
}
