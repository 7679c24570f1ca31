/* Tensors that share a buffer: overlaps are refused, and interleaved slices are not overlaps. */
#include "suites.h"

#include <string.h>

/* YOLO's SPP block: a pool that keeps the size reads one slice of a concatenation and writes
 * another. */
static const test_case spp = {
    .pool = {.dims = 2, .kernel = {3, 3}, .stride = {1, 1}, .padding = NNPOOL_PAD_SAME_UPPER},
    .batch = 2,
    .channels = 16,
    .size = {6, 7}};

/* Both views are laid out in buffers of 48 channels; the input's is then copied into the output's.
 */
static call *stage_slices(const trial *t) {
    call *c = stage_call(test_context(DEFAULT_CONTEXT), t);
    for (size_t i = 0; i < c->input.count; i++)
        memcpy(c->output.image + c->input.places[i] * sizeof(float),
               c->input.image + c->input.places[i] * sizeof(float), sizeof(float));
    c->input.tensor.memory = c->output.tensor.memory;
    reset_call(c);
    return c;
}

static trial *slice_trial(view_order order, int input_channel, int output_channel) {
    test_case c = make_case(&spp, MAX_VALUES, order);
    c.family = ANY_TUNED;
    c.input_view.channels_before = input_channel;
    c.input_view.channels_after = 32 - input_channel;
    c.output_view.channels_before = output_channel;
    c.output_view.channels_after = 32 - output_channel;
    return create_trial(&c);
}

START_TEST(interleaved_slices_do_not_overlap)
{
    static const int channels[][2] = {{0, 16}, {16, 0}, {0, 32}, {32, 8}};
    for (int i = 0; i < COUNT_OF(channels); i++) {
        trial *t = slice_trial(_i, channels[i][0], channels[i][1]);
        call *c = stage_slices(t);
        complete_call(c);
        destroy_call(c);
        destroy_trial(t);
    }
}
END_TEST

START_TEST(slices_that_share_a_channel_are_refused)
{
    static const int channels[][2] = {{0, 0}, {0, 15}, {15, 0}, {20, 32}};
    for (int i = 0; i < COUNT_OF(channels); i++) {
        trial *t = slice_trial(_i, channels[i][0], channels[i][1]);
        call *c = stage_slices(t);
        assert_refused(submit_call(c), NNPOOL_INVALID, "y overlaps x");
        assert_nothing_written(c);
        destroy_call(c);
        destroy_trial(t);
    }
}
END_TEST

/* The two tensors share one element, first in one order and then in the other. */
START_TEST(one_shared_element_is_an_overlap)
{
    nnpool_context *ctx = test_context(GENERIC_CONTEXT);
    nnpool_tensor buffer = allocate_bytes(ctx, 64);
    nnpool_tensor x = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 2, .shape = {1, 8},
                                    .strides = {8, 1}, .memory = buffer.memory);
    nnpool_tensor y = x;
    y.shape[1] = 4;
    nnpool_tensor *later = _i ? &x : &y;
    later->byte_offset = (_i ? 3 : 7) * sizeof(float);
    nnpool_desc pool = NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 1, .kernel = {2});
    assert_refused(nnpool_forward(ctx, &pool, &NNPOOL_ARGS(.x = &x, .y = &y)), NNPOOL_INVALID,
                   "overlaps");
    later->byte_offset += sizeof(float);
    assert_ok(nnpool_forward(ctx, &pool, &NNPOOL_ARGS(.x = &x, .y = &y)));
    assert_ok(nnpool_wait(ctx, NULL));
    nnpool_free(ctx, &buffer);
}
END_TEST

/* The smaller moves into the larger, where it fits. `named` may be NULL. */
static void assert_sharing_is_refused(call *c, view *a, view *b, const char *named) {
    bool a_moves = a->bytes < b->bytes;
    view *moved = a_moves ? a : b;
    moved->tensor.memory = (a_moves ? b : a)->tensor.memory;
    assert_refused(submit_call(c), NNPOOL_INVALID, "overlaps", named);
    moved->tensor.memory = moved->allocation.memory;
}

