// What executors wait for: wait sets, guard conditions, timers and callbacks for new messages.
//
// Executors order ready callbacks by the addresses of their objects, which heap.c can only fix for C++.
// So a wait that may block returns one thing at a time: the one that has been ready for longest.
#include <stdlib.h>

#include "ros.h"

static PER_THREAD bool one_at_a_time;

// Guard conditions

EXPORT Handle *rmw_create_guard_condition(void *context) {
    bool is_tracked = tracked();
    Handle *guard = IN_MIDDLEWARE(ROS(rmw_create_guard_condition)(context));
    if (is_tracked && guard) add_entity(guard->data);
    return guard;
}

EXPORT int rmw_destroy_guard_condition(Handle *guard) {
    if (shared && guard) remove_entity(guard->data);
    return IN_MIDDLEWARE(ROS(rmw_destroy_guard_condition)(guard));
}

// A signal handler may call this, in any thread.
EXPORT int rmw_trigger_guard_condition(const Handle *guard) {
    Entity *entity = NULL;
    if (shared && guard) {
        lock();
        entity = find_entity(guard->data);
        if (entity && entity->is_graph_guard) entity = NULL;
        if (entity && !entity->ready_since) entity->ready_since = ++shared->sequence;
        if (entity && own_process == SIMULATOR) guards_triggered = true;
        else if (entity && entity->waiter != NONE && shared->threads[entity->waiter].wait == FOR_ROS)
            make_ready(&shared->threads[entity->waiter]);
        unlock();
    }
    return entity ? RMW_OK : IN_MIDDLEWARE(ROS(rmw_trigger_guard_condition)(guard));
}

// The middleware triggers this one at moments of its own. We show it as triggered once the stack is
// idle after a change.
EXPORT const Handle *rmw_node_get_graph_guard_condition(const Node *node) {
    const Handle *guard = ROS(rmw_node_get_graph_guard_condition)(node);
    if (tracked() && guard && !entity_at(guard->data)) add_entity(guard->data)->is_graph_guard = true;
    return guard;
}

// Wait sets

enum { SUBSCRIPTIONS, GUARDS, SERVICES, CLIENTS, LISTS };

typedef struct {
    List *lists[LISTS], *events;
    void *handle;
    void *first;          // What has been ready for longest.
    void **ready_events;  // What the middleware made of a copy of `events`.
} WaitSet;

static size_t length(const List *list) { return list ? list->count : 0; }

// Points to the entity's place in the order of readiness, or is NULL if it is not ready.
static uint64_t *readiness(Entity *entity) {
    if (!entity) return NULL;
    if (entity->reader) {
        entity->reader->waiter = index_of(self);
        return entity->reader->held ? &entity->reader->ready_since : NULL;
    }
    entity->waiter = index_of(self);
    if (entity->is_graph_guard && entity->announced != shared->announced) {
        entity->announced = shared->announced;
        entity->ready_since = ++shared->sequence;
    }
    return entity->ready_since ? &entity->ready_since : NULL;
}

static bool find_first(WaitSet *set) {
    uint64_t earliest = UINT64_MAX;
    set->first = NULL;
    lock();
    for (int kind = 0; kind < LISTS; kind++)
        for (size_t i = 0; i < length(set->lists[kind]); i++) {
            uint64_t *since = readiness(find_entity(set->lists[kind]->items[i]));
            if (since && *since < earliest) earliest = *since, set->first = set->lists[kind]->items[i];
        }
    unlock();
    return set->first;
}

// Events, such as a new match, come from discovery. They are looked for when the stack is idle after
// a change to the graph, and when the simulator asks, which finds those that come from outside.
static bool has_events(WaitSet *set) {
    size_t count = length(set->events);
    if (!count || shared->announced != shared->graph) return false;
    Entity *state = entity_at(set->handle) ?: add_entity(set->handle);
    bool expected = state->announced != shared->announced;
    if (!expected && state->event_checks == shared->event_checks) return false;
    await_discovery();
    List copy = {count, calloc(count, sizeof(void *))};
    for (size_t i = 0; i < count; i++) copy.items[i] = set->events->items[i];
    if (IN_MIDDLEWARE(ROS(rmw_wait)(NULL, NULL, NULL, NULL, &copy, set->handle, &(RmwTime){0, 0})) == RMW_OK) {
        if (!expected && own_process != SIMULATOR) report(OUTSIDE_EVENT, "");
        set->ready_events = copy.items;
        return true;
    }
    state->announced = shared->announced, state->event_checks = shared->event_checks;
    free(copy.items);
    return false;
}

