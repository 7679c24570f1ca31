/* Each host allocation and each vendor call fails in turn, in a context's whole life.
 *
 * A step that fails must say why, and succeed when it is tried again without the fault. One that
 * succeeds must launch what it does in a life without faults, or report a fallback. */
#include "rig.h"

#include <stdio.h>
#include <string.h>

typedef enum setting {
    PLAIN,
    JOINED,     /* on OpenCL an out-of-order queue, with a wait list and an event */
    PREPARED,   /* never_compile and a fixed shape */
    COLD_CACHE, /* kernels are written to disk */
    WARM_CACHE, /* or read from it */
    SETTINGS
} setting;

typedef struct life {
    setting setting;
    job job;
    void *native; /* the context or queue to join */
    void *event;  /* of the latest call */
} life;

static nnpool_status open_step(life *l) {
    const bool cached = l->setting == COLD_CACHE || l->setting == WARM_CACHE;
    const nnpool_options options = NNPOOL_OPTIONS(.cache_dir = cached ? test_folder() : NULL,
                                                  .never_compile = l->setting == PREPARED);
    if (l->setting != JOINED)
        return nnpool_open_with(backend, &options, &l->job.ctx);
    return (on_cuda() ? nnpool_join_cuda : nnpool_join_opencl)(l->native, &options, &l->job.ctx);
}

static nnpool_status allocate_step(life *l) {
    return allocate_job(&l->job);
}

static nnpool_status copy_step(life *l) {
    nnpool_tensor word = NNPOOL_TENSOR(.dtype = NNPOOL_U8, .rank = 1, .shape = {1}, .strides = {1},
                                       .memory = l->job.tensors[POOLED].memory);
    unsigned char byte = 42, back = 0;
    nnpool_status status = nnpool_upload(l->job.ctx, &word, &byte);
    if (status == NNPOOL_OK)
        status = nnpool_download(l->job.ctx, &word, &back);
    if (status == NNPOOL_OK && back != byte)
        fake_violate("a download must give what was uploaded");
    return status;
}

static bool reads_indices(const job *j) {
    return j->args.indices && j->pass != NNPOOL_FORWARD;
}

static nnpool_status prepare_step(life *l) {
    const unsigned flags =
        NNPOOL_PREPARE_FIXED_SHAPE | (reads_indices(&l->job) ? NNPOOL_PREPARE_CHECK : 0);
    return l->setting == PREPARED ? prepare_job(&l->job, flags) : NNPOOL_OK;
}

static nnpool_status check_step(life *l) {
    return reads_indices(&l->job) ? check_job(&l->job) : NNPOOL_OK;
}

static void release_event(void *event) {
#ifdef NNP_HAS_OPENCL
    if (event)
        nnp_cl.clReleaseEvent(event);
#endif
    (void)event;
}

/* The new event takes the place of the one that the call waits for. */
static nnpool_status run_step(life *l) {
    nnpool_args *args = &l->job.args;
    void *before = l->event;
    const bool has_events = l->setting == JOINED && !on_cuda();
    args->event = has_events ? &l->event : NULL;
    args->wait_list = before ? &l->event : NULL;
    args->wait_count = before != NULL;
    const nnpool_status status = run_job(&l->job);
    if (has_events &&
        (status == NNPOOL_OK ? trace.unflushed || l->event == before : l->event != before))
        fake_violate("a call must give an event, and flush it, if and only if it succeeds");
    if (l->event != before)
        release_event(before);
    return status;
}

static nnpool_status wait_step(life *l) {
    return nnpool_wait(l->job.ctx, NULL);
}

static nnpool_status close_step(life *l) {
    release_event(l->event);
    finish_job(&l->job);
    return NNPOOL_OK;
}

static const struct {
    const char *name;
    nnpool_status (*take)(life *l);
} steps[] = {{"open", open_step},       {"allocate", allocate_step}, {"copy", copy_step},
             {"prepare", prepare_step}, {"check", check_step},       {"cold call", run_step},
             {"warm call", run_step},   {"wait", wait_step},         {"close", close_step}};

