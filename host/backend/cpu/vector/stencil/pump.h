/* Moves a little memory with each group. A long burst would only make the kernel wait for it. */
#ifndef NNP_CPU_STENCIL_PUMP_H
#define NNP_CPU_STENCIL_PUMP_H

#include "groups.h"

NNP_INLINE void drain_a_little(nnp_drain *drain, int bytes) {
    char *to = drain->to;
    const char *from = drain->from;
    if ((uintptr_t)to + (uintptr_t)bytes > (uintptr_t)drain->end)
        return;
    drain->to = to + bytes;
    drain->from = from + bytes;
    UNROLL_FULLY
    for (int at = 0; at < bytes; at += VECTOR_BYTES)
        stream_vector(to + at, (Reals)load_integers(from + at));
}

NNP_INLINE void work_pump(Form form, nnp_pump *pump) {
    uintptr_t line = pump->fetched.first;
    const uintptr_t end = pump->fetched.first = line + pump->pace;
    do
        NNP_PREFETCH(line);
    while ((line += NNP_CACHE_LINE) < end);
    if (NNP_RARELY(end >= pump->fetched.end)) {
        const bool more = pump->next < pump->last;
        pump->fetched = more ? *pump->next++ : (nnp_bytes){(uintptr_t)pump, UINTPTR_MAX};
        pump->pace = more ? pump->pace : 0;
    }
    const int each = nnp_packs_results(form)          ? 1
                     : form.reading == NNP_TWO_PHASES ? 2
                                                      : vectors_per_place(form);
    drain_a_little(&pump->drains[0], NNP_GROUP_PLACES * VECTOR_BYTES * each);
    if (form.task == NNP_HIGHEST_AND_KEY)
        drain_a_little(&pump->drains[1], NNP_GROUP_PLACES * VECTOR_BYTES);
}

#endif
