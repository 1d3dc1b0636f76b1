// Waits in every way that C++ and POSIX threads have, and prints how long each took.
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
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

int main(int count, char **) {
    if (count > 1) {
        auto address = [](size_t size) { return reinterpret_cast<size_t>(new char[size]); };
        size_t small = address(8), large = address(900);
        return !std::printf("{\"addresses\": [%zu, %zu, %zu]}\n", small, large, address(8));
    }
    measure("fortified poll", [&] {
        pollfd nothing[1] = {{-1, 0, 0}};
        if (poll(nothing, count, 60000)) sleep_for(1h);
    });
    measure("system", [] { if (std::system("sleep 60")) sleep_for(1h); });
    measure("timeout of a socket", [] {
        int ends[2];
        char byte;
        timeval timeout{60, 0};
        socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
        recv(ends[0], &byte, 1, 0);
    });
    measure("what select leaves", [] {
        timeval timeout{60, 0};
        for (int i = 0; i < 2; i++) select(0, nullptr, nullptr, nullptr, &timeout);
    });
    measure("signal to a group", [] {
        pid_t child = fork();
        if (child == 0) setpgid(0, 0), sleep(1000), _exit(0);
        sleep_for(60s);
        killpg(child, SIGTERM);
        waitpid(child, nullptr, 0);
    });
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
