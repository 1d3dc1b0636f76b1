// The table of the run's DDS readers and writers, from which follows who receives a message.
#include <string.h>

#include "ros.h"

#define FOREVER_SECONDS 9223372036u

typedef enum { TOPIC, REQUESTS, RESPONSES } Traffic;

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001B3u;
    return hash;
}

static uint64_t channel_of(int context, Traffic traffic, const char *name, const MessageType *type) {
    uint64_t hash = 0xCBF29CE484222325u + shared->contexts[context].domain * 4 + traffic;
    return hash_bytes(hash_bytes(hash, name, strlen(name)), type->hash(type), sizeof(TypeHash));
}

Endpoint *next_on_channel(int index, uint64_t channel) {
    while (index != NONE && shared->endpoints[index].channel != channel) index = shared->endpoints[index].next;
    return index == NONE ? NULL : &shared->endpoints[index];
}

bool matches(const Endpoint *writer, const Endpoint *reader) {
    return !writer->is_reader && reader->is_reader && writer->reliable >= reader->reliable &&
           writer->durable >= reader->durable;
}

static bool is_finite(RmwTime time) { return (time.seconds || time.nanoseconds) && time.seconds < FOREVER_SECONDS; }

// A message on its way could otherwise reach a new reader, or be lost with its writer.
static void await_channel(uint64_t channel) {
    EACH_ON_CHANNEL(other, channel) await_arrival(other);
}

static Endpoint *add_endpoint(int context, uint64_t channel, const char *name, const Qos *qos, bool is_reader) {
    bool timed = is_finite(qos->deadline) || is_finite(qos->lifespan) || is_finite(qos->lease);
    if (timed) report(TIMED_QOS, name);
    lock();
    int index = 0;
    while (index < MAX_ENDPOINTS && shared->endpoints[index].used) index++;
    if (index == MAX_ENDPOINTS) exceed_limit("DDS endpoints", MAX_ENDPOINTS);
    if (index == shared->endpoint_count) shared->endpoint_count++;
    note_change(context);
    Endpoint *endpoint = &shared->endpoints[index];
    *endpoint = (Endpoint){
        .channel = channel,
        .next = shared->channels[bucket_of(channel)],
        .context = context,
        .waiter = NONE,
        .created = shared->graph,
        .depth = qos->history == KEEP_ALL || qos->depth > INT32_MAX ? INT32_MAX : qos->depth ?: 1,
        .used = true,
        .is_reader = is_reader,
        .reliable = qos->reliability != BEST_EFFORT,
        .durable = qos->durability == TRANSIENT_LOCAL,
        .lossy = timed,
    };
    strncpy(endpoint->name, name, sizeof endpoint->name - 1);
    shared->channels[bucket_of(channel)] = index;
    unlock();
    return endpoint;
}

static void remove_endpoint(Endpoint *endpoint) {
    int *link = &shared->channels[bucket_of(endpoint->channel)];
    while (&shared->endpoints[*link] != endpoint) link = &shared->endpoints[*link].next;
    *link = endpoint->next;
    endpoint->used = false;
    note_change(endpoint->context);
}

void remove_endpoints(int context) {
    for (Endpoint *endpoint = shared->endpoints; endpoint < shared->endpoints + shared->endpoint_count; endpoint++)
        if (endpoint->used && endpoint->context == context) remove_endpoint(endpoint);
}

typedef int Listen(Handle *, Callback *, const void *);

// A durable reader is sent what the durable writers have kept. That may come from several
// participants at once, and part of it may be pushed out before we have begun to count.
static void start_counting(Handle *handle, Endpoint *reader, Listen *listen) {
    uint32_t kept = 0, remote_writers = 0;
    lock();
    EACH_ON_CHANNEL(writer, reader->channel) {
        if (!(matches(writer, reader) && reader->durable && reader->reliable && writer->held)) continue;
        kept += writer->held;
        remote_writers += writer->context != reader->context;
    }
    reader->sent = kept;
    hold(reader, kept);
    unlock();
    // Fast DDS misses a message that arrives during the first call, and reports it in the second.
    for (int call = 0; call < 2; call++) IN_MIDDLEWARE(listen(handle, count_arrival, reader));
    bool overflows = kept > reader->depth;
    if (overflows && remote_writers) reader->lossy = true;
    else if (overflows && reader->arrived < kept) reader->arrived = kept;
    // A static transform means the same whenever it comes.
    bool unordered = remote_writers > 1 && !strstr(reader->name, "/tf_static");
    if (unordered || (overflows && remote_writers)) report(UNORDERED_HISTORY, reader->name);
}

// Some endpoints are left out, so what they send counts as coming from outside. The log expires in
// real time, and the simulator reports its real speed in its diagnostics.
static bool is_on_real_time(const char *topic) {
    const char *last = strrchr(topic, '/') ?: topic;
    return strcmp(last, "/rosout") == 0 || (own_process == SIMULATOR && strcmp(topic, "/diagnostics") == 0);
}

