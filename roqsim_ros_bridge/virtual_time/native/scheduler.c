#include "scheduler.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Shared *shared;
int own_process = NONE;
PER_THREAD Thread *self;
PER_THREAD int real_time;
PER_THREAD bool call_restarts;

void *next_symbol(const char *name) {
    // On x86, the default version of a condition variable's function may be an obsolete one.
    void *found = strncmp(name, "pthread_cond_", 13) ? NULL : dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
    return found ?: dlsym(RTLD_NEXT, name);
}

// Above 1 in a signal handler that has interrupted the lock's owner.
static PER_THREAD int lock_depth;

void lock(void) {
    if (lock_depth++ == 0 && REAL(pthread_mutex_lock)(&shared->lock) == EOWNERDEAD)
        pthread_mutex_consistent(&shared->lock);
}

// The next thread is woken after the unlock, or the first thing it did would be to wait for it.
static PER_THREAD Thread *chosen;

void unlock(void) {
    Thread *next = NULL;
    if (lock_depth == 1) {
        next = chosen, chosen = NULL;
        REAL(pthread_mutex_unlock)(&shared->lock);
    }
    lock_depth--;
    if (next && next != self) futex_wake(&next->has_turn);
}

_Noreturn void exceed_limit(const char *things, int limit) {
    fprintf(stderr, "error: a stack on virtual time can have at most %d %s\n", limit, things);
    abort();
}

Thread *add_thread(int process) {
    int index = 0;
    while (index < MAX_THREADS && shared->threads[index].state != UNUSED) index++;
    if (index == MAX_THREADS) exceed_limit("threads", MAX_THREADS);
    if (index == shared->thread_count) shared->thread_count++;
    int number = ++shared->processes[process].threads;
    shared->threads[index] = (Thread){.state = READY, .process = process, .number = number};
    return &shared->threads[index];
}

static void leave_wait(Thread *thread, State state) {
    if (thread->state == WAITING) shared->waiters[bucket_of(thread->key)]--;
    thread->state = state;
}

void remove_thread(Thread *thread) { leave_wait(thread, UNUSED); }

void make_ready(Thread *thread) {
    if (thread->state == WAITING) leave_wait(thread, READY);
}

int wake_locked(uint64_t key, int most) {
    int woken = 0;
    for (int i = 0; i < shared->thread_count && woken < most; i++) {
        Thread *thread = &shared->threads[i];
        if (thread->state == WAITING && thread->key == key) make_ready(thread), woken++;
    }
    return woken;
}

int wake(uint64_t key, int most) {
    if (!shared || !shared->waiters[bucket_of(key)]) return 0;
    lock();
    int woken = wake_locked(key, most);
    if (woken && !self && !shared->stopping) report_locked(OUTSIDE_WAKE, own_process, NONE, "");
    unlock();
    return woken;
}

static Thread *next_ready(int after) {
    for (int i = after + 1; i < shared->thread_count; i++)
        if (shared->threads[i].state == READY) return &shared->threads[i];
    for (int i = 0; i <= after; i++)
        if (shared->threads[i].state == READY) return &shared->threads[i];
    return NULL;
}

// There always is a deadline, since the simulator waits with one.
static void advance_time(void) {
    Time next = NEVER;
    for (int i = 0; i < shared->thread_count; i++) {
        Thread *thread = &shared->threads[i];
        if (thread->state == WAITING && thread->deadline < next) next = thread->deadline;
    }
    if (next > shared->now) shared->now = next;
    for (int i = 0; i < shared->thread_count; i++)
        if (shared->threads[i].deadline <= shared->now) make_ready(&shared->threads[i]);
}

// Turns go round in the order of the table. So a thread that is woken in vain, and only waits
// again, does not change the order of the others.
void pass_turn(void) {
    Thread *next = next_ready(shared->current);
    while (!next) {
        if (shared->announced != shared->graph) {
            shared->announced = shared->graph;
            wake_locked(KEY_ROS, MAX_THREADS);
        } else {
            advance_time();
        }
        next = next_ready(NONE);
    }
    next->state = RUNNING;
    shared->current = index_of(next);
    shared->turns++;
    next->has_turn = true;
    chosen = next;
}

void begin_wait(Wait wait, uint64_t key, Time deadline, int blocker) {
    real_time++;
    lock();
    self->wait = wait, self->key = key, self->deadline = deadline, self->blocker = blocker;
    self->since = shared->now;
    self->state = WAITING;
    shared->waiters[bucket_of(key)]++;
    if (self->signals) make_ready(self);
    unlock();
}

void cancel_wait(void) {
    lock();
    if (self->state == RUNNING && self->has_turn) self->released = false;  // It was just chosen.
    self->has_turn = false;
    leave_wait(self, RUNNING);
    unlock();
    real_time--;
}

