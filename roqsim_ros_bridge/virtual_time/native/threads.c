// Starting, ending and joining threads.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scheduler.h"

static pthread_key_t exit_key;

// A thread keeps its turn through the destructors of its thread-local data. Ours sets its key again
// until the last round of them, which is the fourth.
static void end_thread(void *round) {
    if (!self) return;
    if ((intptr_t)round < 4) {
        pthread_setspecific(exit_key, (char *)round + 1);
        return;
    }
    Thread *thread = self;
    lock();
    self = NULL;
    remove_thread(thread);
    wake_locked(KEY_THREADS, MAX_THREADS);
    if (!thread->released) pass_turn();
    unlock();
}

// Make the calling thread the one that `thread` was reserved for.
void adopt(Thread *thread) {
    static bool has_key;
    if (!has_key) has_key = pthread_key_create(&exit_key, end_thread) == 0;
    pthread_setspecific(exit_key, (void *)1);
    self = thread;
    thread->tid = gettid();
    thread->handle = pthread_self();
    real_time++;
    if (!thread->started) await_turn(NEVER);
    thread->started = true;
    real_time--;
}

typedef struct {
    Thread *thread;
    void *(*function)(void *);
    void *argument;
} Start;

static void *run_thread(void *given) {
    Start start = *(Start *)given;
    adopt(start.thread);
    free(given);
    return start.function(start.argument);
}

// ROS links the LTTng tracer, whose threads only wait for its daemon.
static bool is_tracer(void *function) {
    Dl_info library;
    return dladdr(function, &library) && strstr(library.dli_fname, "liblttng-ust");
}

EXPORT int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                          void *(*function)(void *), void *argument) {
    if (!scheduled() || is_tracer(function))
        return REAL(pthread_create)(handle, attributes, function, argument);
    Start *start = malloc(sizeof *start);
    if (!start) return EAGAIN;
    lock();
    Thread *thread = add_thread(own_process);
    unlock();
    *start = (Start){thread, function, argument};
    int error = REAL(pthread_create)(handle, attributes, run_thread, start);
    lock();
    if (error) remove_thread(thread), free(start);
    else thread->handle = *handle;
    unlock();
    return error;
}

static int find_thread(void *handle) {
    for (int i = 0; i < shared->thread_count; i++) {
        Thread *thread = &shared->threads[i];
        if (thread->state != UNUSED && thread->process == own_process &&
            pthread_equal(thread->handle, *(pthread_t *)handle))
            return i;
    }
    return NONE;
}

static bool has_ended(void *handle) { return find_thread(handle) == NONE; }

static int join(pthread_t handle, void **result, Time deadline) {
    if (pthread_equal(handle, pthread_self())) return EDEADLK;
    Waiting waiting = {FOR_THREAD, KEY_THREADS, deadline, .blocker = find_thread};
    if (wait_until(has_ended, &handle, waiting) == TIMED_OUT) return ETIMEDOUT;
    return REAL(pthread_join)(handle, result);
}

EXPORT int pthread_join(pthread_t handle, void **result) {
    return scheduled() ? join(handle, result, NEVER) : REAL(pthread_join)(handle, result);
}

EXPORT int pthread_timedjoin_np(pthread_t handle, void **result, const struct timespec *time) {
    if (!scheduled()) return REAL(pthread_timedjoin_np)(handle, result, time);
    return join(handle, result, deadline_at(CLOCK_REALTIME, time));
}

EXPORT int pthread_cancel(pthread_t handle) {
    int error = REAL(pthread_cancel)(handle);
    int index = scheduled() ? find_thread(&handle) : NONE;
    if (!error && index != NONE) {
        lock();
        shared->threads[index].interrupted = true;
        make_ready(&shared->threads[index]);
        unlock();
    }
    return error;
}

// The run is kept on one core. An executor that took that for the machine would start one thread.
EXPORT int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *cores) {
    int result = REAL(sched_getaffinity)(pid, size, cores);
    if (result == 0 && scheduled() && (pid == 0 || pid == getpid()))
        memcpy(cores, &shared->cores, size < sizeof shared->cores ? size : sizeof shared->cores);
    return result;
}
