#include "machine.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

fake_machine fake = {.opencl = {.platforms = 1,
                                .devices = 1,
                                .memory_bytes = 1 << 30,
                                .platform = "Fake",
                                .name = "Fake OpenCL GPU",
                                .version = "OpenCL 1.2 fake",
                                .driver = "1.0",
                                .profile = "FULL_PROFILE",
                                .extensions = ""},
                     .cuda = {.driver = 13000, .capabilities = {90}}};

_Thread_local fake_fault fault;
_Thread_local fake_trace trace;

static atomic_long live_objects;
static _Atomic(const char *) first_violation;

long fake_live_objects(void) {
    return atomic_load(&live_objects);
}

const char *fake_first_violation(void) {
    return atomic_load(&first_violation);
}

bool fake_strikes(bool in_vendor, const char *function) {
    if (fault.kind == NO_FAULT || in_vendor == (fault.kind == HOST_ALLOCATION))
        return false;
    if (fault.struck)
        return fault.lasting;
    if (fault.spared-- == 0)
        fault.struck = function;
    return fault.struck != NULL;
}

void fake_violate(const char *rule) {
    const char *none = NULL;
    atomic_compare_exchange_strong(&first_violation, &none, rule);
}

void fake_count_objects(int change) {
    atomic_fetch_add_explicit(&live_objects, change, memory_order_relaxed);
}

void *fake_create(size_t size, int tag) {
    int *object = calloc(1, size);
    if (!object)
        abort();
    *object = tag;
    trace.objects_made++;
    fake_count_objects(1);
    return object;
}

bool fake_is(const void *object, int tag) {
    return object && *(const int *)object == tag;
}

void fake_destroy(void *object) {
    fake_count_objects(-1);
    free(object);
}

static uint64_t mixed(uint64_t hash, uint64_t word) {
    return (hash ^ word) * 0x100000001b3U + (hash >> 32);
}

const char *fake_build(const char *source, const char *target, fake_code *code) {
    enum { HASHED = 2048 }; /* a program's constants come first */
    memset(code, 0, sizeof *code);
    code->source_hash = strlen(source);
    for (int i = 0; i < HASHED && source[i]; i++)
        code->source_hash = mixed(code->source_hash, (unsigned char)source[i]);
    code->format = fake.binary_format;
    code->flawed = fake.flaw.entry && strstr(source, fake.flaw.entry);
    snprintf(code->target, sizeof code->target, "%s", target);
    trace.builds++;
    return code->flawed ? fake.flaw.build_log : NULL;
}

int fake_group_limit(const fake_code *code) {
    return code->flawed && fake.flaw.group_limit ? fake.flaw.group_limit : FAKE_GROUP_SIZE;
}

int fake_own_local_bytes(const fake_code *code) {
    return code->flawed ? fake.flaw.own_local_bytes : 0;
}

static bool exceeds(unsigned amount, int limit) {
    return limit && amount > (unsigned)limit;
}

bool fake_launch(const fake_code *code, uint64_t groups, unsigned group_size,
                 unsigned local_bytes) {
    if (groups == 0 || group_size == 0 || exceeds(group_size, fake_group_limit(code)) ||
        exceeds(local_bytes + (unsigned)fake_own_local_bytes(code), FAKE_LOCAL_BYTES))
        fake_violate("a launch must keep within the limits that its kernel declares");
    if (code->flawed &&
        (fake.flaw.never_launches || exceeds(group_size, fake.flaw.launch_group_limit) ||
         exceeds(local_bytes, fake.flaw.launch_local_limit))) {
        trace.refusals++;
        return false;
    }
    trace.launches++;
    trace.digest = mixed(mixed(mixed(mixed(trace.digest, code->source_hash), groups), group_size),
                         local_bytes);
    memcpy(trace.target, code->target, sizeof trace.target);
    if (group_size > trace.largest_group)
        trace.largest_group = group_size;
    if (local_bytes > trace.most_local_bytes)
        trace.most_local_bytes = local_bytes;
    return true;
}

bool fake_copy(fake_memory *memory, size_t offset, size_t size, const void *from, void *to) {
    if (offset > memory->size || size > memory->size - offset) {
        fake_violate("a copy must keep within its memory");
        return false;
    }
    if (!memory->bytes && !(memory->bytes = calloc(memory->size, 1)))
        abort();
    memcpy(to ? to : memory->bytes + offset, from ? from : memory->bytes + offset, size);
    return true;
}
