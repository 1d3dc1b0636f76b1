// Joining the run, and starting, signalling and waiting for processes.
//
// A parent reserves its child's place, so no time passes while the child loads. A process that
// ends keeps its turn until the simulator's watchdog has seen it die.
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ros.h"
#include "scheduler.h"

// A program's log goes through stdio, whose writes cannot wait for the reader of a full pipe.
#define OUTPUT_PIPE_SIZE (256 * 1024)

bool join_tried;

static int find_process(int pid, int parent) {
    int reserved = NONE;
    for (int i = 1; i < MAX_PROCESSES; i++) {
        Process *process = &shared->processes[i];
        if (process->serial && process->pid == pid) return i;
        if (process->serial && !process->pid && process->parent == parent) reserved = i;
    }
    return reserved;
}

static Thread *first_thread(int process) {
    Thread *first = NULL;
    for (int i = 0; i < shared->thread_count; i++) {
        Thread *thread = &shared->threads[i];
        if (thread->state != UNUSED && thread->process == process && (!first || thread->number < first->number))
            first = thread;
    }
    return first;
}

int reserve_process(int parent) {
    int index = 0;
    while (index < MAX_PROCESSES && shared->processes[index].serial) index++;
    if (index == MAX_PROCESSES) exceed_limit("processes", MAX_PROCESSES);
    int serial = ++shared->serials;
    uint64_t random = shared->seed * 0xD1342543DE82EF95u + ((uint64_t)serial << 32);
    Process *process = &shared->processes[index];
    *process = (Process){.random = random, .serial = serial, .parent = parent, .status = NONE, .child_ended = NONE};
    if (own_process > SIMULATOR) memcpy(process->command, shared->processes[own_process].command, sizeof process->command);
    add_thread(index);
    return index;
}

static void remove_threads(int process, Thread *except) {
    for (int i = 0; i < shared->thread_count; i++) {
        Thread *thread = &shared->threads[i];
        if (thread->process == process && thread != except) remove_thread(thread);
    }
}

void remove_process(int process) {
    Thread *current = &shared->threads[shared->current];
    bool had_turn = current->process == process;
    remove_threads(process, NULL);
    shared->processes[process].serial = 0;
    int parent = find_process(shared->processes[process].parent, NONE);
    if (parent != NONE) shared->processes[parent].child_ended = shared->now;
    remove_contexts(process);
    wake_locked(KEY_FILES, MAX_THREADS);
    wake_locked(KEY_CHILDREN, MAX_THREADS);
    make_ready(&shared->threads[SIMULATOR]);
    if (had_turn) pass_turn();
}

static void read_command(Process *process) {
    memset(process->command, 0, sizeof process->command);
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (REAL(read)(file, process->command, sizeof process->command - 1) < 0) process->command[0] = '?';
    close(file);
}

// After an exec, the thread that called it is the only one left.
static Thread *take_place(void) {
    own_process = find_process(getpid(), getppid());
    if (own_process == NONE) return NULL;
    Process *process = &shared->processes[own_process];
    process->pid = getpid();
    process->loaded = true;
    read_command(process);
    Thread *current = &shared->threads[shared->current];
    Thread *thread = current->process == own_process ? current : first_thread(own_process);
    remove_threads(own_process, thread);
    remove_contexts(own_process);
    if (thread->started) wake_locked(KEY_FILES, MAX_THREADS);
    return thread;
}

