//! Builds the instructions that dispatch emits. Addresses are pointers, and destinations are loads.

use super::{ReduceOp, Space};
use crate::{AttrValue, Attrs, DType, Expr, ScalarType, Stmt};

/// An instruction that may still get a guard.
#[must_use]
pub struct Draft {
    mnemonic: String,
    args: Vec<Expr>,
    keywords: Attrs,
}

impl Draft {
    /// Any instruction, by its PTX text.
    pub fn new(mnemonic: impl Into<String>, args: impl IntoIterator<Item = Expr>) -> Self {
        Self { mnemonic: mnemonic.into(), args: args.into_iter().collect(), keywords: Attrs::new() }
    }

    pub fn guarded(mut self, condition: Expr) -> Self {
        self.keywords.insert("pred".into(), AttrValue::Expr(condition));
        self
    }

    /// For instructions whose text may end with `L2::cache_hint`.
    pub fn with_cache_policy(self, policy: Option<Expr>) -> Self {
        self.with("L2::cache_hint", policy)
    }

    /// For a bulk copy that signals an mbarrier; it goes before any cache policy.
    pub fn with_multicast(self, mask: Option<Expr>) -> Self {
        self.with("multicast::cluster", mask.map(|mask| mask.cast(ScalarType::U16.into())))
    }

    /// Adds a word that has no operand.
    pub fn with_word(mut self, word: Option<&str>) -> Self {
        self.mnemonic.extend(word.into_iter().flat_map(|word| [".", word]));
        self
    }

    fn with(mut self, word: &str, operand: Option<Expr>) -> Self {
        let word = operand.is_some().then_some(word);
        self.args.extend(operand);
        self.with_word(word)
    }

    pub fn stmt(self) -> Stmt {
        Stmt::eval(Expr::opaque_call(&format!("ptx.{}", self.mnemonic), self.args, self.keywords, DType::VOID))
    }
}

fn access(family: &str, space: Space, registers: &[Expr]) -> String {
    let space = ["", ".global", ".shared", ".shared::cluster"][space as usize];
    let vector = if registers.len() > 1 { format!(".v{}", registers.len()) } else { String::new() };
    format!("{family}{space}{vector}.b{}", registers.first().map_or(32, |register| register.dtype().scalar.bits()))
}

/// One element of its own size into each of 1, 2 or 4 registers.
pub fn load(space: Space, registers: Vec<Expr>, address: Expr) -> Draft {
    Draft::new(access("ld", space, &registers), registers.into_iter().chain([address]))
}

pub fn store(space: Space, address: Expr, registers: Vec<Expr>) -> Draft {
    Draft::new(access("st", space, &registers), [address].into_iter().chain(registers))
}

/// `cp.async` of 4, 8 or 16 bytes. The widest bypasses L1.
pub fn copy_async(shared: Expr, global: Expr, bytes: i64, source_bytes: Option<Expr>) -> Draft {
    let cache = if bytes == 16 { "cg" } else { "ca" };
    let args = [shared, global, bytes.into()].into_iter().chain(source_bytes.map(|size| size.cast(DType::U32)));
    Draft::new(format!("cp.async.{cache}.shared.global"), args)
}

/// `mapa.u64`: a pointer into shared memory, moved to the CTA of a rank.
pub fn map_address(destination: Expr, pointer: Expr, rank: &Expr) -> Draft {
    Draft::new("mapa.u64", [destination, pointer, rank.cast(DType::U32)])
}

/// From this CTA's shared memory to another's. `remote` and `barrier` are `uint32` addresses, or mapped pointers.
pub fn copy_to_cluster(remote: Expr, own: Expr, bytes: &Expr, barrier: Expr) -> Draft {
    let mnemonic = "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes";
    Draft::new(mnemonic, [remote, own, bytes.cast(DType::U32), barrier])
}

/// Coordinates go innermost first.
pub fn tensor_load(shared: Expr, map: Expr, coordinates: Vec<Expr>, barrier: Expr) -> Draft {
    let rank = coordinates.len();
    let mnemonic = format!("cp.async.bulk.tensor.{rank}d.shared::cluster.global.mbarrier::complete_tx::bytes");
    Draft::new(mnemonic, [shared, map].into_iter().chain(coordinates).chain([barrier]))
}

pub fn tensor_store(map: Expr, coordinates: Vec<Expr>, shared: Expr, reduce: Option<ReduceOp>) -> Draft {
    let (family, op) = reduce.map_or(("cp", String::new()), |op| ("cp.reduce", format!(".{}", op.name())));
    let mnemonic = format!("{family}.async.bulk.tensor.{}d.global.shared::cta{op}.tile.bulk_group", coordinates.len());
    Draft::new(mnemonic, [map].into_iter().chain(coordinates).chain([shared]))
}

pub fn prefetch_tensor_map(map: Expr) -> Draft {
    Draft::new("prefetch.tensormap", [map])
}

fn matrices(family: &str, count: usize, transposed: bool) -> String {
    format!("{family}.sync.aligned.m8n8.x{count}{}.shared.b16", if transposed { ".trans" } else { "" })
}

/// A matrix for each of 1, 2 or 4 registers of 32 bits.
pub fn load_matrix(registers: Vec<Expr>, row: Expr, transposed: bool) -> Draft {
    Draft::new(matrices("ldmatrix", registers.len(), transposed), registers.into_iter().chain([row]))
}

pub fn store_matrix(row: Expr, registers: Vec<Expr>, transposed: bool) -> Draft {
    Draft::new(matrices("stmatrix", registers.len(), transposed), [row].into_iter().chain(registers))
}

/// `mma.m16n8k<k>` on the registers of D, A, B and C. Types are `float16`, `bfloat16` or, to accumulate, `float32`.
pub fn mma(k: usize, factor: ScalarType, accumulator: ScalarType, registers: [Vec<Expr>; 4]) -> Draft {
    let [factor, sum] = [factor, accumulator].map(|scalar| scalar.name().replace("float", "f"));
    let mnemonic = format!("mma.sync.aligned.m16n8k{k}.row.col.{sum}.{factor}.{factor}.{sum}");
    Draft::new(mnemonic, registers.into_iter().flatten())
}
