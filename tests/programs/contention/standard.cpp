#include <condition_variable>
#include <mutex>
#include <semaphore>
#include <shared_mutex>

#include "scene.h"

namespace shop {
std::mutex orders, quiet;
std::shared_mutex prices;
std::counting_semaphore<> slots{0};
std::condition_variable ready;
}  // namespace shop
using namespace shop;

extern "C" {
FRAME void waits_orders() { std::lock_guard guard(orders); }
FRAME void waits_prices() { std::shared_lock guard(prices); }
FRAME void waits_slots() {
    slots.acquire();
    NO_TAIL_CALL;
}
FRAME void waits_ready() {
    std::unique_lock guard(quiet);
    ready.wait(guard);
}
FRAME void holds_orders() {
    orders.unlock();
    NO_TAIL_CALL;
}
}

int main() {
    orders.lock(), scene("orders", waits_orders, holds_orders);
    prices.lock(), scene("prices", waits_prices, [] { prices.unlock(); });
    scene("slots", waits_slots, [] { slots.release(); });
    scene("ready", waits_ready, [] { std::lock_guard guard(quiet); ready.notify_one(); });
}
