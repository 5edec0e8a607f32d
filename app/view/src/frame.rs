//! The fields of a function's `PrimFuncFrame`.

use crate::tensors::type_text;
use tirx_ir::{Function, Tensor};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FunctionFrame {
    pub name: String,
    /// Every field but the name, in TVM's order.
    pub fields: Vec<FrameField>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FrameField {
    /// TVM's name for it.
    pub name: &'static str,
    pub meaning: &'static str,
    /// One for each item. Empty for an empty list, and for no value.
    pub values: Vec<String>,
}

impl FunctionFrame {
    pub fn new(function: &Function) -> Self {
        let flag = |value| vec![if value { "True" } else { "False" }.to_owned()];
        let tensor = |tensor: &Tensor| format!("{}: {}", tensor.name(), type_text(tensor));
        let args = function.args.iter().map(|arg| format!("{}: {}", arg.name(), arg.dtype()));
        let buffers = function.buffer_map.iter().map(|(handle, to)| format!("{} → {}", handle.name(), tensor(to)));
        let attrs = function.attrs.iter().map(|(key, value)| format!("{key} = {value}"));
        let env_threads = function.env_threads.iter().map(|(var, tag)| format!("{} → {tag}", var.name()));
        let root_buffers = function.root_alloc_buffers.iter().map(tensor);
        let fields = [
            ("args", "The parameters. A tensor is passed as a handle.", args.collect()),
            ("is_private", "Whether the function has no global symbol.", flag(function.is_private)),
            ("ret_type", "What the function returns.", function.ret_type.iter().map(ToString::to_string).collect()),
            ("buffer_map", "The tensor behind each handle.", buffers.collect()),
            ("attrs", "Attributes, from T.func_attr and from passes.", attrs.collect()),
            ("env_threads", "Variables declared by T.env_thread, each with its hardware index.", env_threads.collect()),
            ("root_alloc_buffers", "Tensors of the root block, in the s_tir dialect.", root_buffers.collect()),
            ("s_tir", "Whether it is in the older, schedulable dialect.", flag(function.s_tir)),
            ("persistent", "Whether it is marked as a persistent kernel.", flag(function.persistent)),
        ];
        let fields = fields.into_iter().map(|(name, meaning, values)| FrameField { name, meaning, values }).collect();
        Self { name: function.name.clone(), fields }
    }
}