// A process without a reserved place, such as one that `popen` starts, stays on real time.
// Its parent keeps the turn while it waits, so to the stack it is part of the parent's computation.
__attribute__((constructor)) void join_run(void) {
    if (join_tried) return;
    join_tried = true;
    const char *path = getenv("ROQSIM_VIRTUAL_TIME");
    int saved = errno, file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    void *memory = file < 0 ? MAP_FAILED : mmap(NULL, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (file >= 0) close(file);
    if (memory != MAP_FAILED) {
        shared = memory;
        lock();
        Thread *thread = take_place();
        unlock();
        if (thread) {
            notify_watchdog();
            for (int output = STDOUT_FILENO; output <= STDERR_FILENO; output++)
                if (fcntl(output, F_GETPIPE_SZ) < OUTPUT_PIPE_SIZE) fcntl(output, F_SETPIPE_SZ, OUTPUT_PIPE_SIZE);
            adopt(thread);
        } else {
            shared = NULL;
            munmap(memory, sizeof(Shared));
        }
    }
    errno = saved;
}

static void announce_exit(void) {
    if (!shared || own_process == SIMULATOR || shared->processes[own_process].pid != getpid()) return;
    shared->processes[own_process].exiting = true;
    notify_watchdog();
}

__attribute__((destructor)) static void at_exit(void) { announce_exit(); }

EXPORT void _exit(int status) {
    announce_exit();
    REAL(_exit)(status);
    __builtin_unreachable();
}

static int reserve_child(void) {
    lock();
    int child = reserve_process(getpid());
    unlock();
    return child;
}

static void record_child(int child, pid_t pid) {
    lock();
    if (pid > 0) shared->processes[child].pid = pid;
    else remove_process(child);
    unlock();
    notify_watchdog();
}

EXPORT pid_t fork(void) {
    if (!scheduled()) {
        pid_t pid = REAL(fork)();
        if (pid == 0) shared = NULL, self = NULL;
        return pid;
    }
    int child = reserve_child();
    Thread *thread = first_thread(child);
    pid_t pid = REAL(fork)();
    if (pid) {
        int error = errno;
        record_child(child, pid);
        return errno = error, pid;
    }
    own_process = child;
    shared->processes[child].loaded = true;
    forget_ros();
    adopt(thread);
    return 0;
}

// A real vfork would stop the parent, turn and all, while the child needs a turn of its own.
EXPORT pid_t vfork(void) { return fork(); }

#define SPAWN(name)                                                                                 \
    EXPORT int name(pid_t *result, const char *program, const posix_spawn_file_actions_t *actions, \
                    const posix_spawnattr_t *attributes, char *const words[], char *const variables[]) { \
        if (!scheduled()) return REAL(name)(result, program, actions, attributes, words, variables); \
        int child = reserve_child();                                                               \
        pid_t pid = 0;                                                                             \
        int error = REAL(name)(&pid, program, actions, attributes, words, variables);              \
        record_child(child, error ? 0 : pid);                                                      \
        if (result && !error) *result = pid;                                                       \
        return error;                                                                              \
    }
SPAWN(posix_spawn)
SPAWN(posix_spawnp)

// Until the new program has loaded this library, the process may be one that never will.
static void note_exec(const char *program) {
    if (!scheduled()) return;
    Process *process = &shared->processes[own_process];
    process->loaded = false;
    memset(process->command, 0, sizeof process->command);
    strncpy(process->command, program, sizeof process->command - 1);
}

static int exec_failed(int result) {
    int error = errno;
    if (scheduled()) shared->processes[own_process].loaded = true, read_command(&shared->processes[own_process]);
    return errno = error, result;
}

EXPORT int execve(const char *program, char *const words[], char *const variables[]) {
    note_exec(program);
    return exec_failed(REAL(execve)(program, words, variables));
}

EXPORT int execv(const char *program, char *const words[]) { return execve(program, words, environ); }

EXPORT int execvp(const char *program, char *const words[]) {
    note_exec(program);
    return exec_failed(REAL(execvp)(program, words));
}

// Returns false if the process cannot send the signal to itself.
bool queue_signal(int process, int number) {
    Thread *thread = first_thread(process);
    if (!thread || !thread->started || thread->state == RUNNING || number < 1 || number > 64) return false;
    if (number == SIGSTOP || number == SIGCONT) return false;
    thread->signals |= 1ULL << (number - 1);
    make_ready(thread);
    return true;
}

EXPORT int kill(pid_t pid, int number) {
    if (!scheduled() || pid == -1 || pid == getpid() || !number) return REAL(kill)(pid, number);
    if (pid <= 0) return killpg(-pid, number);
    lock();
    int process = find_process(pid, NONE);
    bool queued = process != NONE && queue_signal(process, number);
    unlock();
    return queued ? 0 : REAL(kill)(pid, number);
}

// The sender comes last, since the signal may end it.
EXPORT int killpg(pid_t group, int number) {
    if (!scheduled() || !number) return REAL(killpg)(group, number);
    pid_t wanted = group ?: getpgrp();
    bool found = false;
    for (int i = 1; i < MAX_PROCESSES; i++) {
        Process *process = &shared->processes[i];
        if (process->serial && process->pid && i != own_process && getpgid(process->pid) == wanted)
            found = true, kill(process->pid, number);
    }
    return getpgrp() == wanted ? kill(getpid(), number) : found ? 0 : REAL(killpg)(group, number);
}

typedef struct {
    pid_t pid, result;
    int *status, options, error;
    struct rusage *usage;
} Reaping;

// A shell reaps in a signal handler, before the watchdog can read how its child ended.
static pid_t reap(Reaping *call, int options) {
    int status = 0;
    call->result = REAL(wait4)(call->pid, &status, options, call->usage);
    call->error = errno;
    if (call->result <= 0) return call->result;
    int process = shared ? find_process(call->result, NONE) : NONE;
    if (process != NONE) shared->processes[process].status = status;
    if (call->status) *call->status = status;
    return call->result;
}

static bool try_reaping(void *call) { return reap(call, ((Reaping *)call)->options | WNOHANG) != 0; }

// The period is for children that are not part of the run.
static bool wait_for_child(bool (*test)(void *), void *call) {
    Waiting waiting = {FOR_CHILD, KEY_CHILDREN, NEVER, SECOND, .interruptible = true};
    while (wait_until(test, call, waiting) == INTERRUPTED)
        if (!call_restarts) return false;
    return true;
}

EXPORT pid_t wait4(pid_t pid, int *status, int options, struct rusage *usage) {
    Reaping call = {.pid = pid, .status = status, .options = options, .usage = usage};
    if (!scheduled()) return reap(&call, options);
    count_wait();
    if (options & WNOHANG) return reap(&call, options);
    if (!wait_for_child(try_reaping, &call)) return errno = EINTR, -1;
    return errno = call.error, call.result;
}

EXPORT pid_t waitpid(pid_t pid, int *status, int options) { return wait4(pid, status, options, NULL); }
EXPORT pid_t wait3(int *status, int options, struct rusage *usage) { return wait4(-1, status, options, usage); }
EXPORT pid_t wait(int *status) { return wait4(-1, status, 0, NULL); }

typedef struct {
    idtype_t type;
    id_t id;
    siginfo_t *information;
    int options, result, error;
} Asking;

static bool try_asking(void *given) {
    Asking *call = given;
    call->information->si_pid = 0;
    call->result = REAL(waitid)(call->type, call->id, call->information, call->options | WNOHANG);
    call->error = errno;
    return call->result || call->information->si_pid;
}

EXPORT int waitid(idtype_t type, id_t id, siginfo_t *information, int options) {
    if (!scheduled() || options & WNOHANG || !information) return REAL(waitid)(type, id, information, options);
    Asking call = {.type = type, .id = id, .information = information, .options = options};
    if (!wait_for_child(try_asking, &call)) return errno = EINTR, -1;
    return errno = call.error, call.result;
}

// The C library's own would start and await the shell where we cannot see it.
EXPORT int system(const char *command) {
    if (!scheduled() || !command) return REAL(system)(command);
    pid_t shell;
    int status = 127 << 8;
    if (posix_spawn(&shell, "/bin/sh", NULL, NULL, (char *[]){"sh", "-c", (char *)command, NULL}, environ) == 0)
        while (waitpid(shell, &status, 0) < 0)
            if (errno != EINTR) return -1;
    return status;
}
