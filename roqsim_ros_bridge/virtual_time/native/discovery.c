// Knowing that every participant has discovered every other one's endpoints.
//
// DDS announces a participant's changes in order. So after a change, the participant makes a marker:
// a hidden node with a publisher and a subscription. Whoever sees the marker has seen all before it.
// Each context has a thread on real time that makes its markers and looks for the others'.
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ros.h"

#define DISCOVERY_TIMEOUT (60 * SECOND)
#define TIMEOUT_AFTER_FAILURE (SECOND / 10)
#define TESTED_MIDDLEWARE "rmw_fastrtps_cpp"

typedef struct {
    void *handle;
    uint64_t domain;
    int index;  // Into `shared->contexts`, while it has nodes.
    int nodes;
    _Atomic bool closing;
    pthread_t thread;
    Node *marker;
    Handle *publisher, *subscription;
} OwnContext;

static OwnContext own[MAX_CONTEXTS];

void forget_contexts(void) { memset(own, 0, sizeof own); }

static OwnContext *find_context(const void *handle) {
    for (OwnContext *context = own; context < own + MAX_CONTEXTS; context++)
        if (context->handle == handle) return context;
    return NULL;
}

int context_of(const Node *node) {
    OwnContext *context = node ? find_context(node->context) : NULL;
    return context && context->nodes ? context->index : NONE;
}

void note_change(int context) { shared->contexts[context].changed = ++shared->graph; }

// The name of the node, from its second character, and of the topic.
typedef struct {
    char text[64];
} Name;

static Name marker_name(int context, uint32_t change) {
    Name name;
    int run = shared->processes[SIMULATOR].pid;
    snprintf(name.text, sizeof name.text, "/_roqsim_%d_%d_%u", run, context, change);
    return name;
}

static void remove_marker(OwnContext *context, bool with_node) {
    if (context->publisher) ROS(rmw_destroy_publisher)(context->marker, context->publisher);
    if (context->subscription) ROS(rmw_destroy_subscription)(context->marker, context->subscription);
    context->publisher = context->subscription = NULL;
    if (context->marker && with_node) ROS(rmw_destroy_node)(context->marker), context->marker = NULL;
}

static void replace_marker(OwnContext *context, uint32_t change) {
    remove_marker(context, !shared->contexts[context->index].shut_down);
    Name name = marker_name(context->index, change);
    const MessageType *type = ROS(rosidl_typesupport_c__get_message_type_support_handle__rcl_interfaces__msg__Log)();
    Qos qos = {.history = 1, .depth = 1, .reliability = BEST_EFFORT, .durability = 2};
    static const SubscriptionOptions DEFAULTS[4];  // Zeros, with room for the fields of later releases.
    if (!shared->contexts[context->index].shut_down)
        context->marker = ROS(rmw_create_node)(context->handle, name.text + 1, "/");
    if (!context->marker) return;
    context->publisher = ROS(rmw_create_publisher)(context->marker, type, name.text, &qos, DEFAULTS);
    context->subscription = ROS(rmw_create_subscription)(context->marker, type, name.text, &qos, DEFAULTS);
}

// Publishers, subscriptions and nodes are announced on three separate channels.
static bool sees(const Node *node, Name name, bool with_node) {
    size_t publishers = 0, subscriptions = 0;
    ROS(rmw_count_publishers)(node, name.text, &publishers);
    ROS(rmw_count_subscribers)(node, name.text, &subscriptions);
    if (!publishers || !subscriptions || !with_node) return publishers && subscriptions;
    Strings names = {0}, name_spaces = {0};
    if (ROS(rmw_get_node_names)(node, &names, &name_spaces)) return false;
    bool found = false;
    for (size_t i = 0; i < names.count; i++) found |= strcmp(names.strings[i], name.text + 1) == 0;
    ROS(rcutils_string_array_fini)(&names);
    ROS(rcutils_string_array_fini)(&name_spaces);
    return found;
}

