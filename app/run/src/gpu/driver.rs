//! Every call to the CUDA driver. Only the worker process runs this, and it frees nothing: its exit does.

use super::protocol::{Argument, Device, DriverFailure, Launch, Step, TensorMap};
use cudarc::driver::sys::{self, CUdevice_attribute as DeviceAttribute, CUfunction_attribute as FunctionAttribute};
use cudarc::driver::{DriverError, result};
use std::ffi::{CString, c_void};
use std::ptr::null_mut;

/// The largest cluster that needs no opting in.
const PORTABLE_CLUSTER: u64 = 8;
const FIRST_WITH_PREFERRED_CLUSTERS: u32 = 100;

type ElapsedTime = unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> sys::CUresult;

/// `cuTensorMapEncodeTiled`, with its enums as their numbers.
type EncodeTiled = unsafe extern "C" fn(
    *mut Parameter,
    u32,
    u32,
    sys::CUdeviceptr,
    *const u64,
    *const u64,
    *const u32,
    *const u32,
    u32,
    u32,
    u32,
    u32,
) -> sys::CUresult;

/// Room for any argument of a kernel. A tensor map fills it.
#[derive(Default)]
#[repr(C, align(128))]
struct Parameter([u64; 16]);

pub(super) struct Gpu {
    handle: sys::CUdevice,
    pub device: Device,
}

/// A loaded module with its buffers.
pub(super) struct Program<'a> {
    gpu: &'a Gpu,
    launches: Vec<(&'a Launch, sys::CUfunction, Vec<Parameter>)>,
    /// The address and length of each.
    buffers: Vec<(sys::CUdeviceptr, usize)>,
    events: [sys::CUevent; 2],
    elapsed_time: ElapsedTime,
}

impl Gpu {
    /// The first card that the driver shows.
    pub fn open() -> Result<Self, String> {
        // SAFETY: this only loads the driver's library. cudarc panics on any other call where it is missing.
        if !unsafe { sys::is_culib_present() } {
            return Err("no NVIDIA driver (libcuda) was found".into());
        }
        Self::describe().map_err(|error| format!("the NVIDIA driver offers no GPU: {}", describe(error)))
    }

    fn describe() -> Result<Self, DriverError> {
        result::init()?;
        let handle = result::device::get(0)?;
        // SAFETY: the handle is the driver's own.
        let attribute = |which| unsafe { result::device::get_attribute(handle, which) }.map(|value| value as u32);
        let mut version = 0;
        // SAFETY: it writes one integer.
        unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
        let device = Device {
            name: result::device::get_name(handle)?,
            capability: attribute(DeviceAttribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? * 10
                + attribute(DeviceAttribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            driver: (version as u32 / 1000, version as u32 % 1000 / 10),
            shared_bytes: attribute(DeviceAttribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
        };
        Ok(Self { handle, device })
    }

    /// `image` is a cubin or PTX.
    pub fn load<'a>(
        &'a self,
        mut image: Vec<u8>,
        launches: &'a [Launch],
        inputs: &[Vec<u8>],
    ) -> Result<Program<'a>, DriverFailure> {
        let failed = |doing| failure(Step::SetUp, doing);
        image.push(0);
        // SAFETY: the device is the driver's own, and the image, which ends in a NUL as PTX must, outlives the call.
        let module = unsafe {
            let context = result::primary_ctx::retain(self.handle).map_err(failed("making a context"))?;
            result::ctx::set_current(context).map_err(failed("making a context"))?;
            result::module::load_data(image.as_ptr().cast()).map_err(failed("loading the compiled kernel"))?
        };
        // SAFETY: the memory is filled before any kernel reads it. The driver refuses a size of 0.
        let allocate = |input: &Vec<u8>| unsafe { result::malloc_sync(input.len().max(1)) }.map(|at| (at, input.len()));
        let event = || result::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT).map_err(failed("making an event"));
        // cudarc's CUDA 13 bindings know only a successor, which drivers before 12.8 lack; every driver has this one.
        // SAFETY: the type is that of the function in cuda.h.
        let elapsed_time = unsafe { sys::culib().get::<ElapsedTime>(&b"cuEventElapsedTime"[..]) };
        let buffers: Vec<_> =
            inputs.iter().map(allocate).collect::<Result<_, _>>().map_err(failed("allocating the tensors"))?;
        let prepare = |launch: &'a Launch| {
            let parameters = launch.arguments.iter().map(|argument| parameter(argument, &buffers));
            Ok((launch, function(module, launch)?, parameters.collect::<Result<_, _>>()?))
        };
        let program = Program {
            gpu: self,
            launches: launches.iter().map(prepare).collect::<Result<_, _>>()?,
            buffers,
            events: [event()?, event()?],
            elapsed_time: *elapsed_time
                .map_err(|error| DriverFailure { step: Step::SetUp, message: error.to_string() })?,
        };
        inputs.iter().enumerate().try_for_each(|(buffer, bytes)| program.upload(buffer, bytes))?;
        Ok(program)
    }
}

