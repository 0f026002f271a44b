use std::io;

use vesper_kernel::perf::{Counter, Output, PerfEvent, Request, Ring, STACK_COPY, Scope};

use super::lookout::Lookout;
use crate::cpus::online_cpus;
use crate::machine::Obstacle;

const LARGEST_SAMPLE_RING: usize = 4 << 20;
const SMALLEST_SAMPLE_RING: usize = 128 << 10;
const MOST_FOR_ALL_CPUS: usize = 64 << 20;

pub struct CpuRings {
    pub cpu: u32,
    pub samples: Ring,
}

/// The rings of every CPU. They belong to idle events on Vesper itself, and so outlive any target thread.
pub struct Rings {
    pub cpus: Vec<CpuRings>,
    /// Has a second ring for each CPU, so that losing samples does not lose a mapping or a thread.
    pub lookout: Lookout,
    sample_ring_size: usize,
}

impl Rings {
    /// As large as the allowance of locked memory permits.
    pub fn allocate() -> Result<Rings, Obstacle> {
        let cpus = online_cpus();
        let mut size = LARGEST_SAMPLE_RING;
        while size * cpus.len() > MOST_FOR_ALL_CPUS && size > 4 * SMALLEST_SAMPLE_RING {
            size /= 2;
        }
        while size >= SMALLEST_SAMPLE_RING {
            let rings: Result<Option<Vec<_>>, _> = cpus.iter().map(|&cpu| cpu_rings(cpu, size)).collect();
            match rings.map_err(|error| Obstacle::of_perf(&error))? {
                Some(rings) => {
                    let (cpus, lifecycle) = rings.into_iter().unzip();
                    let lookout = Lookout::new(lifecycle).map_err(|error| Obstacle::of_perf(&error))?;
                    return Ok(Rings { cpus, lookout, sample_ring_size: size });
                }
                None => size /= 2,
            }
        }
        Err(Obstacle::of_locked_memory())
    }

    pub fn sample_ring_size(&self) -> usize {
        self.sample_ring_size
    }
}

/// `None` when there is no room for rings of this size.
fn cpu_rings(cpu: u32, size: usize) -> io::Result<Option<(CpuRings, (u32, Ring))>> {
    let ring = |size, wake_bytes| {
        let request =
            Request { counter: Counter::DUMMY, output: Output::Ring { wake_bytes }, scope: Scope::Cpu(cpu) };
        io::Result::Ok(Ring::map(PerfEvent::open(request, 0, false)?, size).ok())
    };
    // A wake-up costs the target an interrupt, so samples are fetched by timer unless they come in a flood.
    let samples = ring(size, (size as u32 / 4).min(8 * STACK_COPY))?;
    // These wake a scout at once, while the process and its files are still there.
    let lifecycle = ring((size / 16).max(32 << 10), 1)?;
    Ok(samples.zip(lifecycle).map(|(samples, lifecycle)| (CpuRings { cpu, samples }, (cpu, lifecycle))))
}
