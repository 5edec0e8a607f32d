//! The blocks of the older `s_tir` dialect.

use super::convert::{distance, unify};
use super::frames::{frame, index_type, one_or_tuple};
use crate::error::Result;
use crate::library::Functions;
use crate::python::{Args, Interpreter, Value};
use tirx_ir::builder::Frame;
use tirx_ir::{BlockAxis, BlockAxisKind, Expr, Range, Region, SchedulableBlock, Tensor, Var};

pub const FUNCTIONS: Functions = &[
    ("T.sblock", |py, a| {
        if !py.builder()?.function().s_tir {
            bail!("`T.sblock` belongs to the `s_tir` dialect"; "mark the function `@T.prim_func(s_tir=True)`");
        }
        a.keyword("no_realize");
        let name = a.opt("name").unwrap_or("".into()).str()?.to_string();
        Ok(frame(Frame::Schedulable(Box::new(SchedulableBlock { name, ..SchedulableBlock::default() }))))
    }),
    ("T.init", |_, _| Ok(frame(Frame::Init))),
    ("T.where", |py, a| change(py, a, |block, a| a.get("predicate")?.test().map(|test| block.predicate = Some(test)))),
    ("T.reads", |py, a| change(py, a, |block, a| regions(a).map(|regions| block.reads = regions))),
    ("T.writes", |py, a| change(py, a, |block, a| regions(a).map(|regions| block.writes = regions))),
    ("T.sblock_attr", |py, a| change(py, a, |block, a| a.get("attrs")?.attrs().map(|attrs| block.attrs.extend(attrs)))),
    ("T.axis.spatial", |py, a| axis(py, a, BlockAxisKind::Spatial)),
    ("T.axis.reduce", |py, a| axis(py, a, BlockAxisKind::Reduce)),
    ("T.axis.scan", |py, a| axis(py, a, BlockAxisKind::Scan)),
    ("T.axis.opaque", |py, a| axis(py, a, BlockAxisKind::Opaque)),
    ("T.axis.remap", remap),
    ("T.sblock_alloc_buffer", |py, a| {
        let ty = py.tensor_arguments(a, super::tensors::GLOBAL)?.ty;
        let tensor = Tensor::new(py.names.take("buffer"), ty);
        let builder = py.builder()?;
        let block =
            builder.frames().find_map(|frame| if let Frame::Schedulable(block) = frame { Some(block) } else { None });
        match block {
            Some(block) => block.allocations.push(tensor.clone()),
            None => builder.function().root_alloc_buffers.push(tensor.clone()),
        }
        Ok(tensor.into())
    }),
];

/// Changes the block that the call stands in.
fn change(
    py: &mut Interpreter,
    args: &mut Args,
    edit: impl FnOnce(&mut SchedulableBlock, &mut Args) -> Result<()>,
) -> Result<Value> {
    match py.builder()?.frames().next() {
        Some(Frame::Schedulable(block)) => edit(block, args).map(Value::from),
        _ => {
            bail!("`{}` does not stand directly inside a block", args.callee;
                "move it to the top of a `with T.sblock(...)`")
        }
    }
}

fn regions(args: &mut Args) -> Result<Vec<Region>> {
    args.rest().iter().flat_map(Value::one_or_many).map(|region| region.region()).collect()
}

fn add_axis(py: &mut Interpreter, args: &mut Args, kind: BlockAxisKind, range: Range, value: Expr) -> Result<Var> {
    let var = py.names.var("v", unify([range.min.clone(), range.extent.clone()])[0].dtype());
    change(py, args, |block, _| {
        block.axes.push(BlockAxis { var: var.clone(), kind, range, value });
        Ok(())
    })?;
    Ok(var)
}

fn axis(py: &mut Interpreter, args: &mut Args, kind: BlockAxisKind) -> Result<Value> {
    let (domain, value) = (args.get("dom")?, args.get("binding")?.index()?);
    index_type(args.opt("dtype"))?;
    let range = match &domain.indices()?[..] {
        [extent] => Range::new(Expr::int(0, extent.dtype()), extent),
        [start, stop] => Range::new(start, distance(start, stop)),
        _ => return Err(domain.expected("an extent, or a start and a stop")),
    };
    Ok(add_axis(py, args, kind, range, value)?.expr().into())
}

/// Gives each axis the range of the loop that it is bound to.
fn remap(py: &mut Interpreter, args: &mut Args) -> Result<Value> {
    let (kinds, values) = (args.get("kinds")?.str()?, args.get("bindings")?.indices()?);
    index_type(args.opt("dtype"))?;
    if kinds.len() != values.len() || kinds.contains(|letter| letter != 'S' && letter != 'R') {
        bail!("\"{kinds}\" does not describe {} axes", values.len(); "write `S` or `R` for each");
    }
    let mut vars = Vec::new();
    for (letter, value) in kinds.chars().zip(values) {
        let range = py.builder()?.frames().find_map(|frame| match frame {
            Frame::For(each) if value.as_var() == Some(&each.var) => Some(Range::new(&each.min, &each.extent)),
            _ => None,
        });
        let range = range.ok_or_else(|| {
            error!("`{value}` is not the variable of a loop around the block";
            "use `T.axis.spatial(extent, value)`")
        })?;
        vars.push(add_axis(
            py,
            args,
            if letter == 'S' { BlockAxisKind::Spatial } else { BlockAxisKind::Reduce },
            range,
            value,
        )?);
    }
    Ok(one_or_tuple(&vars))
}
