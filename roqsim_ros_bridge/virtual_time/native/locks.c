// Mutexes, condition variables, semaphores and futexes. The objects keep their real state, since
// the middleware's threads may use them too. Only the waiting is ours.
#include <linux/futex.h>
#include <semaphore.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ros.h"

static int thread_with_tid(int tid) {
    for (int i = 0; tid && i < shared->thread_count; i++)
        if (shared->threads[i].state != UNUSED && shared->threads[i].tid == tid) return i;
    return NONE;
}

static int failure(int error) { return error ? (errno = error, -1) : 0; }

// Mutexes

// Whether it is shared between processes is a bit in glibc's layout, here and below.
static uint64_t mutex_key(pthread_mutex_t *mutex) {
    return mutex->__data.__kind & 128 ? shared_key(mutex) : private_key(mutex);
}

typedef struct {
    pthread_mutex_t *mutex;
    int result;
} Locking;

static int mutex_owner(void *given) { return thread_with_tid(((Locking *)given)->mutex->__data.__owner); }

// An owner that is not scheduled is running, and will let go by itself. It may also pass the mutex
// to a released thread, so that wait is short and is then decided again.
static bool try_mutex(void *given) {
    Locking *locking = given;
    while ((locking->result = pthread_mutex_trylock(locking->mutex)) == EBUSY) {
        if (mutex_owner(given) != NONE) return false;
        Time end = real_now() + 10 * MILLISECOND;
        struct timespec time = {end / SECOND, end % SECOND};
        locking->result = IN_MIDDLEWARE(REAL(pthread_mutex_clocklock)(locking->mutex, CLOCK_MONOTONIC, &time));
        if (locking->result != ETIMEDOUT) break;
    }
    return true;
}

static int lock_mutex(pthread_mutex_t *mutex, Time deadline) {
    Locking locking = {mutex, pthread_mutex_trylock(mutex)};
    if (locking.result != EBUSY) return locking.result;
    bool checks_errors = (mutex->__data.__kind & 3) == PTHREAD_MUTEX_ERRORCHECK;
    if (checks_errors && mutex->__data.__owner == self->tid) return EDEADLK;
    Waiting waiting = {FOR_LOCK, mutex_key(mutex), deadline, .blocker = mutex_owner};
    return wait_until(try_mutex, &locking, waiting) == DONE ? locking.result : ETIMEDOUT;
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex) {
    return scheduled() ? lock_mutex(mutex, NEVER) : REAL(pthread_mutex_lock)(mutex);
}

EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *time) {
    if (!scheduled()) return REAL(pthread_mutex_clocklock)(mutex, clock, time);
    return lock_mutex(mutex, deadline_at(clock, time));
}

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *time) {
    if (!scheduled()) return REAL(pthread_mutex_timedlock)(mutex, time);
    return lock_mutex(mutex, deadline_at(CLOCK_REALTIME, time));
}

EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    uint64_t key = mutex_key(mutex);
    int result = REAL(pthread_mutex_unlock)(mutex);
    if (self) wake(key, MAX_THREADS);
    return result;
}

// Read-write locks

static bool try_reading(void *rwlock) { return pthread_rwlock_tryrdlock(rwlock) == 0; }
static bool try_writing(void *rwlock) { return pthread_rwlock_trywrlock(rwlock) == 0; }
static int writer(void *rwlock) { return thread_with_tid(((pthread_rwlock_t *)rwlock)->__data.__cur_writer); }

static int lock_rwlock(bool (*attempt)(void *), pthread_rwlock_t *rwlock, Time deadline) {
    if (attempt(rwlock)) return 0;
    Waiting waiting = {FOR_LOCK, private_key(rwlock), deadline, .blocker = writer};
    return wait_until(attempt, rwlock, waiting) == DONE ? 0 : ETIMEDOUT;
}

#define RWLOCK(kind, attempt)                                                                    \
    EXPORT int pthread_rwlock_##kind(pthread_rwlock_t *rwlock) {                                 \
        return scheduled() ? lock_rwlock(attempt, rwlock, NEVER) : REAL(pthread_rwlock_##kind)(rwlock); \
    }                                                                                            \
    EXPORT int pthread_rwlock_clock##kind(pthread_rwlock_t *rwlock, clockid_t clock,             \
                                          const struct timespec *time) {                         \
        if (!scheduled()) return REAL(pthread_rwlock_clock##kind)(rwlock, clock, time);          \
        return lock_rwlock(attempt, rwlock, deadline_at(clock, time));                           \
    }                                                                                            \
    EXPORT int pthread_rwlock_timed##kind(pthread_rwlock_t *rwlock, const struct timespec *time) { \
        return pthread_rwlock_clock##kind(rwlock, CLOCK_REALTIME, time);                         \
    }
RWLOCK(rdlock, try_reading)
RWLOCK(wrlock, try_writing)

EXPORT int pthread_rwlock_unlock(pthread_rwlock_t *rwlock) {
    int result = REAL(pthread_rwlock_unlock)(rwlock);
    wake(private_key(rwlock), MAX_THREADS);
    return result;
}

// Condition variables

static bool is_shared_condition(pthread_cond_t *condition) { return condition->__data.__wrefs & 1; }

static uint64_t condition_key(pthread_cond_t *condition) {
    return is_shared_condition(condition) ? shared_key(condition) : private_key(condition);
}

// Shared ones may have the same key as another, so all of their waiters are woken.
static void wake_condition(pthread_cond_t *condition, int most) {
    if (!is_shared_condition(condition)) wake(private_key(condition), most);
    else if (self && !self->in_middleware) wake(shared_key(condition), MAX_THREADS);
}

