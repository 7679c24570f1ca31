#include "call.h"

#include "numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fail_call(const call *c, const char *format, ...) {
    char what[6000];
    va_list values;
    va_start(values, format);
    vsnprintf(what, sizeof what, format, values);
    va_end(values);
    ck_abort_msg("%s\n  case: %s\n  ran: %s on %s", what, describe_case(&c->trial->spec),
                 c->report.family ? c->report.family : "nothing",
                 nnpool_context_device(c->ctx)->selector);
    abort(); /* older versions of Check do not declare that a failure never returns */
}

view *view_of_call(call *c, int i) {
    view *views[CALL_VIEWS] = {&c->input, &c->output, &c->indices, &c->x, &c->samples};
    return views[i];
}

static void name_tensors(call *c) {
    const nnpool_tensor *input = &c->input.tensor, *output = &c->output.tensor;
    switch (c->trial->spec.pass) {
    case NNPOOL_FORWARD:
    case NNPOOL_UNPOOL:
        c->args = NNPOOL_ARGS(.x = input, .y = output);
        break;
    case NNPOOL_DOUBLE_BACKWARD:
        c->args = NNPOOL_ARGS(.ddx = input, .ddy = output);
        break;
    case NNPOOL_CONVERT_INDICES:
        c->args = NNPOOL_ARGS(.x = input, .converted = output,
                              .converted_layout = c->trial->spec.converted_layout);
        break;
    default:
        c->args = NNPOOL_ARGS(.x = c->x.image ? &c->x.tensor : NULL, .dy = input, .dx = output);
    }
    c->args.samples = c->samples.image ? &c->samples.tensor : NULL;
    c->args.indices = c->indices.image ? &c->indices.tensor : NULL;
    c->args.accumulate = c->trial->spec.accumulate;
    c->args.report = &c->report;
}

static void store_values(view *v, const double *values) {
    for (size_t i = 0; values && i < v->count; i++)
        store_value(v->tensor.dtype, v->image, v->places[i], values[i]);
}

call *stage_call(nnpool_context *ctx, const trial *t) {
    const test_case *spec = &t->spec;
    /* In every float type one byte spells NaN and the other a huge number. Each hides faults that
     * the other shows. */
    unsigned char poison = spec->seed % 2 ? 0xff : 0x7b;
    call *c = allocate(1, sizeof *c);
    c->ctx = ctx;
    c->trial = t;
    c->pool = t->geometry.pool;
    c->report = NNPOOL_REPORT(.family = NULL);
    c->values = allocate(t->output_count, sizeof *c->values);
    c->got_indices = allocate(t->index_count, sizeof *c->got_indices);
    c->input =
        create_view(ctx, &spec->input_view, &t->input_shape, spec->dtype, poison, spec->seed + 1);
    c->output = create_view(ctx, &spec->output_view, &t->output_shape, output_dtype(spec), poison,
                            spec->seed + 2);
    if (spec->index_dtype)
        c->indices = create_view(ctx, &spec->index_view, &t->index_shape, spec->index_dtype, poison,
                                 spec->seed + 3);
    if (t->x)
        c->x =
            create_view(ctx, &spec->x_view, &t->output_shape, spec->dtype, poison, spec->seed + 4);
    if (t->samples)
        c->samples = create_view(ctx, &spec->sample_view, &t->sample_shape, sample_dtype(spec),
                                 poison, spec->seed + 5);
    store_values(&c->input, t->input);
    store_values(&c->x, t->x);
    store_values(&c->samples, t->samples);
    store_values(&c->output, t->prior);
    for (size_t i = 0; spec->pass != NNPOOL_FORWARD && i < c->indices.count; i++)
        store_index(spec->index_dtype, c->indices.image, c->indices.places[i], t->indices[i]);
    name_tensors(c);
    reset_call(c);
    return c;
}

void destroy_call(call *c) {
    for (int i = 0; i < CALL_VIEWS; i++)
        destroy_view(c->ctx, view_of_call(c, i));
    free(c->values);
    free(c->got_indices);
    free(c);
}

void reset_call(call *c) {
    for (int i = 0; i < CALL_VIEWS; i++) {
        const view *v = view_of_call(c, i);
        if (v->image)
            assert_ok(nnpool_upload(c->ctx, &v->allocation, v->image));
    }
}

