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
    return pselect(count, readable, writable, urgent, timeout ? &duration : NULL, NULL);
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
    while (wait_for_files(look_poll, &call, NEVER) < 0)
        if (errno != EINTR || !call_restarts) return false;
    return true;
}

static void report_input(const char *source) {
    static bool reported;
    if (!reported) reported = true, report(OUTSIDE_INPUT, source);
}

static ssize_t wake_other_end(ssize_t count) {
    if (count > 0 && scheduled()) wake(KEY_FILES, MAX_THREADS);
    return count;
}

EXPORT ssize_t read(int file, void *buffer, size_t size) {
    if (size && !await_file(file, POLLIN)) return -1;
    ssize_t count = wake_other_end(REAL(read)(file, buffer, size));
    if (count > 0 && file == STDIN_FILENO && scheduled() && isatty(file)) report_input("the terminal");
    return count;
}

EXPORT ssize_t recvfrom(int file, void *buffer, size_t size, int flags, __SOCKADDR_ARG from, socklen_t *length) {
    if (!(flags & MSG_DONTWAIT) && !await_file(file, POLLIN)) return -1;
    return REAL(recvfrom)(file, buffer, size, flags, from, length);
}

EXPORT ssize_t recv(int file, void *buffer, size_t size, int flags) {
    return recvfrom(file, buffer, size, flags, NULL, NULL);
}

EXPORT ssize_t recvmsg(int file, struct msghdr *message, int flags) {
    if (!(flags & MSG_DONTWAIT) && !await_file(file, POLLIN)) return -1;
    return REAL(recvmsg)(file, message, flags);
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
