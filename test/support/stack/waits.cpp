// Waits in every way that C++ and POSIX threads have, and prints how long each took.
#include <pthread.h>
#include <semaphore.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <functional>
#include <future>
#include <mutex>
#include <shared_mutex>
#include <thread>

using namespace std::chrono;
using std::this_thread::sleep_for;

static void measure(const char *name, const std::function<void()> &wait) {
    auto start = steady_clock::now();
    wait();
    std::printf("{\"%s\": %.9f}\n", name, duration<double>(steady_clock::now() - start).count());
}

// Runs `wait` while another thread holds `lock` for 60 s.
template <class Lock>
static void while_held(Lock &lock, const std::function<void()> &wait) {
    std::promise<void> taken;
    std::thread holder([&] {
        std::lock_guard<Lock> held(lock);
        taken.set_value();
        sleep_for(60s);
    });
    taken.get_future().wait();
    wait();
    holder.join();
}

int main() {
    std::mutex mutex;
    std::shared_mutex shared;
    std::timed_mutex timed;
    std::condition_variable condition;
    measure("sleep_for", [] { sleep_for(60s); });
    measure("sleep_until a date", [] { std::this_thread::sleep_until(system_clock::now() + 60s); });
    measure("sleep and usleep", [] { sleep(59), usleep(500000), usleep(500000); });
    measure("join", [] { std::thread([] { sleep_for(60s); }).join(); });
    measure("future", [] { std::async(std::launch::async, [] { sleep_for(60s); }).get(); });
    measure("timeout of a future", [] {
        std::promise<void> never;
        never.get_future().wait_for(60s);
    });
    measure("mutex", [&] { while_held(mutex, [&] { std::lock_guard<std::mutex> lock(mutex); }); });
    measure("shared mutex", [&] { while_held(shared, [&] { std::shared_lock<std::shared_mutex> lock(shared); }); });
    measure("timed mutex", [&] { while_held(timed, [&] { if (timed.try_lock_for(10s)) sleep_for(1h); }); });
    measure("timeout of a condition", [&] {
        std::unique_lock<std::mutex> lock(mutex);
        condition.wait_for(lock, 30s);
        condition.wait_until(lock, system_clock::now() + 30s);
    });
    measure("condition", [&] {
        std::unique_lock<std::mutex> lock(mutex);
        std::thread other([&] { sleep_for(60s), condition.notify_one(); });
        condition.wait(lock);
        other.join();
    });
    measure("semaphore", [] {
        sem_t semaphore;
        sem_init(&semaphore, 0, 0);
        timespec end;
        clock_gettime(CLOCK_REALTIME, &end);
        end.tv_sec += 60;
        sem_timedwait(&semaphore, &end);
    });
    measure("yielding", [] {
        std::atomic<bool> done{false};
        std::thread other([&] { sleep_for(50ms), done = true; });
        while (!done) std::this_thread::yield();
        other.join();
        sleep_for(59950ms);
    });
    measure("cancel", [] {
        pthread_t other;
        pthread_create(&other, nullptr, [](void *) -> void * { return sleep(1000), nullptr; }, nullptr);
        sleep_for(60s);
        pthread_cancel(other);
        pthread_join(other, nullptr);
    });
}