nnpool_status submit_pass(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                          const nnpool_args *args) {
    static nnpool_status (*const functions[])(nnpool_context *, const nnpool_desc *,
                                              const nnpool_args *) = {
        [NNPOOL_FORWARD] = nnpool_forward,
        [NNPOOL_BACKWARD] = nnpool_backward,
        [NNPOOL_DOUBLE_BACKWARD] = nnpool_double_backward,
        [NNPOOL_UNPOOL] = nnpool_unpool,
        [NNPOOL_UNPOOL_BACKWARD] = nnpool_unpool_backward,
        [NNPOOL_CONVERT_INDICES] = nnpool_convert_indices};
    return functions[pass](ctx, pool, args);
}

nnpool_status submit_call(call *c) {
    return submit_pass(c->ctx, c->trial->spec.pass, &c->pool, &c->args);
}

/* Loads a view's elements into `values` or `indices`, if given, and checks the rest of it. */
static void fetch(const call *c, const char *name, const view *v, double *values,
                  int64_t *indices) {
    if (!v->image)
        return;
    unsigned char *bytes = download_view(c->ctx, v);
    for (size_t i = 0; values && i < v->count; i++)
        values[i] = load_value(v->tensor.dtype, bytes, v->places[i]);
    for (size_t i = 0; indices && i < v->count; i++)
        indices[i] = load_index(v->tensor.dtype, bytes, v->places[i]);
    bool untouched = is_untouched(v, bytes, values || indices);
    free(bytes);
    if (!untouched)
        fail_call(c, "the call wrote %s its %s", values || indices ? "outside" : "to", name);
}

static void assert_inputs_intact(const call *c) {
    fetch(c, "input", &c->input, NULL, NULL);
    fetch(c, "x", &c->x, NULL, NULL);
    fetch(c, "samples", &c->samples, NULL, NULL);
}

/* Rounding keeps order, so a 16-bit result, or one that overflows, lies between the roundings of
 * the bounds. */
static bool is_right(const trial *t, size_t at, double value) {
    if (same_value(value, t->expected[at]))
        return true;
    double low = t->expected[at] - allowed_error(t, at);
    double high = t->expected[at] + allowed_error(t, at);
    if (is_16_bit_float(output_dtype(&t->spec)) || isinf(value)) {
        low = round_to(t->spec.dtype, low);
        high = round_to(t->spec.dtype, high);
    }
    return low <= value && value <= high;
}

static const char *coordinates(const extents *shape, size_t at) {
    static char text[128];
    size_t place[5];
    for (int a = 4; a >= 0; a--) {
        place[a] = at % (size_t)shape->axes[a];
        at /= (size_t)shape->axes[a];
    }
    snprintf(text, sizeof text, "n=%zu c=%zu d=%zu h=%zu w=%zu", place[0], place[1], place[2],
             place[3], place[4]);
    return text;
}

void verify_call(call *c) {
    const trial *t = c->trial;
    bool indexed = writes_indices(&t->spec);
    fetch(c, "output", &c->output, c->values, NULL);
    fetch(c, "indices", &c->indices, NULL, indexed ? c->got_indices : NULL);
    assert_inputs_intact(c);
    size_t wrong = 0, first = 0;
    for (size_t i = 0; i < t->output_count; i++)
        if (!is_right(t, i, c->values[i]) || (indexed && c->got_indices[i] != t->indices[i]))
            first = wrong++ ? first : i;
    if (wrong && indexed)
        fail_call(c,
                  "%zu of %zu wrong; first at %s: %.9g at index %" PRId64
                  ", expected %.9g at %" PRId64,
                  wrong, t->output_count, coordinates(&t->output_shape, first), c->values[first],
                  c->got_indices[first], t->expected[first], t->indices[first]);
    if (wrong)
        fail_call(c, "%zu of %zu wrong; first at %s: %.17g, expected %.17g within %.3g", wrong,
                  t->output_count, coordinates(&t->output_shape, first), c->values[first],
                  t->expected[first], allowed_error(t, first));
}

void verify_family(const call *c) {
    const char *ran = c->report.family, *expected = c->trial->spec.family;
    if (c->trial->output_count == 0)
        expected = "none";
    else if (nnpool_context_device(c->ctx)->backend == NNPOOL_CPU)
        expected = "cpu";
    if (!ran)
        fail_call(c, "the report names no family");
    if (c->report.miscompiled != c->trial->spec.miscompiled)
        fail_call(c, "the result is right, but %s kernel failed its self-test",
                  c->report.miscompiled ? "a" : "no");
    if (!expected)
        return;
    bool tuned = strcmp(ran, "generic") != 0 && strcmp(ran, "cpu") != 0 && strcmp(ran, "none") != 0;
    if (!strcmp(expected, ANY_TUNED) ? !tuned : strncmp(ran, expected, strlen(expected)) != 0)
        fail_call(c, "the result is right, but the family should be \"%s\"", expected);
}

