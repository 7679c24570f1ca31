/* The table behind which CUDA, OpenCL and the host hide. It knows nothing of pooling. */
#ifndef NNP_BACKEND_H
#define NNP_BACKEND_H

#include "plan/device_limits.h"
#include "problem/call.h"

typedef struct nnp_device {
    nnpool_device info; /* its strings point into the arrays below */
    nnp_limits limits;
    int loop_turns; /* after so many in all, the device ends a work-item's loops; 0 for never */
    uint64_t largest_buffer;     /* OpenCL only, in bytes */
    const char *why_no_compiler; /* if set, only a bundle's kernels run on it */
    const char *maker; /* for profiles: "nvidia", "amd", "intel", "cpu" for any CPU, or "" */
    int wave;          /* of an AMD GPU whose driver tells, else 0 */
    bool discrete;
    int number;      /* in its selector */
    intptr_t handle; /* a CUdevice or cl_device_id */
    char selector[24];
    char compile_options[192];
    char name[256];
    char vendor[128];
    char driver[384]; /* with the compiler's version: part of the disk cache's key */
} nnp_device;

/* An open device. Each back end's own state begins with one. */
typedef struct nnp_session {
    const struct nnp_backend *backend;
    nnp_device device;
    void *native_context;
    void *native_stream;
} nnp_session;

typedef struct nnp_kernel nnp_kernel;

typedef struct nnp_binary {
    void *data; /* from malloc */
    size_t size;
} nnp_binary;

typedef enum nnp_arg_kind {
    NNP_ARG_VALUE,    /* `size` bytes at `value` */
    NNP_ARG_MEMORY,   /* the handle `memory`, which may be NULL */
    NNP_ARG_TEMPORARY /* the submission's temporary memory */
} nnp_arg_kind;

typedef struct nnp_arg {
    nnp_arg_kind kind;
    void *memory;
    const void *value;
    size_t size;
} nnp_arg;

enum { NNP_MAX_ARGS = 7 };

/* A 1-D grid. Local memory, if any, is CUDA's dynamic shared memory or a last OpenCL argument. */
typedef struct nnp_launch {
    nnp_kernel *kernel;
    uint32_t groups;
    uint32_t group_size;
    uint32_t local_bytes;
    bool early; /* the kernel calls await_inputs(), so it may start before the one ahead ends */
    int arg_count;
    nnp_arg args[NNP_MAX_ARGS];
} nnp_launch;

/* Launches that run in order, whatever the stream's own ordering. There may be none. */
typedef struct nnp_submission {
    void *stream; /* NULL: the session's */
    const void *wait_list;
    size_t wait_count;
    void *event;
    size_t temporary_bytes;
    /* Gives a launch whose values last until the next is asked for. */
    nnp_launch (*launch_at)(void *launches, int64_t number);
    void *launches;
    int64_t launch_count;
    /* If given, set to the number of a launch that the device refuses for lack of resources. Those
     * before it are enqueued, and whatever is submitted to the stream next follows them. */
    int64_t *refused;
} nnp_submission;

/* A `launch_at` for launches that lie in an array. */
static inline nnp_launch nnp_launch_in_array(void *launches, int64_t number) {
    return ((const nnp_launch *)launches)[number];
}

typedef struct nnp_backend {
    const char *name;
    /* The list is made once and never freed. Devices that lack a compiler come last. With no
     * device, fails and says why. */
    nnpool_status (*list)(const nnp_device **devices, size_t *count);
    nnpool_status (*open)(const nnp_device *device, nnp_session **session);
    nnpool_status (*join)(void *native, nnp_session **session);
    /* Only where a compiler needs no device: a session that compiles, and does nothing else. */
    nnpool_status (*open_architecture)(const char *name, int compute_units, nnp_session **session);
    void (*close)(nnp_session *session);

    nnpool_status (*alloc)(nnp_session *session, size_t bytes, void **memory);
    void (*free)(nnp_session *session, void *memory);
    /* Refuses memory that the device cannot use on that stream, calling it `name`. */
    nnpool_status (*locate)(nnp_session *session, void *stream, const char *name, void *memory,
                            nnp_location *location);
    /* Both copies follow a stream's work and wait. For an upload, that is the session's own. */
    nnpool_status (*upload)(nnp_session *session, void *memory, size_t offset, const void *host,
                            size_t bytes);
    nnpool_status (*download)(nnp_session *session, void *stream, void *memory, size_t offset,
                              void *host, size_t bytes);
    nnpool_status (*wait)(nnp_session *session, void *stream);

    /* The rest is NULL on the host. `compile` also gives a binary for `load`, if asked. Both give
     * NNPOOL_UNSUPPORTED for a kernel that needs more resources than the device has. */
    nnpool_status (*compile)(nnp_session *session, const char *source, const char *entry,
                             nnp_kernel **kernel, nnp_binary *binary);
    nnpool_status (*load)(nnp_session *session, const nnp_binary *binary, const char *entry,
                          nnp_kernel **kernel);
    void (*unload)(nnp_session *session, nnp_kernel *kernel);
    /* The largest group, and the most local memory, that this kernel can be launched with. */
    int (*group_limit)(const nnp_kernel *kernel);
    int (*local_limit)(const nnp_kernel *kernel);
    nnpool_status (*submit)(nnp_session *session, const nnp_submission *submission);
    /* Only where compilers are not trusted, and so kernels are tested: a session that shares the
     * kernels, and has a stream that none of the caller's work can hold up. */
    nnpool_status (*open_aside)(nnp_session *session, nnp_session **aside);
} nnp_backend;

extern const nnp_backend nnp_cpu_backend;
extern const nnp_backend nnp_cuda_backend;
extern const nnp_backend nnp_opencl_backend;

/* Points a device's public strings at its own arrays, as a new or copied device needs. */
static inline void nnp_link_device_strings(nnp_device *device) {
    device->info.selector = device->selector;
    device->info.name = device->name;
    device->info.vendor = device->vendor;
    device->info.driver = device->driver;
}

#endif
