//! The argument picks a fault: `panics`, `contends`, or `pool`, whose idle threads only look as if they contended.

use std::hint::black_box;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{panic, thread};

#[inline(never)]
fn work(turns: u64) -> u64 {
    let mut state = 1u64;
    for turn in 0..turns {
        state = state.wrapping_mul(31).wrapping_add(state >> 7) ^ turn;
    }
    state
}

#[inline(never)]
fn parse(number: u32) -> u32 {
    assert!(black_box(number) > 1 << 30);
    number
}

#[inline(never)]
fn contend(mutex: &Mutex<()>) {
    for _ in 0..4 {
        let _held = mutex.lock();
        thread::sleep(Duration::from_millis(25));
    }
}

#[inline(never)]
fn serve(jobs: &Mutex<mpsc::Receiver<()>>) {
    while jobs.lock().unwrap().recv().is_ok() {}
}

fn main() {
    let turns = if cfg!(debug_assertions) { 15_000_000 } else { 150_000_000 };
    match std::env::args().nth(1).as_deref() {
        Some("panics") => {
            panic::set_hook(Box::new(|_| {}));
            (0..60_000).for_each(|number| _ = panic::catch_unwind(|| parse(number)));
        }
        Some("contends") => {
            let mutex = Mutex::new(());
            thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| contend(&mutex))));
        }
        Some("pool") => {
            let (_sender, receiver) = mpsc::channel();
            let jobs = Arc::new(Mutex::new(receiver));
            for jobs in vec![jobs; 8] {
                thread::spawn(move || serve(&jobs));
            }
            black_box(work(black_box(turns)));
        }
        _ => _ = black_box(work(black_box(turns))),
    }
}
