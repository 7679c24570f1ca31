/* Joins the taps of a group of vectors.
 *
 * A maximum is first found in haste: values are taken for numbers, and only watched for one that is
 * not. Such a value makes the group give up, to be made again with more care. */
#ifndef NNP_CPU_STENCIL_GROUPS_H
#define NNP_CPU_STENCIL_GROUPS_H

#include "taps.h"

typedef enum Manner {
    HASTY,
    CAREFUL, /* with NaN */
    GUARDED  /* also with the tensors' ends */
} Manner;

/* What stays the same through a patch. Its first three members are constants. */
typedef struct Making {
    Form form;
    Manner manner;
    nnp_stencil *stencil;
    const nnp_pattern *pattern;
    uintptr_t source, indices; /* what groups count from */
    Real *results;
    int guarded_vector; /* such a group is made one vector at a time */
} Making;

typedef struct Partial {
    uintptr_t sources[MOST_VECTORS], indices[MOST_VECTORS];
    Reals values[MOST_VECTORS];
    Positions keys[MOST_VECTORS]; /* of the maxima, or what the taps' are compared with */
    Watch watch;
} Partial;

NNP_INLINE Making making_of(Form form, Manner manner, nnp_stencil *s, const nnp_pattern *pattern) {
    return (Making){.form = form,
                    .manner = manner,
                    .stencil = s,
                    .pattern = pattern,
                    .source = s->source.first + (uintptr_t)s->from * bytes_of(form.dtype),
                    .indices = s->indices.first + (uintptr_t)s->from * bytes_of(form.index_dtype),
                    .results = s->results};
}

NNP_INLINE bool finds_highest(Form form) {
    return form.task == NNP_HIGHEST || form.task == NNP_HIGHEST_AND_KEY;
}

NNP_INLINE int vectors_per_place(Form form) {
    return form.reading == NNP_PAIRS ? 2 : 1;
}

NNP_INLINE int count_of(Making m) {
    return m.manner == GUARDED ? 1 : NNP_GROUP_PLACES * vectors_per_place(m.form);
}

/* Of the vector with that number among those that are made. */
NNP_INLINE int place_of(Making m, int v) {
    return m.guarded_vector + v / vectors_per_place(m.form);
}

NNP_INLINE uintptr_t element_of(Making m, const uint32_t *places, int v) {
    return places[place_of(m, v)] + (uintptr_t)(v % vectors_per_place(m.form)) * LANES;
}

/* A tap is read for so many vectors at once. More would not stay in AVX2's registers. */
NNP_INLINE int batch_of(Making m) {
    return m.manner == GUARDED || m.form.reading == NNP_PICKED ? count_of(m) : 2;
}

NNP_INLINE void keep_highest(Making m, Reals value, Positions key, Reals *highest,
                             Positions *its_key) {
    if (m.form.task == NNP_HIGHEST_AND_KEY)
        *its_key =
            (Positions)choose(m.manner == HASTY ? exceeds(value, *highest) : beats(value, *highest),
                              (Reals)key, (Reals)*its_key);
    *highest = m.manner == HASTY ? higher(value, *highest) : maximum(value, *highest);
}

/* Gives the lanes that lack a tap a value that changes nothing. In haste, NaN is such a one. */
NNP_INLINE Reals without_absent(Making m, const nnp_tap *tap, bool is_first, Reals value) {
    const Positions absent = load_map(m.form, tap->absent);
    if (finds_highest(m.form) && m.manner == HASTY && !is_first)
        return (Reals)((Positions)value | absent);
    return where(absent, all_reals(finds_highest(m.form) ? -INFINITY : 0), value);
}

NNP_INLINE void join_value(Making m, Reals value, Reals index, Positions key, bool is_first,
                           Reals *so_far, Positions *its_key) {
    if (m.form.task == NNP_MATCH) {
        const Positions own = m.form.index_dtype == NNPOOL_U8 ? key : key + *its_key;
        value = (Reals)((Positions)value & ((Positions)index == own));
    } else if (m.form.task == NNP_FOLLOW) {
        value = (Reals)((Positions)value & (*its_key == key));
    }
    if (is_first) {
        *so_far = value;
        *its_key = finds_highest(m.form) ? key : *its_key;
    } else if (finds_highest(m.form)) {
        keep_highest(m, value, key, so_far, its_key);
    } else if (m.form.task == NNP_FOLLOW) {
        *so_far = (Reals)((Positions)*so_far | (Positions)value);
    } else {
        *so_far += value;
    }
}

