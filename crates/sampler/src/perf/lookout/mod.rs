//! Threads that read what is gone a moment later: a new program's arguments, and an ended one's CPU clock.
//!
//! A process can live for a tenth of a millisecond, and the sampler is often busy for longer. So `scouts` wait on
//! each CPU's lifecycle ring, its `post`, and do nothing else. Where the kernel allows, they run on that CPU and
//! ahead of the target, which therefore stands still for the few microseconds of a look. The sampler collects the
//! records and the sightings later.

mod post;
mod scouts;

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::thread::JoinHandle;

use vesper_kernel::bell::Bell;
use vesper_kernel::perf::Ring;
use vesper_kernel::promptness;

pub use self::post::News;
use self::post::Post;
use self::scouts::Scouts;

/// On a larger machine each pair has several CPUs, since threads count against limits that the target shares.
const MOST_PAIRS: usize = 16;

pub struct Lookout {
    shared: Arc<Shared>,
    scouts: Vec<JoinHandle<()>>,
    /// Posts for which no thread could be started. They wake the sampler instead.
    unmanned: Vec<usize>,
    /// In order of time.
    news: VecDeque<(u64, News)>,
}

struct Shared {
    posts: Vec<Post>,
    /// For news that should not wait for the sampler's next round.
    urgent: Bell,
    dismissed: Bell,
}

impl Lookout {
    /// Takes each CPU's lifecycle ring.
    pub fn new(rings: Vec<(u32, Ring)>) -> io::Result<Lookout> {
        let posts =
            rings.into_iter().map(|(cpu, ring)| Post::new(cpu, ring)).collect::<io::Result<Vec<_>>>()?;
        let count = posts.len();
        let shared = Arc::new(Shared { posts, urgent: Bell::new()?, dismissed: Bell::new()? });
        // One that cannot go ahead of the target is better off on whichever core is free.
        let most = if promptness::is_offered() { MOST_PAIRS } else { 1 };
        let mut lookout = Lookout { shared, scouts: Vec::new(), unmanned: Vec::new(), news: VecDeque::new() };
        let each = count.div_ceil(most).max(1);
        for first in (0..count).step_by(each) {
            let scouts =
                Scouts { shared: Arc::clone(&lookout.shared), posts: first..count.min(first + each) };
            // Without it, a process's CPU time lacks its last steps.
            lookout.scouts.extend(scouts.start_on_endings());
            match scouts.start_on_rings() {
                Ok(scout) => lookout.scouts.push(scout),
                Err(_) => lookout.unmanned.extend(scouts.posts),
            }
        }
        Ok(lookout)
    }

    /// In the order in which they were given.
    pub fn rings(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.shared.posts.iter().map(Post::as_fd)
    }

    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let unmanned = self.unmanned.iter().map(|&post| self.shared.posts[post].as_fd());
        unmanned.chain([self.shared.urgent.as_fd()])
    }

    /// Collects all that has happened so far, whether or not a scout has got to it. Returns the time that `now` gave
    /// on the way, before which nothing is missing.
    pub fn collect(&mut self, now: impl FnOnce() -> u64) -> u64 {
        self.shared.urgent.hush();
        // So that this thread's own sightings come before that time too.
        self.shared.posts.iter().for_each(|post| _ = post.watch().look());
        let until = now();
        for post in &self.shared.posts {
            let mut watch = post.watch();
            watch.read_ring();
            self.news.extend(watch.news.drain(..));
        }
        self.news.make_contiguous().sort_by_key(|(time, _)| *time);
        until
    }

    /// The oldest news, if it is no later than `until`.
    pub fn next(&mut self, until: u64) -> Option<(u64, News)> {
        self.news.pop_front_if(|(time, _)| *time <= until)
    }
}

impl Drop for Lookout {
    fn drop(&mut self) {
        self.shared.dismissed.ring();
        self.scouts.drain(..).for_each(|scout| _ = scout.join());
    }
}
