/* Makes a group of vectors of results from their taps.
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
    return (m.guarded_vector + v) / vectors_per_place(m.form);
}

NNP_INLINE uintptr_t element_of(Making m, const uint32_t *places, int v) {
    return places[place_of(m, v)] +
           (uintptr_t)((m.guarded_vector + v) % vectors_per_place(m.form)) * LANES;
}

/* A tap is read for so many vectors at once. More would not stay in AVX2's registers. */
NNP_INLINE int batch_of(Making m) {
    return m.manner == GUARDED || m.form.reading == NNP_PICKED ? count_of(m) : 2;
}

NNP_INLINE void read_tap(Making m, Tensor t, const uintptr_t *addresses, const nnp_tap *tap,
                         Reals *vectors) {
    const uintptr_t offset = (uintptr_t)tap->offset * bytes_of(t.dtype);
    NNP_UNROLL
    for (int v = 0; v < batch_of(m); v++)
        vectors[v] = load_tap(m.form, t, addresses[v] + offset, tap);
    for (int vector = 1; m.form.reading == NNP_PICKED && vector < m.stencil->picked_vectors;
         vector++)
        pick_further(t, addresses, batch_of(m), tap, vector, vectors);
}

NNP_INLINE Reals divided(Making m, Reals sum) {
    const Reals by = load(m.pattern->divisors, LANES);
    return m.stencil->multiplies ? sum * by : sum / by;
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
    NNP_UNROLL
    for (int first = 0; first < count_of(m); first += batch_of(m)) {
        Reals values[NNP_GROUP_PLACES], indices[NNP_GROUP_PLACES] = {0};
        read_tap(m, source, p->sources + first, tap, values);
        if (m.form.task == NNP_MATCH)
            read_tap(m, given, p->indices + first, tap, indices);
        NNP_UNROLL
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

/* Adding 0 makes -0 what a sum that starts from 0 gives. */
NNP_INLINE void finish_sums(Making m, Reals *sums) {
    if (m.form.task == NNP_AVERAGE && m.stencil->sums_gradients) {
        Reals all = sums[0];
        NNP_UNROLL
        for (int v = 1; v < count_of(m); v++)
            all += sums[v];
        if (NNP_RARELY(saw_nan(watched(no_nan(), all * 0, all))))
            m.stencil->may_overflow = true;
    }
    if (m.form.task == NNP_AVERAGE || (m.form.task == NNP_MATCH && m.stencil->sums_gradients)) {
        NNP_UNROLL
        for (int v = 0; v < count_of(m); v++)
            sums[v] = m.form.task == NNP_AVERAGE ? divided(m, sums[v] + 0) : sums[v] + 0;
    }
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
    NNP_UNROLL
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
    NNP_UNROLL
    for (int v = 0; v < count_of(m); v++) {
        p->values[v] = in_other_order(m.form, p->values[v]);
        p->keys[v] = (Positions)in_other_order(m.form, (Reals)(p->keys[v] + key_of(m, group, v)));
    }
}

NNP_INLINE void put_vectors(Making m, Real *to, const nnp_group *group, const Reals *vectors,
                            int lanes) {
    if (m.form.reading != NNP_PAIRS && lanes < LANES) {
        NNP_UNROLL
        for (int v = 0; v < count_of(m); v++)
            store_first(to + element_of(m, group->to, v), vectors[v], lanes);
        return;
    }
    NNP_UNROLL
    for (int v = 0; v < count_of(m); v++)
        store(to + element_of(m, group->to, v), vectors[v], LANES);
}

NNP_INLINE void put_phases(Making m, const nnp_group *group, Reals *even, Reals *odd) {
    finish_sums(m, even);
    finish_sums(m, odd);
    NNP_UNROLL
    for (int v = 0; v < count_of(m); v++)
        interleave(&even[v], &odd[v]);
    if (m.form.dtype == NNPOOL_F32 && m.stencil->streams) {
        NNP_UNROLL
        for (int v = 0; v < count_of(m); v++) {
            stream_vector(m.results + element_of(m, group->to, v), even[v]);
            stream_vector(m.results + element_of(m, group->to, v) + LANES, odd[v]);
        }
        return;
    }
    put_vectors(m, m.results, group, even, m.pattern->lanes);
    if (m.pattern->lanes > LANES)
        put_vectors(m, m.results + LANES, group, odd, m.pattern->lanes - LANES);
}

NNP_INLINE void put_results(Making m, const nnp_group *group, Partial *p) {
    const bool may_stream = (m.form.reading == NNP_ADJACENT || m.form.reading == NNP_PAIRS) &&
                            m.form.dtype == NNPOOL_F32;
    finish_sums(m, p->values);
    if (may_stream && m.stencil->streams) {
        NNP_UNROLL
        for (int v = 0; v < count_of(m); v++)
            stream_vector(m.results + element_of(m, group->to, v), p->values[v]);
    } else {
        put_vectors(m, m.results, group, p->values, m.pattern->lanes);
    }
    if (m.form.task == NNP_HIGHEST_AND_KEY) {
        NNP_UNROLL
        for (int v = 0; v < count_of(m); v++)
            p->values[v] = (Reals)p->keys[v];
        put_vectors(m, (Real *)m.stencil->keys, group, p->values, m.pattern->lanes);
    }
}

NNP_INLINE bool gives_up(Making m, const Partial *p) {
    return m.manner == HASTY && finds_highest(m.form) && NNP_RARELY(saw_nan(p->watch));
}

/* Returns false if it gave up, and wrote nothing. */
NNP_INLINE bool make_group(Making m, const nnp_group *group) {
    Partial p, odd;
    join_taps(m, group, &p);
    if (gives_up(m, &p))
        return false;
    if (m.form.reading == NNP_TWO_PHASES) {
        Making next = m;
        next.pattern++;
        join_taps(next, group, &odd);
        put_phases(m, group, p.values, odd.values);
    } else {
        put_results(m, group, &p);
    }
    return true;
}

#endif
