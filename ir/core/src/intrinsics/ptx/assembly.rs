//! An instruction as inline assembly.

use super::{Instruction, Mbarrier, Operand, Operation};
use crate::{DType, Expr};

/// The parts of `asm volatile("<text>" : <outputs> : <inputs> : "memory")`.
///
/// Every value travels as its bits, in an unsigned integer: see [`Assembly::register`].
#[derive(Clone, Debug, PartialEq)]
pub struct Assembly {
    /// Holds no quote, backslash or line break. `%0`, `%1`, ... are the outputs, then the inputs.
    pub text: String,
    /// Loads, to be stored to.
    pub outputs: Vec<Expr>,
    /// The outputs are read too (`+` in place of `=`), as the instruction may be skipped.
    pub keeps_outputs: bool,
    pub inputs: Vec<Expr>,
}

impl Assembly {
    /// The constraint letter and the bits of the register for a type.
    pub fn register(dtype: DType) -> (char, u32) {
        match dtype.bytes() {
            ..=2 => ('h', 16),
            4 => ('r', 32),
            _ => ('l', 64),
        }
    }
}

struct Writer {
    outputs: usize,
    next_output: usize,
    inputs: Vec<Expr>,
    before: String,
    after: String,
}

impl Writer {
    fn input(&mut self, value: &Expr) -> String {
        self.inputs.push(value.clone());
        format!("%{}", self.outputs + self.inputs.len() - 1)
    }

    fn inputs(&mut self, values: &[Expr], braces: bool) -> String {
        group(values.iter().map(|value| self.input(value)), braces)
    }

    fn output(&mut self) -> String {
        self.next_output += 1;
        format!("%{}", self.next_output - 1)
    }

    fn predicate(&mut self, name: &str, condition: &Expr) -> String {
        let register = self.input(&condition.cast(DType::U32));
        self.before += &format!(".reg .pred {name}; setp.ne.b32 {name}, {register}, 0; ");
        name.into()
    }

    fn operand(&mut self, operand: &Operand, guard: &str) -> Result<String, String> {
        Ok(match operand {
            Operand::Address(address) => format!("[{}]", self.input(&address.in_register())),
            Operand::Box { map, coordinates } => format!("[{}, {}]", self.input(map), self.inputs(coordinates, true)),
            Operand::Inputs { values, braces } => self.inputs(values, *braces),
            Operand::Outputs { places, braces } => group(places.iter().map(|_| self.output()), *braces),
            Operand::PredicateInput(condition) => self.predicate("given", condition),
            Operand::PredicateOutput(_) => {
                self.before += ".reg .pred result; ";
                self.after = format!(" {guard}selp.b32 {}, 1, 0, result;", self.output());
                "result".into()
            }
            Operand::Immediate(value) => {
                value.as_int().ok_or_else(|| format!("`{value}` must be a constant; unroll the loop"))?.to_string()
            }
            Operand::Discarded => "_".into(),
        })
    }
}

fn group(registers: impl Iterator<Item = String>, braces: bool) -> String {
    let list = registers.collect::<Vec<_>>().join(", ");
    if braces { format!("{{{list}}}") } else { list }
}

impl Instruction {
    /// Fails where an immediate operand is not yet a constant.
    pub fn assembly(&self) -> Result<Assembly, String> {
        let outputs: Vec<Expr> = self.destinations().cloned().collect();
        let (before, after) = Default::default();
        let mut writer = Writer { outputs: outputs.len(), next_output: 0, inputs: Vec::new(), before, after };
        let guard = self.guard.as_ref().map_or(String::new(), |guard| format!("@{} ", writer.predicate("on", guard)));
        let operands: Result<Vec<_>, _> = self.operands.iter().map(|each| writer.operand(each, &guard)).collect();
        let (mnemonic, operands) = (&self.mnemonic, operands?.join(", "));
        let Writer { before, after, inputs, .. } = writer;
        let line = format!("{guard}{mnemonic} {operands}");
        let text = match self.operation {
            Operation::Mbarrier(_, Mbarrier::Wait(_)) => format!(
                "{{ {before}.reg .pred over; setp.eq.b32 over, 0, 0; again: {guard}{mnemonic} over, {operands}; \
                 @!over bra again; }}"
            ),
            _ if before.is_empty() => format!("{};", line.trim_end()),
            _ => format!("{{ {before}{};{after} }}", line.trim_end()),
        };
        Ok(Assembly { text, outputs, keeps_outputs: self.guard.is_some(), inputs })
    }
}
