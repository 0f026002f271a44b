//! The two threads that serve a few posts.
//!
//! The scheduler lets a thread go first only if it has not just run. So the two jobs have a thread each, and the one
//! that reads the rings rests after each look. Woken too soon, it would wait in line until the target had ended.

use std::io;
use std::ops::Range;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use vesper_kernel::bell::await_any;
use vesper_kernel::clock::CpuTime;
use vesper_kernel::endings::Endings;
use vesper_kernel::promptness;

use super::Shared;
use super::post::Post;
use crate::tasks::Sighting;

const STACK_BYTES: usize = 256 << 10;
/// Also about the time from the record of an `exec` until the arguments are in place.
const REST: Duration = Duration::from_micros(120);
/// A program that maps code or starts threads by the thousand is not to be interrupted for each.
const MOST_DULL_RECORDS: u32 = 100;
const LONG_REST: Duration = Duration::from_millis(1);

#[derive(Clone)]
pub struct Scouts {
    pub shared: Arc<Shared>,
    pub posts: Range<usize>,
}

impl Scouts {
    pub fn start_on_rings(&self) -> io::Result<JoinHandle<()>> {
        self.start("lookout", Scouts::watch_rings)
    }

    /// A process gives up its memory after the record of its exit, which for a short one is much of its time.
    /// The whole of that is on its clock only from its end until its parent reaps it.
    pub fn start_on_endings(&self) -> io::Result<JoinHandle<()>> {
        let endings = Arc::new(Endings::new(&self.shared.dismissed)?);
        let awaited = Arc::clone(&endings);
        let thread = self.start("endings", move |scouts| {
            while let Some(pid) = awaited.await_next() {
                let cpu = CpuTime::of(pid);
                if let Some(handle) = awaited.remove(pid) {
                    scouts.posts()[0].watch().report(pid, Sighting::Ended { cpu, handle });
                }
            }
        })?;
        self.posts().iter().for_each(|post| post.watch().endings = Some(Arc::clone(&endings)));
        Ok(thread)
    }

    fn posts(&self) -> &[Post] {
        &self.shared.posts[self.posts.clone()]
    }

    fn start(&self, name: &str, work: impl FnOnce(&Scouts) + Send + 'static) -> io::Result<JoinHandle<()>> {
        let scouts = self.clone();
        thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(move || {
            promptness::ask(&scouts.posts().iter().map(|post| post.cpu).collect::<Vec<_>>());
            work(&scouts)
        })
    }

    fn watch_rings(&self) {
        loop {
            let (mut rest, mut retry_after, mut is_urgent) = (None, None, false);
            for post in self.posts() {
                let mut watch = post.watch();
                if watch.look() {
                    rest =
                        rest.max(Some(if watch.dull_records > MOST_DULL_RECORDS { LONG_REST } else { REST }));
                }
                // No record tells when a static program's arguments are in place, so they are tried ever more seldom.
                retry_after = retry_after.into_iter().chain(watch.awaited_for().map(|time| time / 4)).min();
                is_urgent |= std::mem::take(&mut watch.is_urgent);
            }
            if is_urgent {
                self.shared.urgent.ring();
            }
            let rest = if retry_after.is_some_and(|time| time <= REST) { Some(REST) } else { rest };
            let rings = self.posts().iter().filter(|_| rest.is_none()).map(Post::as_fd);
            if await_any([self.shared.dismissed.as_fd()].into_iter().chain(rings), rest.or(retry_after))[0] {
                return;
            }
        }
    }
}