static bool has_work(void *set) { return find_first(set) || has_events(set); }

// Leave in the lists only what is ready. What is shown goes to the back, even if it is not taken.
static void show_ready(WaitSet *set) {
    lock();
    for (int kind = 0; kind < LISTS; kind++)
        for (size_t i = 0; i < length(set->lists[kind]); i++) {
            void **item = &set->lists[kind]->items[i];
            bool shown = set->first && (!one_at_a_time || *item == set->first);
            uint64_t *since = shown ? readiness(find_entity(*item)) : NULL;
            if (!since) *item = NULL;
            else if (kind == GUARDS) *since = 0;
            else if (one_at_a_time) *since = ++shared->sequence;
        }
    unlock();
    for (size_t i = 0; i < length(set->events); i++)
        set->events->items[i] = set->ready_events ? set->ready_events[i] : NULL;
    free(set->ready_events);
}

// rclpy's MultiThreadedExecutor finds work again and again, until its workers have had a turn.
static void share_turn(void) {
    static PER_THREAD Time instant;
    static PER_THREAD int waits;
    if (instant != shared->now) instant = shared->now, waits = 0;
    if (++waits > 3 && own_process != SIMULATOR) yield_turn();
}

EXPORT int rmw_wait(List *subscriptions, List *guards, List *services, List *clients, List *events, void *handle,
                    const RmwTime *timeout) {
    if (!tracked() || !self) return ROS(rmw_wait)(subscriptions, guards, services, clients, events, handle, timeout);
    count_wait();
    share_turn();
    Time deadline = NEVER;
    if (timeout && timeout->seconds < INT32_MAX)
        deadline = deadline_after(&(struct timespec){timeout->seconds, timeout->nanoseconds});
    WaitSet set = {{subscriptions, guards, services, clients}, events, handle, NULL, NULL};
    Outcome outcome = wait_until(has_work, &set, (Waiting){.wait = FOR_ROS, .key = KEY_ROS, .deadline = deadline});
    show_ready(&set);
    return outcome == DONE ? RMW_OK : RMW_TIMEOUT;
}

EXPORT int rmw_destroy_wait_set(void *handle) {
    if (tracked()) remove_entity(handle);
    return IN_MIDDLEWARE(ROS(rmw_destroy_wait_set)(handle));
}

// Timers, which rcl keeps by itself. Of those that are due together, they take turns in the order of
// their creation.

static void add_timer(void *timer) {
    if (!tracked()) return;
    Entity *entity = add_entity(timer);
    lock();
    entity->ready_since = ++shared->sequence;
    unlock();
}

typedef struct {
    void *functions[4], *state;
} Allocator;

EXPORT int rcl_timer_init2(void *timer, void *clock, void *context, int64_t period, void *callback,
                           Allocator allocator, bool autostart) {
    add_timer(timer);
    return ROS(rcl_timer_init2)(timer, clock, context, period, callback, allocator, autostart);
}

EXPORT int rcl_timer_fini(void *timer) {
    if (tracked()) remove_entity(timer);
    return ROS(rcl_timer_fini)(timer);
}

static bool shows_any(RclList list) {
    for (size_t i = 0; i < list.count; i++)
        if (list.items[i]) return true;
    return false;
}

// Timers stay due, so they can all wait while something else is shown.
static void keep_one_timer(RclWaitSet *set) {
    RclList timers = set->timers;
    if (shows_any(set->subscriptions) || shows_any(set->guard_conditions) || shows_any(set->clients) ||
        shows_any(set->services) || shows_any(set->events)) {
        for (size_t i = 0; i < timers.count; i++) timers.items[i] = NULL;
        return;
    }
    Entity *first = NULL;
    lock();
    for (size_t i = 0; i < timers.count; i++) {
        Entity *timer = timers.items[i] ? find_entity(timers.items[i]) : NULL;
        if (timer && (!first || timer->ready_since < first->ready_since)) first = timer;
    }
    for (size_t i = 0; first && i < timers.count; i++)
        if (timers.items[i] != first->address && find_entity(timers.items[i])) timers.items[i] = NULL;
    if (first) first->ready_since = ++shared->sequence;
    unlock();
}

// A wait without a timeout of its own, as in `spin_some`, must show all that is ready.
EXPORT int rcl_wait(RclWaitSet *set, int64_t timeout) {
    bool narrowed = one_at_a_time = timeout != 0 && tracked();
    int result = ROS(rcl_wait)(set, timeout);
    one_at_a_time = false;
    if (narrowed && result == RMW_OK) keep_one_timer(set);
    return result;
}
