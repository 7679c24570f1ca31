#include "patterns.h"

#include <stdlib.h>

enum { NO_KEY = -(1 << 20) }; /* stays below every window index */

/* An axis, and the elements of a unit. */
typedef struct ruler {
    const Pool *pool;
    const Axis *axis;
    int a;
    bool backward, in_window, finds_keys, divisors_vary;
    int64_t pixel, unit; /* their elements: 1, unless lanes run along the row */
    int64_t results, sources;
    int64_t result_pitch, source_pitch;
    int64_t period, advance; /* in units, and in the source's pixels */
    int64_t most_taps;
    int lanes, phases;
} ruler;

static ruler ruler_of(const nnp_frame *frame, int a, int lanes) {
    const Axis *axis = &frame->pool.axis[a];
    const int dim = nnp_dim_of(a);
    const bool along_row = a == AXIS_W && nnp_has_lanes_along_rows(frame);
    const int64_t stride = axis->stride.value;
    const int phases = along_row && nnp_reading_of(frame) == NNP_TWO_PHASES ? 2 : 1;
    ruler r = {.pool = &frame->pool,
               .axis = axis,
               .a = a,
               .backward = frame->backward,
               .in_window = nnp_has_window_indices(frame->problem),
               .finds_keys = frame->finds_positions,
               .divisors_vary = frame->problem->op == NNPOOL_AVG && frame->pool.divisor == 0,
               .pixel = along_row ? frame->results.of[DIM_CHANNEL] : 1,
               .unit = along_row ? lanes * phases : 1,
               .results = frame->results.of[dim],
               .sources = frame->backward ? axis->output.value : axis->input.value,
               .result_pitch = along_row ? 1 : nnp_volume_from(&frame->results, dim + 1),
               .source_pitch = along_row ? 1 : frame->tensor[SOURCE].stride[dim],
               .most_taps = frame->backward ? nnp_windows_per_coordinate(axis) : axis->taps.value,
               .lanes = lanes,
               .phases = phases};
    const int64_t repeat = r.pixel * (r.backward ? stride : 1);
    const int64_t common = gcd(r.unit, repeat);
    r.period = repeat / common;
    r.advance = r.unit / common * (r.backward ? 1 : stride);
    return r;
}

/* One of a pixel's taps, as if there were no borders. */
typedef struct link {
    int64_t source;
    int64_t tap; /* within the window. Below 0 if the pixel has fewer */
} link;

static link first_link(const ruler *r, int64_t pixel) {
    const Axis *axis = r->axis;
    if (!r->backward)
        return (link){pixel * axis->stride.value - axis->pad_begin, 0};
    for (int64_t tap = axis->taps.value - 1; tap >= 0; tap--) {
        const int64_t start = pixel + axis->pad_begin - tap * axis->dilation.value;
        if (start % axis->stride.value == 0)
            return (link){start / axis->stride.value, tap};
    }
    return (link){0, -1};
}

static link link_step(const ruler *r) {
    const Axis *axis = r->axis;
    return r->backward
               ? (link){axis->dilation.value / axis->common, -axis->stride.value / axis->common}
               : (link){axis->dilation.value, 1};
}

/* What an axis's tap points to. */
typedef struct lane_map {
    int32_t picks[NNP_MOST_LANES], absent[NNP_MOST_LANES];
} lane_map;

/* Where the axes' taps are written. */
typedef struct shelves {
    nnp_tap *taps;
    lane_map *maps;
    int64_t widest_pick;
} shelves;

/* Lane by lane, with places that count from the unit's period. */
typedef struct unit_lanes {
    int count; /* that are results */
    int64_t periods;
    int64_t pixels[NNP_MOST_LANES], channels[NNP_MOST_LANES];
    link links[NNP_MOST_LANES];
} unit_lanes;

static int32_t key_of(const ruler *r, const unit_lanes *u, int lane) {
    const int64_t input = r->backward
                              ? u->pixels[lane] - u->periods * r->advance * r->axis->stride.value
                              : u->links[lane].source - u->periods * r->advance;
    return (int32_t)((r->in_window ? u->links[lane].tap : input) *
                     index_weight(r->pool, r->in_window, r->a));
}

