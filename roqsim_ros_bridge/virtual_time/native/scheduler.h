// Threads take turns: one runs at a time, across all processes, and only until it has to wait.
// Time stands still while any thread can run. docs/architecture.md explains the design.
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <time.h>

#include "shared.h"

#define EXPORT __attribute__((visibility("default")))
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

// The definition that ours hides.
void *next_symbol(const char *name);
#define LOOKED_UP(find, name)                      \
    ({                                             \
        static __typeof__(name) *function;         \
        function ? function : (function = find(#name)); \
    })
#define REAL(name) LOOKED_UP(next_symbol, name)

extern Shared *shared;   // NULL in a process that is not part of a run.
extern int own_process;  // An index into `shared->processes`.
extern PER_THREAD Thread *self;  // NULL in a thread that is not scheduled, such as one of DDS.
// Above 0 inside the middleware and inside the scheduler, where clocks and waits are the real ones.
extern PER_THREAD int real_time;

extern bool join_tried;
void join_run(void);

// Whether the caller is on virtual time. Other libraries' constructors may run before ours.
static inline bool scheduled(void) {
    if (!join_tried) join_run();
    return self && !real_time;
}

static inline int index_of(const Thread *thread) { return (int)(thread - shared->threads); }
static inline unsigned bucket_of(uint64_t key) { return key * 0x9E3779B97F4A7C15u >> 52; }

// Keys for `wake`. An address is only unique within its process.
enum { KEY_NONE, KEY_FILES, KEY_CHILDREN, KEY_ROS, KEY_THREADS };
static inline uint64_t private_key(const volatile void *address) {
    return (uintptr_t)address ^ (uint64_t)(own_process + 1) << 52;
}
// Each process maps shared memory at an address of its own, but at the same offset in a page.
static inline uint64_t shared_key(const volatile void *address) {
    return (uintptr_t)address % 4096 + 4096;
}

typedef enum { DONE, TIMED_OUT, INTERRUPTED } Outcome;
// After INTERRUPTED, whether a call such as `read` goes on, because of SA_RESTART.
extern PER_THREAD bool call_restarts;

// A wait has two steps. Test the condition between them, so that no wake-up can be missed.
void begin_wait(Wait wait, uint64_t key, Time deadline, int blocker);
void cancel_wait(void);
Outcome finish_wait(void);
void start_waiting(void);  // The first half of `finish_wait`, for a caller that waits in slices.
bool await_turn(Time real_timeout);

// Wait until `test` passes. Extra wake-ups change nothing, since they only repeat the test.
// With a `period`, the test is also repeated at each multiple of it.
typedef struct {
    Wait wait;
    uint64_t key;
    Time deadline;
    Time period;
    bool interruptible;
    int (*blocker)(void *);
} Waiting;
Outcome wait_until(bool (*test)(void *), void *argument, Waiting waiting);

Outcome sleep_until(Time deadline);
void yield_turn(void);
int wake(uint64_t key, int most);

// A loop that only polls would hold time still for ever, so polling too often makes a thread sleep.
void count_wait(void);
void count_clock_read(void);

// These need the lock.
void lock(void);
void unlock(void);
Thread *add_thread(int process);
void remove_thread(Thread *thread);
void make_ready(Thread *thread);
int wake_locked(uint64_t key, int most);
void pass_turn(void);

void report(Problem problem, const char *subject);
void report_locked(Problem problem, int process, int thread, const char *subject);
void notify_watchdog(void);
_Noreturn void exceed_limit(const char *things, int limit);

// clocks.c
Time real_now(void);
Time deadline_after(const struct timespec *duration);  // NULL gives NEVER, here and below.
Time deadline_at(clockid_t clock, const struct timespec *time);
int futex_wait(_Atomic uint32_t *word, uint32_t value, Time real_timeout);
void futex_wake(_Atomic uint32_t *word);

// processes.c
int reserve_process(int parent);
void remove_process(int process);
bool queue_signal(int process, int number);

// threads.c
void adopt(Thread *thread);

// random.c
long fill_random(void *buffer, size_t size);
