// Sending and taking messages, requests and responses.
//
// A message counts as received the moment it is sent. Whoever then takes it waits, in real time and
// without giving up the turn, until DDS has delivered it.
#include "ros.h"

#define ARRIVAL_TIMEOUT (20 * SECOND)
#define BEST_EFFORT_TIMEOUT (5 * SECOND)
#define LOSSY_TIMEOUT (20 * MILLISECOND)

bool took_from_outside;

static int32_t in_flight(const Endpoint *reader) { return (int32_t)(reader->sent - reader->arrived); }

// DDS calls this on a thread of its own.
void count_arrival(const void *given, size_t count) {
    Endpoint *reader = (Endpoint *)given;
    if (!shared) return;
    reader->arrived += count;
    if (reader->awaited) futex_wake(&reader->arrived);
    if (in_flight(reader) < 0 && !atomic_exchange(&shared->outside_messages, true)) notify_watchdog();
}

static bool wait_for_delivery(Endpoint *reader) {
    bool hurried = reader->lossy || shared->stopping || shared->discovery_failed;
    Time end = real_now() + (hurried ? LOSSY_TIMEOUT : reader->reliable ? ARRIVAL_TIMEOUT : BEST_EFFORT_TIMEOUT);
    reader->awaited = true;
    for (uint32_t arrived; arrived = reader->arrived, reader->used && in_flight(reader) > 0 && real_now() < end;)
        futex_wait(&reader->arrived, arrived, LOSSY_TIMEOUT);
    reader->awaited = false;
    return !reader->used || in_flight(reader) <= 0;
}

void await_arrival(Endpoint *reader) {
    if (in_flight(reader) <= 0 || IN_MIDDLEWARE(wait_for_delivery(reader))) return;
    lock();
    if (!reader->lossy) report_locked(LOST_MESSAGE, shared->contexts[reader->context].process, NONE, reader->name);
    reader->lossy = true;
    reader->sent = reader->arrived;
    unlock();
}

void hold(Endpoint *endpoint, uint32_t count) {
    if (!count) return;
    endpoint->received += count;
    if (endpoint->is_reader && endpoint->waiter == SIMULATOR) shared->sent_to_simulator = true;
    if (!endpoint->held) endpoint->ready_since = ++shared->sequence;
    endpoint->held = endpoint->depth - endpoint->held < count ? endpoint->depth : endpoint->held + count;
    Thread *waiter = endpoint->is_reader && endpoint->waiter != NONE ? &shared->threads[endpoint->waiter] : NULL;
    if (waiter && waiter->wait == FOR_ROS) make_ready(waiter);
}

// More has arrived than was sent. The simulator admits it in its own turn.
void admit_outside_messages(void) {
    if (!atomic_exchange(&shared->outside_messages, false)) return;
    lock();
    for (Endpoint *reader = shared->endpoints; reader < shared->endpoints + shared->endpoint_count; reader++) {
        int32_t count = -in_flight(reader);
        if (!reader->used || count <= 0) continue;
        reader->sent += count;
        reader->held_from_outside += count;
        hold(reader, count);
    }
    unlock();
}

// With at most one message on its way to each reader, they arrive in the order of their sending.
static void count_sending(Endpoint *writer) {
    EACH_ON_CHANNEL(reader, writer->channel) {
        if (!matches(writer, reader)) continue;
        bool is_new = writer->created > shared->discovered || reader->created > shared->discovered;
        if (is_new && reader->context != writer->context) await_discovery();
        await_arrival(reader);
    }
    lock();
    EACH_ON_CHANNEL(reader, writer->channel)
        if (matches(writer, reader)) {
            reader->sent++;
            hold(reader, 1);
        }
    if (writer->durable) hold(writer, 1);
    unlock();
}

static void take_back(Endpoint *writer) {
    lock();
    EACH_ON_CHANNEL(reader, writer->channel)
        if (matches(writer, reader) && in_flight(reader) > 0) reader->sent--;
    unlock();
}

