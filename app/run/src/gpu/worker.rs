//! The child process's side of the protocol.

use super::driver::Gpu;
use super::protocol::{self, DriverFailure, Greeting, Job, Outcome};
use std::io::{self, Write};

/// Timed runs stop once they have taken this long together.
const TIMING_BUDGET_MS: f32 = 1000.0;

/// Serves one job over standard input and output. Exits the process if standard input closes meanwhile.
pub fn serve() -> io::Result<()> {
    let mut output = io::stdout().lock();
    let gpu = Gpu::open();
    let greeting: Greeting = gpu.as_ref().map(|gpu| gpu.device.clone()).map_err(String::clone);
    protocol::send(&mut output, &greeting, &[])?;
    let Ok(gpu) = gpu else { return Ok(()) };

    let mut input = io::stdin().lock();
    let job: Job = match protocol::receive(&mut input) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(()),
        job => job?,
    };
    let image = protocol::receive_bytes(&mut input, job.image_bytes)?;
    let inputs = job.buffer_bytes.iter().map(|&length| protocol::receive_bytes(&mut input, length));
    let inputs = inputs.collect::<io::Result<Vec<_>>>()?;
    drop(input);

    // An endless kernel must not outlive the client.
    std::thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(0);
    });
    let result = execute(&gpu, &job, image, &inputs);
    // A kernel's `printf` writes to this output too, and may leave a line open.
    output.write_all(b"\n")?;
    match result {
        Ok((outputs, milliseconds)) => protocol::send(&mut output, &Outcome::Finished { milliseconds }, &outputs),
        Err(failure) => protocol::send(&mut output, &Outcome::Failed(failure), &[]),
    }
}

/// The outputs of the first run, and the times of later ones.
fn execute(
    gpu: &Gpu,
    job: &Job,
    image: Vec<u8>,
    inputs: &[Vec<u8>],
) -> Result<(Vec<Vec<u8>>, Vec<f32>), DriverFailure> {
    let program = gpu.load(image, &job.launches, inputs)?;
    program.run()?;
    let outputs = (0..inputs.len()).map(|buffer| program.download(buffer)).collect::<Result<Vec<_>, _>>()?;
    let changed: Vec<usize> = (0..inputs.len()).filter(|&buffer| outputs[buffer] != inputs[buffer]).collect();
    // A kernel that works in place does the same work each time only if it starts from the same data.
    let run_afresh = || {
        changed.iter().try_for_each(|&buffer| program.upload(buffer, &inputs[buffer]))?;
        program.run()
    };
    let (mut spent, mut milliseconds) = (0.0, Vec::new());
    for _ in 0..job.warm_ups {
        if spent < TIMING_BUDGET_MS {
            spent += run_afresh()?;
        }
    }
    while milliseconds.is_empty() || (milliseconds.len() < job.repeats && spent < TIMING_BUDGET_MS) {
        let time = run_afresh()?;
        spent += time;
        milliseconds.push(time);
    }
    Ok((outputs, milliseconds))
}
