// ROS on virtual time. DDS carries every message, on threads of its own that keep real time. The
// scheduler counts what is sent and what has arrived, and so knows when nothing is on its way.
#pragma once

#include <sys/queue.h>

#include "rmw.h"
#include "scheduler.h"

void *ros_symbol(const char *name);
#define ROS(name) LOOKED_UP(ros_symbol, name)

// Whether a call into ROS is the program's own, and not one that the middleware makes to itself.
static inline bool tracked(void) {
    if (!join_tried) join_run();
    return shared && !real_time && (self || own_process == SIMULATOR);
}

// Evaluate `call` on real time. The threads that it starts are not scheduled.
#define IN_MIDDLEWARE(call)                           \
    ({                                                \
        bool outermost_ = self && !self->in_middleware; \
        if (outermost_) self->in_middleware = true;   \
        real_time++;                                  \
        __auto_type result_ = (call);                 \
        real_time--;                                  \
        if (outermost_) self->in_middleware = false;  \
        result_;                                      \
    })

// For functions whose arguments are only passed on. None has more than seven.
#define ANY void *a, void *b, void *c, void *d, void *e, void *f, void *g
#define PASS a, b, c, d, e, f, g

// What this process knows about a handle, a guard condition or a timer.
typedef struct Entity {
    struct Entity *next;  // In its bucket.
    TAILQ_ENTRY(Entity) readers;
    const void *address;
    Endpoint *reader, *writer;
    uint64_t ready_since;  // For a guard condition, 0 while it is not triggered.
    int waiter;
    bool is_graph_guard;
    uint32_t announced;  // The value of `shared->announced` that it has last shown.
    uint32_t event_checks;
    uint64_t offered;  // The reader's counts when the simulator was last told of it.
    Callback *callback;  // The program's own, for new messages.
    const void *argument;
    uint32_t called_for;  // The value of `received` up to which `callback` has been called.
} Entity;

// entities.c. The first two need the lock.
Entity *find_entity(const void *address);
Entity *next_reader(Entity *after);  // In the order of their creation, from NULL.
Entity *entity_at(const void *address);
Entity *add_entity(const void *address);
void add_reader(Entity *entity, Endpoint *reader);
void remove_entity(const void *address);
void forget_ros(void);

// discovery.c
int context_of(const Node *node);
void note_change(int context);  // Needs the lock.
void await_discovery(void);
void remove_contexts(int process);  // Needs the lock.
void forget_contexts(void);

// endpoints.c
#define EACH_ON_CHANNEL(other, of)                                                          \
    for (Endpoint *other = next_on_channel(shared->channels[bucket_of(of)], of); other; \
         other = next_on_channel(other->next, of))
Endpoint *next_on_channel(int index, uint64_t channel);
bool matches(const Endpoint *writer, const Endpoint *reader);
void remove_endpoints(int context);  // Needs the lock.

// messages.c
void await_arrival(Endpoint *reader);
void count_arrival(const void *reader, size_t count);
void hold(Endpoint *endpoint, uint32_t count);  // Needs the lock.
void admit_outside_messages(void);
extern bool took_from_outside;

// simulator.c
extern _Atomic bool guards_triggered;
