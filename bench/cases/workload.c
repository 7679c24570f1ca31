/* One workload from its fields, whether a file's row or the flags gave them. */
#include "workload.h"

#include "cli/parse.h"
#include "system/system.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Keeps every byte count of a cell far from overflow. */
#define MAX_ELEMENTS ((int64_t)1 << 48)

const char *const bench_column_names[] = {"name", "op",       "shape", "kernel", "stride",
                                          "pad",  "dilation", "ceil",  "out",    "divisor",
                                          "p",    "note",     NULL};

const char *const bench_op_names[] = {"max",    "avg", "adaptive_max", "adaptive_avg",
                                      "unpool", "lp",  "adaptive_lp",  "fractional_max",
                                      "min",    NULL};

static const struct {
    nnpool_op op;
    nnpool_windows windows;
} meanings[BENCH_OPS] = {[BENCH_MAX] = {NNPOOL_MAX, NNPOOL_SLIDING},
                         [BENCH_AVG] = {NNPOOL_AVG, NNPOOL_SLIDING},
                         [BENCH_ADAPTIVE_MAX] = {NNPOOL_MAX, NNPOOL_ADAPTIVE},
                         [BENCH_ADAPTIVE_AVG] = {NNPOOL_AVG, NNPOOL_ADAPTIVE},
                         [BENCH_UNPOOL] = {NNPOOL_MAX, NNPOOL_SLIDING},
                         [BENCH_LP] = {NNPOOL_LP, NNPOOL_SLIDING},
                         [BENCH_ADAPTIVE_LP] = {NNPOOL_LP, NNPOOL_ADAPTIVE},
                         [BENCH_FRACTIONAL_MAX] = {NNPOOL_MAX, NNPOOL_FRACTIONAL},
                         [BENCH_MIN] = {NNPOOL_MIN, NNPOOL_SLIDING}};

static bool is_given(const char *field) {
    return field && field[0] && strcmp(field, "-") != 0;
}

static nnpool_status require(const char *const *fields, bench_column column) {
    if (is_given(fields[column]))
        return NNPOOL_OK;
    return NNP_FAIL(NNPOOL_INVALID, "%s is missing", bench_column_names[column]);
}

/* Reads "3x3" and returns how many numbers it held, or 0 if it is malformed. With `ends`, each may
 * be "begin:end"; without, none may be 0. A lone "3.0" is 3: pandas writes a column with gaps so.
 */
static int scan_axes(const char *text, int64_t *values, int64_t *ends) {
    for (int count = 0; count < NNPOOL_MAX_RANK; count++) {
        if (!bench_scan_number(&text, INT32_MAX, &values[count]) || (!ends && values[count] == 0))
            return 0;
        if (ends)
            ends[count] = values[count];
        if (ends && *text == ':') {
            text++;
            if (!bench_scan_number(&text, INT32_MAX, &ends[count]))
                return 0;
        }
        if (*text == '\0' || (count == 0 && strcmp(text, ".0") == 0))
            return count + 1;
        if (tolower((unsigned char)*text++) != 'x')
            return 0;
    }
    return 0;
}

static bool is_too_large(const int64_t *shape, int rank) {
    int64_t room = MAX_ELEMENTS;
    for (int axis = 0; axis < rank; axis++)
        room /= shape[axis];
    return room == 0;
}

static nnpool_status parse_shape(const char *text, bench_workload *workload) {
    const int rank = scan_axes(text, workload->shape, NULL);
    if (rank < 3)
        return NNP_FAIL(NNPOOL_INVALID,
                        "shape \"%s\" is not N, C and 1 to 3 spatial sizes, each from 1 to 2^31-1, "
                        "as in 8x64x56x56",
                        text);
    workload->pool.dims = rank - 2;
    NNP_REQUIRE(!is_too_large(workload->shape, rank), "shape \"%s\" has more than 2^48 elements",
                text);
    return NNPOOL_OK;
}

/* A column with a number per spatial axis, or one for them all. */
static nnpool_status parse_axes(const char *const *fields, bench_column column, int dims,
                                int64_t *values, int64_t *ends) {
    const char *name = bench_column_names[column], *text = fields[column];
    if (!is_given(text))
        return NNPOOL_OK;
    int64_t given[NNPOOL_MAX_RANK], given_ends[NNPOOL_MAX_RANK];
    const int count = scan_axes(text, given, ends ? given_ends : NULL);
    if (count == 0)
        return NNP_FAIL(NNPOOL_INVALID, "%s \"%s\" is not %s", name, text,
                        ends ? "same_upper, same_lower or whole numbers as in 1x1 or 0:1x0:1"
                             : "whole numbers from 1 to 2^31-1, as in 3 or 3x3");
    if (count != 1 && count != dims)
        return NNP_FAIL(NNPOOL_INVALID, "%s \"%s\" has %d axes, but the shape has %d spatial", name,
                        text, count, dims);
    for (int axis = 0; axis < dims; axis++) {
        values[axis] = given[count == 1 ? 0 : axis];
        if (ends)
            ends[axis] = given_ends[count == 1 ? 0 : axis];
    }
    return NNPOOL_OK;
}

