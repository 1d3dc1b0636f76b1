// Clocks and sleeps.
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "scheduler.h"

// What a monotonic clock reads at the start. Programs take 0 to mean "never".
#define UPTIME (1000 * SECOND)

static struct timespec to_timespec(Time time) {
    return (struct timespec){time / SECOND, time % SECOND};
}

static Time from_timespec(const struct timespec *time) {
    return !time || time->tv_sec >= NEVER / SECOND - 1 ? NEVER : time->tv_sec * SECOND + time->tv_nsec;
}

static bool is_calendar(clockid_t clock) {
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
}

static bool is_cpu_time(clockid_t clock) {
    return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

static Time origin(clockid_t clock) { return is_calendar(clock) ? shared->epoch : UPTIME; }

static Time read_clock(clockid_t clock) {
    count_clock_read();
    return origin(clock) + shared->now;
}

Time real_now(void) {
    struct timespec now;
    REAL(clock_gettime)(CLOCK_MONOTONIC, &now);
    return from_timespec(&now);
}

Time deadline_after(const struct timespec *duration) {
    Time length = from_timespec(duration);
    return length >= NEVER - shared->now ? NEVER : shared->now + length;
}

Time deadline_at(clockid_t clock, const struct timespec *time) {
    Time at = from_timespec(time);
    return at == NEVER ? NEVER : at - origin(clock);
}

int futex_wait(_Atomic uint32_t *word, uint32_t value, Time real_timeout) {
    struct timespec timeout = to_timespec(real_timeout);
    int saved = errno;
    long failed = REAL(syscall)(SYS_futex, word, FUTEX_WAIT, value, real_timeout == NEVER ? NULL : &timeout);
    int error = failed ? errno : 0;
    errno = saved;
    return error;
}

void futex_wake(_Atomic uint32_t *word) { REAL(syscall)(SYS_futex, word, FUTEX_WAKE, INT32_MAX); }

EXPORT int clock_gettime(clockid_t clock, struct timespec *time) {
    if (!scheduled() || is_cpu_time(clock)) return REAL(clock_gettime)(clock, time);
    *time = to_timespec(read_clock(clock));
    return 0;
}

EXPORT int gettimeofday(struct timeval *restrict time, void *restrict zone) {
    if (!scheduled()) return REAL(gettimeofday)(time, zone);
    Time now = read_clock(CLOCK_REALTIME);
    *time = (struct timeval){now / SECOND, now % SECOND / 1000};
    return 0;
}

EXPORT time_t time(time_t *result) {
    if (!scheduled()) return REAL(time)(result);
    time_t now = read_clock(CLOCK_REALTIME) / SECOND;
    if (result) *result = now;
    return now;
}

EXPORT int timespec_get(struct timespec *time, int base) {
    return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, time) == 0 ? base : 0;
}

EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *left) {
    if (!scheduled() || is_cpu_time(clock)) return REAL(clock_nanosleep)(clock, flags, time, left);
    if (time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= SECOND) return EINVAL;
    Time deadline = flags & TIMER_ABSTIME ? deadline_at(clock, time) : deadline_after(time);
    count_wait();
    if (sleep_until(deadline) != INTERRUPTED || shared->now >= deadline) return 0;
    if (left && !(flags & TIMER_ABSTIME)) *left = to_timespec(deadline - shared->now);
    return EINTR;
}

EXPORT int nanosleep(const struct timespec *duration, struct timespec *left) {
    int error = clock_nanosleep(CLOCK_MONOTONIC, 0, duration, left);
    return error ? (errno = error, -1) : 0;
}

EXPORT int thrd_sleep(const struct timespec *duration, struct timespec *left) { return nanosleep(duration, left); }

EXPORT int usleep(useconds_t microseconds) {
    struct timespec duration = to_timespec(microseconds * 1000LL);
    return nanosleep(&duration, NULL);
}

EXPORT unsigned sleep(unsigned seconds) {
    struct timespec duration = {seconds, 0};
    return nanosleep(&duration, &duration) ? duration.tv_sec : 0;
}

EXPORT int sched_yield(void) {
    if (!scheduled()) return REAL(sched_yield)();
    count_wait();
    yield_turn();
    return 0;
}

// The kernel's timers run on real time, so the run does not repeat once one is set.

static void report_timer(bool armed, const char *function) {
    static bool reported;
    if (armed && scheduled() && !reported) reported = true, report(REAL_TIMER, function);
}

static bool is_armed(const struct itimerspec *timer) {
    return timer && (timer->it_value.tv_sec || timer->it_value.tv_nsec);
}

EXPORT int timerfd_settime(int file, int flags, const struct itimerspec *timer, struct itimerspec *old) {
    report_timer(is_armed(timer), "timerfd_settime");
    return REAL(timerfd_settime)(file, flags, timer, old);
}

EXPORT int timer_settime(timer_t id, int flags, const struct itimerspec *timer, struct itimerspec *old) {
    report_timer(is_armed(timer), "timer_settime");
    return REAL(timer_settime)(id, flags, timer, old);
}

EXPORT int setitimer(__itimer_which_t which, const struct itimerval *timer, struct itimerval *old) {
    report_timer(timer && timerisset(&timer->it_value), "setitimer");
    return REAL(setitimer)(which, timer, old);
}

EXPORT unsigned alarm(unsigned seconds) {
    report_timer(seconds, "alarm");
    return REAL(alarm)(seconds);
}
