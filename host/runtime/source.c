#include "source.h"

#include "programs.h" /* written by the build: each entry file's pieces, in the order of inclusion */

#include <inttypes.h>

static const struct {
    const char *entry;
    const char *const *opencl;
    const char *const *cuda;
} families[NNP_FAMILIES] = {
    [NNP_GENERIC] = {"nnpool_generic", cl_generic, cu_generic},
    [NNP_GATHER] = {"nnpool_gather", cl_gather, cu_gather},
    [NNP_SCATTER] = {"nnpool_scatter", cl_scatter, cu_scatter},
    [NNP_UNPOOL] = {"nnpool_unpool", cl_unpool, cu_unpool},
    [NNP_FILL] = {"nnpool_fill", cl_fill, cu_fill},
    [NNP_SLIDE] = {"nnpool_slide", cl_slide, cu_slide},
    [NNP_FOLD] = {"nnpool_fold", cl_fold, cu_fold},
    [NNP_REDUCE] = {"nnpool_reduce", cl_reduce, cu_reduce},
    [NNP_SPREAD] = {"nnpool_spread", cl_spread, cu_spread},
    [NNP_TALLY] = {"nnpool_tally", cl_tally, cu_tally},
    [NNP_BROADCAST] = {"nnpool_broadcast", cl_broadcast, cu_broadcast},
    [NNP_CONVERT] = {"nnpool_convert", cl_convert, cu_convert},
    [NNP_CHECK] = {"nnpool_check", cl_check, cu_check},
};

const char *nnp_entry_name(nnp_family family) {
    return families[family].entry;
}

static void define(nnp_text *text, const char *name, int value) {
    nnp_append(text, "#define NNP_%s %d\n", name, value);
}

static void define_per_axis(nnp_text *text, const char *name, const int value[AXES]) {
    for (int a = 0; a < AXES; a++)
        nnp_append(text, "#define NNP_%s_%c %d\n", name, "DHW"[a], value[a]);
}

void nnp_append_constants(nnp_text *text, const nnp_step *step, bool fixed) {
    const nnp_constants *constants = &step->constants;
    define(text, "PTX", constants->ptx);
    define(text, "WIDE", constants->wide);
    define(text, "VALUE_BYTES", constants->value_bytes);
    define(text, "BF16", constants->bf16);
    define(text, "SIGNED", constants->is_signed);
    define(text, "INDEX_BYTES", constants->index_bytes);
    define(text, "CONVERTED_BYTES", constants->converted_bytes);
    define(text, "MAX", constants->max);
    define(text, "NORM", constants->norm);
    define(text, "SMALL_POWERS", constants->small_powers);
    define(text, "BACKWARD", constants->backward);
    define(text, "UNPOOL", constants->unpool);
    define(text, "ACCUMULATE", constants->accumulate);
    define(text, "INDICES_ONLY", constants->indices_only);
    define(text, "ONE_DIVISOR", constants->one_divisor);
    define(text, "UNIT_AXES", constants->unit_axes);
    define(text, "WINDOWS", constants->windows);
    define(text, "FRACTIONAL", constants->fractional);
    define(text, "PATCH_AXES", constants->patch_axes);

    define_per_axis(text, "TAPS", constants->taps);
    define_per_axis(text, "STRIDE", constants->stride);
    define_per_axis(text, "DILATION", constants->dilation);
    define_per_axis(text, "SLOTS", constants->slots);
    define_per_axis(text, "RESULTS", constants->results);

    define(text, "RESIDENT", constants->resident);
    define(text, "LANES", constants->lanes);
    define(text, "STAGED", constants->staged);
    define(text, "CHANNELS", constants->channels);
    define(text, "RAW_INDICES", constants->raw_indices);
    define(text, "CUT_AXIS", constants->cut_axis);
    define(text, "STRIP", constants->strip);
    define(text, "ONE_STRIP", constants->one_strip);
    define(text, "LANES_ALONG_W", constants->lanes_along_w);
    define(text, "TEAM", constants->team);
    define(text, "WRITES_PARTS", constants->writes_parts);
    define(text, "READS_PARTS", constants->reads_parts);
    define(text, "IF_FLAGGED", constants->if_flagged);
    define(text, "CLEARS", constants->clears);
    if (fixed) {
        nnp_append(text, "#define NNP_FIXED_PARAMS ");
        for (int i = 0; i < step->param_words; i++)
            nnp_append(text, "%" PRId64 ",", step->params.words[i]);
        nnp_append(text, "\n");
    }
}

void nnp_append_program(nnp_text *text, nnp_family family, nnpool_backend backend) {
    const char *const *piece =
        backend == NNPOOL_CUDA ? families[family].cuda : families[family].opencl;
    for (; *piece; piece++)
        nnp_append_string(text, *piece);
}
