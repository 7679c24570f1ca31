/* The host as a back end: one device, and memory from the C library. */
#include "backend/backend.h"
#include "base/error.h"
#include "base/platform.h"

#include <stdlib.h>
#include <string.h>

static nnp_session host = {.backend = &nnp_cpu_backend,
                           .device = {.info = {.backend = NNPOOL_CPU, .has_f64 = 1},
                                      .selector = "cpu",
                                      .name = "host",
                                      .vendor = "nnpool",
                                      .driver = "built in"}};

static void describe_host(void) {
    host.device.info.compute_units = nnp_core_count();
    nnp_link_device_strings(&host.device);
}

static nnpool_status list_devices(const nnp_device **devices, size_t *count) {
    static nnp_once once = NNP_ONCE_INIT;
    nnp_run_once(&once, describe_host);
    *devices = &host.device;
    *count = 1;
    return NNPOOL_OK;
}

/* The host has no state to keep, so all contexts share one session. */
static nnpool_status open_device(const nnp_device *device, nnp_session **session) {
    (void)device;
    *session = &host;
    return NNPOOL_OK;
}

static void close_session(nnp_session *session) {
    (void)session;
}

static nnpool_status alloc_memory(nnp_session *session, size_t bytes, void **memory) {
    (void)session;
    *memory = malloc(bytes);
    return *memory ? NNPOOL_OK
                   : NNP_FAIL(NNPOOL_OUT_OF_MEMORY, "no host memory for %zu bytes", bytes);
}

static void free_memory(nnp_session *session, void *memory) {
    (void)session;
    free(memory);
}

static nnpool_status locate(nnp_session *session, void *stream, const char *name, void *memory,
                            nnp_location *location) {
    (void)session;
    (void)stream;
    (void)name;
    *location = (nnp_location){.address = (uintptr_t)memory, .bytes = UINT64_MAX};
    return NNPOOL_OK;
}

static nnpool_status upload(nnp_session *session, void *memory, size_t offset, const void *from,
                            size_t bytes) {
    (void)session;
    memmove((char *)memory + offset, from, bytes);
    return NNPOOL_OK;
}

static nnpool_status download(nnp_session *session, void *stream, void *memory, size_t offset,
                              void *to, size_t bytes) {
    (void)session;
    (void)stream;
    memmove(to, (const char *)memory + offset, bytes);
    return NNPOOL_OK;
}

static nnpool_status wait_for_stream(nnp_session *session, void *stream) {
    (void)session;
    NNP_REQUIRE(!stream, "stream must be NULL: cpu has no streams");
    return NNPOOL_OK;
}

const nnp_backend nnp_cpu_backend = {.name = "cpu",
                                     .list = list_devices,
                                     .open = open_device,
                                     .close = close_session,
                                     .alloc = alloc_memory,
                                     .free = free_memory,
                                     .locate = locate,
                                     .upload = upload,
                                     .download = download,
                                     .wait = wait_for_stream};
