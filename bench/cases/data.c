#include "data.h"

#include <math.h>

/* The upper bits of a 64-bit linear congruential generator. */
double bench_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (double)(*seed >> 11) * 0x1p-53;
}

size_t bench_random_below(uint64_t *seed, size_t count) {
    return (size_t)(bench_random(seed) * (double)count);
}

/* An int64 stays within what a double holds. */
static double draw_integer(uint64_t *seed, bench_data data, nnpool_dtype dtype) {
    const double count = dtype == NNPOOL_I64 ? 0x1p52 : (double)nnp_integer_count(dtype);
    const double ends_and_middle[] = {0, 0, 1, count / 2 - 1, count / 2, count - 1};
    const double rank = data == BENCH_RANDOM ? floor(bench_random(seed) * count)
                                             : ends_and_middle[bench_random_below(seed, 6)];
    return nnp_is_signed_integer(dtype) ? rank - count / 2 : rank;
}

/* One NaN hides all else in its window, so planes differ in what they hold and in how much: from
 * every other element to one in 512. */
static double draw_special(uint64_t *seed, size_t plane, double ordinary) {
    static const double specials[] = {-INFINITY, -0.0, INFINITY, NAN};
    if (bench_random(seed) >= ldexp(1, -1 - 2 * (int)(plane % 5)))
        return plane % 7 == 1 ? -INFINITY : ordinary;
    return specials[bench_random_below(seed, 4 - plane % 3)];
}

double bench_draw_value(uint64_t *seed, bench_data data, nnpool_dtype dtype, size_t plane) {
    if (nnp_is_integer(dtype))
        return draw_integer(seed, data, dtype);
    if (data == BENCH_RANDOM)
        return 2 * bench_random(seed) - 1;
    const double few = (double)bench_random_below(seed, 4) / 2 - 1;
    return data == BENCH_TIES ? few : draw_special(seed, plane, few);
}

double bench_draw_sample(uint64_t *seed, bench_data data) {
    static const double edges[] = {0, 0.5, 1 - 0x1p-24};
    if (data == BENCH_SPECIAL)
        return edges[bench_random_below(seed, 3)];
    return (double)bench_random_below(seed, 1 << 24) * 0x1p-24;
}