static nnpool_status parse_pad(const char *const *fields, nnpool_desc *pool) {
    const char *text = is_given(fields[BENCH_PAD]) ? fields[BENCH_PAD] : "";
    if (bench_equal_but_for_case(text, "same_upper"))
        pool->padding = NNPOOL_PAD_SAME_UPPER;
    else if (bench_equal_but_for_case(text, "same_lower"))
        pool->padding = NNPOOL_PAD_SAME_LOWER;
    else
        return parse_axes(fields, BENCH_PAD, pool->dims, pool->pad_begin, pool->pad_end);
    return NNPOOL_OK;
}

static nnpool_status parse_modes(const char *const *fields, nnpool_desc *pool) {
    static const char *const booleans[] = {"0", "1", "false", "true", "0.0", "1.0", NULL};
    static const char *const divisors[] = {"padding", "input", NULL};
    int boolean = 0, divisor = 0;
    if (is_given(fields[BENCH_CEIL]))
        NNP_TRY(bench_choose("ceil", fields[BENCH_CEIL], booleans, &boolean));
    if (is_given(fields[BENCH_DIVISOR]))
        NNP_TRY(bench_choose("divisor", fields[BENCH_DIVISOR], divisors, &divisor));
    pool->ceil_mode = boolean % 2;
    pool->divisor = divisor ? NNPOOL_COUNT_INPUT : NNPOOL_COUNT_PADDING;
    return NNPOOL_OK;
}

static nnpool_status parse_p(const char *const *fields, nnpool_desc *pool) {
    const char *text = fields[BENCH_P];
    if (!is_given(text))
        return pool->op == NNPOOL_LP ? require(fields, BENCH_P) : NNPOOL_OK;
    char *end = NULL;
    pool->p = strtod(text, &end);
    NNP_REQUIRE(*end == '\0' && pool->p > 0,
                "p \"%s\" is not inf or a number above 0, as in 2 or 2.5", text);
    return NNPOOL_OK;
}

/* The library judges the geometry, and refuses fields that do not apply to the operator. */
static nnpool_status check_geometry(const bench_workload *workload) {
    nnpool_tensor x = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = workload->pool.dims + 2), y = x;
    memcpy(x.shape, workload->shape, sizeof x.shape);
    NNP_TRY(nnpool_output_shape(&workload->pool, &x, &y));
    NNP_REQUIRE(!is_too_large(y.shape, y.rank), "the output has more than 2^48 elements");
    return NNPOOL_OK;
}

nnpool_status bench_parse_workload(const char *const fields[BENCH_COLUMNS],
                                   bench_workload *workload) {
    NNP_TRY(require(fields, BENCH_OP));
    NNP_TRY(require(fields, BENCH_SHAPE));
    NNP_TRY(require(fields, BENCH_NAME));
    int op = 0;
    NNP_TRY(bench_choose("op", fields[BENCH_OP], bench_op_names, &op));
    *workload = (bench_workload){
        .pool = NNPOOL_DESC(.op = meanings[op].op, .windows = meanings[op].windows),
        .unpool = op == BENCH_UNPOOL};

    const size_t length = strlen(fields[BENCH_NAME]);
    if (length >= sizeof workload->name)
        return NNP_FAIL(NNPOOL_INVALID, "name \"%s\" is longer than %zu bytes", fields[BENCH_NAME],
                        sizeof workload->name - 1);
    memcpy(workload->name, fields[BENCH_NAME], length + 1);

    nnpool_desc *pool = &workload->pool;
    NNP_TRY(parse_shape(fields[BENCH_SHAPE], workload));
    if (pool->windows != NNPOOL_ADAPTIVE)
        NNP_TRY(require(fields, BENCH_KERNEL));
    if (pool->windows != NNPOOL_SLIDING)
        NNP_TRY(require(fields, BENCH_OUT));
    NNP_TRY(parse_axes(fields, BENCH_KERNEL, pool->dims, pool->kernel, NULL));
    NNP_TRY(parse_axes(fields, BENCH_STRIDE, pool->dims, pool->stride, NULL));
    NNP_TRY(parse_axes(fields, BENCH_DILATION, pool->dims, pool->dilation, NULL));
    NNP_TRY(parse_axes(fields, BENCH_OUT, pool->dims, pool->output, NULL));
    NNP_TRY(parse_pad(fields, pool));
    NNP_TRY(parse_modes(fields, pool));
    NNP_TRY(parse_p(fields, pool));
    return check_geometry(workload);
}
