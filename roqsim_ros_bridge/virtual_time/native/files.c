// Waits for pipes, sockets and signals. A waiting thread looks again whenever a thread of the stack
// has read or written, or a process has started or ended. Not every write can be seen, since stdio makes its
// own, so it also looks at fixed instants.
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <unistd.h>

#include "scheduler.h"

#define PERIOD (20 * MILLISECOND)

static const struct timespec AT_ONCE = {0, 0};

// Repeat `look` until it gives something other than 0, and return that. It must not block.
typedef struct {
    int (*look)(void *);
    void *argument;
    int result, error;
} Looking;

static bool has_result(void *given) {
    Looking *looking = given;
    looking->result = looking->look(looking->argument);
    looking->error = errno;
    return looking->result != 0;
}

static int wait_for_files(int (*look)(void *), void *argument, Time deadline) {
    count_wait();
    Looking looking = {.look = look, .argument = argument};
    Waiting waiting = {FOR_FILE, KEY_FILES, deadline, PERIOD, .interruptible = true};
    if (wait_until(has_result, &looking, waiting) == INTERRUPTED) return errno = EINTR, -1;
    errno = looking.error;
    return looking.result;
}

static Time after_milliseconds(int timeout) {
    return timeout < 0 ? NEVER : shared->now + timeout * MILLISECOND;
}

typedef struct {
    struct pollfd *files;
    nfds_t count;
    const sigset_t *mask;
} Poll;

static int look_poll(void *given) {
    Poll *call = given;
    return REAL(ppoll)(call->files, call->count, &AT_ONCE, call->mask);
}

EXPORT int ppoll(struct pollfd *files, nfds_t count, const struct timespec *timeout, const sigset_t *mask) {
    if (!scheduled()) return REAL(ppoll)(files, count, timeout, mask);
    return wait_for_files(look_poll, &(Poll){files, count, mask}, deadline_after(timeout));
}

EXPORT int poll(struct pollfd *files, nfds_t count, int timeout) {
    if (!scheduled()) return REAL(poll)(files, count, timeout);
    return wait_for_files(look_poll, &(Poll){files, count, NULL}, after_milliseconds(timeout));
}

EXPORT int sigsuspend(const sigset_t *mask) {
    return scheduled() ? ppoll(NULL, 0, NULL, mask) : REAL(sigsuspend)(mask);
}

EXPORT int pause(void) {
    if (!scheduled()) return REAL(pause)();
    sleep_until(NEVER);
    return errno = EINTR, -1;
}

typedef struct {
    const sigset_t *signals;
    siginfo_t *information;
} Signals;

static int look_signals(void *given) {
    Signals *call = given;
    int number = REAL(sigtimedwait)(call->signals, call->information, &AT_ONCE);
    return number < 0 && errno == EAGAIN ? 0 : number;
}

EXPORT int sigtimedwait(const sigset_t *signals, siginfo_t *information, const struct timespec *timeout) {
    if (!scheduled()) return REAL(sigtimedwait)(signals, information, timeout);
    return wait_for_files(look_signals, &(Signals){signals, information}, deadline_after(timeout)) ?: -1;
}

EXPORT int sigwait(const sigset_t *signals, int *number) {
    while ((*number = sigtimedwait(signals, NULL, NULL)) < 0)
        if (errno != EINTR) return errno;
    return 0;
}

typedef struct {
    int count;
    fd_set *sets[3];
    const sigset_t *mask;
    fd_set asked[3];  // Each look overwrites the caller's sets.
} Select;

static int look_select(void *given) {
    Select *call = given;
    for (int i = 0; i < 3; i++)
        if (call->sets[i]) *call->sets[i] = call->asked[i];
    return REAL(pselect)(call->count, call->sets[0], call->sets[1], call->sets[2], &AT_ONCE, call->mask);
}

EXPORT int pselect(int count, fd_set *readable, fd_set *writable, fd_set *urgent,
                   const struct timespec *timeout, const sigset_t *mask) {
    if (!scheduled()) return REAL(pselect)(count, readable, writable, urgent, timeout, mask);
    Select call = {.count = count, .sets = {readable, writable, urgent}, .mask = mask};
    for (int i = 0; i < 3; i++)
        if (call.sets[i]) call.asked[i] = *call.sets[i];
    return wait_for_files(look_select, &call, deadline_after(timeout));
}