NNP_INLINE void join_lanes(Making m, const nnp_tap *tap, bool is_first, bool is_cut, Partial *p) {
    const bool guards = m.manner == GUARDED;
    const Tensor source = {m.form.dtype, false, guards ? &m.stencil->source : NULL};
    const Tensor given = {m.form.index_dtype, true, guards ? &m.stencil->indices : NULL};
    const Positions key = load_map(m.form, tap->keys);
    const int span = m.stencil->picked_vectors;
    UNROLL_FULLY
    for (int first = 0; first < count_of(m); first += batch_of(m)) {
        Reals values[NNP_GROUP_PLACES], indices[NNP_GROUP_PLACES] = {0};
        load_tap(m.form, source, p->sources + first, batch_of(m), tap, span, values);
        if (m.form.task == NNP_MATCH)
            load_tap(m.form, given, p->indices + first, batch_of(m), tap, span, indices);
        UNROLL_FULLY
        for (int v = 0; v < batch_of(m); v++) {
            if (finds_highest(m.form) && m.manner == HASTY && v % 2 == 0 &&
                m.form.dtype != NNPOOL_U8)
                p->watch = watched(p->watch, values[v], values[v + 1]);
            if (is_cut)
                values[v] = without_absent(m, tap, is_first, values[v]);
            join_value(m, values[v], indices[v], key, is_first, &p->values[first + v],
                       &p->keys[first + v]);
        }
    }
}

/* No window index is the key of a lane that lacks the tap, so those need no mask. */
NNP_INLINE void join_tap(Making m, const nnp_tap *tap, bool is_first, Partial *p) {
    if (m.form.reading != NNP_PAIRS && m.form.index_dtype != NNPOOL_U8 && tap->absent)
        join_lanes(m, tap, is_first, true, p);
    else
        join_lanes(m, tap, is_first, false, p);
}

NNP_INLINE Positions followed_indices(Making m, uintptr_t place) {
    const nnp_bytes *all = &m.stencil->indices;
    const uintptr_t address = all->first + (uintptr_t)m.stencil->to + place;
    const Reals indices = NNP_RARELY(address + LANES > all->end)
                              ? load_adjacent((Tensor){NNPOOL_U8, true, all}, address)
                              : load_adjacent((Tensor){NNPOOL_U8, true, NULL}, address);
    return (Positions)in_other_order(m.form, indices);
}

NNP_INLINE Positions key_of(Making m, const nnp_group *group, int v) {
    return all_positions(m.stencil->key + group->key[place_of(m, v)]);
}

NNP_INLINE void join_taps(Making m, const nnp_group *group, Partial *p) {
    p->watch = no_nan();
    UNROLL_FULLY
    for (int v = 0; v < count_of(m); v++) {
        p->values[v] = (Reals){0};
        p->sources[v] = m.source + element_of(m, group->from, v) * bytes_of(m.form.dtype);
        p->indices[v] = m.indices + element_of(m, group->from, v) * bytes_of(m.form.index_dtype);
        p->keys[v] = m.form.task == NNP_FOLLOW ? followed_indices(m, element_of(m, group->to, v))
                                               : key_of(m, group, v);
    }
    const nnp_tap *tap = m.pattern->taps, *end = m.pattern->end;
    if (!NNP_RARELY(tap == end))
        join_tap(m, tap++, true, p);
    for (; tap < end; tap++)
        join_tap(m, tap, false, p);
    UNROLL_FULLY
    for (int v = 0; v < count_of(m); v++) {
        p->values[v] = in_other_order(m.form, p->values[v]);
        p->keys[v] = (Positions)in_other_order(m.form, (Reals)(p->keys[v] + key_of(m, group, v)));
    }
}

#endif