enum { STEPS = COUNT_OF(steps) };

static nnpool_status take_step(life *l, int step) {
    trace = (fake_trace){0};
    watched = true;
    const nnpool_status status = steps[step].take(l);
    watched = false;
    return status;
}

/* Check's own assertions each write to a file, which would be most of the time. */
#define EXPECT(condition)                                                                         \
    do {                                                                                          \
        if (!(condition))                                                                         \
            ck_abort_msg("not %s, in step \"%s\" when %s failed (kind %d, chance %ld%s): %.500s", \
                         #condition, steps[step].name, struck, planned.kind, planned.spared,      \
                         planned.lasting ? " and all later" : "", nnpool_last_error());           \
    } while (0)

/* A message gives a CUDA function's name without its version, such as "_v2". */
static bool message_names(const char *function) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(function, "_"), function);
    return strstr(nnpool_last_error(), name) != NULL;
}

static bool is_clear(nnpool_status status, fault_kind kind, const char *struck, bool lasting) {
    const bool names_cause = message_names(struck);
    if (kind == VENDOR_RESOURCES)
        return status != NNPOOL_INVALID && status != NNPOOL_NO_DEVICE &&
               (names_cause || lasting || !strcmp(struck, "nvrtcCompileProgram"));
    /* With a lasting fault, a later one than the first may be what ends the call. */
    return status == NNPOOL_OUT_OF_MEMORY && (names_cause || lasting);
}

/* Returns whether the fault struck. Without one, it records the digests. */
static bool live(job_kind kind, setting how, void *native, fake_fault planned,
                 uint64_t digests[STEPS]) {
    life l = {.setting = how, .native = native};
    describe_job(kind, &l.job);
    if (how == COLD_CACHE)
        empty_test_folder();
    const long objects_before = fake_live_objects();
    const char *struck = "nothing";
    bool has_struck = false, fell_back = false;
    fault = planned;
    for (int step = 0; step < STEPS; step++) {
        l.job.report.fallback = 0;
        nnpool_status status = take_step(&l, step);
        const bool strikes = fault.struck != NULL;
        if (strikes) {
            struck = fault.struck;
            has_struck = true;
            fault = (fake_fault){.kind = NO_FAULT};
        }
        if (status != NNPOOL_OK) {
            EXPECT(strikes);
            EXPECT(is_clear(status, planned.kind, struck, planned.lasting));
            EXPECT(step > 0 || l.job.ctx == NULL);
            status = take_step(&l, step);
            EXPECT(status == NNPOOL_OK);
        }
        fell_back = fell_back || l.job.report.fallback;
        if (planned.kind == NO_FAULT)
            digests[step] = trace.digest;
        /* The check reports no fallback. */
        EXPECT(trace.digest == digests[step] || fell_back ||
               (steps[step].take == check_step && planned.kind == VENDOR_RESOURCES));
        /* Without the memory to test a fixed shape, a call does without one. */
        EXPECT(!fell_back || planned.kind == VENDOR_RESOURCES || (how == PREPARED && !on_cuda()));
        EXPECT(trace.unordered == 0);
        EXPECT(fake_first_violation() == NULL);
        EXPECT(step < STEPS - 1 || (live_blocks == 0 && fake_live_objects() == objects_before));
    }
    fault = (fake_fault){.kind = NO_FAULT};
    return has_struck;
}

