#include "stack.h"

#include "numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CHECKED = 32, RANDOM_BANDS = 2 };

typedef struct stack {
    nnpool_context *ctx;
    stacking way;
    int64_t bands;
    int count; /* of the bands that are checked */
    int64_t numbers[MOST_CHECKED];
    call *calls[MOST_CHECKED];
    /* In the order of a call's views. Those without memory are not stacked. */
    nnpool_tensor tensors[CALL_VIEWS];
    nnpool_desc pool;
} stack;

static FILE *turn;

void begin_turn(void) {
    char path[4096];
    snprintf(path, sizeof path, "%s/huge.lock", test_scratch_dir());
    end_turn();
    turn = fopen(path, "w");
    ck_assert_msg(turn && fcntl(fileno(turn), F_SETLKW, &(struct flock){.l_type = F_WRLCK}) == 0,
                  "cannot lock %s: %s", path, strerror(errno));
}

void end_turn(void) {
    if (turn)
        fclose(turn);
    turn = NULL;
}

static void choose_band(stack *s, int64_t number) {
    for (int i = 0; i < s->count; i++)
        if (s->numbers[i] == number)
            return;
    if (number < s->bands)
        s->numbers[s->count++] = number;
}

/* 2^28 elements of eight bytes are 2^31 bytes. */
static void choose_bands(stack *s, const trial *t) {
    rng random = test_rng();
    choose_band(s, 0);
    choose_band(s, s->bands - 1);
    for (int power = 28; power <= 32; power++) {
        choose_band(s, (INT64_C(1) << power) / (t->planes * t->geometry.plane));
        choose_band(s, (INT64_C(1) << power) / (int64_t)t->index_count);
    }
    for (int i = 0; i < RANDOM_BANDS; i++)
        choose_band(s, random_between(&random, 0, s->bands - 1));
}

static nnpool_layout layout_of(const stack *s, int i) {
    call *first = s->calls[0];
    bool last = first->trial->spec.input_view.order == CHANNELS_LAST;
    return last && view_of_call(first, i) != &first->samples ? NNPOOL_CHANNELS_LAST
                                                             : NNPOOL_CHANNELS_FIRST;
}

static bool is_stacked(const stack *s, const view *v) {
    return v->image && (v != &s->calls[0]->samples || s->way == AS_BATCH_ITEMS);
}

static void shape_tensors(stack *s) {
    for (int i = 0; i < CALL_VIEWS; i++) {
        const view *v = view_of_call(s->calls[0], i);
        if (!is_stacked(s, v))
            continue;
        s->tensors[i] = v->tensor;
        s->tensors[i].memory = NULL;
        s->tensors[i].shape[s->way == AS_ROWS ? 2 : 0] *= s->bands;
        assert_ok(nnpool_make_dense(&s->tensors[i], layout_of(s, i)));
    }
    s->pool = s->calls[0]->pool;
    s->pool.output[0] *= s->way == AS_ROWS ? s->bands : 1;
}

static void allocate_tensors(stack *s) {
    call *first = s->calls[0];
    bool converts = first->trial->spec.pass == NNPOOL_CONVERT_INDICES;
    for (int i = 0; i < CALL_VIEWS; i++) {
        const view *v = view_of_call(first, i);
        if (is_stacked(s, v) && !(converts && v == &first->input))
            assert_ok(nnpool_alloc(s->ctx, &s->tensors[i], layout_of(s, i)));
    }
}

/* The stacked tensor that stands for one of the first band's. */
static const nnpool_tensor *stacked(const stack *s, const nnpool_tensor *tensor) {
    call *first = s->calls[0];
    for (int i = 0; i < CALL_VIEWS; i++)
        if (tensor == &view_of_call(first, i)->tensor && is_stacked(s, view_of_call(first, i)))
            return &s->tensors[i];
    return tensor;
}

static nnpool_args stacked_args(const stack *s) {
    nnpool_args args = s->calls[0]->args;
    const nnpool_tensor **tensors[] = {&args.x,   &args.y,       &args.indices,
                                       &args.dy,  &args.dx,      &args.ddx,
                                       &args.ddy, &args.samples, &args.converted};
    for (int i = 0; i < COUNT_OF(tensors); i++)
        *tensors[i] = stacked(s, *tensors[i]);
    return args;
}

nnpool_tensor run_of(const nnpool_tensor *tensor, int64_t first, int64_t count) {
    return NNPOOL_TENSOR(.dtype = tensor->dtype, .rank = 3, .shape = {1, 1, count},
                         .strides = {count, count, 1}, .memory = tensor->memory,
                         .byte_offset = (size_t)first * element_size(tensor->dtype));
}

/* By how much a view's values grow from one band to the next: 0, unless they are indices that
 * count along the stacked axis. */
static int64_t step_of(const stack *s, const call *c, const view *v) {
    const trial *t = c->trial;
    bool converted = v == &c->output && t->spec.pass == NNPOOL_CONVERT_INDICES;
    nnpool_index_layout layout = converted ? t->spec.converted_layout : c->pool.index_layout;
    bool per_item = layout == NNPOOL_PLANE_INDICES || layout == NNPOOL_INTERLEAVED_INDICES;
    if ((!converted && v != &c->indices) || layout == NNPOOL_WINDOW_INDICES ||
        (per_item && s->way == AS_BATCH_ITEMS))
        return 0;
    return t->planes * t->geometry.plane;
}

