#include "arena.h"

#include "api/context.h"
#include "backend/cpu/reference/elements.h"
#include "backend/cpu/team.h"
#include "backend/cpu/threads.h"
#include "base/error.h"
#include "base/text.h"
#include "cases/call.h"

#include <stdlib.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t i64;
#define GLOBAL
#define DEVICE static inline
#include "arena.cl"

extern const char nnp_text_prelude_cl[], nnp_text_prelude_cu[], bench_text_arena[];

const char *const bench_entries[BENCH_KERNELS] = {"spread_patterns", "compare_patterns",
                                                  "copy_vectors", "do_nothing"};

enum { GROUP_SIZE = 256, VECTOR_BYTES = 16, HOST_COPY_BLOCK = 1 << 16 };

static size_t count_blocks(size_t a, size_t b) {
    return (a + b - 1) / b;
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static bool on_host(const bench_arena *arena) {
    return !arena->ctx->session->backend->compile;
}

static void run_on_host(size_t turns, nnp_team_body *body, const void *state) {
    const nnp_team team = {.threads = nnp_thread_count(0)};
    nnp_share_out(&team, team.threads, (int64_t)turns, body, state);
}

/* ---- Memory ---------------------------------------------------------------------------------- */

static void free_memory(bench_arena *arena) {
    if (arena->memory) {
        nnpool_wait(arena->ctx, NULL);
        arena->ctx->session->backend->free(arena->ctx->session, arena->memory);
    }
    arena->memory = NULL;
    arena->bytes = 0;
}

static void unload(bench_arena *arena, bench_kernel kernel) {
    if (arena->kernels[kernel])
        arena->ctx->session->backend->unload(arena->ctx->session, arena->kernels[kernel]);
    arena->kernels[kernel] = NULL;
}

void bench_arena_release(bench_arena *arena) {
    free_memory(arena);
    for (int kernel = 0; kernel < BENCH_KERNELS; kernel++)
        unload(arena, (bench_kernel)kernel);
    *arena = (bench_arena){0};
}

nnpool_status bench_arena_reserve(bench_arena *arena, size_t bytes) {
    if (bytes <= arena->bytes)
        return NNPOOL_OK;
    const uint64_t capacity = nnpool_context_device(arena->ctx)->memory_bytes;
    if (capacity && bytes > capacity)
        return NNP_FAIL(NNPOOL_OUT_OF_MEMORY, "the buffers take %zu MiB, and the device has %zu",
                        bytes >> 20, (size_t)(capacity >> 20));
    free_memory(arena);
    void *memory = NULL;
    NNP_TRY(arena->ctx->session->backend->alloc(arena->ctx->session, bytes, &memory));
    arena->memory = memory;
    arena->bytes = bytes;
    return NNPOOL_OK;
}

nnpool_status bench_arena_upload(bench_arena *arena, size_t place, const void *host, size_t bytes) {
    return arena->ctx->session->backend->upload(arena->ctx->session, arena->memory, place, host,
                                                bytes);
}

nnpool_status bench_arena_download(bench_arena *arena, size_t place, void *host, size_t bytes) {
    return arena->ctx->session->backend->download(arena->ctx->session, NULL, arena->memory, place,
                                                  host, bytes);
}

/* ---- Launches -------------------------------------------------------------------------------- */

/* The copy is launched as the library's kernels are, or a small one would be no floor for them. */
static bool is_early(const bench_arena *arena, bench_kernel kernel) {
    return kernel == BENCH_COPY_KERNEL &&
           arena->ctx->session->device.limits.compute_capability >= NNP_EARLY_PTX;
}

nnpool_status bench_arena_compile(bench_arena *arena, bench_kernel kernel, nnp_binary *binary) {
    unload(arena, kernel);
    const bool cuda = nnpool_context_device(arena->ctx)->backend == NNPOOL_CUDA;
    nnp_text source = {0};
    if (is_early(arena, kernel))
        nnp_append(&source, "#define NNP_PTX %d\n", NNP_EARLY_PTX);
    nnp_append(&source, "%s%s", cuda ? nnp_text_prelude_cu : nnp_text_prelude_cl, bench_text_arena);
    const nnpool_status status =
        source.failed ? NNP_FAIL_NO_MEMORY("a kernel's source")
                      : arena->ctx->session->backend->compile(arena->ctx->session, source.chars,
                                                              bench_entries[kernel],
                                                              &arena->kernels[kernel], binary);
    free(source.chars);
    return status;
}

/* The kernel's arguments are the arena and `value`. */
static nnpool_status describe_launch(bench_arena *arena, bench_kernel kernel, size_t items,
                                     const void *value, size_t size, nnp_launch *launch) {
    if (!arena->kernels[kernel])
        NNP_TRY(bench_arena_compile(arena, kernel, NULL));
    const size_t group_size = smaller(
        GROUP_SIZE, (size_t)arena->ctx->session->backend->group_limit(arena->kernels[kernel]));
    *launch = (nnp_launch){.kernel = arena->kernels[kernel],
                           .groups = (uint32_t)count_blocks(items, group_size),
                           .group_size = (uint32_t)group_size,
                           .early = is_early(arena, kernel),
                           .arg_count = 2,
                           .args = {{.kind = NNP_ARG_MEMORY, .memory = arena->memory},
                                    {.kind = NNP_ARG_VALUE, .value = value, .size = size}}};
    return NNPOOL_OK;
}

static nnpool_status enqueue(bench_arena *arena, bench_kernel kernel, size_t items,
                             const void *value, size_t size) {
    nnp_launch launch;
    NNP_TRY(describe_launch(arena, kernel, items, value, size, &launch));
    return arena->ctx->session->backend->submit(arena->ctx->session,
                                                &(nnp_submission){.launch_at = nnp_launch_in_array,
                                                                  .launches = &launch,
                                                                  .launch_count = 1});
}

nnpool_status bench_arena_empty_launch(bench_arena *arena, nnp_launch *launch) {
    static const view_args nothing;
    NNP_TRY(describe_launch(arena, BENCH_EMPTY_KERNEL, 1, &nothing, sizeof nothing, launch));
    const nnp_arg buffer = launch->args[0], value = launch->args[1];
    const nnp_arg args[] = {buffer, buffer, buffer, buffer, value, value};
    memcpy(launch->args, args, sizeof args);
    launch->arg_count = sizeof args / sizeof args[0];
    return NNPOOL_OK;
}

/* ---- Copies ---------------------------------------------------------------------------------- */

/* The host uses one thread or all; a kernel has 1, 2 or 4 loads in flight per work-item. */
int bench_arena_copy_ways(const bench_arena *arena) {
    return on_host(arena) ? 2 : 3;
}

typedef struct host_copy {
    u8 *to;
    const u8 *from;
    size_t bytes;
} host_copy;

static void copy_blocks(const void *state, int member, int64_t first, int64_t end) {
    (void)member;
    const host_copy *copy = state;
    const size_t start = (size_t)first * HOST_COPY_BLOCK;
    memcpy(copy->to + start, copy->from + start,
           smaller((size_t)end * HOST_COPY_BLOCK, copy->bytes) - start);
}

nnpool_status bench_arena_copy(bench_arena *arena, size_t from, size_t to, size_t bytes, int way) {
    if (!on_host(arena)) {
        const copy_args copy = {from, to, bytes / VECTOR_BYTES, (u64)1 << way};
        return enqueue(arena, BENCH_COPY_KERNEL, count_blocks(copy.vectors, copy.depth), &copy,
                       sizeof copy);
    }
    u8 *memory = arena->memory;
    if (way == 0) {
        memcpy(memory + to, memory + from, bytes);
        return NNPOOL_OK;
    }
    run_on_host(count_blocks(bytes, HOST_COPY_BLOCK), copy_blocks,
                &(host_copy){memory + to, memory + from, bytes});
    return NNPOOL_OK;
}

nnpool_status bench_arena_repeat(bench_arena *arena, size_t place, size_t period, size_t bytes) {
    for (size_t done = period; done < bytes; done *= 2)
        NNP_TRY(bench_arena_copy(arena, place, place + done, smaller(done, bytes - done), 0));
    return NNPOOL_OK;
}

nnpool_status bench_arena_poison(bench_arena *arena, size_t place, size_t bytes) {
    u8 ones[1 << 14];
    memset(ones, 0xFF, sizeof ones);
    NNP_TRY(bench_arena_upload(arena, place, ones, smaller(sizeof ones, bytes)));
    return bench_arena_repeat(arena, place, sizeof ones, bytes);
}

/* ---- Patterns -------------------------------------------------------------------------------- */

static size_t count_shares(const nnpool_tensor *view) {
    return count_blocks(bench_count_elements(view), ELEMENTS_PER_ITEM);
}

static u64 infinity_bits(nnpool_dtype dtype) {
    switch (dtype) {
    case NNPOOL_F64:
        return (u64)0x7ff << 52;
    case NNPOOL_F32:
        return bits_of_float(INFINITY);
    case NNPOOL_F16:
        return f16_of_float(INFINITY);
    case NNPOOL_BF16:
        return bf16_of_float(INFINITY);
    default:
        return 0;
    }
}

static view_args describe_view(const nnpool_tensor *view, const bench_patterns *patterns) {
    const int64_t spatial_stride = view->strides[view->rank - 1];
    return (view_args){.place = view->byte_offset,
                       .element_bytes = nnpool_dtype_size(view->dtype),
                       .elements = bench_count_elements(view),
                       .channels = (u64)view->shape[1],
                       .plane = bench_plane_size(view),
                       .channels_last = view->strides[1] < spatial_stride,
                       .batch_stride = (u64)view->strides[0],
                       .channel_stride = (u64)view->strides[1],
                       .spatial_stride = (u64)spatial_stride,
                       .patterns = patterns->count,
                       .lowest = patterns->lowest,
                       .highest = patterns->highest,
                       .scale = patterns->numbering.scale,
                       .batch_step = patterns->numbering.batch_step,
                       .channel_step = patterns->numbering.channel_step,
                       .infinity = infinity_bits(view->dtype)};
}

typedef struct host_view {
    u8 *memory;
    const view_args *args;
} host_view;

static void spread_shares(const void *state, int member, int64_t first, int64_t end) {
    (void)member;
    const host_view *view = state;
    for (u64 item = (u64)first; item < (u64)end; item++)
        spread_share(view->memory, view->args, item * ELEMENTS_PER_ITEM, 1);
}

static void compare_shares(const void *state, int member, int64_t first, int64_t end) {
    (void)member;
    const host_view *view = state;
    for (u64 item = (u64)first; item < (u64)end; item++)
        compare_share(view->memory, view->args, item, item * ELEMENTS_PER_ITEM, 1);
}

nnpool_status bench_arena_spread(bench_arena *arena, const nnpool_tensor *view,
                                 const bench_patterns *patterns) {
    const view_args args = describe_view(view, patterns);
    const size_t shares = count_shares(view);
    if (!on_host(arena))
        return enqueue(arena, BENCH_SPREAD_KERNEL, shares, &args, sizeof args);
    run_on_host(shares, spread_shares, &(host_view){arena->memory, &args});
    return NNPOOL_OK;
}

size_t bench_arena_scratch_bytes(const nnpool_tensor *view) {
    return (count_shares(view) + GROUP_SIZE) * sizeof(tally);
}

static nnpool_status read_element(bench_arena *arena, nnpool_dtype dtype, size_t place,
                                  double *value) {
    union {
        double f64;
        float f32;
        i64 wide;
        int32_t narrow;
        u16 bits;
    } stored = {0};
    const size_t bytes = nnpool_dtype_size(dtype);
    NNP_TRY(bench_arena_download(arena, place, &stored, bytes));
    *value = load_value(dtype, &stored, 0);
    return NNPOOL_OK;
}

static nnpool_status describe_mismatch(bench_arena *arena, nnpool_dtype dtype,
                                       const view_args *view, size_t i, bench_mismatch *mismatch) {
    const element at = locate_element(view, i);
    mismatch->batch = at.batch;
    mismatch->channel = at.channel;
    mismatch->position = at.position;
    NNP_TRY(read_element(arena, dtype, view->place + at.in_view, &mismatch->found));
    NNP_TRY(read_element(arena, dtype, view->lowest + at.in_patterns, &mismatch->lowest));
    NNP_TRY(read_element(arena, dtype, view->highest + at.in_patterns, &mismatch->highest));
    const double steps = (double)(at.batch * view->batch_step + at.channel * view->channel_step);
    mismatch->lowest = mismatch->lowest * (double)view->scale + steps;
    mismatch->highest = mismatch->highest * (double)view->scale + steps;
    return NNPOOL_OK;
}

static nnpool_status sum_tallies(bench_arena *arena, nnpool_dtype dtype, const view_args *view,
                                 size_t items, size_t group_size, bench_mismatch *mismatch) {
    tally *tallies = malloc(items * sizeof *tallies);
    if (!tallies)
        return NNP_FAIL_NO_MEMORY("the check's tallies");
    nnpool_status status =
        bench_arena_download(arena, view->tallies, tallies, items * sizeof *tallies);
    *mismatch = (bench_mismatch){0};
    for (size_t item = 0; item < items && status == NNPOOL_OK; item++) {
        if (tallies[item].count && !mismatch->count) {
            const size_t row = item / group_size * ELEMENTS_PER_ITEM + tallies[item].first_step;
            status = describe_mismatch(arena, dtype, view, row * group_size + item % group_size,
                                       mismatch);
        }
        mismatch->count += tallies[item].count;
    }
    free(tallies);
    return status;
}

nnpool_status bench_arena_compare(bench_arena *arena, const nnpool_tensor *view,
                                  const bench_patterns *patterns, size_t scratch,
                                  bench_mismatch *mismatch) {
    view_args args = describe_view(view, patterns);
    args.tallies = scratch;
    const size_t shares = count_shares(view);
    if (on_host(arena)) {
        run_on_host(shares, compare_shares, &(host_view){arena->memory, &args});
        return sum_tallies(arena, view->dtype, &args, shares, 1, mismatch);
    }
    nnp_launch launch;
    NNP_TRY(describe_launch(arena, BENCH_COMPARE_KERNEL, shares, &args, sizeof args, &launch));
    NNP_TRY(enqueue(arena, BENCH_COMPARE_KERNEL, shares, &args, sizeof args));
    return sum_tallies(arena, view->dtype, &args, (size_t)launch.groups * launch.group_size,
                       launch.group_size, mismatch);
}
