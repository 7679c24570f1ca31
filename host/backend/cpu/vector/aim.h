/* Finds the elements that indices name, a vector at a time.
 *
 * An index is split into a digit for each axis, and hits if every digit is in its window's range.
 * Arithmetic wraps, and the digits always add up to the index again. So one that is negative or too
 * large has some digit out of range, and needs no test of its own. */
#ifndef NNP_CPU_AIM_H
#define NNP_CPU_AIM_H

#include "lanes.h"

typedef uint32_t Words NNP_VECTOR(VECTOR_BYTES);
typedef int32_t Ints NNP_VECTOR(VECTOR_BYTES);
typedef float Floats NNP_VECTOR(VECTOR_BYTES);

enum { WORDS = VECTOR_BYTES / sizeof(uint32_t) };

NNP_INLINE Words load_words(const void *from) {
    Words vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

NNP_INLINE Words word_numbers(void) {
    static const uint32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load_words(numbers);
}

typedef struct Divisor {
    uint32_t value;
    float reciprocal; /* a little low, so that an estimate is the quotient or one less */
} Divisor;

NNP_INLINE Divisor divisor_of(uint32_t value) {
    return (Divisor){value, (1 - 0x1p-21F) / (float)value};
}

/* Takes the lowest digit off mixed-radix numbers. */
NNP_INLINE Words take_digits(Words *numbers, Divisor by) {
    const Floats quotient = NNP_CONVERT((Ints)*numbers, Floats) * by.reciprocal;
    const Words estimate = (Words)NNP_CONVERT(quotient, Ints);
    const Words rest = *numbers - estimate * by.value;
    const Words was_low = (Words)((Ints)rest > (int32_t)by.value - 1);
    *numbers = estimate - was_low;
    return rest - (was_low & by.value);
}

typedef struct Aiming {
    Divisor radix[AXES], spacing[AXES];
    uint32_t step[AXES];
    Words least[AXES], count[AXES], offset; /* of the windows at hand */
} Aiming;

NNP_INLINE Words offsets_of(int outermost, bool spaced, const Aiming *s, Words digits,
                            Words *hits) {
    Words offsets = s->offset;
    UNROLL_FULLY
    for (int a = AXIS_W; a >= outermost; a--) {
        Words past = (a == outermost ? digits : take_digits(&digits, s->radix[a])) - s->least[a];
        *hits &= (Words)(past < s->count[a]);
        offsets += past * s->step[a];
        if (spaced)
            *hits &= (Words)(take_digits(&past, s->spacing[a]) == 0);
    }
    return (offsets & *hits) | (~word_numbers() & ~*hits);
}

NNP_INLINE int64_t aim_rows(int outermost, bool spaced, const nnp_aim *given) {
    const nnp_aim aim = *given; /* a copy, which no store can change */
    const nnp_aim_axis *d = &aim.axis[AXIS_D], *h = &aim.axis[AXIS_H], *w = &aim.axis[AXIS_W];
    nnp_fetcher fetcher = *aim.fetcher;
    Aiming s;
    UNROLL_FULLY
    for (int a = outermost; a < AXES; a++) {
        s.radix[a] = divisor_of(aim.axis[a].radix);
        s.spacing[a] = divisor_of(aim.axis[a].spacing);
        s.step[a] = aim.axis[a].step;
    }
    Words all_hits = {0};
    int64_t row = 0;
    for (uint32_t plane = aim.first_plane; plane < aim.first_plane + aim.planes; plane++) {
        for (int64_t z = 0; z < d->windows; z++) {
            s.least[AXIS_D] = d->least[z] + (Words){0};
            s.count[AXIS_D] = d->count[z] + (Words){0};
            for (int64_t y = 0; y < h->windows; y++, row += w->windows) {
                s.least[AXIS_H] = h->least[y] + (Words){0};
                s.count[AXIS_H] = h->count[y] + (Words){0};
                const uint32_t row_offset = plane * aim.plane_stride + d->offset[z] + h->offset[y];
                /* What the last vector writes past a row, the next row writes again. */
                for (int64_t x = 0; x < w->windows; x += WORDS) {
                    s.least[AXIS_W] = load_words(w->least + x);
                    s.count[AXIS_W] = load_words(w->count + x);
                    s.offset = load_words(w->offset + x) + row_offset;
                    Words hits = ~(Words){0};
                    const Words offsets =
                        offsets_of(outermost, spaced, &s, load_words(aim.indices + row + x), &hits);
                    memcpy(aim.offsets + row + x, &offsets, sizeof offsets);
                    all_hits -= hits;
                    nnp_tick(&fetcher);
                }
            }
        }
    }
    *aim.fetcher = fetcher;
    int64_t total = 0;
    for (int lane = 0; lane < WORDS; lane++)
        total += all_hits[lane];
    return total;
}

NNP_INLINE int64_t aim_axes(bool spaced, const nnp_aim *given) {
    return given->outermost == AXIS_W   ? aim_rows(AXIS_W, spaced, given)
           : given->outermost == AXIS_H ? aim_rows(AXIS_H, spaced, given)
                                        : aim_rows(AXIS_D, spaced, given);
}

static int64_t aim(const nnp_aim *given) {
    bool spaced = false;
    for (int a = 0; a < AXES; a++)
        spaced |= given->axis[a].spacing > 1;
    return spaced ? aim_axes(true, given) : aim_axes(false, given);
}

#endif