/* Returns whether any lane has the tap. */
static bool map_tap(const ruler *r, const unit_lanes *u, nnp_tap *tap, lane_map *map) {
    int64_t places[NNP_MOST_LANES] = {0}, least = INT64_MAX;
    int present = 0;
    *map = (lane_map){0};
    *tap = (nnp_tap){.picks = map->picks};
    for (int lane = 0; lane < u->count; lane++) {
        const link to = u->links[lane];
        const bool there = to.tap >= 0 && to.source >= 0 && to.source < r->sources;
        places[lane] = (to.source - u->periods * r->advance) * r->pixel + u->channels[lane];
        least = to.tap >= 0 ? lesser(least, places[lane]) : least;
        map->absent[lane] = -!there;
        tap->keys[lane] = there ? key_of(r, u, lane) : NO_KEY;
        present += there;
    }
    if (present == 0)
        return false;
    for (int lane = 0; lane < u->count; lane++)
        map->picks[lane] = map->absent[lane] ? 0 : (int32_t)(places[lane] - least);
    for (int lane = 1; lane < r->lanes && r->unit == 1; lane++)
        tap->keys[lane] = tap->keys[0];
    tap->offset = least * r->source_pitch;
    tap->absent = present < u->count ? map->absent : NULL;
    return true;
}

static nnp_pattern pattern_of(const ruler *r, int64_t unit, int phase, shelves *room) {
    nnp_pattern pattern = {.taps = room->taps,
                           .lanes = (int)lesser(r->results * r->pixel - unit * r->unit, r->unit)};
    unit_lanes u = {.count = (pattern.lanes - phase + r->phases - 1) / r->phases,
                    .periods = unit / r->period};
    for (int lane = 0; lane < NNP_MOST_LANES; lane++)
        pattern.divisors[lane] = 1;
    for (int lane = 0; lane < u.count; lane++) {
        u.pixels[lane] = unit * r->unit + (int64_t)lane * r->phases + phase;
        u.channels[lane] = take_digit(&u.pixels[lane], plain_divider(r->pixel));
        u.links[lane] = first_link(r, u.pixels[lane]);
        if (r->divisors_vary)
            pattern.divisors[lane] = (float)counted_taps(r->pool, r->a, u.pixels[lane]);
    }
    for (int lane = 1; lane < r->lanes && r->unit == 1; lane++)
        pattern.divisors[lane] = pattern.divisors[0];
    const link step = link_step(r);
    nnp_tap *taps = room->taps;
    int count = 0;
    for (int64_t number = 0; number < r->most_taps; number++) {
        count += map_tap(r, &u, taps + count, room->maps + count);
        for (int lane = 0; lane < u.count; lane++)
            u.links[lane] =
                (link){u.links[lane].source + step.source, u.links[lane].tap + step.tap};
    }
    for (int t = count - 1; t >= 0; t--) {
        for (int lane = 0; lane < u.count; lane++) {
            room->widest_pick = greater(room->widest_pick, taps[t].picks[lane]);
            /* A window of -inf keeps the key that it began with. */
            if (r->finds_keys && room->maps[t].absent[lane] && t + 1 < count)
                taps[t].keys[lane] = taps[t + 1].keys[lane];
        }
    }
    pattern.end = room->taps += count;
    room->maps += count;
    return pattern;
}

static int64_t tap_count(const nnp_pattern *pattern) {
    return pattern->end - pattern->taps;
}

static bool are_alike(const nnp_pattern *a, const nnp_pattern *b) {
    bool alike = tap_count(a) == tap_count(b) && a->lanes == b->lanes;
    for (int lane = 0; lane < NNP_MOST_LANES && alike; lane++)
        alike = a->divisors[lane] == b->divisors[lane];
    for (const nnp_tap *x = a->taps, *y = b->taps; x < a->end && alike; x++, y++)
        alike = x->offset == y->offset && memcmp(x->keys, y->keys, sizeof x->keys) == 0 &&
                memcmp(x->picks, y->picks, sizeof(lane_map)) == 0;
    return alike;
}

/* The units that no border cuts. */
static Range uncut_units(const ruler *r) {
    const Range uncut = nnp_uncut_results(r->axis, r->backward);
    return (Range){ceil_div(uncut.first * r->pixel, r->unit),
                   greater(uncut.end, 0) * r->pixel / r->unit, 1};
}

