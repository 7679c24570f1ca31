#include "desc.h"

#include "base/error.h"
#include "problem/index_layouts.h"
#include "problem/types.h"
#include "problem/window_rules.h"
#include "sized.h"

#include <inttypes.h>
#include <stdbool.h>

/* `unused` is why the field must be zero, or NULL if it applies. */
static nnpool_status check_per_axis(const char *name, const int64_t *values, int dims,
                                    int64_t least, const char *unused) {
    for (int i = 0; i < NNPOOL_MAX_DIMS; i++) {
        if (i >= dims)
            NNP_REQUIRE(values[i] == 0, "%s[%d] = %" PRId64 " must be 0: dims is %d", name, i,
                        values[i], dims);
        else if (unused)
            NNP_REQUIRE(values[i] == 0, "%s[%d] = %" PRId64 " must be 0: %s", name, i, values[i],
                        unused);
        else
            NNP_REQUIRE(values[i] >= least && values[i] < NNP_SIZE_LIMIT,
                        "%s[%d] = %" PRId64 " must be at least %" PRId64 " and below 2^31", name, i,
                        values[i], least);
    }
    return NNPOOL_OK;
}

static nnpool_status check_choices(const nnpool_desc *desc) {
    NNP_REQUIRE(desc->op >= NNPOOL_MAX && desc->op <= NNPOOL_MIN,
                "op = %d must be NNPOOL_MAX, NNPOOL_MIN, NNPOOL_AVG or NNPOOL_LP", (int)desc->op);
    NNP_REQUIRE(desc->dims >= 1 && desc->dims <= NNPOOL_MAX_DIMS, "dims = %d must be 1, 2 or 3",
                desc->dims);
    NNP_REQUIRE((unsigned)desc->windows <= NNPOOL_FRACTIONAL, "windows = %d is no nnpool_windows",
                (int)desc->windows);
    NNP_REQUIRE(nnp_is_index_layout(desc->index_layout),
                "index_layout = %d is no nnpool_index_layout", (int)desc->index_layout);
    NNP_REQUIRE((unsigned)desc->padding <= NNPOOL_PAD_SAME_LOWER,
                "padding = %d is no nnpool_padding", (int)desc->padding);
    NNP_REQUIRE((unsigned)desc->divisor <= NNPOOL_COUNT_INPUT, "divisor = %d is no nnpool_divisor",
                (int)desc->divisor);
    NNP_REQUIRE(desc->windows != NNPOOL_FRACTIONAL || nnp_is_extreme(desc->op),
                "op = %d must be NNPOOL_MAX or NNPOOL_MIN for fractional windows", (int)desc->op);
    if (desc->op == NNPOOL_LP)
        NNP_REQUIRE(desc->p > 0, "p = %g must be above 0", desc->p);
    else
        NNP_REQUIRE(desc->p == 0, "p = %g must be 0: only NNPOOL_LP has one", desc->p);
    if (desc->op != NNPOOL_AVG) {
        NNP_REQUIRE(desc->divisor == 0, "divisor = %d must be 0: only an average has one",
                    (int)desc->divisor);
        NNP_REQUIRE(desc->divisor_override == 0,
                    "divisor_override = %" PRId64 " must be 0: only an average has one",
                    desc->divisor_override);
    }
    return NNPOOL_OK;
}

static nnpool_status check_windows(const nnpool_desc *desc) {
    const char *not_sliding = desc->windows == NNPOOL_SLIDING ? NULL : "the windows do not slide";
    const bool fractional = desc->windows == NNPOOL_FRACTIONAL;
    const char *not_counted = desc->windows == NNPOOL_ADAPTIVE || fractional
                                  ? NULL
                                  : "windows is not NNPOOL_ADAPTIVE or NNPOOL_FRACTIONAL";
    const char *not_explicit =
        desc->padding == NNPOOL_PAD_EXPLICIT ? not_sliding : "SAME padding chooses the pads";
    if (not_sliding) {
        NNP_REQUIRE(!desc->padding, "padding = %d must be 0: %s", (int)desc->padding, not_sliding);
        NNP_REQUIRE(!desc->ceil_mode, "ceil_mode = %d must be 0: %s", desc->ceil_mode, not_sliding);
    }
    NNP_TRY(check_per_axis("output", desc->output, desc->dims, 1, not_counted));
    NNP_TRY(check_per_axis("kernel", desc->kernel, desc->dims, 1, fractional ? NULL : not_sliding));
    NNP_TRY(check_per_axis("stride", desc->stride, desc->dims, 0, not_sliding));
    NNP_TRY(check_per_axis("dilation", desc->dilation, desc->dims, 0, not_sliding));
    NNP_TRY(check_per_axis("pad_begin", desc->pad_begin, desc->dims, 0, not_explicit));
    return check_per_axis("pad_end", desc->pad_end, desc->dims, 0, not_explicit);
}

nnpool_status nnp_read_desc(const nnpool_desc *given, nnpool_desc *desc) {
    NNP_TRY(nnp_read_sized("pool", given, NNP_FIRST_DESC_SIZE, desc, sizeof *desc));
    NNP_TRY(check_choices(desc));
    NNP_TRY(check_windows(desc));
    for (int i = 0; i < desc->dims; i++) {
        if (desc->stride[i] == 0)
            desc->stride[i] = desc->kernel[i];
        if (desc->dilation[i] == 0 || desc->kernel[i] == 1) /* one tap has no gaps */
            desc->dilation[i] = 1;
        if (desc->windows == NNPOOL_GLOBAL)
            desc->output[i] = 1;
    }
    if (desc->windows == NNPOOL_GLOBAL)
        desc->windows = NNPOOL_ADAPTIVE;
    return NNPOOL_OK;
}
