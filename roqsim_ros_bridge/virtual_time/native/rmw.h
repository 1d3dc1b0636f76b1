// The parts of ROS's middleware interface that this library uses. They are declared here so that it
// compiles without ROS. A structure that ends early is one that ROS allocates. All of this is the
// same from Jazzy on.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RMW_OK = 0, RMW_TIMEOUT = 2 };
enum { KEEP_ALL = 2, BEST_EFFORT = 2, TRANSIENT_LOCAL = 1, BEST_AVAILABLE = 4 };

typedef struct {
    uint64_t seconds, nanoseconds;
} RmwTime;

typedef struct {
    int history;
    size_t depth;
    int reliability, durability;
    RmwTime deadline, lifespan;
    int liveliness;
    RmwTime lease;
    bool avoid_ros_names;
} Qos;

// A publisher, subscription, service, client or guard condition. Wait sets hold the `data`.
typedef struct {
    const char *implementation;
    void *data;
} Handle;

typedef struct {
    const char *implementation;
    void *data;
    const char *name, *name_space;
    void *context;
} Node;

typedef struct {
    uint64_t instance;
    const char *implementation;
    size_t domain;
} InitOptions;

typedef struct {
    void *payload;
    bool ignore_local;
    int unique_flows;
    void *content_filter;
} SubscriptionOptions;

typedef struct {
    uint8_t version, value[32];
} TypeHash;

typedef struct MessageType {
    const char *identifier;
    const void *data, *function;
    const TypeHash *(*hash)(const struct MessageType *);
} MessageType;

typedef struct {
    const char *identifier;
    const void *data, *function;
    const MessageType *request;
} ServiceType;

// The start of what a take says about a message, a request or a response.
typedef struct {
    int64_t sent, received;
} Stamps;

typedef struct {
    size_t count;
    void **items;
} List;

typedef struct {
    size_t count;
    char **strings;
    void *allocator[5];
} Strings;

typedef struct {
    void **items;
    size_t count;
} RclList;

typedef struct {
    RclList subscriptions, guard_conditions, timers, clients, services, events;
} RclWaitSet;

typedef void Callback(const void *argument, size_t count);

int rmw_init(const InitOptions *options, void *context);
int rmw_context_fini(void *context);
Node *rmw_create_node(void *context, const char *name, const char *name_space);
int rmw_destroy_node(Node *node);
const Handle *rmw_node_get_graph_guard_condition(const Node *node);
Handle *rmw_create_publisher(Node *node, const MessageType *type, const char *topic, const Qos *qos, const void *options);
Handle *rmw_create_subscription(Node *node, const MessageType *type, const char *topic, const Qos *qos,
                                const SubscriptionOptions *options);
Handle *rmw_create_service(Node *node, const ServiceType *type, const char *name, const Qos *qos);
Handle *rmw_create_client(Node *node, const ServiceType *type, const char *name, const Qos *qos);
int rmw_destroy_publisher(Node *node, Handle *publisher);
int rmw_destroy_subscription(Node *node, Handle *subscription);
int rmw_publisher_get_actual_qos(const Handle *publisher, Qos *qos);
int rmw_subscription_get_actual_qos(const Handle *subscription, Qos *qos);
int rmw_service_request_subscription_get_actual_qos(const Handle *service, Qos *qos);
int rmw_service_response_publisher_get_actual_qos(const Handle *service, Qos *qos);
int rmw_client_request_publisher_get_actual_qos(const Handle *client, Qos *qos);
int rmw_client_response_subscription_get_actual_qos(const Handle *client, Qos *qos);
int rmw_subscription_set_on_new_message_callback(Handle *subscription, Callback *callback, const void *argument);
int rmw_service_set_on_new_request_callback(Handle *service, Callback *callback, const void *argument);
int rmw_client_set_on_new_response_callback(Handle *client, Callback *callback, const void *argument);
int rmw_count_publishers(const Node *node, const char *topic, size_t *count);
int rmw_count_subscribers(const Node *node, const char *topic, size_t *count);
int rmw_get_node_names(const Node *node, Strings *names, Strings *name_spaces);
int rmw_wait(List *subscriptions, List *guards, List *services, List *clients, List *events, void *wait_set,
             const RmwTime *timeout);
const char *rmw_get_implementation_identifier(void);
int rcutils_string_array_fini(Strings *strings);
const MessageType *rosidl_typesupport_c__get_message_type_support_handle__rcl_interfaces__msg__Log(void);