EXPORT int select(int count, fd_set *readable, fd_set *writable, fd_set *urgent, struct timeval *timeout) {
    if (!scheduled()) return REAL(select)(count, readable, writable, urgent, timeout);
    struct timespec duration = {timeout ? timeout->tv_sec : 0, timeout ? timeout->tv_usec * 1000 : 0};
    Time deadline = deadline_after(&duration);
    int result = pselect(count, readable, writable, urgent, timeout ? &duration : NULL, NULL);
    Time left = deadline > shared->now ? deadline - shared->now : 0;
    if (timeout) *timeout = (struct timeval){left / SECOND, left % SECOND / 1000};
    return result;
}

typedef struct {
    int file, most;
    struct epoll_event *events;
    const sigset_t *mask;
} Epoll;

static int look_epoll(void *given) {
    Epoll *call = given;
    return REAL(epoll_pwait)(call->file, call->events, call->most, 0, call->mask);
}

EXPORT int epoll_pwait(int file, struct epoll_event *events, int most, int timeout, const sigset_t *mask) {
    if (!scheduled()) return REAL(epoll_pwait)(file, events, most, timeout, mask);
    return wait_for_files(look_epoll, &(Epoll){file, most, events, mask}, after_milliseconds(timeout));
}

EXPORT int epoll_wait(int file, struct epoll_event *events, int most, int timeout) {
    return epoll_pwait(file, events, most, timeout, NULL);
}

// Wait until a call on `file` will not block.
static bool await_file(int file, short events) {
    if (!scheduled() || file < 0) return true;
    Poll call = {&(struct pollfd){.fd = file, .events = events}, 1, NULL};
    if (look_poll(&call) > 0 || fcntl(file, F_GETFL) & O_NONBLOCK) return true;
    struct timeval timeout = {0, 0};
    getsockopt(file, SOL_SOCKET, SO_RCVTIMEO, &timeout, &(socklen_t){sizeof timeout});
    struct timespec duration = {timeout.tv_sec, timeout.tv_usec * 1000};
    Time deadline = timerisset(&timeout) ? deadline_after(&duration) : NEVER;
    int ready;
    while ((ready = wait_for_files(look_poll, &call, deadline)) < 0)
        if (errno != EINTR || !call_restarts) return false;
    return ready || (errno = EAGAIN, false);
}

static void report_input(const char *source) {
    static bool reported;
    if (!reported) reported = true, report(OUTSIDE_INPUT, source);
}

static ssize_t wake_other_end(ssize_t count) {
    if (count > 0 && scheduled()) wake(KEY_FILES, MAX_THREADS);
    return count;
}

// The other end of a network socket may be anywhere, and answers in real time.
static void report_network(int file) {
    int family = 0, saved = errno;
    socklen_t size = sizeof family;
    if (scheduled() && !getsockopt(file, SOL_SOCKET, SO_DOMAIN, &family, &size) &&
        (family == AF_INET || family == AF_INET6))
        report_input("a network socket");
    errno = saved;
}

static ssize_t after_receiving(int file, ssize_t count) {
    if (count > 0) report_network(file);
    return count;
}

static bool is_random_device(const struct stat *status) {
    return S_ISCHR(status->st_mode) && (status->st_rdev == makedev(1, 8) || status->st_rdev == makedev(1, 9));
}

EXPORT ssize_t read(int file, void *buffer, size_t size) {
    struct stat status;
    if (!scheduled() || !size || fstat(file, &status) || S_ISREG(status.st_mode)) return REAL(read)(file, buffer, size);
    if (is_random_device(&status)) return fill_random(buffer, size);
    if (!await_file(file, POLLIN)) return -1;
    ssize_t count = wake_other_end(REAL(read)(file, buffer, size));
    if (count > 0 && S_ISCHR(status.st_mode) && isatty(file)) report_input("a terminal");
    return S_ISSOCK(status.st_mode) ? after_receiving(file, count) : count;
}

EXPORT ssize_t recvfrom(int file, void *buffer, size_t size, int flags, __SOCKADDR_ARG from, socklen_t *length) {
    if (!(flags & MSG_DONTWAIT) && !await_file(file, POLLIN)) return -1;
    return after_receiving(file, REAL(recvfrom)(file, buffer, size, flags, from, length));
}

