// A C++ node that filters cmd_vel_raw into cmd_vel on a 40 Hz wall-clock loop, with random jitter.
// One thread receives, one computes futures, and the main one publishes. It ends on SIGINT.
#include <geometry_msgs/msg/twist.h>
#include <rcl/rcl.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <mutex>
#include <random>
#include <thread>

using namespace std::chrono;

static std::atomic<bool> running{true};

static void check(rcl_ret_t result) {
    if (result != RCL_RET_OK && result != RCL_RET_TIMEOUT) std::abort();
}

int main() {
    std::signal(SIGINT, [](int) { running = false; });
    auto allocator = rcl_get_default_allocator();
    auto options = rcl_get_zero_initialized_init_options();
    auto context = rcl_get_zero_initialized_context();
    check(rcl_init_options_init(&options, allocator));
    check(rcl_init(0, nullptr, &options, &context));
    auto node = rcl_get_zero_initialized_node();
    auto node_options = rcl_node_get_default_options();
    node_options.enable_rosout = false;
    check(rcl_node_init(&node, "smoother", "", &context, &node_options));
    auto type = ROSIDL_GET_MSG_TYPE_SUPPORT(geometry_msgs, msg, Twist);
    auto publisher = rcl_get_zero_initialized_publisher();
    auto publisher_options = rcl_publisher_get_default_options();
    check(rcl_publisher_init(&publisher, &node, type, "cmd_vel", &publisher_options));
    auto subscription = rcl_get_zero_initialized_subscription();
    auto subscription_options = rcl_subscription_get_default_options();
    check(rcl_subscription_init(&subscription, &node, type, "cmd_vel_raw", &subscription_options));

    std::mutex guard;
    geometry_msgs__msg__Twist wanted{}, command{};
    int received = 0, sent = 0;
    std::thread receiver([&] {
        auto set = rcl_get_zero_initialized_wait_set();
        check(rcl_wait_set_init(&set, 1, 0, 0, 0, 0, 0, &context, allocator));
        while (running) {
            check(rcl_wait_set_clear(&set));
            check(rcl_wait_set_add_subscription(&set, &subscription, nullptr));
            check(rcl_wait(&set, RCL_MS_TO_NS(200)));
            std::lock_guard<std::mutex> lock(guard);
            if (set.subscriptions[0]) received += rcl_take(&subscription, &wanted, nullptr, nullptr) == RCL_RET_OK;
        }
        check(rcl_wait_set_fini(&set));
    });

    std::mt19937 random(std::random_device{}());
    for (auto due = steady_clock::now(); running; std::this_thread::sleep_until(due += 25ms)) {
        std::lock_guard<std::mutex> lock(guard);  // Held through the sleep below, on purpose.
        auto jitter = std::async(std::launch::async, [&] {
            std::this_thread::sleep_for(3ms);
            return std::normal_distribution<double>(0, 0.01)(random);
        });
        command.linear.x += 0.5 * (wanted.linear.x - command.linear.x);
        command.angular.z += 0.5 * (wanted.angular.z - command.angular.z) + jitter.get();
        check(rcl_publish(&publisher, &command, nullptr));
        sent++;
    }
    receiver.join();
    std::printf("{\"smoothed\": %d, \"raw\": %d}\n", sent, received);
    check(rcl_shutdown(&context));  // As in rclcpp, the node outlives this.
    check(rcl_subscription_fini(&subscription, &node));
    check(rcl_publisher_fini(&publisher, &node));
    check(rcl_node_fini(&node));
}
