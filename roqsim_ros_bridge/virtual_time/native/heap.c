// Addresses for C++ objects that are the same on every run.
//
// rclcpp keeps callbacks in hash tables by address, so addresses decide the order of those that are
// ready together. malloc's vary, because DDS shares it. Small objects that scheduled threads make
// therefore come from a region at a fixed address, which has a part for each size.
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "scheduler.h"

#define STEP 16
#define SIZES 128
#define PART (1ULL << 30)
#define START 0x100000000000ULL

static struct {
    void *free;  // A list, through the first word of each block.
    size_t used;
} parts[SIZES];

static enum { UNMAPPED, MAPPED, UNAVAILABLE } region;
static atomic_flag busy = ATOMIC_FLAG_INIT;

static void enter(void) {
    while (atomic_flag_test_and_set_explicit(&busy, memory_order_acquire)) REAL(sched_yield)();
}

static void leave(void) { atomic_flag_clear_explicit(&busy, memory_order_release); }

static void *allocate(size_t size) {
    if (region == UNMAPPED) {
        int saved = errno, flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
        void *wanted = (void *)START;
        region = mmap(wanted, SIZES * PART, PROT_READ | PROT_WRITE, flags, -1, 0) == wanted ? MAPPED : UNAVAILABLE;
        errno = saved;
    }
    if (region != MAPPED) return NULL;
    size_t index = (size - 1) / STEP, length = (index + 1) * STEP;
    enter();
    void *block = parts[index].free;
    if (block) {
        parts[index].free = *(void **)block;
    } else if (parts[index].used + length <= PART) {
        block = (void *)(START + index * PART + parts[index].used);
        parts[index].used += length;
    }
    leave();
    return block;
}

EXPORT void free(void *block) {
    size_t index = ((uintptr_t)block - START) / PART;
    if (index < SIZES && region == MAPPED) {
        enter();
        *(void **)block = parts[index].free;
        parts[index].free = block;
        leave();
        return;
    }
    static void (*real_free)(void *);
    static PER_THREAD bool looking;  // dlsym may free something itself, which is then left.
    if (!real_free && !looking) looking = true, real_free = next_symbol("free"), looking = false;
    if (real_free) real_free(block);
}

// operator new. When memory runs out, the real one throws.
EXPORT void *_Znwm(size_t size) {
    void *block = size - 1 < STEP * SIZES && self && !real_time && own_process != SIMULATOR ? allocate(size) : NULL;
    if (block || (block = malloc(size ?: 1))) return block;
    return ((void *(*)(size_t))dlsym(dlopen("libstdc++.so.6", RTLD_LAZY), "_Znwm"))(size);
}

// operator delete, without and with the size.
EXPORT void _ZdlPv(void *block) { free(block); }
EXPORT void _ZdlPvm(void *block, size_t size) { (void)size, free(block); }