void complete_call(call *c) {
    nnpool_status status = submit_call(c);
    if (status == NNPOOL_OK)
        status = nnpool_wait(c->ctx, c->args.stream);
    if (status != NNPOOL_OK)
        fail_call(c, "%s: %s", nnpool_status_name(status), nnpool_last_error());
    if (test_is_verbose())
        printf("    %s, %d compiled\n", c->report.family, c->report.kernels_compiled);
    verify_call(c);
    verify_family(c);
}

call *run_trial(nnpool_context *ctx, const trial *t) {
    call *c = stage_call(ctx, t);
    complete_call(c);
    return c;
}

void assert_nothing_written(const call *c) {
    fetch(c, "output", &c->output, NULL, NULL);
    fetch(c, "indices", &c->indices, NULL, NULL);
    assert_inputs_intact(c);
}

void assert_repeatable(call *c) {
    unsigned char *first = download_view(c->ctx, &c->output);
    reset_call(c);
    complete_call(c);
    unsigned char *second = download_view(c->ctx, &c->output);
    bool same = !memcmp(first, second, c->output.bytes);
    free(first);
    free(second);
    if (!same)
        fail_call(c, "a second run gave other bits");
    if (c->report.kernels_compiled || c->report.kernels_loaded)
        fail_call(c, "a second run compiled or loaded a kernel");
}

void assert_calls_agree(const call *a, const call *b) {
    const trial *t = a->trial;
    for (size_t i = 0; i < t->output_count; i++) {
        /* Two sums may err in opposite directions, and then round apart. */
        double larger = fmax(fabs(a->values[i]), fabs(b->values[i]));
        double last_place = epsilon_of(t->spec.dtype) * fmax(larger, 0x1p-14);
        double error = allowed_error(t, i);
        double slack = error > 0 ? 2 * error + is_16_bit_float(t->spec.dtype) * last_place : 0;
        bool close =
            same_value(a->values[i], b->values[i]) || fabs(a->values[i] - b->values[i]) <= slack;
        if (!close || (writes_indices(&t->spec) && a->got_indices[i] != b->got_indices[i]))
            fail_call(a, "at %s: %.17g, but %s on %s gave %.17g or another index",
                      coordinates(&t->output_shape, i), a->values[i], b->report.family,
                      nnpool_context_device(b->ctx)->selector, b->values[i]);
    }
}

void assert_names_bad_index(nnpool_status status, const nnpool_tensor *indices, int64_t element,
                            int64_t value) {
    int64_t place[NNPOOL_MAX_RANK];
    for (int a = indices->rank - 1; a >= 0; a--) {
        place[a] = element % indices->shape[a];
        element /= indices->shape[a];
    }
    char phrase[160] = "indices";
    for (int a = 0; a < indices->rank; a++)
        snprintf(strchr(phrase, 0), 24, "[%" PRId64 "]", place[a]);
    snprintf(strchr(phrase, 0), 28, " = %" PRId64 " ", value);
    check_refusal("nnpool_check_indices", status, NNPOOL_INVALID,
                  (const char *const[]){phrase, NULL});
}

bool verify_index_check(call *c) {
    const trial *t = c->trial;
    int64_t first = ref_first_bad_index(&t->geometry, t->spec.pass, t->planes, t->indices);
    nnpool_status status = nnpool_check_indices(c->ctx, t->spec.pass, &c->pool, &c->args);
    if ((first >= 0) != (status != NNPOOL_OK))
        fail_call(c, "the first bad index is element %" PRId64 ", but the check says: %s", first,
                  status == NNPOOL_OK ? "ok" : nnpool_last_error());
    if (first >= 0)
        assert_names_bad_index(status, &c->indices.tensor, first, t->indices[first]);
    assert_nothing_written(c);
    return first >= 0;
}

nnpool_report check_case(nnpool_context *ctx, const test_case *c) {
    trial *t = create_trial(c);
    call *done = run_trial(ctx, t);
    nnpool_report report = done->report;
    destroy_call(done);
    destroy_trial(t);
    return report;
}

void check_exactly(nnpool_context *ctx, const test_case *c, const double *expected, size_t period) {
    trial *t = create_trial(c);
    for (size_t i = 0; i < t->output_count; i++) {
        t->magnitude[i] = 0;
        if (expected)
            t->expected[i] = expected[i % period];
    }
    destroy_call(run_trial(ctx, t));
    destroy_trial(t);
}
