// The memory that the simulator and every process of the stack share.
// library.py repeats the layouts of Thread, Process and Report, and the values of the enums.
#pragma once

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define MAX_THREADS 2048
#define MAX_PROCESSES 256
#define MAX_CONTEXTS 128
#define MAX_ENDPOINTS 32768
#define MAX_REPORTS 256
#define BUCKETS 4096

#define NONE (-1)
#define SIMULATOR 0  // Its index, both as a thread and as a process.

typedef int64_t Time;  // Nanoseconds.
#define NEVER INT64_MAX
#define SECOND 1000000000LL
#define MILLISECOND 1000000LL

typedef enum { UNUSED, READY, RUNNING, WAITING } State;

// What a thread waits for.
typedef enum { FOR_TIME, FOR_LOCK, FOR_THREAD, FOR_CHILD, FOR_FILE, FOR_ROS } Wait;

typedef struct {
    Time deadline;
    Time since;        // When the wait began.
    uint64_t key;      // `wake` ends the waits that have its key.
    uint64_t signals;  // One bit for each signal that the thread is to send to its own process.
    pthread_t handle;
    _Atomic State state;
    Wait wait;
    int process;
    int tid;
    int number;   // In its process, in the order of creation. The main thread is 1.
    int blocker;  // The thread that holds what this one waits for, or NONE.
    _Atomic uint32_t has_turn;  // A futex.
    bool started;
    bool interrupted;
    bool released;       // It kept its turn for too long, and runs beside the others until it waits.
    bool in_middleware;
} Thread;

typedef struct {
    uint64_t random;  // The state of its random numbers.
    Time child_ended;  // When one last did, which the kernel tells it with a signal.
    int serial;       // Counts the processes of the run from 1. It is 0 for an unused entry.
    int pid;          // 0 between the reservation and the start.
    int parent;
    int threads;  // How many it has ever had.
    int status;   // As waitpid gave it to the parent, or NONE.
    bool loaded;  // The program that it runs now has loaded this library.
    bool exiting;
    bool had_nodes;
    char command[512];  // As in /proc/PID/cmdline.
} Process;

// A ROS context that has nodes, which is one DDS participant. The numbers are values of `graph`.
typedef struct {
    bool used;
    bool shut_down;  // It can make no more nodes, so its markers are only endpoints.
    int process;
    uint64_t domain;
    _Atomic uint32_t changed;    // Its last change.
    _Atomic uint32_t marked;     // Its marker covers the changes up to this one.
    _Atomic uint32_t confirmed;  // It has discovered all changes up to this one. A futex.
} Context;

// A DDS reader or writer. A service and a client have one of each.
typedef struct {
    uint64_t channel;  // A hash of the domain, the name and the type.
    uint64_t ready_since;
    int next;  // In its bucket.
    int context;
    int waiter;        // The thread that last had this reader in a wait set.
    uint32_t created;  // A value of `graph`.
    uint32_t depth;
    uint32_t held;             // Messages that a reader has not taken, or that a writer keeps.
    uint32_t held_from_outside;
    uint32_t received;         // All that `held` has counted.
    _Atomic uint32_t sent;     // Messages that the scheduler knows to be sent to this reader.
    _Atomic uint32_t arrived;  // Messages that DDS has delivered to it. A futex.
    _Atomic bool awaited;
    bool used, is_reader, reliable, durable;
    bool lossy;  // It has lost a message, so it is not worth a long wait.
    bool reported;
    bool takes_responses;
    int unanswered;  // Requests of that client. It is also sent the responses to other clients.
    char name[160];
} Endpoint;

typedef enum {
    OUTSIDE_MESSAGE,
    OUTSIDE_EVENT,
    OUTSIDE_WAKE,
    OUTSIDE_INPUT,
    LOST_MESSAGE,
    UNORDERED_HISTORY,
    TIMED_QOS,
    CONTENT_FILTER,
    NO_DISCOVERY,
    MIDDLEWARE,
    REAL_TIMER,
    OUTSIDE_SIGNAL,
} Problem;

typedef struct {
    Time time;
    Problem problem;
    int process;
    int thread;  // NONE if the problem is not one thread's.
    char subject[160];
} Report;

typedef struct {
    pthread_mutex_t lock;
    _Atomic Time now;
    Time epoch;  // The date at which `now` is 0.
    uint64_t seed;
    uint64_t outputs[2];  // The inodes of the simulator's stdout and stderr.
    cpu_set_t cores;      // Those that the simulator could use before it kept the run to one.
    uint64_t turns;
    uint64_t sequence;  // Orders what becomes ready in wait sets.
    int current;        // The thread whose turn it is.
    int thread_count;   // No entry at or beyond these two counts is in use.
    int endpoint_count;
    int serials;
    bool stopping;
    bool sent_to_simulator;
    bool discovery_failed;
    _Atomic bool outside_messages;
    _Atomic uint32_t notices;  // A futex, on which the simulator's watchdog waits.

    // `graph` counts the changes to the ROS graph. The other three are values that it has had.
    _Atomic uint32_t graph;
    _Atomic uint32_t requested;   // Every context is to confirm this one. A futex.
    _Atomic uint32_t discovered;  // Every context has confirmed this one.
    _Atomic uint32_t announced;   // Wait sets have been told of this one.
    uint32_t event_checks;        // Counts the requests to look for events from outside.

    uint32_t reports_written, reports_read;
    _Atomic uint16_t waiters[BUCKETS];  // By key, so that a `wake` of nobody takes no lock.
    int channels[BUCKETS];              // The first endpoint of each bucket.
    Report reports[MAX_REPORTS];
    Process processes[MAX_PROCESSES];
    Context contexts[MAX_CONTEXTS];
    Thread threads[MAX_THREADS];
    Endpoint endpoints[MAX_ENDPOINTS];
} Shared;
