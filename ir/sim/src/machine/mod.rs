//! Runs a program: the host's one thread, and each launch that it makes.

mod access;
mod address;
mod barrier;
mod cluster;
mod copy;
mod exchange;
mod execute;
mod grid;
mod instruction;
mod launch;
mod matrix;
mod mbarrier;
mod meter;
mod shared;
mod team;
mod warp;

pub use cluster::Cta;
pub use launch::Context;
pub use shared::{Shared, Transfer};

use crate::memory::{Buffer, GlobalMemory, POISON, Pointer};
use crate::program::{Op, Program};
use crate::{Error, FaultKind, Options, Summary};
use cluster::{Cluster, Status};
use launch::Launch;
use meter::Meter;
use tirx_ir::Diagnostic;

/// The most that the host's own allocations may add to the arguments.
const MAX_WORKSPACE_BYTES: usize = 2 << 30;

pub fn run(program: &Program, global: &mut GlobalMemory, options: &Options) -> Result<Summary, Error> {
    let meter = Meter::new(options, program.kernels.len());
    let host = Launch::of_host(&program.host);
    let mut thread = Cluster::new(&host);
    thread.start(&host, 0);
    let most_bytes = global.bytes() + MAX_WORKSPACE_BYTES;
    let mut threads = 0;
    loop {
        let context = Context { launch: &host, global, rank: 0 };
        let pc = match thread.run(context, &meter, &|| false)? {
            Status::Done => break,
            Status::Stalled { frozen: true } => return Err(thread.deadlock(&host)),
            Status::Stalled { frozen: false } => continue,
            Status::Calls(pc) => pc,
        };
        let value = |src| thread.ctas[0].value(&host, 0, src);
        let span = program.host.spans[pc].as_ref();
        match &program.host.ops[pc] {
            Op::Launch(index) => {
                let launch = Launch::of_kernel(&program.kernels[*index], value, span)?;
                grid::run(Context { launch: &launch, global, rank: 0 }, &meter, *index)?;
                threads += launch.clusters() * (launch.ctas_in_cluster() * launch.threads_in_cta()) as u64;
            }
            Op::Allocate { slot, name, ty, bytes } => {
                let bytes = value(*bytes) as i64;
                global.set(*slot, Buffer::new(name.clone(), *ty, &[]));
                if bytes as usize > most_bytes - global.bytes() {
                    let message =
                        format!("`{name}` needs {bytes} bytes; the simulator gives the host's tensors 2 GiB in all");
                    return Err(Error::fault(FaultKind::Limit, Diagnostic::error(message).at_stmt(span)));
                }
                global.set(*slot, Buffer::new(name.clone(), *ty, &vec![POISON; bytes as usize]));
                meter.charge(bytes as u64 / 256, &host, pc)?;
            }
            Op::Encode(encode) => {
                let Ok(map) = encode.map.try_map(|&src| Ok::<_, std::convert::Infallible>(value(src) as i64));
                let base = Pointer(value(encode.base));
                let is_global = context.resolve(base).is_some();
                let checked =
                    if is_global { map.check(base.0) } else { Err("a tensor map needs a global tensor".into()) };
                checked.map_err(|why| Error::fault(FaultKind::InvalidOperand, Diagnostic::error(why).at_stmt(span)))?;
                global.descriptors.insert(value(encode.descriptor), (base, map));
            }
            _ => unreachable!("only these ops call the host"),
        }
    }
    meter.report(program.kernels.len(), 0.0);
    Ok(Summary { threads, steps: meter.steps() })
}