EXPORT ssize_t recv(int file, void *buffer, size_t size, int flags) {
    return recvfrom(file, buffer, size, flags, NULL, NULL);
}

EXPORT ssize_t recvmsg(int file, struct msghdr *message, int flags) {
    if (!(flags & MSG_DONTWAIT) && !await_file(file, POLLIN)) return -1;
    return after_receiving(file, REAL(recvmsg)(file, message, flags));
}

EXPORT int accept4(int file, __SOCKADDR_ARG from, socklen_t *length, int flags) {
    if (!await_file(file, POLLIN)) return -1;
    int connection = REAL(accept4)(file, from, length, flags);
    if (connection >= 0) report_network(connection);
    return connection;
}

EXPORT int accept(int file, __SOCKADDR_ARG from, socklen_t *length) { return accept4(file, from, length, 0); }

EXPORT int connect(int file, __CONST_SOCKADDR_ARG to, socklen_t length) {
    int result = REAL(connect)(file, to, length);
    if (result == 0 || errno == EINPROGRESS) report_network(file);
    return result;
}

static bool is_own_pipe(int file) {
    struct stat status;
    if (fstat(file, &status) || !S_ISFIFO(status.st_mode)) return false;
    return status.st_ino != shared->outputs[0] && status.st_ino != shared->outputs[1];
}

// The reader of a full pipe needs a turn, so the data goes in pieces that are sure to fit.
// The run's own output is read from outside, and waiting for that must take no virtual time.
EXPORT ssize_t write(int file, const void *buffer, size_t size) {
    if (!scheduled() || !is_own_pipe(file) || fcntl(file, F_GETFL) & O_NONBLOCK)
        return wake_other_end(REAL(write)(file, buffer, size));
    size_t done = 0;
    while (done < size) {
        size_t piece = size - done < PIPE_BUF ? size - done : PIPE_BUF;
        ssize_t count = await_file(file, POLLOUT) ? REAL(write)(file, (char *)buffer + done, piece) : -1;
        if (wake_other_end(count) < 0) return done ? (ssize_t)done : -1;
        done += count;
    }
    return done;
}

EXPORT ssize_t send(int file, const void *buffer, size_t size, int flags) {
    return wake_other_end(REAL(send)(file, buffer, size, flags));
}

EXPORT int eventfd_write(int file, eventfd_t value) { return write(file, &value, sizeof value) < 0 ? -1 : 0; }

// A new DDS participant is sent every endpoint at once. What overflows its socket is only sent again
// a second later, and the whole stack waits for that. The kernel caps the size at net.core.rmem_max.
EXPORT int bind(int file, __CONST_SOCKADDR_ARG address, socklen_t length) {
    int size = 4 * 1024 * 1024;
    if (self && self->in_middleware) setsockopt(file, SOL_SOCKET, SO_RCVBUF, &size, sizeof size);
    return REAL(bind)(file, address, length);
}

// What _FORTIFY_SOURCE calls in place of the above. `room` is the size of the buffer.
_Noreturn void __chk_fail(void);
#define CHECKED(fits, call) ((fits) ? (call) : (__chk_fail(), 0))

EXPORT int __poll_chk(struct pollfd *files, nfds_t count, int timeout, size_t room) {
    return CHECKED(count <= room / sizeof *files, poll(files, count, timeout));
}

EXPORT int __ppoll_chk(struct pollfd *files, nfds_t count, const struct timespec *timeout, const sigset_t *mask,
                       size_t room) {
    return CHECKED(count <= room / sizeof *files, ppoll(files, count, timeout, mask));
}

EXPORT ssize_t __read_chk(int file, void *buffer, size_t size, size_t room) {
    return CHECKED(size <= room, read(file, buffer, size));
}

EXPORT ssize_t __recv_chk(int file, void *buffer, size_t size, size_t room, int flags) {
    return CHECKED(size <= room, recv(file, buffer, size, flags));
}

EXPORT ssize_t __recvfrom_chk(int file, void *buffer, size_t size, size_t room, int flags, __SOCKADDR_ARG from,
                              socklen_t *length) {
    return CHECKED(size <= room, recvfrom(file, buffer, size, flags, from, length));
}
