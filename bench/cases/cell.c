#include "cell.h"

#include "cli/parse.h"
#include "system/system.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const bench_dtype_names[] = {"f32",   "f16",    "bf16",  "f64",   "int8", "uint8",
                                         "int16", "uint16", "int32", "int64", NULL};
const nnpool_dtype bench_dtypes[] = {NNPOOL_F32, NNPOOL_F16, NNPOOL_BF16, NNPOOL_F64, NNPOOL_I8,
                                     NNPOOL_U8,  NNPOOL_I16, NNPOOL_U16,  NNPOOL_I32, NNPOOL_I64};
const char *const bench_layout_names[] = {"first", "last", NULL};
const char *const bench_pass_names[] = {
    "infer",           "train",   "backward",      "double-backward",
    "backward-from-x", "convert", "check-indices", NULL};
const char *const bench_data_names[] = {"random", "ties", "special", NULL};
const char *const bench_indices_names[] = {"int64",       "int32",
                                           "window",      "window16",
                                           "tensor",      "tensor-column-major",
                                           "interleaved", "interleaved-batch",
                                           NULL};
const nnpool_index_layout bench_index_layouts[] = {
    NNPOOL_PLANE_INDICES,       NNPOOL_PLANE_INDICES,
    NNPOOL_WINDOW_INDICES,      NNPOOL_WINDOW_INDICES,
    NNPOOL_TENSOR_INDICES,      NNPOOL_TENSOR_COLUMN_MAJOR_INDICES,
    NNPOOL_INTERLEAVED_INDICES, NNPOOL_INTERLEAVED_BATCH_INDICES};

enum {
    DTYPES = BENCH_COUNT(bench_dtypes),
    LAYOUTS = BENCH_COUNT(bench_layout_names) - 1,
    PASSES = BENCH_COUNT(bench_pass_names) - 1
};

/* Whether nnpool has the cell's pass for its operator and type. */
static bool cell_exists(const bench_cell *cell) {
    const nnpool_op op = cell->workload->pool.op;
    const bench_pass pass = cell->pass;
    const bool takes_integers =
        nnp_is_extreme(op) || (op == NNPOOL_AVG && nnpool_dtype_size(cell->dtype) <= 2);
    if (nnp_is_integer(cell->dtype) && (!takes_integers || pass > BENCH_TRAIN))
        return false;
    if (pass == BENCH_INFER || pass == BENCH_BACKWARD)
        return true;
    if (cell->workload->unpool)
        return pass == BENCH_CHECK_INDICES;
    return nnp_is_extreme(op) || (op == NNPOOL_AVG && pass == BENCH_DOUBLE_BACKWARD);
}

static nnpool_status mark_matches(const bench_workloads *workloads, char *patterns, bool *marks) {
    for (const char *pattern; (pattern = bench_next_field(&patterns, ','));) {
        bool found = false;
        for (size_t i = 0; i < workloads->count; i++)
            if (bench_name_matches(pattern, workloads->items[i].name))
                found = marks[i] = true;
        if (!found)
            return NNP_FAIL(NNPOOL_INVALID, "no workload's name matches \"%s\"", pattern);
    }
    return NNPOOL_OK;
}

static void add_cells(const bench_workload *workload, const bench_filter *filter,
                      const bench_form *form, bench_cells *cells) {
    for (int dtype = 0; dtype < DTYPES; dtype++)
        for (int layout = 0; layout < LAYOUTS; layout++)
            for (int pass = 0; pass < PASSES; pass++) {
                const bench_cell cell = {workload, bench_dtypes[dtype], (nnpool_layout)layout,
                                         (bench_pass)pass, *form};
                if (filter->dtypes & 1u << dtype && filter->layouts & 1u << layout &&
                    filter->passes & 1u << pass && cell_exists(&cell))
                    cells->items[cells->count++] = cell;
            }
}

nnpool_status bench_select_cells(const bench_workloads *workloads, const bench_filter *filter,
                                 const bench_form *form, bench_cells *cells) {
    *cells =
        (bench_cells){calloc(workloads->count, sizeof(bench_cell[DTYPES][LAYOUTS][PASSES])), 0};
    char *patterns = strdup(filter->names ? filter->names : "*");
    bool *marks = calloc(workloads->count, sizeof *marks);
    nnpool_status status = NNPOOL_OK;
    if (cells->items && patterns && marks) {
        status = mark_matches(workloads, patterns, marks);
        for (size_t i = 0; i < workloads->count; i++)
            if (marks[i])
                add_cells(&workloads->items[i], filter, form, cells);
    } else {
        status = NNP_FAIL_NO_MEMORY("the cells");
    }
    if (status == NNPOOL_OK && cells->count == 0)
        status =
            NNP_FAIL(NNPOOL_INVALID,
                     "the selected workloads have none of those passes in those types: only max "
                     "and min have train, backward-from-x and convert; only they and unpool have "
                     "check-indices; lp and unpool have no double-backward; integers are for infer "
                     "and train, not for lp, and for avg only up to 16 bits");
    free(marks);
    free(patterns);
    if (status != NNPOOL_OK) {
        free(cells->items);
        *cells = (bench_cells){0};
    }
    return status;
}

bench_label bench_cell_label(const bench_cell *cell) {
    bench_label label;
    snprintf(label.text, sizeof label.text, "%s %s %s %s", cell->workload->name,
             nnpool_dtype_name(cell->dtype), bench_layout_names[cell->layout],
             bench_pass_names[cell->pass]);
    return label;
}

bool bench_is_dense(const bench_form *form) {
    return !form->offset && !form->channels_before && !form->channels_after && !form->crop &&
           !form->mixed_layouts;
}

bench_label bench_view_label(const bench_form *form) {
    if (bench_is_dense(form))
        return (bench_label){"dense"};
    char offset[32] = "", slice[52] = "", crop[32] = "";
    if (form->offset)
        snprintf(offset, sizeof offset, "offset=%" PRId64 "+", form->offset);
    if (form->channels_before || form->channels_after)
        snprintf(slice, sizeof slice, "slice=%" PRId64 ":%" PRId64 "+", form->channels_before,
                 form->channels_after);
    if (form->crop)
        snprintf(crop, sizeof crop, "crop=%" PRId64 "+", form->crop);
    bench_label label;
    snprintf(label.text, sizeof label.text, "%s%s%s%s", offset, slice, crop,
             form->mixed_layouts ? "mixed+" : "");
    *strrchr(label.text, '+') = '\0';
    return label;
}