void start_waiting(void) {
    lock();
    if (!self->released) pass_turn();
    self->released = false;
    unlock();
}

static bool child_is_ending(void) {
    Process *own = &shared->processes[own_process];
    Process *running = &shared->processes[shared->threads[shared->current].process];
    return running->parent == own->pid || own->child_ended == shared->now;
}

bool await_turn(Time real_timeout) {
    while (!atomic_exchange(&self->has_turn, false)) {
        int error = futex_wait(&self->has_turn, false, real_timeout);
        if (error && error != EAGAIN && real_timeout != NEVER) return false;
        if (error == EINTR) {  // A signal from outside the stack has run a handler.
            lock();
            self->interrupted = true;
            make_ready(self);
            if (!child_is_ending()) report_locked(OUTSIDE_SIGNAL, own_process, NONE, "");
            unlock();
        }
    }
    return true;
}

// A signal from within the stack is delivered in the receiver's own turn.
static void deliver_signals(void) {
    lock();
    uint64_t signals = self->signals;
    self->signals = 0;
    unlock();
    for (int number = 1; signals; number++, signals >>= 1) {
        struct sigaction action;
        if (!(signals & 1) || sigaction(number, NULL, &action)) action = (struct sigaction){0};
        if (signals & 1) REAL(kill)(getpid(), number);
        bool handled = action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
        if (handled && !(action.sa_flags & SA_RESTART)) call_restarts = false;
    }
    // A handler usually leaves the work to another thread, which a program expects to run promptly.
    bool restarts = call_restarts;
    yield_turn();
    call_restarts = restarts;
}

Outcome finish_wait(void) {
    int saved = errno;
    start_waiting();
    await_turn(NEVER);
    bool interrupted = self->interrupted || self->signals;
    Time deadline = self->deadline;
    call_restarts = !self->interrupted;  // With SA_RESTART, the kernel would not have told us.
    self->interrupted = false;
    real_time--;
    if (self->signals) deliver_signals();
    if (interrupted) pthread_testcancel();
    errno = saved;
    return interrupted ? INTERRUPTED : shared->now >= deadline ? TIMED_OUT : DONE;
}

Outcome wait_until(bool (*test)(void *), void *argument, Waiting waiting) {
    for (Time since = shared->now;;) {
        Time deadline = waiting.deadline;
        if (waiting.period) {
            Time next = (shared->now / waiting.period + 1) * waiting.period;
            if (next < deadline) deadline = next;
        }
        begin_wait(waiting.wait, waiting.key, deadline, NONE);
        bool done = test(argument);
        if (done || shared->now >= waiting.deadline) {
            cancel_wait();
            return done ? DONE : TIMED_OUT;
        }
        self->since = since;
        if (waiting.blocker) self->blocker = waiting.blocker(argument);
        if (finish_wait() == INTERRUPTED && waiting.interruptible) return INTERRUPTED;
    }
}

Outcome sleep_until(Time deadline) {
    begin_wait(FOR_TIME, KEY_NONE, deadline, NONE);
    return finish_wait();
}

void yield_turn(void) {
    begin_wait(FOR_TIME, KEY_NONE, NEVER, NONE);
    lock();
    make_ready(self);
    unlock();
    finish_wait();
}

typedef struct {
    Time instant;
    int left;
} Allowance;

// A thread may do something `first` times at one instant. It then sleeps for a millisecond, and
// again after each `further` times, until it reaches a later instant by a wait of its own.
static void spend(Allowance *allowance, int first, int further) {
    if (own_process == SIMULATOR) return;
    if (allowance->instant != shared->now + 1) *allowance = (Allowance){shared->now + 1, first};
    if (allowance->left-- > 0) return;
    sleep_until(shared->now + MILLISECOND);
    *allowance = (Allowance){shared->now + 1, further};
}

void count_wait(void) {
    static PER_THREAD Allowance allowance;
    spend(&allowance, 1000, 4);
}

void count_clock_read(void) {
    static PER_THREAD Allowance allowance;
    spend(&allowance, 200000, 10000);
}

void notify_watchdog(void) {
    shared->notices++;
    futex_wake(&shared->notices);
}

void report_locked(Problem problem, int process, int thread, const char *subject) {
    if (shared->reports_written - shared->reports_read == MAX_REPORTS) return;
    Report *entry = &shared->reports[shared->reports_written++ % MAX_REPORTS];
    *entry = (Report){shared->now, problem, process, thread, ""};
    strncpy(entry->subject, subject, sizeof entry->subject - 1);
    notify_watchdog();
}

void report(Problem problem, const char *subject) {
    lock();
    report_locked(problem, own_process, self ? index_of(self) : NONE, subject);
    unlock();
}
