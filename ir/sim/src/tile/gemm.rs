//! `D = alpha * A @ B + beta * C`, summed in double precision and rounded once.

use super::Team;
use super::operand::Placed;
use crate::program::Gemm;
use crate::{Error, FaultKind, alu};
use tirx_ir::Number;

/// The most products in one op, which nothing can interrupt.
const MAX_PRODUCTS: usize = 1 << 30;

/// A region as rows that each run along K.
struct Factor<'a> {
    region: Placed<'a>,
    rows: usize,
    depth: usize,
    is_transposed: bool,
}

impl<'a> Team<'a, '_> {
    /// Gives the number of products.
    pub fn gemm(&mut self, target: &Placed, gemm: &'a Gemm) -> Result<usize, Error> {
        let a = self.factor(self.place(&gemm.a, "reads")?, gemm.transpose_a)?;
        let b = self.factor(self.place(&gemm.b, "reads")?, !gemm.transpose_b)?;
        let [alpha, beta] = [gemm.alpha, gemm.beta].map(|src| f64::from_bits(self.value(src)));
        let c = (beta != 0.0).then(|| self.place(&gemm.c, "reads")).transpose()?;
        let (m, n, k) = (a.rows, b.rows, a.depth);
        if b.depth != k || self.matrix(target)? != [m, n] {
            let did = format!(
                "multiplies {m}×{k} by {}×{n} into a {:?} region of `{}`",
                b.depth, target.extents, target.name
            );
            return Err(self.fault(FaultKind::InvalidOperand, &did));
        }
        if let Some(c) = c.as_ref().filter(|c| !c.squeezed().eq(target.squeezed())) {
            return Err(self.mismatch(target, c));
        }
        let mut tasks = self.tasks(target);
        if tasks.len() * k > MAX_PRODUCTS {
            return Err(self.fault(
                FaultKind::Limit,
                &format!("multiplies {m}×{k} by {k}×{n} at once, which is too much to simulate"),
            ));
        }
        // Threads that hold the same copies of the factors read them once.
        let copies = |rank| [a.region.home(rank), b.region.home(rank)];
        tasks.sort_by_key(|task| copies(task.rank));
        let mut values = Vec::with_capacity(tasks.len());
        for tasks in tasks.chunk_by(|x, y| copies(x.rank) == copies(y.rank)) {
            let (rows, columns) = (self.numbers(&a, tasks[0].rank)?, self.numbers(&b, tasks[0].rank)?);
            for task in tasks {
                let (row, column) = (&rows[task.element / n * k..][..k], &columns[task.element % n * k..][..k]);
                let mut value = alpha * row.iter().zip(column).map(|(x, y)| x * y).sum::<f64>();
                if let Some(c) = &c {
                    value += beta * c.ty.decode(self.read(c, task.element, task.rank)?).as_f64();
                }
                values.push(alu::encode(target.ty, Number::Float(value)));
            }
        }
        self.write(target, &tasks, &values);
        Ok(tasks.len() * k + 4 * (m * k + n * k + m * n))
    }

    fn matrix(&self, region: &Placed) -> Result<[usize; 2], Error> {
        match (&region.extents[..], &region.squeezed().collect::<Vec<_>>()[..]) {
            (_, &[rows, columns]) | (&[.., rows, columns], [] | [_]) if rows * columns == region.places.len() => {
                Ok([rows, columns])
            }
            _ => Err(self.fault(
                FaultKind::InvalidOperand,
                &format!("takes a {:?} region of `{}` as a matrix", region.extents, region.name),
            )),
        }
    }

    fn factor(&self, region: Placed<'a>, is_transposed: bool) -> Result<Factor<'a>, Error> {
        let [outer, inner] = self.matrix(&region)?;
        let (rows, depth) = if is_transposed { (inner, outer) } else { (outer, inner) };
        Ok(Factor { region, rows, depth, is_transposed })
    }

    fn numbers(&mut self, factor: &Factor, rank: usize) -> Result<Vec<f64>, Error> {
        let Factor { region, rows, depth, is_transposed } = factor;
        let element = |at: usize| if *is_transposed { at % depth * rows + at / depth } else { at };
        (0..rows * depth).map(|at| Ok(region.ty.decode(self.read(region, element(at), rank)?).as_f64())).collect()
    }
}
