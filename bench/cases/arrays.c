#include "arrays.h"

#include "backend/cpu/reference/elements.h"
#include "backend/cpu/team.h"
#include "backend/cpu/threads.h"
#include "base/hash.h"
#include "data.h"

enum { RUN_ELEMENTS = 1 << 15 }; /* a thread's turn, which has a random sequence of its own */

typedef struct sweep sweep;
typedef void run_function(sweep s, int64_t first, int64_t end);

struct sweep {
    run_function *run;
    bench_array to, from, magnitudes;
    double share;
    bench_data data;
    uint64_t seed;
};

static int64_t count_of(bench_array array) {
    return (int64_t)(array.planes * array.plane_size);
}

static void take_turns(const void *state, int member, int64_t first, int64_t end) {
    (void)member;
    const sweep *s = state;
    const int64_t count = count_of(s->to);
    for (int64_t start = first * RUN_ELEMENTS; start < end * RUN_ELEMENTS; start += RUN_ELEMENTS)
        s->run(*s, start, start + RUN_ELEMENTS < count ? start + RUN_ELEMENTS : count);
}

static void run_sweep(sweep s) {
    const nnp_team team = {.threads = nnp_thread_count(0)};
    const int64_t turns = (count_of(s.to) + RUN_ELEMENTS - 1) / RUN_ELEMENTS;
    nnp_share_out(&team, turns < team.threads ? (int)turns : team.threads, turns, take_turns, &s);
}

static double load(bench_array array, int64_t i) {
    return load_value(array.dtype, array.first, i);
}

static void store(bench_array array, int64_t i, double value) {
    store_value(array.dtype, array.first, i, value);
}

static void draw_run(sweep s, int64_t first, int64_t end) {
    const uint64_t key[] = {s.seed, (uint64_t)first};
    uint64_t seed = nnp_hash(key, sizeof key);
    size_t plane = (size_t)first / s.to.plane_size;
    for (int64_t i = first; i < end; i++) {
        plane += (size_t)i == (plane + 1) * s.to.plane_size;
        store(s.to, i, bench_draw_value(&seed, s.data, s.to.dtype, plane));
    }
}

void bench_draw_array(bench_array to, bench_data data, uint64_t seed) {
    run_sweep((sweep){.run = draw_run, .to = to, .data = data, .seed = seed});
}

static void copy_run(sweep s, int64_t first, int64_t end) {
    for (int64_t i = first; i < end; i++)
        store(s.to, i, load(s.from, i));
}

void bench_copy_array(bench_array to, bench_array from) {
    run_sweep((sweep){.run = copy_run, .to = to, .from = from});
}

static void copy_magnitudes_run(sweep s, int64_t first, int64_t end) {
    for (int64_t i = first; i < end; i++)
        store(s.to, i, fabs(load(s.from, i)));
}

void bench_copy_magnitudes(bench_array to, bench_array from) {
    run_sweep((sweep){.run = copy_magnitudes_run, .to = to, .from = from});
}

static void add_share_run(sweep s, int64_t first, int64_t end) {
    for (int64_t i = first; i < end; i++) {
        const double magnitude = load(s.magnitudes, i);
        store(s.to, i, load(s.from, i) + (isfinite(magnitude) ? s.share * magnitude : 0));
    }
}

void bench_add_share(bench_array to, bench_array from, double share, bench_array magnitudes) {
    run_sweep((sweep){
        .run = add_share_run, .to = to, .from = from, .share = share, .magnitudes = magnitudes});
}
