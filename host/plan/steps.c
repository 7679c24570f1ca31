/* What every step of a plan needs. */
#include "base/error.h"
#include "planning.h"

#include <stdlib.h>

int nnp_group_limit(const nnp_planning *p) {
    return (int)lesser(p->options->limits.group_size,
                       lesser(p->profile->group_size, NNP_MOST_GROUP_SIZE));
}

int nnp_most_components(const nnp_planning *p, int tensor) {
    return (int)greater(p->profile->vector_bytes / nnp_element_bytes(p->problem, tensor), 1);
}

int nnp_staged_group_unit(const nnp_planning *p, int group_size) {
    const int wave = p->profile->wave;
    return wave > NNP_STAGED_GROUP_UNIT && wave <= group_size ? wave : NNP_STAGED_GROUP_UNIT;
}

int nnp_first_axis(const nnp_planning *p) {
    return NNP_TRAILING_ZEROS(~(uint64_t)p->unit_axes);
}

int64_t nnp_device_fill(const nnp_planning *p) {
    return greater(p->options->limits.compute_units, 1) * p->profile->resident_per_unit;
}

int64_t nnp_busy_groups(const nnp_planning *p) {
    return greater(p->options->limits.compute_units, 1) * p->profile->groups_per_unit;
}

static bool has_small_powers(const nnp_problem *problem) {
    const double p = problem->norm == NORM_2 ? 2 : float_in(problem->pool.power);
    return problem->dtype == NNPOOL_F16 && p > 1 && p <= 4;
}

static bool has_long_sums(const nnp_planning *p) {
    return nnp_averages_integers(p->problem) &&
           (p->options->tuning.long_sums || nnp_sum_bound(p->problem) > INT32_MAX);
}

nnp_constants nnp_base_constants(const nnp_planning *p) {
    const nnp_problem *problem = p->problem;
    return (nnp_constants){.ptx = nnp_ptx_level(&p->options->limits),
                           .value_bytes = nnp_element_bytes(problem, SOURCE),
                           .bf16 = problem->dtype == NNPOOL_BF16,
                           .integers = nnp_is_integer(problem->dtype),
                           .is_signed = nnp_is_signed_integer(problem->dtype),
                           .long_sums = has_long_sums(p),
                           .quantised = problem->quantised != 0,
                           .index_bytes = problem->index_bytes,
                           .converted_bytes = problem->converted_bytes,
                           /* A gather compares nothing, and reads padding as 0. */
                           .selects = nnp_selects(problem) && problem->flow != NNP_FLOW_GATHER,
                           .min = nnp_finds_minima(problem),
                           .norm = problem->norm,
                           .small_powers = has_small_powers(problem),
                           .backward = nnp_writes_inputs(problem->flow),
                           .unpool = problem->flow == NNP_FLOW_UNPOOL,
                           .accumulate = problem->accumulate,
                           .indices_only = problem->indices_only,
                           .fractional = has_fractional_windows(&p->pool),
                           .components = 1};
}

nnp_binding nnp_plain_binding(const nnp_problem *problem) {
    const bool reads_x = nnp_reads_x(problem);
    nnp_binding binding = {{SOURCE, INDICES, RESULT, reads_x ? NNP_X : SIDE, SCRATCH},
                           {.side = reads_x ? problem->x_strides : problem->sample_strides}};
    for (int tensor = 0; tensor < TENSORS; tensor++)
        binding.views.batch_stride[tensor] = problem->strides[tensor].batch;
    return binding;
}

nnp_step *nnp_next_step(nnp_plan *plan) {
    nnp_step *steps = realloc(plan->steps, (size_t)(plan->step_count + 1) * sizeof *steps);
    if (!steps) {
        plan->lost_a_step = true;
        return &plan->spare;
    }
    plan->steps = steps;
    return &steps[plan->step_count++];
}

nnpool_status nnp_copy_plan(const nnp_plan *plan, nnp_plan *copy) {
    *copy = *plan;
    copy->steps = NULL;
    copy->step_count = 0;
    for (int i = 0; i < plan->step_count; i++)
        *nnp_next_step(copy) = plan->steps[i];
    return copy->lost_a_step ? NNP_FAIL_NO_MEMORY("a plan") : NNPOOL_OK;
}

void nnp_free_plan(nnp_plan *plan) {
    free(plan->steps);
    plan->steps = NULL;
    plan->step_count = 0;
}

nnp_step *nnp_add_step(nnp_planning *p, nnp_family family, const nnp_constants *constants,
                       size_t params_bytes) {
    nnp_step *step = nnp_next_step(p->plan);
    *step = (nnp_step){.family = family,
                       .constants = *constants,
                       .param_words = (int)(params_bytes / sizeof(Coord)),
                       .group_size = nnp_group_limit(p),
                       .binding = nnp_plain_binding(p->problem)};
    return step;
}

static Number kernel_number(const nnp_planning *p, double value) {
    return p->problem->dtype == NNPOOL_F64 ? number_of(value)
                                           : number_of_bits(bits_of_float((float)value));
}

Pool nnp_kernel_pool(const nnp_planning *p) {
    /* As good as any below it, and a float with a reciprocal. */
    const double least_power = 0x1p-100;
    Pool pool = p->pool;
    if (p->problem->norm == NORM_ANY)
        pool.power =
            kernel_number(p, fmax(float_in(pool.power), least_power) - nnp_reads_x(p->problem));
    for (Axis *axis = pool.axis; axis < pool.axis + AXES; axis++) {
        axis->input = divider_of(axis->input.value);
        axis->output = divider_of(axis->output.value);
        axis->taps = divider_of(axis->taps.value);
        axis->stride = divider_of(axis->stride.value);
        axis->dilation = divider_of(axis->dilation.value);
        axis->pace = kernel_number(p, float_in(axis->pace));
    }
    if (p->problem->quantised)
        put_quantisation(&pool, p->problem->quantisation);
    return pool;
}

bool nnp_pool_has_short_coords(const nnp_planning *p, const int64_t overhang[AXES]) {
    const Pool *pool = &p->pool;
    /* An offset is a sum of three terms, each of which may be -2^29 to say "outside". */
    const double limit = 1 << 29;
    const double most_product = p->problem->dims == 1 ? 0x1p47 : 2 * limit; /* see proportion() */
    double inputs = 1;
    double windows = 1;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &pool->axis[a];
        const double size = (double)axis->input.value;
        const double count = (double)(axis->output.value + overhang[a]);
        if (is_adaptive(axis) && (count + 1) * (size + (double)overhang[a] + 1) >= most_product)
            return false;
        if (greater(axis->dilation.value, axis->stride.value) >= (Coord)limit)
            return false;
        const double reach = is_adaptive(axis) ? size + (double)overhang[a]
                                               : (count - 1) * (double)axis->stride.value +
                                                     (double)window_extent(axis);
        const double padded = size + (double)(axis->pad_begin + axis->pad_end);
        inputs *= reach > padded ? reach : padded;
        windows *= count;
    }
    /* An f64 norm takes the place of an index, and so of a Coord. */
    const bool long_norms = nnp_is_scaled(p->problem) && p->problem->index_bytes == 8;
    return !p->options->tuning.long_coords && !long_norms && inputs < limit && windows < limit &&
           pool->divisor <= INT32_MAX && pool->divisor > INT32_MIN;
}