static int send_with(int (*function)(ANY), ANY) {
    Entity *entity = tracked() && a ? entity_at(((Handle *)a)->data) : NULL;
    if (entity) count_sending(entity->writer);
    if (entity && entity->reader && entity->reader->takes_responses) entity->reader->unanswered++;
    int result = IN_MIDDLEWARE(function(PASS));
    if (entity && result != RMW_OK) take_back(entity->writer);
    return result;
}

#define SEND(name) \
    EXPORT int name(ANY) { return send_with(ROS(name), PASS); }
SEND(rmw_publish)
SEND(rmw_publish_serialized_message)
SEND(rmw_publish_loaned_message)
SEND(rmw_send_request)
SEND(rmw_send_response)

// The simulator judges what it is sent from outside, since a request to pause changes no result.
static void count_taking(Endpoint *reader, size_t count, bool taken) {
    lock();
    took_from_outside = reader->held_from_outside > 0;
    reader->held -= count < reader->held ? count : reader->held;
    if (reader->held_from_outside) reader->held_from_outside--;
    if (!reader->held) reader->held_from_outside = 0;
    if (taken && reader->unanswered) reader->unanswered--;
    if (took_from_outside && taken && !reader->reported && own_process != SIMULATOR) {
        reader->reported = true;
        report_locked(OUTSIDE_MESSAGE, own_process, NONE, reader->name);
    }
    unlock();
}

static Endpoint *reader_of(Handle *handle) {
    Entity *entity = tracked() && handle ? entity_at(handle->data) : NULL;
    return entity ? entity->reader : NULL;
}

static void restamp(Stamps *stamps) {
    if (stamps && own_process != SIMULATOR) stamps->sent = stamps->received = shared->epoch + shared->now;
}

static int take_with(int (*function)(ANY), bool *taken, Stamps *stamps, ANY) {
    Endpoint *reader = reader_of(a);
    if (!reader || !taken) return IN_MIDDLEWARE(function(PASS));
    if (!reader->held) return *taken = false, RMW_OK;
    await_arrival(reader);
    int result = IN_MIDDLEWARE(function(PASS));
    count_taking(reader, 1, *taken);
    restamp(stamps);
    return result;
}

#define TAKE(name, taken, stamps) \
    EXPORT int name(ANY) { return take_with(ROS(name), taken, stamps, PASS); }
TAKE(rmw_take, c, NULL)
TAKE(rmw_take_with_info, c, d)
TAKE(rmw_take_serialized_message, c, NULL)
TAKE(rmw_take_serialized_message_with_info, c, d)
TAKE(rmw_take_loaned_message, c, NULL)
TAKE(rmw_take_loaned_message_with_info, c, d)
TAKE(rmw_take_dynamic_message_with_info, c, d)
TAKE(rmw_take_request, d, b)
TAKE(rmw_take_response, d, b)

EXPORT int rmw_take_sequence(Handle *handle, size_t most, void *messages, void *details, size_t *taken, void *memory) {
    Endpoint *reader = reader_of(handle);
    if (reader) await_arrival(reader);
    int result = IN_MIDDLEWARE(ROS(rmw_take_sequence)(handle, most, messages, details, taken, memory));
    if (reader && result == RMW_OK) count_taking(reader, most, *taken);
    return result;
}

// These wait for DDS's own threads, or set its timers.

EXPORT int rmw_publisher_wait_for_all_acked(Handle *publisher, RmwTime timeout) {
    return IN_MIDDLEWARE(ROS(rmw_publisher_wait_for_all_acked)(publisher, timeout));
}

#define ON_REAL_TIME(name) \
    EXPORT int name(ANY) { return IN_MIDDLEWARE(ROS(name)(PASS)); }
ON_REAL_TIME(rmw_borrow_loaned_message)
ON_REAL_TIME(rmw_event_set_callback)
ON_REAL_TIME(rmw_publisher_assert_liveliness)
ON_REAL_TIME(rmw_subscription_set_content_filter)
ON_REAL_TIME(rmw_take_event)
