use std::hint::black_box;
use std::sync::{Condvar, Mutex, RwLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

static ORDERS: Mutex<()> = Mutex::new(());
static PRICES: RwLock<()> = RwLock::new(());
static QUIET: Mutex<()> = Mutex::new(());
static READY: Condvar = Condvar::new();

fn scene(name: &str, wait: impl FnOnce() + Send, release: impl FnOnce()) {
    let own = std::sync::OnceLock::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            own.set(std::fs::canonicalize("/proc/thread-self").unwrap().join("syscall")).unwrap();
            let start = Instant::now();
            wait();
            println!("{name} {}", start.elapsed().as_nanos());
        });
        while !own.get().is_some_and(|path| std::fs::read_to_string(path).unwrap().starts_with("202 ")) {
            thread::sleep(Duration::from_millis(1));
        }
        thread::sleep(Duration::from_millis(30));
        release();
    });
}

#[inline(never)]
fn waits_orders() {
    drop(ORDERS.lock());
    black_box(1);
}

#[inline(never)]
fn holds_orders(guard: impl Sized) {
    drop(guard);
    black_box(2);
}

#[inline(never)]
fn waits_prices() {
    drop(PRICES.read());
    black_box(3);
}

fn main() {
    let guard = ORDERS.lock();
    scene("orders", waits_orders, || holds_orders(guard));
    let guard = PRICES.write();
    scene("prices", waits_prices, || drop(guard));
    scene("ready", || drop(READY.wait(QUIET.lock().unwrap())), || READY.notify_one());
    let (sender, receiver) = mpsc::channel();
    scene("channel", move || receiver.recv().unwrap(), || sender.send(()).unwrap());
}
