// What the simulator calls, through library.py. It loads this library after the C library, so its
// own clocks and waits stay real, while its calls into ROS are counted like the stack's.
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ros.h"

_Atomic bool guards_triggered;

// `file` is empty. The calling thread gets the first turn.
EXPORT bool roqsim_open(int file) {
    if (ftruncate(file, sizeof(Shared))) return false;
    Shared *memory = mmap(NULL, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) return false;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&memory->lock, &attributes);
    for (int i = 0; i < BUCKETS; i++) memory->channels[i] = NONE;
    for (int i = 0; i < 2; i++) {
        struct stat status;
        if (fstat(STDOUT_FILENO + i, &status) == 0) memory->outputs[i] = status.st_ino;
    }
    REAL(sched_getaffinity)(0, sizeof memory->cores, &memory->cores);
    shared = memory;
    own_process = reserve_process(getppid());
    shared->processes[SIMULATOR].pid = getpid();
    self = &shared->threads[SIMULATOR];
    self->state = RUNNING;
    return true;
}

// Reserve a place for the child that `parent` is about to start.
EXPORT void roqsim_reserve(int parent, Time epoch, uint64_t seed) {
    lock();
    shared->epoch = epoch, shared->seed = seed;
    reserve_process(parent);
    unlock();
}

EXPORT void roqsim_record_start(int pid) {
    lock();
    if (shared->processes[1].serial == 2) shared->processes[1].pid = pid;
    unlock();
}

// Let the stack run until `deadline`, or until it sends the simulator something. With a deadline
// that has come, it runs until it is idle. Call `roqsim_await_turn` next, until that succeeds.
EXPORT void roqsim_give_turn(Time deadline) {
    begin_wait(FOR_ROS, KEY_ROS, deadline, NONE);
    start_waiting();
    real_time--;
}

// Returns the virtual time, or -1.
EXPORT Time roqsim_await_turn(Time real_timeout) { return await_turn(real_timeout) ? shared->now : -1; }

EXPORT Time roqsim_now(void) { return shared->now; }
EXPORT uint32_t roqsim_graph(void) { return shared->graph; }
EXPORT bool roqsim_took_from_outside(void) { return took_from_outside; }
EXPORT bool roqsim_has_outside_messages(void) { return shared->outside_messages; }
EXPORT void roqsim_begin_stopping(void) { shared->stopping = true; }

static uint64_t progress_of(const Endpoint *reader) { return (uint64_t)reader->received << 32 | reader->held; }

// A scenario's actions may have readers that nothing spins, and those must not be offered for ever.
static bool is_news(const Entity *entity) {
    const Endpoint *reader = entity->reader;
    return reader->held && reader->waiter == SIMULATOR && entity->offered != progress_of(reader);
}

// The name of the topic or service on which the simulator has had something unread for longest.
// It is empty if the executor has other work, and NULL if there is nothing to do.
EXPORT const char *roqsim_next_work(void) {
    admit_outside_messages();
    if (atomic_exchange(&guards_triggered, false)) return shared->sent_to_simulator = true, "";
    if (!shared->sent_to_simulator) return NULL;
    Entity *first = NULL;
    lock();
    for (Entity *entity = next_reader(NULL); entity; entity = next_reader(entity))
        if (is_news(entity) && (!first || entity->reader->ready_since < first->reader->ready_since)) first = entity;
    if (first) first->offered = progress_of(first->reader);
    shared->sent_to_simulator = first;
    unlock();
    return first ? first->reader->name : NULL;
}

// Whether the stack gave back the turn early, and may still have something to do at this instant.
EXPORT bool roqsim_has_news(void) {
    for (int i = 0; i < shared->thread_count; i++)
        if (shared->threads[i].state == READY) return true;
    return shared->sent_to_simulator || shared->outside_messages || shared->announced != shared->graph;
}

// Have every wait set look for events. Those that find none do not notice.
EXPORT void roqsim_check_events(void) {
    lock();
    shared->event_checks++;
    wake_locked(KEY_ROS, MAX_THREADS);
    unlock();
}

// For the watchdog, which runs on a thread of its own.

EXPORT uint32_t roqsim_await_notice(uint32_t seen, Time real_timeout) {
    futex_wait(&shared->notices, seen, real_timeout);
    return shared->notices;
}

EXPORT bool roqsim_next_report(Report *copy) {
    lock();
    bool found = shared->reports_read != shared->reports_written;
    if (found) *copy = shared->reports[shared->reports_read++ % MAX_REPORTS];
    unlock();
    return found;
}

EXPORT int roqsim_copy_threads(Thread *copies) {
    lock();
    int count = shared->thread_count;
    memcpy(copies, shared->threads, count * sizeof(Thread));
    unlock();
    return count;
}

EXPORT int roqsim_copy_processes(Process *copies) {
    lock();
    int count = shared->serials < MAX_PROCESSES ? shared->serials : MAX_PROCESSES;
    memcpy(copies, shared->processes, count * sizeof(Process));
    unlock();
    return count;
}

// Gives the thread whose turn it is, and returns the number of that turn.
EXPORT uint64_t roqsim_current_turn(Thread *copy) {
    lock();
    *copy = shared->threads[shared->current];
    uint64_t turn = shared->turns;
    unlock();
    return turn;
}

// Go on without the thread that has had `turn` for too long.
EXPORT bool roqsim_release(uint64_t turn) {
    lock();
    Thread *thread = &shared->threads[shared->current];
    bool released = shared->turns == turn && shared->current != SIMULATOR;
    if (released) thread->released = true, pass_turn();
    unlock();
    return released;
}

EXPORT bool roqsim_has_nodes(int process) {
    for (int i = 0; i < MAX_CONTEXTS; i++)
        if (shared->contexts[i].used && shared->contexts[i].process == process) return true;
    return false;
}

EXPORT void roqsim_remove_process(int process) {
    lock();
    remove_process(process);
    unlock();
}

EXPORT bool roqsim_queue_signal(int process, int number) {
    lock();
    bool queued = queue_signal(process, number);
    unlock();
    return queued;
}

// The name of something that `thread` used to take and now leaves unread, or NULL.
EXPORT const char *roqsim_unread(int thread, bool response) {
    for (Endpoint *reader = shared->endpoints; reader < shared->endpoints + shared->endpoint_count; reader++)
        if (reader->used && reader->waiter == thread && reader->held && (reader->unanswered > 0) == response)
            return reader->name;
    return NULL;
}
