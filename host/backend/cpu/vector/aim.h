/* Finds the elements that indices name, and tests each against its window, a vector at a time. */
#ifndef NNP_CPU_AIM_H
#define NNP_CPU_AIM_H

#include "lanes.h"

typedef int32_t Ints NNP_VECTOR(VECTOR_BYTES);
typedef float Floats NNP_VECTOR(VECTOR_BYTES);

enum { INTS = VECTOR_BYTES / sizeof(int32_t) };

NNP_INLINE Ints load_ints(const int32_t *from) {
    Ints vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

NNP_INLINE Ints int_numbers(void) {
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load_ints(numbers);
}

typedef struct Divisor {
    int32_t value;
    float reciprocal; /* a little low, so that an estimate is the quotient or one less */
} Divisor;

NNP_INLINE Divisor divisor_of(int32_t value) {
    return (Divisor){value, (1 - 0x1p-21F) / (float)value};
}

/* Takes the lowest digit off numbers that are not negative. */
NNP_INLINE Ints take_digits(Ints *numbers, Divisor by) {
    const Ints estimate = NNP_CONVERT(NNP_CONVERT(*numbers, Floats) * by.reciprocal, Ints);
    const Ints rest = *numbers - estimate * by.value;
    const Ints was_low = rest >= by.value;
    *numbers = estimate - was_low;
    return rest - (was_low & by.value);
}

typedef struct Aiming {
    nnp_aim given;
    Divisor radix[AXES], dilation[AXES];
    Ints strays;
} Aiming;

/* `window` numbers the windows along D and H, and the first of the row's elements along W. */
NNP_INLINE Ints offsets_of(bool in_window, int outermost, Aiming *s, Ints indices,
                           const int64_t window[AXES], int32_t plane_offset) {
    const Ints valid = (indices >= 0) & (indices < s->given.limit);
    Ints digits = indices & valid, held = valid, inside = valid;
    Ints offsets = load_ints(s->given.channel_offsets + window[AXIS_W]) + plane_offset;
    NNP_UNROLL
    for (int a = AXIS_W; a >= outermost; a--) {
        const nnp_aim_axis *axis = &s->given.axis[a];
        const Ints start =
            a == AXIS_W ? load_ints(axis->start + window[a]) : axis->start[window[a]] + (Ints){0};
        const Ints end =
            a == AXIS_W ? load_ints(axis->end + window[a]) : axis->end[window[a]] + (Ints){0};
        Ints at = a == outermost ? digits : take_digits(&digits, s->radix[a]);
        if (in_window) {
            at = start + at * axis->dilation;
            held &= at < end; /* an adaptive window may have fewer taps than the radix */
        } else {
            held &= (at >= start) & (at < end);
            Ints taps = (at - start) & held;
            if (axis->dilation > 1)
                held &= take_digits(&taps, s->dilation[a]) == 0;
        }
        at -= axis->first;
        inside &= (at >= 0) & (at < axis->size);
        offsets += (at & inside) * axis->stride;
    }
    if (!in_window)
        s->strays = valid & ~held;
    const Ints hit = s->given.anywhere && !in_window ? inside : inside & held;
    return (offsets & hit) | (~int_numbers() & ~hit);
}

NNP_INLINE bool aim_rows(bool in_window, int outermost, const nnp_aim *given) {
    Aiming s = {.given = *given};
    for (int a = 0; a < AXES; a++) {
        s.radix[a] = divisor_of(given->axis[a].radix);
        s.dilation[a] = divisor_of(given->axis[a].dilation);
    }
    Ints strays = {0};
    int64_t row = 0;
    for (int32_t plane = 0; plane < s.given.planes; plane++) {
        for (int64_t d = 0; d < s.given.depth; d++) {
            for (int64_t h = 0; h < s.given.height; h++, row += s.given.width) {
                /* What the last vector writes past a row, the next row writes again. */
                for (int64_t i = 0; i < s.given.width; i += INTS) {
                    const Ints offsets =
                        offsets_of(in_window, outermost, &s, load_ints(s.given.indices + row + i),
                                   (const int64_t[]){d, h, i}, plane * s.given.plane_stride);
                    memcpy(s.given.offsets + row + i, &offsets, sizeof offsets);
                    strays |= s.strays & (int_numbers() < (int32_t)(s.given.width - i));
                }
            }
        }
    }
    int32_t any = 0;
    for (int lane = 0; lane < INTS; lane++)
        any |= strays[lane];
    return any != 0;
}

NNP_INLINE bool aim_axes(bool in_window, const nnp_aim *given) {
    return given->outermost == AXIS_W   ? aim_rows(in_window, AXIS_W, given)
           : given->outermost == AXIS_H ? aim_rows(in_window, AXIS_H, given)
                                        : aim_rows(in_window, AXIS_D, given);
}

static bool aim(const nnp_aim *given) {
    return given->in_window ? aim_axes(true, given) : aim_axes(false, given);
}

#endif