/* The call has run before, so that whatever the library remembers of it cannot hide the overlap. */
static void assert_overlaps_are_refused(test_case spec) {
    trial *t = create_trial(&spec);
    call *c = run_trial(test_context(GENERIC_CONTEXT), t);
    reset_call(c);
    for (int i = 0; i < CALL_VIEWS; i++) {
        view *other = view_of_call(c, i);
        bool is_unread = other == &c->input && spec.pass == NNPOOL_CONVERT_INDICES;
        if (!other->image || other == &c->output || is_unread)
            continue;
        assert_sharing_is_refused(c, other, &c->output,
                                  other == &c->indices   ? "indices"
                                  : other == &c->samples ? "samples"
                                                         : NULL);
        if (writes_indices(&spec) && other != &c->indices)
            assert_sharing_is_refused(c, other, &c->indices, "indices");
    }
    assert_nothing_written(c);
    destroy_call(c);
    destroy_trial(t);
}

START_TEST(no_pass_writes_over_its_other_tensors)
{ assert_overlaps_are_refused(make_case(&spp, _i, CHANNELS_FIRST)); }
END_TEST

START_TEST(no_pass_writes_over_its_samples)
{ assert_overlaps_are_refused(make_case(&fractional_problem, max_variants[_i], CHANNELS_FIRST)); }
END_TEST

/* spp keeps the size, so one tensor can be both x and dy. */
START_TEST(inputs_may_overlap_each_other)
{
    test_case spec = make_case(&spp, _i ? LP_BACKWARD : MAX_FROM_X, CHANNELS_FIRST);
    trial *first = create_trial(&spec);
    spec.given_input = spec.given_x = first->x;
    trial *t = create_trial(&spec);
    call *c = stage_call(test_context(GENERIC_CONTEXT), t);
    c->args.dy = c->args.x;
    complete_call(c);
    destroy_call(c);
    destroy_trial(t);
    destroy_trial(first);
}
END_TEST

START_TEST(an_output_may_not_overlap_itself)
{
    static const int64_t strides[][4] = {
        {0, 42, 7, 1}, {672, 42, 7, 0}, {672, 42, 6, 1}, {672, 42, 1, 1}, {671, 42, 7, 1}};
    test_case spec = make_case(&spp, MAX_FORWARD, CHANNELS_FIRST);
    trial *t = create_trial(&spec);
    call *c = stage_call(test_context(GENERIC_CONTEXT), t);
    for (int i = 0; i < COUNT_OF(strides); i++) {
        memcpy(_i ? c->indices.tensor.strides : c->output.tensor.strides, strides[i],
               sizeof strides[i]);
        assert_refused(submit_call(c), NNPOOL_INVALID,
                       _i ? "indices overlaps itself" : "y overlaps itself");
    }
    assert_nothing_written(c);
    destroy_call(c);
    destroy_trial(t);
}
END_TEST

/* Frameworks put anything there. */
START_TEST(the_stride_of_an_axis_of_one_does_not_matter)
{
    test_case spec = make_case(&spp, MAX_VALUES, _i);
    spec.batch = spec.size[0] = 1;
    spec.family = ANY_TUNED;
    trial *t = create_trial(&spec);
    call *c = stage_call(test_context(DEFAULT_CONTEXT), t);
    c->input.tensor.strides[0] = c->output.tensor.strides[2] = 0;
    c->input.tensor.strides[2] = c->output.tensor.strides[0] = 1;
    complete_call(c);
    destroy_call(c);
    destroy_trial(t);
}
END_TEST

void overlap_suite(void) {
    run_test(interleaved_slices_do_not_overlap, 2);
    run_test(slices_that_share_a_channel_are_refused, 2);
    run_test(one_shared_element_is_an_overlap, 2);
    run_test(no_pass_writes_over_its_other_tensors, VARIANTS);
    run_test(no_pass_writes_over_its_samples, test_is_thorough() ? MAX_VARIANTS : 1);
    run_test(inputs_may_overlap_each_other, 2);
    run_test(an_output_may_not_overlap_itself, 2);
    run_test(the_stride_of_an_axis_of_one_does_not_matter, 2);
}
