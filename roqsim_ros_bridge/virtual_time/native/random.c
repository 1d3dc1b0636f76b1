// The system's random numbers, from the run's seed. Each process has a sequence of its own.
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "scheduler.h"

// SplitMix64, which gives unrelated sequences for neighbouring states.
static uint64_t next_random(void) {
    uint64_t value = shared->processes[own_process].random += 0x9E3779B97F4A7C15u;
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9u;
    value = (value ^ value >> 27) * 0x94D049BB133111EBu;
    return value ^ value >> 31;
}

long fill_random(void *buffer, size_t size) {
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t value = next_random();
        memcpy((char *)buffer + done, &value, size - done < sizeof value ? size - done : sizeof value);
    }
    return (long)size;
}

EXPORT ssize_t getrandom(void *buffer, size_t size, unsigned flags) {
    return scheduled() ? fill_random(buffer, size) : REAL(getrandom)(buffer, size, flags);
}

EXPORT int getentropy(void *buffer, size_t size) {
    return scheduled() ? (fill_random(buffer, size), 0) : REAL(getentropy)(buffer, size);
}

// std::random_device::_M_getval, which would ask the processor. Python may have loaded libstdc++
// where we cannot look the function up, so other threads get the kernel's numbers.
EXPORT unsigned _ZNSt13random_device9_M_getvalEv(void *device) {
    (void)device;
    unsigned value = 0;
    return getentropy(&value, sizeof value) ? 0 : value;
}
