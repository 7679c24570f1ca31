#include "trial.h"

#include "inputs.h"
#include "numbers.h"
#include "runner.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Of the sum of the terms' magnitudes, from docs/semantics.md. In f32 it is the bound for random
 * data. In f64 it is that for any data, since the reference rounds as much as the library. */
static const double f32_sum_error = 2e-6;
static const double f64_sum_error = 1.4e-13;

static void set_shapes(trial *t) {
    const test_case *c = &t->spec;
    extents full = {{c->batch, c->channels}, c->pool.dims, c->unbatched};
    extents pooled = full;
    for (int a = 0; a < 3; a++) {
        int dim = a - (3 - c->pool.dims);
        full.axes[2 + a] = dim >= 0 && c->unpooled[0] ? c->unpooled[dim] : t->geometry.axes[a].size;
        pooled.axes[2 + a] = t->geometry.axes[a].windows;
    }
    t->input_shape = writes_full_tensor(c->pass) ? pooled : full;
    t->output_shape = writes_full_tensor(c->pass) ? full : pooled;
    t->index_shape = pooled;
    t->sample_shape = (extents){{c->batch, c->channels, 1, 1, c->pool.dims}, 1, c->unbatched};
    t->planes = c->batch * c->channels;
    t->input_count = element_count(&t->input_shape);
    t->output_count = element_count(&t->output_shape);
    t->index_count = element_count(&pooled);
}

/* The error allowed, as a share of the magnitudes. A power of p multiplies its base's error by p.
 */
static double relative_error(const trial *t) {
    double error = t->spec.dtype == NNPOOL_F64 ? f64_sum_error : f32_sum_error, p = t->spec.pool.p;
    if (t->spec.pool.op != NNPOOL_LP || ref_p_is_infinite(&t->geometry))
        return error;
    return error * fmax(t->spec.pass == NNPOOL_BACKWARD ? p : 1, 1 / p);
}

static void work_out_answer(trial *t) {
    const test_case *c = &t->spec;
    t->expected = allocate(t->output_count, sizeof *t->expected);
    t->magnitude = allocate(t->output_count, sizeof *t->magnitude);
    for (size_t i = 0; t->prior && i < t->output_count; i++) {
        t->expected[i] = t->prior[i];
        t->magnitude[i] = fabs(t->prior[i]);
    }
    /* Below the least normal number a term has no relative accuracy, and a device may flush it. */
    double least_normal = c->dtype == NNPOOL_F64 ? DBL_MIN : FLT_MIN;
    ref_run(&t->geometry, c->pass,
            &(ref_arrays){.planes = t->planes,
                          .input = t->input,
                          .indices = t->indices,
                          .output = t->expected,
                          .magnitude = t->magnitude,
                          .x = t->x,
                          .underflow = least_normal / relative_error(t),
                          .converted_layout = c->converted_layout});
    for (size_t i = 0; c->pass == NNPOOL_CONVERT_INDICES && i < t->output_count; i++)
        t->expected[i] = (double)wrap_index(c->converted_dtype, (int64_t)t->expected[i]);
}

trial *create_trial(const test_case *c) {
    if (test_is_verbose())
        printf("  %s\n", describe_case(c));
    nnpool_desc pool = pool_of(c);
    ref_geometry geometry;
    ck_assert_msg(ref_lay_out(&pool, c->size, &geometry), "not a valid case: %s", describe_case(c));
    trial *t = allocate(1, sizeof *t);
    t->spec = *c;
    t->geometry = geometry;
    t->geometry.dtype = c->dtype;
    t->geometry.channels = c->channels;
    set_shapes(t);
    draw_inputs(&(rng){c->seed}, t);
    work_out_answer(t);
    return t;
}

void destroy_trial(trial *t) {
    free(t->input);
    free(t->x);
    free(t->samples);
    free(t->prior);
    free(t->indices);
    free(t->expected);
    free(t->magnitude);
    free(t);
}

double allowed_error(const trial *t, size_t at) {
    if (!isfinite(t->expected[at]))
        return 0;
    return relative_error(t) * t->magnitude[at];
}

bool same_value(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}