static int64_t unit_count(const ruler *r) {
    return ceil_div(r->results * r->pixel, r->unit);
}

static int64_t most_kinds(const ruler *r) {
    const Range uncut = uncut_units(r);
    return unit_count(r) - greater(uncut.end - uncut.first - r->period, 0);
}

static void sort_axis(const ruler *r, shelves *room, nnp_sorted_axis *sorted) {
    const int64_t inputs = r->advance * (r->backward ? r->axis->stride.value : 1);
    sorted->units = unit_count(r);
    sorted->period = r->period;
    sorted->uncut = uncut_units(r);
    sorted->unit_results = r->unit * r->result_pitch;
    sorted->from_step = r->advance * r->pixel * r->source_pitch;
    sorted->key_step = r->in_window ? 0 : inputs * index_weight(r->pool, false, r->a);
    for (int64_t first = 0; first < lesser(r->period, sorted->units); first++) {
        nnp_kind *last = NULL;
        for (int64_t unit = first; unit < sorted->units;) {
            const bool uncut = unit >= sorted->uncut.first && unit < sorted->uncut.end;
            nnp_kind *kind = &sorted->kinds[sorted->kind_count];
            kind->unit = unit;
            kind->units = uncut ? ceil_div(sorted->uncut.end - unit, r->period) : 1;
            unit += kind->units * r->period;
            bool alike = last != NULL;
            for (int phase = 0; phase < r->phases; phase++) {
                kind->phases[phase] = pattern_of(r, kind->unit, phase, room);
                alike = alike && are_alike(&last->phases[phase], &kind->phases[phase]);
            }
            if (alike) {
                last->units += kind->units;
            } else {
                last = kind;
                sorted->kind_count++;
            }
        }
    }
}

nnp_reading nnp_reading_of(const nnp_frame *frame) {
    const int64_t stride = frame->pool.axis[AXIS_W].stride.value;
    if (stride == 1 || !nnp_has_lanes_along_rows(frame))
        return NNP_ADJACENT;
    if (stride != 2 || frame->results.of[DIM_CHANNEL] > 1)
        return NNP_PICKED;
    return frame->backward ? NNP_TWO_PHASES : NNP_EVERY_OTHER;
}

int64_t nnp_most_listed_taps(const nnp_frame *frame) {
    enum { FEWEST_LANES = 4 }; /* which make the most kinds */
    int64_t taps = 1;
    for (int a = 0; a < AXES; a++) {
        const ruler r = ruler_of(frame, a, FEWEST_LANES);
        taps = capped_product(taps, capped_product(most_kinds(&r), r.most_taps * r.phases));
    }
    return taps;
}

/* What stands for an average's divisor, or 0. A reciprocal is exact for a power of two, and
 * integers are divided as they are rounded. */
static float fixed_factor(const nnp_frame *frame) {
    const int64_t divisor = frame->pool.divisor;
    return nnp_is_integer(frame->problem->dtype)           ? 1
           : divisor > 0 && (divisor & (divisor - 1)) == 0 ? 1 / (float)divisor
                                                           : 0;
}

static void cross(const nnp_frame *frame, const nnp_pattern *d, const nnp_pattern *h,
                  const nnp_pattern *w, nnp_tap *taps, nnp_pattern *all) {
    all->taps = taps;
    const float fixed = fixed_factor(frame) != 0 ? fixed_factor(frame) : (float)frame->pool.divisor;
    for (int lane = 0; lane < NNP_MOST_LANES; lane++)
        all->divisors[lane] =
            fixed != 0 ? fixed : d->divisors[0] * h->divisors[0] * w->divisors[lane];
    for (const nnp_tap *z = d->taps; z < d->end; z++) {
        for (const nnp_tap *y = h->taps; y < h->end; y++) {
            for (const nnp_tap *x = w->taps; x < w->end; x++) {
                nnp_tap tap = *x;
                tap.offset += z->offset + y->offset;
                for (int lane = 0; lane < NNP_MOST_LANES; lane++)
                    tap.keys[lane] += z->keys[0] + y->keys[0];
                *taps++ = tap;
            }
        }
    }
    all->end = taps;
}

