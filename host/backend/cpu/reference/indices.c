/* Converting and checking indices on the host. */
#include "block.h"
#include "problem/index_layouts.h"

static Numbering numbering_of(const block *b, nnpool_index_layout layout) {
    return nnp_numbering(layout, &b->pool, b->problem->channels);
}

static Place place_of(const block *b, int c, const Coord window[AXES]) {
    return (Place){b->item, b->channel + c, {window[AXIS_D], window[AXIS_H], window[AXIS_W]}};
}

void nnp_cpu_convert(const block *b, const Coord window[AXES]) {
    const Numbering from = numbering_of(b, b->problem->index_layout);
    const Numbering to = numbering_of(b, b->problem->converted_layout);
    for (int c = 0; c < b->channels; c++) {
        const Place place = place_of(b, c, window);
        store_index(b->problem->converted_bytes, b->first[RESULT], offset_of(b, RESULT, c, window),
                    convert_index(&b->pool, &from, &to, &place, index_at(b, c, window)));
    }
}

Finding nnp_cpu_check_window(const block *b, const Coord window[AXES]) {
    const Numbering numbering = numbering_of(b, b->problem->index_layout);
    const bool held = b->problem->converted_layout == NNPOOL_WINDOW_INDICES;
    Finding first = no_finding();
    for (int c = 0; c < b->channels; c++) {
        const Place place = place_of(b, c, window);
        first = earlier_finding(first, check_index(&b->pool, &numbering, held, &place,
                                                   b->problem->channels, index_at(b, c, window)));
    }
    return first;
}