fn parameter(argument: &Argument, buffers: &[(sys::CUdeviceptr, usize)]) -> Result<Parameter, DriverFailure> {
    let address = |buffer: usize, byte_offset| buffers[buffer].0.wrapping_add_signed(byte_offset);
    let mut parameter = Parameter::default();
    match *argument {
        Argument::Pointer { buffer, byte_offset } => parameter.0[0] = address(buffer, byte_offset),
        Argument::Bits(bits) => parameter.0[0] = bits,
        Argument::TensorMap(ref map) => encode(map, address(map.buffer, map.byte_offset), &mut parameter)?,
    }
    Ok(parameter)
}

fn encode(map: &TensorMap, base: sys::CUdeviceptr, into: &mut Parameter) -> Result<(), DriverFailure> {
    const NOT_INTERLEAVED: u32 = 0;
    // SAFETY: the type is that of the function in cuda.h. cudarc's own binding panics on a driver that lacks it.
    let function = unsafe { sys::culib().get::<EncodeTiled>(&b"cuTensorMapEncodeTiled"[..]) };
    let function =
        function.map_err(|_| DriverFailure { step: Step::SetUp, message: "TMA needs a driver for CUDA 12".into() })?;
    // SAFETY: each array is as long as the highest rank that the driver accepts, and `into` is a whole tensor map.
    let status = unsafe {
        function(
            into,
            map.data_type,
            map.rank,
            base,
            map.dims.as_ptr(),
            map.strides.as_ptr(),
            map.box_dims.as_ptr(),
            map.steps.as_ptr(),
            NOT_INTERLEAVED,
            map.swizzle,
            map.l2_promotion,
            map.fills_nan.into(),
        )
    };
    status.result().map_err(failure(Step::Launch, "encoding a tensor map"))
}

fn function(module: sys::CUmodule, launch: &Launch) -> Result<sys::CUfunction, DriverFailure> {
    let symbol = CString::new(launch.symbol.as_str()).unwrap_or_default();
    // SAFETY: the module is loaded, and stays so.
    let function = unsafe { result::module::get_function(module, symbol) };
    let function = function.map_err(failure(Step::SetUp, "finding the kernel in its module"))?;
    // SAFETY: the function is the driver's own.
    let set = |attribute, value: u32| unsafe { sys::cuFuncSetAttribute(function, attribute, value as i32) }.result();
    if launch.dynamic_shared_bytes > 0 {
        set(FunctionAttribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, launch.dynamic_shared_bytes)
            .map_err(failure(Step::Launch, "asking for dynamic shared memory"))?;
    }
    let size = |cluster: &[u32; 3]| cluster.iter().fold(1_u64, |size, &extent| size.saturating_mul(extent.into()));
    if launch.cluster.iter().chain(&launch.preferred_cluster).any(|cluster| size(cluster) > PORTABLE_CLUSTER) {
        set(FunctionAttribute::CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1)
            .map_err(failure(Step::Launch, "asking for a cluster of more than 8 CTAs"))?;
    }
    Ok(function)
}

