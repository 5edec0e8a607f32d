//! Starting a worker and talking to it, without ever being stuck on it.

use super::Options;
use super::protocol::{self, Device, Greeting, Job, Outcome};
use crate::{Control, Error};
use std::io::{self, BufReader, Read};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use tirx_ir::Diagnostic;

const POLL: Duration = Duration::from_millis(20);
/// A driver that is not kept loaded takes seconds to start.
const START_LIMIT: Duration = Duration::from_secs(60);
const LAST_WORDS_LIMIT: Duration = Duration::from_secs(1);
const OFFER: &str = "the simulator needs no GPU: choose it, or pass `--on sim`";

pub(super) struct Worker {
    process: Process,
    output: BufReader<ChildStdout>,
    pub device: Device,
}

/// Killed when dropped.
struct Process {
    child: Child,
    stderr: Receiver<Vec<u8>>,
}

impl Worker {
    pub fn start(options: &Options, control: &Control) -> Result<Self, Error> {
        let unavailable = |why: String| Error::unavailable(why, OFFER);
        let mut process =
            Process::spawn(options).map_err(|error| unavailable(format!("cannot start the GPU worker: {error}")))?;
        let mut output = BufReader::new(process.child.stdout.take().expect("it is piped"));
        let greeted = in_background(move || Ok((protocol::receive::<Greeting>(&mut output)?, output)));
        match process.wait_for(&greeted, START_LIMIT, control)? {
            Ok((greeting, output)) => Ok(Self { process, output, device: greeting.map_err(unavailable)? }),
            Err(why) => Err(unavailable(why)),
        }
    }

    /// `blobs` are the image, then the buffers. Gives the buffers too, where the job finished.
    pub fn run(
        self,
        job: Job,
        blobs: Vec<Vec<u8>>,
        limit: Duration,
        control: &Control,
    ) -> Result<(Outcome, Vec<Vec<u8>>), Error> {
        let Self { mut process, mut output, .. } = self;
        let mut input = process.child.stdin.take().expect("it is piped");
        let answered = in_background(move || {
            protocol::send(&mut input, &job, &blobs)?;
            let outcome = protocol::receive(&mut output)?;
            let lengths = if matches!(outcome, Outcome::Finished { .. }) { &job.buffer_bytes[..] } else { &[] };
            let buffers = lengths.iter().map(|&length| protocol::receive_bytes(&mut output, length));
            Ok((outcome, buffers.collect::<io::Result<_>>()?))
        });
        process.wait_for(&answered, limit, control)?.map_err(super::fault)
    }
}

impl Process {
    fn spawn(options: &Options) -> io::Result<Self> {
        let program = options.worker.clone().map_or_else(std::env::current_exe, Ok)?;
        let mut command = Command::new(program);
        let mut child =
            command.arg("worker").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let mut pipe = child.stderr.take().expect("it is piped");
        let stderr = in_background(move || {
            let mut text = Vec::new();
            let _ = pipe.read_to_end(&mut text);
            text
        });
        Ok(Self { child, stderr })
    }

    /// The answer, or what became of the worker.
    fn wait_for<T>(
        &mut self,
        answer: &Receiver<io::Result<T>>,
        limit: Duration,
        control: &Control,
    ) -> Result<Result<T, String>, Error> {
        let started = Instant::now();
        while started.elapsed() < limit {
            control.check()?;
            match answer.recv_timeout(POLL) {
                Ok(answer) => return Ok(answer.map_err(|error| self.explain(&error))),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::refused(Diagnostic::error("internal error while talking to the GPU worker")));
                }
            }
        }
        Ok(Err(format!("the GPU worker did not answer within {limit:?}, and was stopped")))
    }

    fn explain(&mut self, error: &io::Error) -> String {
        if !matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::BrokenPipe) {
            return format!("the GPU worker's answer cannot be read: {error}");
        }
        let stderr = self.stderr.recv_timeout(LAST_WORDS_LIMIT).unwrap_or_default();
        let _ = self.child.kill();
        let status = self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        let stderr = String::from_utf8_lossy(&stderr);
        let last_words: String =
            stderr.lines().filter(|line| !line.is_empty()).take(4).flat_map(|line| ["\n", line]).collect();
        format!("the GPU worker ended without an answer ({status}){last_words}")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Receiver<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(work()).is_ok());
    receiver
}
