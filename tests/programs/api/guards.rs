//! With the argument `ask`, it answers each line of input with whether it is recorded. Else it expects a session
//! that is switched off.

use std::hint::black_box;

use vesper::{Process, Session, Status, Thread};

macro_rules! work {
    ($($name:ident),*) => {$(
        #[inline(never)]
        fn $name() {
            for _ in 0..60_000_000 {
                black_box(stringify!($name));
            }
        }
    )*};
}

work!(before, in_guard, suspended, in_resumed, after);

fn main() {
    if std::env::args().nth(1).is_some() {
        for _ in std::io::stdin().lines() {
            println!("{:?} {:?}", vesper::is_recording(), vesper::suspended(Session).status());
        }
        return;
    }
    let then = vesper::now_ns();
    before();
    assert_eq!(vesper::is_recording(), Some(false));
    {
        let recording = vesper::started(Thread::CURRENT);
        assert_eq!((recording.status(), vesper::is_recording()), (Status::Ok, Some(true)));
        in_guard();
        let pause = vesper::suspended(Process::with_id(std::process::id()));
        drop(vesper::suspended(Process::CURRENT));
        suspended();
        std::thread::spawn(move || drop(pause)).join().unwrap();
        assert_eq!(vesper::mark(2, "two\0more"), Status::Truncated);
        in_resumed();
        #[cfg(sends)]
        std::thread::spawn(move || drop(recording));
    }
    after();
    assert_eq!(vesper::mark(3, &"é".repeat(600)), Status::Truncated);
    assert_eq!(vesper::mark(0, ""), Status::InvalidArgument);
    assert_eq!(vesper::mark_at(then, 1, "early"), Status::Ok);
    assert_eq!(vesper::stop(Thread::with_id(4194305)), Status::NoSuchId);
    assert_eq!(vesper::name(Process::CURRENT, "the shop"), Status::Ok);
    assert_eq!(vesper::name(Process::CURRENT, "again"), Status::AlreadyNamed);
}
