// This process's table of ROS objects, by address.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ros.h"

static Entity *table[BUCKETS];
static TAILQ_HEAD(, Entity) readers = TAILQ_HEAD_INITIALIZER(readers);

// Python loads ROS's libraries privately, where RTLD_NEXT does not look.
void *ros_symbol(const char *name) {
    void *library = dlopen("librcl.so", RTLD_LAZY | RTLD_NOLOAD);
    void *found = (library ? dlsym(library, name) : NULL) ?: dlsym(RTLD_NEXT, name);
    if (found) return found;
    fprintf(stderr, "error: virtual time needs %s, which this process's ROS lacks\n", name);
    abort();
}

static Entity **bucket(const void *address) { return &table[bucket_of((uintptr_t)address)]; }

Entity *find_entity(const void *address) {
    Entity *entity = *bucket(address);
    while (entity && entity->address != address) entity = entity->next;
    return entity;
}

Entity *next_reader(Entity *after) { return after ? TAILQ_NEXT(after, readers) : TAILQ_FIRST(&readers); }

void add_reader(Entity *entity, Endpoint *reader) {
    lock();
    entity->reader = reader;
    TAILQ_INSERT_TAIL(&readers, entity, readers);
    unlock();
}

Entity *entity_at(const void *address) {
    lock();
    Entity *entity = find_entity(address);
    unlock();
    return entity;
}

// It replaces what was known about an earlier object at that address.
Entity *add_entity(const void *address) {
    remove_entity(address);
    Entity *entity = malloc(sizeof *entity);
    if (!entity) abort();
    lock();
    *entity = (Entity){.next = *bucket(address), .address = address, .waiter = NONE};
    *bucket(address) = entity;
    unlock();
    return entity;
}

void remove_entity(const void *address) {
    lock();
    Entity **link = bucket(address);
    while (*link && (*link)->address != address) link = &(*link)->next;
    Entity *entity = *link;
    if (entity) *link = entity->next;
    if (entity && entity->reader) TAILQ_REMOVE(&readers, entity, readers);
    unlock();
    free(entity);
}

// The child of a fork has copies of its parent's objects, but none of the threads of DDS.
void forget_ros(void) {
    memset(table, 0, sizeof table);
    TAILQ_INIT(&readers);
    forget_contexts();
}
