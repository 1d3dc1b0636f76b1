// Callbacks for new messages, on which the events executors are built. DDS would call them from
// its own threads. Here one scheduled thread in each process calls them, in the order of sending.
#include <unistd.h>

#include "ros.h"

typedef struct {
    Callback *callback;
    const void *argument;
    size_t count;
} Call;

static bool find_call(void *call) {
    Entity *first = NULL;
    lock();
    for (Entity *entity = next_reader(NULL); entity; entity = next_reader(entity)) {
        if (!entity->callback) continue;
        Endpoint *reader = entity->reader;
        reader->waiter = index_of(self);
        if (reader->received == entity->called_for) continue;
        if (!first || reader->ready_since < first->reader->ready_since) first = entity;
    }
    if (first) {
        *(Call *)call = (Call){first->callback, first->argument, first->reader->received - first->called_for};
        first->called_for = first->reader->received;
    }
    unlock();
    return first;
}

static void *call_listeners(void *unused) {
    pthread_setname_np(pthread_self(), "ros-listeners");
    for (Call call;; call.callback(call.argument, call.count))
        wait_until(find_call, &call, (Waiting){.wait = FOR_ROS, .key = KEY_ROS, .deadline = NEVER});
    return unused;
}

// As in the middleware, a new callback is told at once of what is waiting.
static int listen_to(Entity *entity, Callback *callback, const void *argument) {
    static pid_t started_in;
    pthread_t thread;
    if (callback && started_in != getpid() && pthread_create(&thread, NULL, call_listeners, NULL) == 0)
        started_in = getpid();
    lock();
    entity->callback = callback, entity->argument = argument;
    entity->called_for = entity->reader->received;
    uint32_t waiting = entity->reader->held;
    wake_locked(KEY_ROS, MAX_THREADS);
    unlock();
    if (callback && waiting) callback(argument, waiting);
    return RMW_OK;
}

#define LISTEN(name)                                                             \
    EXPORT int name(Handle *handle, Callback *callback, const void *argument) { \
        Entity *entity = tracked() && handle ? entity_at(handle->data) : NULL;  \
        return entity ? listen_to(entity, callback, argument) : ROS(name)(handle, callback, argument); \
    }
LISTEN(rmw_subscription_set_on_new_message_callback)
LISTEN(rmw_service_set_on_new_request_callback)
LISTEN(rmw_client_set_on_new_response_callback)