static void sweep(job_kind kind, setting how) {
    nnpool_context *owner = NULL;
    assert_ok(nnpool_open(backend, &owner));
    void *native = nnpool_native_context(owner);
#ifdef NNP_HAS_OPENCL
    if (!on_cuda())
        native = create_queue(owner, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
#endif
    uint64_t digests[STEPS];
    test_folder();
    live(kind, how, native, (fake_fault){.kind = NO_FAULT}, digests);
    for (int way = 2 * HOST_ALLOCATION; way < 2 * FAULT_KINDS; way++) {
        fake_fault planned = {.kind = (fault_kind)(way / 2), .lasting = way % 2};
        while (live(kind, how, native, planned, digests))
            planned.spared++;
        ck_assert_int_ge(planned.spared, 3);
        if (test_is_verbose())
            printf("%s, job %d, setting %d: %ld faults\n", backend, kind, how, planned.spared);
    }
#ifdef NNP_HAS_OPENCL
    if (!on_cuda())
        nnp_cl.clReleaseCommandQueue(native);
#endif
    nnpool_close(owner);
}

START_TEST(every_kind_of_plan_survives_each_failure)
{
    skips_self_tests = _i != UNPOOL_JOB;
    sweep((job_kind)_i, JOINED);
}
END_TEST

START_TEST(every_setting_survives_each_failure)
{
    static const setting settings[] = {PLAIN, PREPARED, COLD_CACHE, WARM_CACHE};
    skips_self_tests = settings[_i] == PLAIN;
    sweep(INDEXED_JOB, settings[_i]);
}
END_TEST

/* ---- While looking for devices ---- */

static fault_kind listing_fault;

static bool list_with_fault(long spared) {
    fault = (fake_fault){.kind = listing_fault, .spared = spared};
    watched = true;
    const nnpool_status status = nnpool_probe(on_cuda() ? NNPOOL_CUDA : NNPOOL_OPENCL);
    watched = false;
    const char *struck = fault.struck;
    fault = (fake_fault){.kind = NO_FAULT};
    ck_assert_int_eq(status, struck ? NNPOOL_NO_DEVICE : NNPOOL_OK);
    ck_assert_msg(!struck || message_names(struck), "%s: %s", struck, nnpool_last_error());
    ck_assert_int_eq(live_blocks, 0);
    nnpool_context *ctx = NULL;
    assert_ok(nnpool_open("auto", &ctx));
    nnpool_close(ctx);
    return struck != NULL;
}

/* A device is never listed with an answer missing. CUDA's are listed without allocating. */
START_TEST(a_failure_while_listing_leaves_the_back_end_absent)
{
    listing_fault = (fault_kind)(HOST_ALLOCATION + _i);
    long spared = 0;
    while (await_child(start_child(list_with_fault, spared)))
        spared++;
    ck_assert(spared > 5 || (on_cuda() && listing_fault == HOST_ALLOCATION));
}
END_TEST

START_TEST(cpu_survives_each_failed_allocation)
{
    for (long spared = 0;; spared++) {
        job j;
        describe_job((job_kind)_i, &j);
        fault = (fake_fault){.kind = HOST_ALLOCATION, .spared = spared};
        watched = true;
        nnpool_status status = nnpool_open_with("cpu", &NNPOOL_OPTIONS(.cpu_threads = 1), &j.ctx);
        if (status == NNPOOL_OK)
            status = allocate_job(&j);
        for (int i = 0; i < JOB_TENSORS && status == NNPOOL_OK; i++) {
            size_t bytes = nnpool_dtype_size(j.tensors[i].dtype);
            for (int a = 0; a < j.tensors[i].rank; a++)
                bytes *= (size_t)j.tensors[i].shape[a];
            if (bytes)
                memset(j.tensors[i].memory, 0, bytes);
        }
        if (status == NNPOOL_OK)
            status = run_job(&j);
        finish_job(&j);
        watched = false;
        ck_assert_int_eq(live_blocks, 0);
        if (!fault.struck) {
            assert_ok(status);
            ck_assert_int_gt(spared, 0);
            break;
        }
        assert_refused(status, NNPOOL_OUT_OF_MEMORY, "host memory");
    }
}
END_TEST

void failures_suite(Suite *suite) {
    add_on_each_backend(suite, every_kind_of_plan_survives_each_failure, JOB_KINDS);
    add_on_each_backend(suite, every_setting_survives_each_failure, SETTINGS - 1);
    add_on_each_backend(suite, a_failure_while_listing_leaves_the_back_end_absent,
                        FAULT_KINDS - HOST_ALLOCATION);
    add_test(suite, cpu_survives_each_failed_allocation, JOB_KINDS);
}
