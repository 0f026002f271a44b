//! shop::main > shop::order::total > shop::order::add (inlined).

mod order {
    #[inline(always)]
    fn add(sum: u64, item: u64) -> u64 {
        !(!(!(sum / (item | 1)) / (item | 3)) / (item | 5)) / (item | 7) + 1 /* hot */
    }

    #[inline(never)]
    pub fn total(mut count: u64) -> u64 {
        let mut sum = u64::MAX;
        while count != 0 {
            sum = add(!sum, count);
            count -= 1;
        }
        sum
    }
}

fn main() {
    unsafe extern "C" {
        safe fn clock() -> i64;
    }
    while clock() < 250_000 {
        std::hint::black_box(order::total(std::hint::black_box(500_000)));
    }
}