impl Program<'_> {
    pub fn upload(&self, buffer: usize, bytes: &[u8]) -> Result<(), DriverFailure> {
        let (address, length) = self.buffers[buffer];
        // SAFETY: the allocation holds `length` bytes.
        unsafe { result::memcpy_htod_sync(address, &bytes[..length]) }
            .map_err(failure(Step::SetUp, "copying to the GPU"))
    }

    pub fn download(&self, buffer: usize) -> Result<Vec<u8>, DriverFailure> {
        let (address, length) = self.buffers[buffer];
        let mut bytes = vec![0; length];
        // SAFETY: the allocation holds `length` bytes.
        unsafe { result::memcpy_dtoh_sync(&mut bytes, address) }
            .map_err(failure(Step::Execute, "copying from the GPU"))?;
        Ok(bytes)
    }

    /// Runs every launch in order on the default stream, waits, and gives the milliseconds taken.
    pub fn run(&self) -> Result<f32, DriverFailure> {
        let ([start, end], mut milliseconds) = (self.events, 0.0);
        let failed = || failure(Step::Execute, "running the kernel");
        // SAFETY: the events are alive, and both have completed before the time between them is read.
        unsafe {
            result::event::record(start, null_mut()).map_err(failed())?;
            self.launches.iter().try_for_each(|(launch, function, values)| self.launch(launch, *function, values))?;
            result::event::record(end, null_mut()).map_err(failed())?;
            result::event::synchronize(end).map_err(failed())?;
            (self.elapsed_time)(&mut milliseconds, start, end).result().map_err(failed())?;
        }
        Ok(milliseconds)
    }

    fn launch(&self, launch: &Launch, function: sys::CUfunction, values: &[Parameter]) -> Result<(), DriverFailure> {
        // The driver reads as many bytes as each parameter has, and on a little-endian host those are the low ones.
        let mut pointers: Vec<*mut c_void> =
            values.iter().map(|value| std::ptr::from_ref(value).cast_mut().cast()).collect();
        let mut attributes = self.cluster_attributes(launch);
        let config = sys::CUlaunchConfig {
            gridDimX: launch.grid[0],
            gridDimY: launch.grid[1],
            gridDimZ: launch.grid[2],
            blockDimX: launch.block[0],
            blockDimY: launch.block[1],
            blockDimZ: launch.block[2],
            sharedMemBytes: launch.dynamic_shared_bytes,
            hStream: null_mut(),
            attrs: if attributes.is_empty() { null_mut() } else { attributes.as_mut_ptr() },
            numAttrs: attributes.len() as u32,
        };
        // SAFETY: the arguments and attributes outlive the call, which copies them. What the kernel then does can harm
        // only this process.
        let launched = unsafe { sys::cuLaunchKernelEx(&config, function, pointers.as_mut_ptr(), null_mut()) };
        launched.result().map_err(failure(Step::Launch, "launching the kernel"))
    }

    fn cluster_attributes(&self, launch: &Launch) -> Vec<sys::CUlaunchAttribute> {
        use sys::CUlaunchAttributeID as Id;
        let preferred =
            launch.preferred_cluster.filter(|_| self.gpu.device.capability >= FIRST_WITH_PREFERRED_CLUSTERS);
        let attribute = |(id, extents): (Id, Option<[u32; 3]>)| {
            let [x, y, z] = extents?;
            // SAFETY: all zeros is a valid attribute, the one that is ignored.
            let mut attribute: sys::CUlaunchAttribute = unsafe { std::mem::zeroed() };
            attribute.id = id;
            // `preferredClusterDim` is the same three integers of the union.
            (attribute.value.clusterDim.x, attribute.value.clusterDim.y, attribute.value.clusterDim.z) = (x, y, z);
            Some(attribute)
        };
        let wanted = [
            (Id::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, launch.cluster),
            (Id::CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION, preferred),
        ];
        wanted.into_iter().filter_map(attribute).collect()
    }
}

fn failure(step: Step, doing: &'static str) -> impl Fn(DriverError) -> DriverFailure {
    move |error| DriverFailure { step, message: format!("{doing} failed: {}", describe(error)) }
}

fn describe(error: DriverError) -> String {
    match (error.error_string(), error.error_name()) {
        (Ok(text), Ok(name)) => format!("{} ({})", text.to_string_lossy(), name.to_string_lossy()),
        _ => format!("CUDA error {}", error.0 as u32),
    }
}
