#include "integers.h"

#include <inttypes.h>

nnpool_status nnp_check_value_type(nnpool_pass pass, const char *pass_name, nnpool_op op,
                                   const nnp_view *source) {
    const nnpool_dtype dtype = source->tensor.dtype;
    const bool forward = pass == NNPOOL_FORWARD;
    if (!nnp_is_integer(dtype) || pass == NNPOOL_UNPOOL || (forward && nnp_is_extreme(op)))
        return NNPOOL_OK;
    NNP_REQUIRE(forward && op == NNPOOL_AVG,
                "%s.dtype = %s must be f32, f64, f16 or bf16: %s takes no integers", source->name,
                nnpool_dtype_name(dtype), forward ? "an Lp pool" : pass_name);
    NNP_REQUIRE(nnpool_dtype_size(dtype) <= 2,
                "%s.dtype = %s must be f32, f64, f16, bf16, uint8, int8, uint16 or int16 for an "
                "average",
                source->name, nnpool_dtype_name(dtype));
    return NNPOOL_OK;
}

static nnpool_status read_ratio(const nnpool_desc *desc, float *ratio) {
    NNP_REQUIRE(desc->x_scale >= 0 && isfinite(desc->x_scale),
                "x_scale = %g must be positive and finite, or 0 for 1", desc->x_scale);
    NNP_REQUIRE(desc->y_scale >= 0 && isfinite(desc->y_scale),
                "y_scale = %g must be positive and finite, or 0 for 1", desc->y_scale);
    const double exact =
        (desc->x_scale > 0 ? desc->x_scale : 1) / (desc->y_scale > 0 ? desc->y_scale : 1);
    NNP_REQUIRE(exact <= 0x1p20, "x_scale / y_scale = %g must be at most 2^20", exact);
    *ratio = ldexpf(rintf(ldexpf((float)exact, RATIO_PLACES)), -RATIO_PLACES);
    return NNPOOL_OK;
}

static nnpool_status check_level(const char *name, int32_t level, nnpool_dtype dtype) {
    NNP_REQUIRE(level >= nnp_least_integer(dtype) && level <= nnp_greatest_integer(dtype),
                "%s = %" PRId32 " must be from %" PRId64 " to %" PRId64 ": the values are %s", name,
                level, nnp_least_integer(dtype), nnp_greatest_integer(dtype),
                nnpool_dtype_name(dtype));
    return NNPOOL_OK;
}

static nnpool_status check_levels(const nnpool_desc *desc, nnpool_dtype dtype) {
    NNP_TRY(check_level("x_zero_point", desc->x_zero_point, dtype));
    NNP_TRY(check_level("y_zero_point", desc->y_zero_point, dtype));
    NNP_TRY(check_level("y_min", desc->y_min, dtype));
    NNP_TRY(check_level("y_max", desc->y_max, dtype));
    NNP_REQUIRE(desc->y_min <= desc->y_max,
                "y_min = %" PRId32 " must be at most y_max = %" PRId32 ": a clamp needs both",
                desc->y_min, desc->y_max);
    return NNPOOL_OK;
}

static nnpool_status check_divisors(const nnpool_desc *desc, const Pool *pool) {
    NNP_REQUIRE(desc->divisor_override >= 0 && desc->divisor_override <= INT32_MAX,
                "divisor_override = %" PRId64 " must be positive and below 2^31 for integers",
                desc->divisor_override);
    if (window_volume(pool) > INT32_MAX)
        return NNP_FAIL(NNPOOL_UNSUPPORTED,
                        "an average of integers takes windows of fewer than 2^31 taps");
    return NNPOOL_OK;
}

/* The name of the first that is not 0, or NULL. */
static const char *quantising_field(const nnpool_desc *desc) {
    return desc->x_scale != 0   ? "x_scale"
           : desc->y_scale != 0 ? "y_scale"
           : desc->x_zero_point ? "x_zero_point"
           : desc->y_zero_point ? "y_zero_point"
           : desc->y_min        ? "y_min"
           : desc->y_max        ? "y_max"
                                : NULL;
}

nnpool_status nnp_read_quantisation(const nnpool_desc *desc, nnp_problem *problem) {
    if (!nnp_averages_integers(problem)) {
        NNP_REQUIRE(!quantising_field(desc), "%s must be 0: only an average of integers has one",
                    quantising_field(desc));
        return NNPOOL_OK;
    }
    float ratio;
    NNP_TRY(read_ratio(desc, &ratio));
    NNP_TRY(check_levels(desc, problem->dtype));
    NNP_TRY(check_divisors(desc, &problem->pool));
    const bool clamps = desc->y_min || desc->y_max;
    problem->quantisation =
        (Quantisation){.ratio_bits = bits_of_float(ratio),
                       .x_zero_point = desc->x_zero_point,
                       .y_zero_point = desc->y_zero_point,
                       .y_min = clamps ? desc->y_min : nnp_least_integer(problem->dtype),
                       .y_max = clamps ? desc->y_max : nnp_greatest_integer(problem->dtype)};
    /* A divisor of the caller's can take a result out of the type's range. */
    problem->quantised = quantising_field(desc) || desc->divisor_override;
    return NNPOOL_OK;
}