static void shift_indices(const view *v, void *elements, int64_t by) {
    for (size_t i = 0; by != 0 && i < v->count; i++) /* unsigned, since poison may wrap */
        store_index(v->tensor.dtype, elements, i,
                    (int64_t)((uint64_t)load_index(v->tensor.dtype, elements, i) + (uint64_t)by));
}

/* Copies a band's tensors to their places in the stack, or back to the band's own call. */
static void move_band(const stack *s, int which, bool to_stack) {
    call *c = s->calls[which];
    for (int i = 0; i < CALL_VIEWS; i++) {
        const view *v = view_of_call(c, i);
        if (!s->tensors[i].memory)
            continue;
        int64_t count = (int64_t)v->count, shift = s->numbers[which] * step_of(s, c, v);
        nnpool_tensor part = run_of(&s->tensors[i], s->numbers[which] * count, count);
        unsigned char *bytes = download_view(s->ctx, v);
        if (!to_stack)
            assert_ok(nnpool_download(s->ctx, &part, bytes));
        shift_indices(v, bytes, to_stack ? shift : -shift);
        assert_ok(nnpool_upload(s->ctx, to_stack ? &part : &v->allocation, bytes));
        free(bytes);
    }
}

/* Unpool follows a stray index into any band, so all must lie in their windows. This forward pass
 * makes them of whatever the memory holds. */
static nnpool_args forward_of(const nnpool_args *unpool) {
    return NNPOOL_ARGS(.x = unpool->y, .y = unpool->x, .indices = unpool->indices,
                       .samples = unpool->samples);
}

static void compile_ahead(const stack *s, const test_case *c, const nnpool_args *args) {
    const nnpool_args forward = forward_of(args);
    if (c->pass == NNPOOL_UNPOOL)
        assert_ok(nnpool_prepare(s->ctx, NNPOOL_FORWARD, &s->pool, &forward, 0));
    assert_ok(nnpool_prepare(s->ctx, c->pass, &s->pool, args,
                             writes_indices(c) ? NNPOOL_PREPARE_CHECK : 0));
}

/* The forward pass has written every index, so the check finds none bad until the last is. */
static void check_the_check(const stack *s, const nnpool_args *forward) {
    const nnpool_tensor *indices = forward->indices;
    nnpool_tensor dy = *forward->y, dx = *forward->x; /* only their shapes matter */
    dy.dtype = dx.dtype = NNPOOL_F16;
    dy.memory = dx.memory = NULL;
    nnpool_args args =
        NNPOOL_ARGS(.dy = &dy, .dx = &dx, .indices = indices, .samples = forward->samples);
    assert_ok(nnpool_check_indices(s->ctx, NNPOOL_BACKWARD, &s->pool, &args));
    int64_t last = s->bands * (int64_t)s->calls[0]->indices.count - 1, all_ones = -1;
    nnpool_tensor element = run_of(indices, last, 1);
    assert_ok(nnpool_upload(s->ctx, &element, &all_ones));
    assert_names_bad_index(nnpool_check_indices(s->ctx, NNPOOL_BACKWARD, &s->pool, &args), indices,
                           last, wrap_index(indices->dtype, all_ones));
}

static void release_stack(stack *s) {
    for (int i = 0; i < CALL_VIEWS; i++)
        if (s->tensors[i].memory)
            nnpool_free(s->ctx, &s->tensors[i]);
    end_turn();
    for (int i = 0; i < s->count && s->calls[i]; i++) {
        trial *t = (trial *)s->calls[i]->trial;
        destroy_call(s->calls[i]);
        destroy_trial(t);
    }
    *s = (stack){0};
}

/* A failure leaves its test at once. The next one must not find the device's memory taken. */
static stack current;

void release_failed_stack(void) {
    if (current.ctx)
        release_stack(&current);
}

void check_stack(nnpool_context *ctx, const test_case *band, stacking way, int64_t elements) {
    release_failed_stack();
    stack *s = &current;
    test_case c = *band;
    set_views(&c, (view_spec){.order = c.input_view.order, .bare = true});
    c.sample_view = (view_spec){.bare = true};
    trial *t = create_trial(&c);
    *s = (stack){.ctx = ctx, .way = way, .bands = elements / (t->planes * t->geometry.plane) + 3};
    choose_bands(s, t);
    destroy_trial(t);
    for (int i = 0; i < s->count; i++) {
        c.seed = (uint64_t)s->numbers[i]; /* a failure names its band */
        s->calls[i] = stage_call(ctx, create_trial(&c));
    }
    shape_tensors(s);
    const nnpool_args args = stacked_args(s), forward = forward_of(&args);
    compile_ahead(s, &c, &args);
    begin_turn();
    allocate_tensors(s);
    if (c.pass == NNPOOL_UNPOOL)
        assert_ok(nnpool_forward(ctx, &s->pool, &forward));
    for (int i = 0; i < s->count; i++)
        move_band(s, i, true);
    assert_ok(submit_pass(ctx, c.pass, &s->pool, &args));
    assert_ok(nnpool_wait(ctx, NULL));
    for (int i = 0; i < s->count; i++) {
        s->calls[i]->report = s->calls[0]->report;
        move_band(s, i, false);
        verify_call(s->calls[i]);
    }
    verify_family(s->calls[0]);
    if (writes_indices(&c))
        check_the_check(s, &args);
    release_stack(s);
}
