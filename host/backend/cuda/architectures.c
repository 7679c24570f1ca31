/* Sessions that stand for a GPU which is not there. They compile its kernels, and run nothing. */
#include "compiler.h"
#include "session.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static nnpool_status refuse(const nnp_session *session) {
    return NNP_FAIL(NNPOOL_NO_DEVICE,
                    "this context stands for %s, and has no GPU: it only prepares, for tensors "
                    "whose memory is NULL",
                    session->device.name);
}

static nnpool_status alloc_memory(nnp_session *session, size_t bytes, void **memory) {
    (void)bytes, (void)memory;
    return refuse(session);
}

static void free_memory(nnp_session *session, void *memory) {
    (void)session, (void)memory;
}

static nnpool_status locate(nnp_session *session, void *stream, const char *name, void *memory,
                            nnp_location *location) {
    (void)stream, (void)name, (void)memory, (void)location;
    return refuse(session);
}

static nnpool_status wait_for_nothing(nnp_session *session, void *stream) {
    (void)session, (void)stream;
    return NNPOOL_OK;
}

static nnpool_status submit(nnp_session *session, const nnp_submission *submission) {
    (void)submission;
    return refuse(session);
}

/* A kernel is its binary, which the cache keeps. Its handle only has to be other than NULL. */
static nnpool_status load(nnp_session *session, const nnp_binary *binary, const char *entry,
                          nnp_kernel **kernel) {
    (void)binary, (void)entry;
    *kernel = (nnp_kernel *)session;
    return NNPOOL_OK;
}

static nnpool_status compile(nnp_session *session, const char *source, const char *entry,
                             nnp_kernel **kernel, nnp_binary *binary) {
    NNP_TRY(nnp_nvrtc_compile(source, entry, session->device.limits.compute_capability, binary));
    return load(session, binary, entry, kernel);
}

static void unload(nnp_session *session, nnp_kernel *kernel) {
    (void)session, (void)kernel;
}

/* A kernel's launch bounds let it run in the groups that the planner makes. */
static int no_limit(const nnp_kernel *kernel) {
    (void)kernel;
    return INT_MAX;
}

static void close_session(nnp_session *session) {
    free(session);
}

/* Copies are missing, since they take only memory that has been located. */
static const nnp_backend compiler_alone = {.name = "cuda",
                                           .close = close_session,
                                           .alloc = alloc_memory,
                                           .free = free_memory,
                                           .locate = locate,
                                           .wait = wait_for_nothing,
                                           .compile = compile,
                                           .load = load,
                                           .unload = unload,
                                           .group_limit = no_limit,
                                           .local_limit = no_limit,
                                           .submit = submit};

/* V100, Titan RTX, A100, A40, Orin, L40, H200, B200 and RTX PRO 6000. */
static int most_multiprocessors(int capability) {
    static const int known[][2] = {{70, 80},  {75, 72},  {80, 108},  {86, 84},  {87, 16},
                                   {89, 142}, {90, 132}, {100, 148}, {120, 188}};
    int count = known[0][1];
    for (size_t i = 0; i < sizeof known / sizeof *known && known[i][0] <= capability; i++)
        count = known[i][1];
    return count;
}

static char why_no_nvrtc[512];

static void load_nvrtc(void) {
    enum { NEWEST_KNOWN_MAJOR = 13 };
    int version;
    if (!nnp_nvrtc_version() &&
        nnp_nvrtc_load((int)greater(CUDA_VERSION / 1000, NEWEST_KNOWN_MAJOR), &version) !=
            NNPOOL_OK)
        (void)snprintf(why_no_nvrtc, sizeof why_no_nvrtc, "%s", nnpool_last_error());
}

static nnpool_status read_architecture(const char *name, int *capability) {
    enum { PREFIX = sizeof "sm_" - 1, MOST_DIGITS = 3 };
    const size_t digits = strncmp(name, "sm_", PREFIX) ? 0 : strspn(name + PREFIX, "0123456789");
    NNP_REQUIRE(digits >= 2 && digits <= MOST_DIGITS && !name[PREFIX + digits],
                "architecture \"%.200s\" must be sm_ and a compute capability, as in sm_90", name);
    *capability = (int)strtol(name + PREFIX, NULL, 10);
    return NNPOOL_OK;
}

nnpool_status nnp_cuda_open_architecture(const char *name, int compute_units,
                                         nnp_session **session) {
    enum { GROUP_SIZE = 1024, LOCAL_BYTES = 48 << 10 }; /* on every CUDA GPU */
    static nnp_once once = NNP_ONCE_INIT;
    int capability;
    NNP_TRY(read_architecture(name, &capability));
    nnp_run_once(&once, load_nvrtc);
    const int nvrtc = nnp_nvrtc_version();
    if (!nvrtc)
        return NNP_FAIL(NNPOOL_NO_DEVICE, "nothing compiles for %s: %s", name, why_no_nvrtc);
    if (!capability || nnp_nvrtc_target(capability) != capability)
        return NNP_FAIL(NNPOOL_UNSUPPORTED,
                        "NVRTC %d.%d does not compile for %s; NNPOOL_NVRTC can name another",
                        NNP_MAJOR_AND_MINOR(nvrtc), name);
    *session = malloc(sizeof **session);
    if (!*session)
        return NNP_FAIL_NO_MEMORY("a context");
    const int units = compute_units ? compute_units : most_multiprocessors(capability);
    **session = (nnp_session){
        .backend = &compiler_alone,
        .device = {
            .info = {.backend = NNPOOL_CUDA, .is_gpu = 1, .has_f64 = 1, .compute_units = units},
            .limits = {GROUP_SIZE, LOCAL_BYTES, units, capability, .inline_ptx = true},
            .compile_options = NNP_NVRTC_OPTIONS,
            .maker = "nvidia",
            .vendor = "NVIDIA"}};
    nnp_device *device = &(*session)->device;
    (void)snprintf(device->name, sizeof device->name, "sm_%d", capability);
    (void)snprintf(device->driver, sizeof device->driver, "NVRTC %d.%d",
                   NNP_MAJOR_AND_MINOR(nvrtc));
    nnp_link_device_strings(device);
    return NNPOOL_OK;
}