static int context_for(const Node *node, const void *type, const char *name, const Qos *qos) {
    if (!tracked() || !type || !name || !qos) return NONE;
    if (qos->reliability == BEST_AVAILABLE || qos->durability == BEST_AVAILABLE) await_discovery();
    return context_of(node);
}

EXPORT Handle *rmw_create_publisher(Node *node, const MessageType *type, const char *topic, const Qos *qos,
                                    const void *options) {
    int context = context_for(node, type, topic, qos);
    Handle *handle = IN_MIDDLEWARE(ROS(rmw_create_publisher)(node, type, topic, qos, options));
    if (context == NONE || !handle || is_on_real_time(topic)) return handle;
    Qos actual;
    IN_MIDDLEWARE(ROS(rmw_publisher_get_actual_qos)(handle, &actual));
    uint64_t channel = channel_of(context, TOPIC, topic, type);
    add_entity(handle->data)->writer = add_endpoint(context, channel, topic, &actual, false);
    return handle;
}

EXPORT Handle *rmw_create_subscription(Node *node, const MessageType *type, const char *topic, const Qos *qos,
                                       const SubscriptionOptions *options) {
    int context = context_for(node, type, topic, qos);
    uint64_t channel = context == NONE ? 0 : channel_of(context, TOPIC, topic, type);
    if (context != NONE) await_channel(channel);
    Handle *handle = IN_MIDDLEWARE(ROS(rmw_create_subscription)(node, type, topic, qos, options));
    if (context == NONE || !handle) return handle;
    Qos actual;
    IN_MIDDLEWARE(ROS(rmw_subscription_get_actual_qos)(handle, &actual));
    if (is_on_real_time(topic)) actual.lifespan = (RmwTime){0, 0};
    Endpoint *reader = add_endpoint(context, channel, topic, &actual, true);
    add_reader(add_entity(handle->data), reader);
    if (options->content_filter) reader->lossy = true, report(CONTENT_FILTER, topic);
    start_counting(handle, reader, ROS(rmw_subscription_set_on_new_message_callback));
    return handle;
}

typedef struct {
    Handle *(*create)(Node *, const ServiceType *, const char *, const Qos *);
    Traffic reads, writes;
    int (*reader_qos)(const Handle *, Qos *), (*writer_qos)(const Handle *, Qos *);
    Listen *listen;
} Role;

static Handle *create_pair(Role role, Node *node, const ServiceType *type, const char *name, const Qos *qos) {
    int context = context_for(node, type, name, qos);
    uint64_t incoming = context == NONE ? 0 : channel_of(context, role.reads, name, type->request);
    if (context != NONE) await_channel(incoming);
    Handle *handle = IN_MIDDLEWARE(role.create(node, type, name, qos));
    if (context == NONE || !handle) return handle;
    Qos reading, writing;
    IN_MIDDLEWARE(role.reader_qos(handle, &reading) | role.writer_qos(handle, &writing));
    Entity *entity = add_entity(handle->data);
    add_reader(entity, add_endpoint(context, incoming, name, &reading, true));
    entity->writer = add_endpoint(context, channel_of(context, role.writes, name, type->request), name, &writing, false);
    entity->reader->takes_responses = role.reads == RESPONSES;
    start_counting(handle, entity->reader, role.listen);
    return handle;
}

EXPORT Handle *rmw_create_service(Node *node, const ServiceType *type, const char *name, const Qos *qos) {
    Role role = {
        ROS(rmw_create_service), REQUESTS, RESPONSES, ROS(rmw_service_request_subscription_get_actual_qos),
        ROS(rmw_service_response_publisher_get_actual_qos), ROS(rmw_service_set_on_new_request_callback),
    };
    return create_pair(role, node, type, name, qos);
}

EXPORT Handle *rmw_create_client(Node *node, const ServiceType *type, const char *name, const Qos *qos) {
    Role role = {
        ROS(rmw_create_client), RESPONSES, REQUESTS, ROS(rmw_client_response_subscription_get_actual_qos),
        ROS(rmw_client_request_publisher_get_actual_qos), ROS(rmw_client_set_on_new_response_callback),
    };
    return create_pair(role, node, type, name, qos);
}

static int destroy(int (*function)(Node *, Handle *), Node *node, Handle *handle) {
    Entity *found = tracked() && handle ? entity_at(handle->data) : NULL;
    Entity entity = found ? *found : (Entity){0};
    if (entity.writer && !shared->stopping) await_channel(entity.writer->channel);
    int result = IN_MIDDLEWARE(function(node, handle));
    if (!found) return result;
    remove_entity(entity.address);
    lock();
    if (entity.reader && entity.reader->used) remove_endpoint(entity.reader);
    if (entity.writer && entity.writer->used) remove_endpoint(entity.writer);
    unlock();
    return result;
}

#define DESTROY(name) \
    EXPORT int name(Node *node, Handle *handle) { return destroy(ROS(name), node, handle); }
DESTROY(rmw_destroy_publisher)
DESTROY(rmw_destroy_subscription)
DESTROY(rmw_destroy_service)
DESTROY(rmw_destroy_client)
