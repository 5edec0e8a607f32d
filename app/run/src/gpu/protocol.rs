//! What a client and a worker say to each other: a line of JSON, then any raw bytes that it announces.
//!
//! The worker speaks first, with a [`Greeting`]. The client sends a [`Job`], the module's image and each buffer. The
//! worker answers with an [`Outcome`] and, if the job finished, each buffer. It exits when its input closes.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{self, BufRead, Read, Write};

/// Raise it with any change to the messages.
const VERSION: u32 = 2;
pub(super) const MOST_DIMS: usize = 5;
const LONGEST_LINE: u64 = 1 << 26;

/// The card that a worker drives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Device {
    pub name: String,
    /// The compute capability times ten: 90 for Hopper.
    pub capability: u32,
    /// The newest CUDA that the driver supports, as major and minor version.
    pub driver: (u32, u32),
    /// The most shared memory that one CTA can ask for.
    pub shared_bytes: u32,
}

/// The card, or why there is none.
pub(super) type Greeting = Result<Device, String>;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Job {
    pub image_bytes: usize,
    pub buffer_bytes: Vec<usize>,
    pub launches: Vec<Launch>,
    pub warm_ups: usize,
    /// The most timed runs. A slow kernel gets fewer.
    pub repeats: usize,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Launch {
    pub symbol: String,
    /// In CTAs, with or without clusters.
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub cluster: Option<[u32; 3]>,
    pub preferred_cluster: Option<[u32; 3]>,
    pub dynamic_shared_bytes: u32,
    pub arguments: Vec<Argument>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Argument {
    Pointer {
        buffer: usize,
        byte_offset: i64,
    },
    /// A scalar, in the low bits.
    Bits(u64),
    TensorMap(TensorMap),
}

/// The arguments of `cuTensorMapEncodeTiled`, with its enums as their numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct TensorMap {
    pub buffer: usize,
    pub byte_offset: i64,
    pub data_type: u32,
    pub rank: u32,
    /// Innermost first. Those beyond the rank are zero.
    pub dims: [u64; MOST_DIMS],
    pub strides: [u64; MOST_DIMS],
    pub box_dims: [u32; MOST_DIMS],
    pub steps: [u32; MOST_DIMS],
    pub swizzle: u32,
    pub l2_promotion: u32,
    pub fills_nan: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Outcome {
    Finished { milliseconds: Vec<f32> },
    Failed(DriverFailure),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct DriverFailure {
    pub step: Step,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Step {
    /// Making a context, loading the module or allocating: the machine's fault.
    SetUp,
    Launch,
    Execute,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    protocol: u32,
    message: T,
}

pub(super) fn send(output: &mut impl Write, message: &impl Serialize, blobs: &[Vec<u8>]) -> io::Result<()> {
    serde_json::to_writer(&mut *output, &Envelope { protocol: VERSION, message })?;
    output.write_all(b"\n")?;
    blobs.iter().try_for_each(|blob| output.write_all(blob))?;
    output.flush()
}

/// Passes over lines that are no messages, such as what a kernel prints.
pub(super) fn receive<T: DeserializeOwned>(input: &mut impl BufRead) -> io::Result<T> {
    let mut line = Vec::new();
    while !line.starts_with(b"{\"protocol\":") {
        line.clear();
        if input.take(LONGEST_LINE).read_until(b'\n', &mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let Envelope { protocol, message } = serde_json::from_slice(&line)?;
    if protocol != VERSION {
        let message = format!("the other side speaks protocol {protocol}, and this one {VERSION}");
        return Err(io::Error::new(io::ErrorKind::InvalidData, message));
    }
    Ok(serde_json::from_value(message)?)
}

pub(super) fn receive_bytes(input: &mut impl BufRead, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(length as u64).read_to_end(&mut bytes)?;
    if bytes.len() == length { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_and_its_bytes_read_back() {
        let (outcome, mut wire) = (Outcome::Finished { milliseconds: vec![0.5] }, b"printed\n".to_vec());
        send(&mut wire, &outcome, &[b"a\nb".to_vec()]).unwrap();
        let mut input = &wire[..];
        assert_eq!(receive::<Outcome>(&mut input).unwrap(), outcome);
        assert_eq!(receive_bytes(&mut input, 3).unwrap(), b"a\nb");
        assert_eq!(receive_bytes(&mut input, 1).unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
    }

    #[test]
    fn another_version_is_named_before_its_message_is_read() {
        let error = receive::<Greeting>(&mut &b"{\"protocol\": 99, \"message\": 0}\n"[..]).unwrap_err();
        assert_eq!(error.to_string(), "the other side speaks protocol 99, and this one 2");
    }
}