// `seen` has the last marker of each context that this one has seen.
static bool sees_all(OwnContext *context, uint32_t *seen) {
    for (int i = 0; i < MAX_CONTEXTS; i++) {
        Context *other = &shared->contexts[i];
        if (!other->used || other->domain != context->domain || i == context->index) continue;
        uint32_t marked = other->marked;
        if (marked != other->changed) return false;
        if (seen[i] == marked) continue;
        if (!context->marker || !sees(context->marker, marker_name(i, marked), !other->shut_down)) return false;
        seen[i] = marked;
    }
    return true;
}

static bool simulator_is_gone(void) { return kill(shared->processes[SIMULATOR].pid, 0) && errno == ESRCH; }

static void *confirm_changes(void *given) {
    OwnContext *context = given;
    Context *state = &shared->contexts[context->index];
    uint32_t seen[MAX_CONTEXTS] = {0};
    real_time = 1;
    for (Time pause = 0; !context->closing;) {
        uint32_t requested = shared->requested, changed = state->changed;
        if (requested == state->confirmed) {
            // The supervisor ends the stack, unless it was killed together with the simulator.
            if (futex_wait(&shared->requested, requested, SECOND) == ETIMEDOUT && simulator_is_gone())
                raise(SIGKILL);
            pause = 0;
            continue;
        }
        if (state->marked != changed) replace_marker(context, changed), state->marked = changed;
        if (sees_all(context, seen)) {
            state->confirmed = requested;
            futex_wake(&state->confirmed);
        } else {
            if (pause < 5 * MILLISECOND) pause += MILLISECOND / 4;
            futex_wait(&shared->requested, requested, pause);
        }
    }
    return NULL;
}

static bool await_confirmation(Context *context, uint32_t change, Time end) {
    for (uint32_t confirmed; context->used && (confirmed = context->confirmed) < change;) {
        if (real_now() > end) return false;
        futex_wait(&context->confirmed, confirmed, 20 * MILLISECOND);
    }
    return true;
}

// This takes real time and no virtual time, so it changes nothing that the stack can see.
void await_discovery(void) {
    uint32_t change = shared->graph;
    if (shared->discovered == change) return;
    shared->requested = change;
    futex_wake(&shared->requested);
    Time end = real_now() + (shared->discovery_failed || shared->stopping ? TIMEOUT_AFTER_FAILURE : DISCOVERY_TIMEOUT);
    for (Context *context = shared->contexts; context < shared->contexts + MAX_CONTEXTS; context++) {
        if (IN_MIDDLEWARE(await_confirmation(context, change, end)) || shared->discovery_failed) continue;
        lock();
        shared->discovery_failed = true;
        report_locked(NO_DISCOVERY, context->process, NONE, "");
        unlock();
    }
    shared->discovered = change;
}