static int wait_for_condition(pthread_cond_t *condition, pthread_mutex_t *mutex, Time deadline) {
    count_wait();
    begin_wait(FOR_LOCK, condition_key(condition), deadline, NONE);
    pthread_mutex_unlock(mutex);
    Outcome outcome = finish_wait();
    lock_mutex(mutex, NEVER);
    return outcome == TIMED_OUT ? ETIMEDOUT : 0;
}

EXPORT int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
    if (!scheduled()) return REAL(pthread_cond_wait)(condition, mutex);
    return wait_for_condition(condition, mutex, NEVER);
}

EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                                  const struct timespec *time) {
    if (!scheduled()) return REAL(pthread_cond_clockwait)(condition, mutex, clock, time);
    return wait_for_condition(condition, mutex, deadline_at(clock, time));
}

EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  const struct timespec *time) {
    if (!scheduled()) return REAL(pthread_cond_timedwait)(condition, mutex, time);
    // The variable's own clock cannot be asked for, but no uptime comes near a date.
    clockid_t clock = time->tv_sec > shared->epoch / SECOND / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    return wait_for_condition(condition, mutex, deadline_at(clock, time));
}

EXPORT int pthread_cond_signal(pthread_cond_t *condition) {
    wake_condition(condition, 1);
    return REAL(pthread_cond_signal)(condition);
}

EXPORT int pthread_cond_broadcast(pthread_cond_t *condition) {
    wake_condition(condition, MAX_THREADS);
    return REAL(pthread_cond_broadcast)(condition);
}

// Semaphores, which Python's locks are made of

// Who last took each semaphore, as far as the table has room. It serves only to name deadlocks.
static struct {
    sem_t *semaphore;
    int tid;
} takers[BUCKETS];

static bool is_shared(sem_t *semaphore) { return ((int *)semaphore)[2]; }

static uint64_t semaphore_key(sem_t *semaphore) {
    return is_shared(semaphore) ? shared_key(semaphore) : private_key(semaphore);
}

// A thread that waits for a semaphore which it took itself is waiting for a signal, not for a lock.
static int taker(void *semaphore) {
    unsigned bucket = bucket_of((uintptr_t)semaphore);
    bool known = takers[bucket].semaphore == semaphore && takers[bucket].tid != self->tid;
    return known ? thread_with_tid(takers[bucket].tid) : NONE;
}

static bool try_semaphore(void *semaphore) {
    if (REAL(sem_trywait)(semaphore)) return false;
    unsigned bucket = bucket_of((uintptr_t)semaphore);
    takers[bucket].semaphore = semaphore, takers[bucket].tid = self->tid;
    return true;
}

static int take_semaphore(sem_t *semaphore, Time deadline) {
    if (try_semaphore(semaphore)) return 0;
    count_wait();
    Waiting waiting = {FOR_LOCK, semaphore_key(semaphore), deadline, .interruptible = true, .blocker = taker};
    Outcome outcome = wait_until(try_semaphore, semaphore, waiting);
    return failure(outcome == DONE ? 0 : outcome == TIMED_OUT ? ETIMEDOUT : EINTR);
}

EXPORT int sem_trywait(sem_t *semaphore) {
    return !scheduled() ? REAL(sem_trywait)(semaphore) : try_semaphore(semaphore) ? 0 : -1;
}

EXPORT int sem_wait(sem_t *semaphore) {
    return scheduled() ? take_semaphore(semaphore, NEVER) : REAL(sem_wait)(semaphore);
}

EXPORT int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time) {
    if (!scheduled()) return REAL(sem_clockwait)(semaphore, clock, time);
    return take_semaphore(semaphore, deadline_at(clock, time));
}

EXPORT int sem_timedwait(sem_t *semaphore, const struct timespec *time) {
    if (!scheduled()) return REAL(sem_timedwait)(semaphore, time);
    return take_semaphore(semaphore, deadline_at(CLOCK_REALTIME, time));
}

EXPORT int sem_post(sem_t *semaphore) {
    uint64_t key = semaphore_key(semaphore);  // The waiter may free it as soon as it is posted.
    bool is_transport = is_shared(semaphore) && (!self || self->in_middleware);
    int result = REAL(sem_post)(semaphore);
    if (!is_transport) wake(key, MAX_THREADS);
    return result;
}

// Futexes, which C++ futures and Rust's locks wait on

static int wait_on_futex(_Atomic uint32_t *word, uint32_t value, Time deadline) {
    count_wait();
    begin_wait(FOR_LOCK, private_key(word), deadline, NONE);
    if (*word != value) return cancel_wait(), failure(EAGAIN);
    Outcome outcome = finish_wait();
    return failure(outcome == DONE ? 0 : outcome == TIMED_OUT ? ETIMEDOUT : EINTR);
}

EXPORT long syscall(long number, ...) {
    long given[6];
    va_list list;
    va_start(list, number);
    for (int i = 0; i < 6; i++) given[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_getrandom && scheduled()) return fill_random((void *)given[0], given[1]);
    long woken = 0;
    if (number == SYS_futex) {
        _Atomic uint32_t *word = (void *)given[0];
        const struct timespec *time = (void *)given[3];
        int operation = given[1] & FUTEX_CMD_MASK;
        clockid_t clock = given[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
        if (operation == FUTEX_WAIT && scheduled())
            return wait_on_futex(word, given[2], deadline_after(time));
        if (operation == FUTEX_WAIT_BITSET && scheduled())
            return wait_on_futex(word, given[2], deadline_at(clock, time));
        if (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET)
            woken = wake(private_key(word), (int)given[2]);
    }
    return woken + REAL(syscall)(number, given[0], given[1], given[2], given[3], given[4], given[5]);
}