/* Of a pattern, and of any phase that follows it, which ends at that tap. */
static void set_bounds(const nnp_frame *frame, const nnp_patterns *p, const nnp_tap *end,
                       nnp_pattern *pattern) {
    const int64_t read = (int64_t)p->place_lanes *
                         (nnp_reading_of(frame) == NNP_EVERY_OTHER ? 2 : p->picked_vectors);
    const int64_t last =
        frame->results.of[DIM_PLANE] * frame->tensor[SOURCE].stride[DIM_PLANE] - read;
    pattern->least_from = INT64_MIN;
    pattern->most_from = INT64_MAX;
    for (const nnp_tap *tap = pattern->taps; tap < end; tap++) {
        pattern->least_from = greater(pattern->least_from, -tap->offset);
        pattern->most_from = lesser(pattern->most_from, last - tap->offset);
    }
}

static bool cross_axes(const nnp_frame *frame, int lanes, nnp_patterns *p) {
    size_t patterns = (size_t)p->phases, taps = 1;
    for (int a = 0; a < AXES; a++) {
        size_t along = 0;
        for (int k = 0; k < p->axis[a].kind_count; k++) {
            for (int phase = 0; phase < (a == AXIS_W ? p->phases : 1); phase++)
                along += (size_t)tap_count(&p->axis[a].kinds[k].phases[phase]);
        }
        patterns *= (size_t)p->axis[a].kind_count;
        taps *= along;
    }
    nnp_pattern *next = malloc(patterns * sizeof(nnp_pattern) + taps * sizeof(nnp_tap));
    p->memory[1] = p->of_kinds = next;
    if (!next)
        return false;
    nnp_tap *room = (nnp_tap *)(next + patterns);
    const nnp_sorted_axis *d = &p->axis[AXIS_D], *h = &p->axis[AXIS_H], *w = &p->axis[AXIS_W];
    for (const nnp_kind *z = d->kinds; z < d->kinds + d->kind_count; z++) {
        for (const nnp_kind *y = h->kinds; y < h->kinds + h->kind_count; y++) {
            for (const nnp_kind *x = w->kinds; x < w->kinds + w->kind_count; x++) {
                for (int phase = 0; phase < p->phases; phase++) {
                    cross(frame, z->phases, y->phases, &x->phases[phase], room, &next[phase]);
                    room += tap_count(&next[phase]);
                    next[phase].lanes = nnp_has_lanes_along_rows(frame)
                                            ? x->phases[0].lanes
                                            : (int)lesser(frame->results.of[DIM_CHANNEL], lanes);
                }
                set_bounds(frame, p, room, next);
                next += p->phases;
            }
        }
    }
    return true;
}

bool nnp_find_patterns(const nnp_frame *frame, nnp_reading reading, int lanes, nnp_patterns *p) {
    ruler rulers[AXES];
    size_t kinds = 0, taps = 0;
    for (int a = 0; a < AXES; a++) {
        const ruler *r = &rulers[a];
        rulers[a] = ruler_of(frame, a, lanes);
        kinds += (size_t)most_kinds(r);
        taps += (size_t)(most_kinds(r) * r->most_taps * r->phases);
    }
    nnp_kind *next =
        calloc(1, kinds * sizeof(nnp_kind) + taps * (sizeof(nnp_tap) + sizeof(lane_map)));
    *p = (nnp_patterns){.lanes = lanes,
                        .place_lanes = reading == NNP_PAIRS ? 2 * lanes : lanes,
                        .multiplies = fixed_factor(frame) != 0,
                        .phases = rulers[AXIS_W].phases,
                        .memory = {next}};
    if (!next)
        return false;
    shelves room = {.taps = (nnp_tap *)(next + kinds)};
    room.maps = (lane_map *)(room.taps + taps);
    for (int a = 0; a < AXES; a++) {
        p->axis[a].kinds = next;
        sort_axis(&rulers[a], &room, &p->axis[a]);
        next += p->axis[a].kind_count;
    }
    p->picked_vectors = nnp_reading_of(frame) == NNP_PICKED ? (int)room.widest_pick / lanes + 1 : 1;
    return cross_axes(frame, lanes, p);
}