static int start_confirming(OwnContext *context) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = REAL(pthread_create)(&context->thread, NULL, confirm_changes, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

static int stop_confirming(OwnContext *context) {
    context->closing = true;
    do futex_wake(&shared->requested), usleep(100);
    while (pthread_tryjoin_np(context->thread, NULL) == EBUSY);
    remove_marker(context, true);
    return 0;
}

static void open_context(OwnContext *context) {
    lock();
    int index = 0;
    while (index < MAX_CONTEXTS && shared->contexts[index].used) index++;
    if (index == MAX_CONTEXTS) exceed_limit("ROS contexts", MAX_CONTEXTS);
    shared->contexts[index] = (Context){true, false, own_process, context->domain, .confirmed = shared->requested};
    note_change(index);
    shared->processes[own_process].had_nodes = true;
    unlock();
    context->index = index, context->closing = false;
    IN_MIDDLEWARE(start_confirming(context));
}

static void remove_context(int index) {
    remove_endpoints(index);
    shared->contexts[index].used = false;
    shared->graph++;
}

// The others must have seen its endpoints go. No marker can vouch for the last node itself.
static void close_context(OwnContext *context) {
    if (!shared->stopping) await_discovery();
    lock();
    remove_context(context->index);
    unlock();
    IN_MIDDLEWARE(stop_confirming(context));
}

void remove_contexts(int process) {
    for (int i = 0; i < MAX_CONTEXTS; i++)
        if (shared->contexts[i].used && shared->contexts[i].process == process) remove_context(i);
}

EXPORT int rmw_init(const InitOptions *options, void *handle) {
    if (!tracked()) return ROS(rmw_init)(options, handle);
    int result = IN_MIDDLEWARE(ROS(rmw_init)(options, handle));
    if (result != RMW_OK) return result;
    OwnContext *context = find_context(handle) ?: find_context(NULL);
    if (!context) exceed_limit("ROS contexts", MAX_CONTEXTS);
    *context = (OwnContext){.handle = handle, .domain = options->domain == SIZE_MAX ? 0 : options->domain};
    const char *middleware = ROS(rmw_get_implementation_identifier)();
    if (strcmp(middleware, TESTED_MIDDLEWARE)) report(MIDDLEWARE, middleware);
    return result;
}

EXPORT int rmw_shutdown(void *handle) {
    OwnContext *context = tracked() && handle ? find_context(handle) : NULL;
    if (context && context->nodes) {
        if (!shared->stopping) await_discovery();
        shared->contexts[context->index].shut_down = true;
    }
    return IN_MIDDLEWARE(ROS(rmw_shutdown)(handle));
}

EXPORT int rmw_context_fini(void *handle) {
    if (!tracked()) return ROS(rmw_context_fini)(handle);
    OwnContext *context = find_context(handle);
    if (context && context->nodes) close_context(context);
    if (context) *context = (OwnContext){0};
    return IN_MIDDLEWARE(ROS(rmw_context_fini)(handle));
}

EXPORT Node *rmw_create_node(void *handle, const char *name, const char *name_space) {
    OwnContext *context = tracked() && handle ? find_context(handle) : NULL;
    if (!context) return ROS(rmw_create_node)(handle, name, name_space);
    Node *node = IN_MIDDLEWARE(ROS(rmw_create_node)(handle, name, name_space));
    if (!node) return NULL;
    if (context->nodes++ == 0) open_context(context);
    lock();
    note_change(context->index);
    unlock();
    return node;
}

EXPORT int rmw_destroy_node(Node *node) {
    if (!tracked() || context_of(node) == NONE) return ROS(rmw_destroy_node)(node);
    OwnContext *context = find_context(node->context);
    if (--context->nodes == 0) close_context(context);
    // The graph's guard condition goes with the last node.
    if (!context->nodes) remove_entity(ROS(rmw_node_get_graph_guard_condition)(node)->data);
    int result = IN_MIDDLEWARE(ROS(rmw_destroy_node)(node));
    lock();
    if (context->nodes) note_change(context->index);
    unlock();
    return result;
}

// What these answer depends on discovery.
#define GRAPH_QUERY(name)                     \
    EXPORT int graph_##name(ANY) __asm__(#name); \
    int graph_##name(ANY) {                   \
        static int (*function)(ANY);          \
        if (!function) function = ros_symbol(#name); \
        if (!tracked()) return function(PASS); \
        await_discovery();                    \
        return IN_MIDDLEWARE(function(PASS)); \
    }
GRAPH_QUERY(rmw_count_clients)
GRAPH_QUERY(rmw_count_publishers)
GRAPH_QUERY(rmw_count_services)
GRAPH_QUERY(rmw_count_subscribers)
GRAPH_QUERY(rmw_get_client_names_and_types_by_node)
GRAPH_QUERY(rmw_get_node_names)
GRAPH_QUERY(rmw_get_node_names_with_enclaves)
GRAPH_QUERY(rmw_get_publisher_names_and_types_by_node)
GRAPH_QUERY(rmw_get_publishers_info_by_topic)
GRAPH_QUERY(rmw_get_service_names_and_types)
GRAPH_QUERY(rmw_get_service_names_and_types_by_node)
GRAPH_QUERY(rmw_get_subscriber_names_and_types_by_node)
GRAPH_QUERY(rmw_get_subscriptions_info_by_topic)
GRAPH_QUERY(rmw_get_topic_names_and_types)
GRAPH_QUERY(rmw_publisher_count_matched_subscriptions)
GRAPH_QUERY(rmw_service_server_is_available)
GRAPH_QUERY(rmw_subscription_count_matched_publishers)
