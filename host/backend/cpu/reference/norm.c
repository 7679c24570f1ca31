/* Lp pooling on the host. A window is divided by its largest magnitude, so no power leaves a
 * double's range. Up to p = 1 none can. */
#include "block.h"
#include "sum.h"

static double power_of(const block *b) {
    return b->problem->norm == NORM_1   ? 1
           : b->problem->norm == NORM_2 ? 2
                                        : float_in(b->pool.power);
}

/* For squares it is a power of two, so that whole numbers stay exact. */
static double scale_of(double largest, double p) {
    if (p <= 1 || largest == 0 || isinf(largest))
        return 1;
    return p == 2 ? ldexp(1, ilogb(largest)) : largest;
}

static double raised(double base, double p) {
    return p == 1 ? base : p == 2 ? base * base : p == 0.5 ? sqrt(base) : pow(base, p);
}

void nnp_cpu_take_norm(const block *b, const Coord window[AXES], const Range inputs[AXES]) {
    const double p = power_of(b);
    double scale[BLOCK_CHANNELS];
    for (int c = 0; c < b->channels; c++)
        scale[c] = 0;
    block_sums sums;
    clear_sums(b, &sums);
    Coord at[AXES];
    for (bool live = p > 1 && enter(inputs, at); live; live = advance(inputs, at)) {
        for (int c = 0; c < b->channels; c++)
            scale[c] = fmax(scale[c], fabs(source_at(b, c, at)));
    }
    for (int c = 0; c < b->channels; c++)
        scale[c] = scale_of(scale[c], p);
    for (bool live = enter(inputs, at); live; live = advance(inputs, at)) {
        for (int c = 0; c < b->channels; c++)
            add_to(b, &sums, c, raised(fabs(source_at(b, c, at)) / scale[c], p));
    }
    for (int c = 0; c < b->channels; c++) {
        const double norm = scale[c] * raised(total_of(b, &sums, c), 1 / p);
        if (b->problem->indices_only)
            set_index(b, c, window, (int64_t)bits_of_double(norm));
        else
            set_result(b, c, window, norm);
    }
}

/* (magnitude / norm)^(p-1). Below p = 2, a ratio that underflows can have a power that does not. */
static double slope_of(double magnitude, double norm, double p) {
    return p < 2 ? pow(magnitude, p - 1) / pow(norm, p - 1) : raised(magnitude / norm, p - 1);
}

void nnp_cpu_take_norm_gradients(const block *b, const Coord element[AXES],
                                 const Range windows[AXES]) {
    const double p = power_of(b);
    block_sums sums;
    clear_sums(b, &sums);
    for (int c = 0; c < b->channels; c++) {
        const double x = x_at(b, c, element);
        Coord at[AXES];
        for (bool live = enter(windows, at); live; live = advance(windows, at)) {
            const double slope =
                p == 1 ? 1 : slope_of(fabs(x), double_of_bits((uint64_t)index_at(b, c, at)), p);
            add_to(b, &sums, c, source_at(b, c, at) * slope);
        }
        set_result(b, c, element, with_sign_of(x, total_of(b, &sums, c)));
    }
}
