#include "pitched.h"

enum { VECTOR_BYTES = 16 };

/* Rows, depths and rasters. A run that takes in the first n of these has RunLayout.spans = n. */
enum { LEVELS = SPANS_BOX };

/* One tensor's part of the largest box. Lengths are in elements. */
typedef struct part {
    int tensor;
    int64_t row_length;
    int64_t count[LEVELS];
    int64_t far[LEVELS];
    int64_t near[LEVELS];
    bool inner_whole[LEVELS]; /* no box is cut along an axis within this level */
} part;

static part part_of(const nnp_planning *p, int tensor, const nnp_pitched_box *box) {
    const Pitches pitches = nnp_pitches_of(p, tensor);
    return (part){.tensor = tensor,
                  .row_length = box->count[AXIS_W] * p->rasters.channels,
                  .count = {box->count[AXIS_H], box->count[AXIS_D], box->rasters},
                  .far = {pitches.row, pitches.depth, pitches.raster},
                  .inner_whole = {box->cut_axis <= AXIS_H, box->cut_axis <= AXIS_D, true}};
}

/* Whether a run of some length may go on through a level. One that is written takes in neither a
 * gap nor another box's results. One that is read takes in a gap that is little longer than the
 * room between separate runs, or small beside the run. */
static bool may_go_on(const nnp_planning *p, const part *t, int level, int64_t length) {
    enum { RUN_PER_GAP = 8 };
    const int64_t gap = t->far[level] - length;
    if (nnp_is_written(p->problem, t->tensor))
        return gap == 0 && t->inner_whole[level];
    return gap * nnp_element_bytes(p->problem, t->tensor) <= VECTOR_BYTES + SECTOR_BYTES ||
           gap <= length / RUN_PER_GAP;
}

/* The least step past so many values that keeps the next run's misalignment. A source's runs are
 * widened, so they share no vector, and for asynchronous copies keep their place in a sector. */
static int64_t step_apart(const nnp_planning *p, const part *t, int level, int64_t length) {
    const int bytes = nnp_element_bytes(p->problem, t->tensor);
    const int64_t modulus = (t->tensor == SOURCE ? SECTOR_BYTES : VECTOR_BYTES) / bytes;
    const int64_t least = length + (t->tensor == SOURCE ? VECTOR_BYTES / bytes - 1 : 0);
    return least + ((t->far[level] - least) % modulus + modulus) % modulus;
}

/* Sets the steps in local memory, and returns the elements that the values take there. */
static int64_t place_values(const nnp_planning *p, part *values) {
    int64_t length = values->row_length;
    bool one_run = true;
    for (int level = 0; level < LEVELS; level++) {
        const bool single = values->count[level] == 1;
        one_run = one_run && (single || may_go_on(p, values, level, length));
        values->near[level] = single    ? length
                              : one_run ? values->far[level]
                                        : step_apart(p, values, level, length);
        length += (values->count[level] - 1) * values->near[level];
    }
    return length;
}

/* Finding a run costs as much as copying several vectors, so a worker takes a few, unless that
 * leaves the group idle. Two workers fill a sector. */
static int crew_log2(int64_t vectors, int64_t runs, int64_t group_size) {
    enum { VECTORS_EACH = 3, FEWEST = SECTOR_BYTES / VECTOR_BYTES };
    const int64_t wanted = greater(vectors / VECTORS_EACH, lesser(group_size / runs, vectors));
    return nnp_floor_log2(greater(lesser(wanted, group_size), FEWEST));
}

static RunLayout runs_of(const nnp_planning *p, const part *t, int64_t group_size) {
    int64_t length = t->row_length;
    int spans = SPANS_ROW;
    for (; spans < LEVELS; spans++) {
        if (t->count[spans] > 1 &&
            (t->near[spans] != t->far[spans] || !may_go_on(p, t, spans, length)))
            break;
        length += (t->count[spans] - 1) * t->far[spans];
    }
    const int components = VECTOR_BYTES / nnp_element_bytes(p->problem, t->tensor);
    int64_t runs = 1;
    for (int level = spans; level < LEVELS; level++)
        runs *= t->count[level];
    return (RunLayout){.spans = spans,
                       .crew_log2 = crew_log2(ceil_div(length, components), runs, group_size),
                       .per_depth = divider_of(spans < SPANS_DEPTH ? t->count[SPANS_ROW] : 1),
                       .depths = divider_of(spans < SPANS_RASTER ? t->count[SPANS_DEPTH] : 1)};
}

int64_t nnp_lay_out_pitched(const nnp_planning *p, int tensor, const nnp_pitched_box *box,
                            StagedParams *params) {
    part values = part_of(p, tensor, box);
    const int64_t elements = place_values(p, &values);
    params->pitches[tensor] = nnp_pitches_of(p, tensor);
    params->runs[tensor] = runs_of(p, &values, box->group_size);
    if (p->problem->index_bytes && !nnp_is_input_shaped(p->problem->flow, tensor)) {
        part indices = part_of(p, INDICES, box);
        memcpy(indices.near, values.near, sizeof values.near);
        params->pitches[INDICES] = nnp_pitches_of(p, INDICES);
        params->runs[INDICES] = runs_of(p, &indices, box->group_size);
    }
    const int64_t unit = stage_unit(nnp_element_bytes(p->problem, tensor));
    *(tensor == SOURCE ? &params->source : &params->result) =
        (StageLayout){.row_step = values.near[SPANS_ROW] * unit,
                      .depth_step = values.near[SPANS_DEPTH] * unit,
                      .raster_step = values.near[SPANS_RASTER] * unit};
    return elements;
}
