/* Long runs, with every block and every vendor's object counted. */
#include "rig.h"

START_TEST(warm_calls_keep_no_memory)
{
    enum { CALLS = 100000 };
    job jobs[JOB_KINDS];
    open_job(STAGED_JOB, NULL, &jobs[0]);
    for (int kind = 0; kind < JOB_KINDS; kind++) {
        if (kind > 0)
            assert_ok(start_job(jobs[0].ctx, (job_kind)kind, &jobs[kind]));
        assert_ok(run_job(&jobs[kind]));
    }
    const long objects = fake_live_objects();
    nnpool_status status = NNPOOL_OK;
    /* Nor do they allocate any. */
    fault = (fake_fault){.kind = HOST_ALLOCATION};
    watched = true;
    for (int i = 0; i < CALLS && status == NNPOOL_OK; i++)
        status = run_job(&jobs[i % JOB_KINDS]);
    watched = false;
    assert_ok(status);
    ck_assert_ptr_null(fault.struck);
    ck_assert_int_eq(fake_live_objects(), objects);
    for (int kind = 1; kind < JOB_KINDS; kind++)
        free_job(&jobs[kind]);
    finish_job(&jobs[0]);
}
END_TEST

START_TEST(a_warm_index_check_allocates_nothing_and_keeps_to_its_stream)
{
    job j;
    open_job(INDEXED_JOB, NULL, &j);
    assert_ok(check_job(&j));
#ifdef NNP_HAS_OPENCL
    if (!on_cuda())
        j.args.stream = create_queue(j.ctx, 0);
#endif
    trace = (fake_trace){0};
    assert_ok(check_job(&j));
    ck_assert_int_eq(trace.launches, 1);
    ck_assert_int_eq(trace.objects_made, 0);
    ck_assert_ptr_eq(trace.copy_queue, j.args.stream);
#ifdef NNP_HAS_OPENCL
    if (!on_cuda())
        nnp_cl.clReleaseCommandQueue(j.args.stream);
#endif
    finish_job(&j);
}
END_TEST

START_TEST(ever_new_shapes_keep_bounded_memory)
{
    enum { SHAPES = 10000, MOST_PLANS = 2500, BLOCKS_PER_PLAN = 2 };
    job j;
    open_job(STAGED_JOB, NULL, &j);
    /* Two items of the batch leave room for each call to have them further apart. */
    j.tensors[FULL].shape[0] = j.tensors[POOLED].shape[0] = j.tensors[JOB_INDICES].shape[0] = 2;
    nnpool_status status = NNPOOL_OK;
    long most_blocks = 0;
    watched = true;
    for (int i = 0; i < SHAPES && status == NNPOOL_OK; i++) {
        j.tensors[FULL].strides[0] += 4;
        status = run_job(&j);
        most_blocks = live_blocks > most_blocks ? live_blocks : most_blocks;
    }
    watched = false;
    assert_ok(status);
    ck_assert_int_gt(most_blocks, 100);
    ck_assert_int_lt(most_blocks / BLOCKS_PER_PLAN, MOST_PLANS);
    finish_job(&j);
}
END_TEST

START_TEST(closing_gives_back_all_that_a_context_took)
{
    enum { CYCLES = 1000 }; /* the first of each kind tests its kernels */
    const nnpool_options options = NNPOOL_OPTIONS(.cache_dir = test_folder());
    for (int i = 0; i < CYCLES; i++) {
        job j;
        describe_job((job_kind)(i % JOB_KINDS), &j);
        watched = true;
        nnpool_status status = nnpool_open_with(backend, &options, &j.ctx);
        if (status == NNPOOL_OK)
            status = allocate_job(&j);
        if (status == NNPOOL_OK)
            status = run_job(&j);
        finish_job(&j);
        watched = false;
        assert_ok(status);
        ck_assert_int_eq(live_blocks, 0);
        ck_assert_int_eq(fake_live_objects(), 0);
    }
}
END_TEST

void growth_suite(Suite *suite) {
    add_on_each_backend(suite, warm_calls_keep_no_memory, 1);
    add_on_each_backend(suite, a_warm_index_check_allocates_nothing_and_keeps_to_its_stream, 1);
    add_on_each_backend(suite, ever_new_shapes_keep_bounded_memory, 1);
    add_on_each_backend(suite, closing_gives_back_all_that_a_context_took, 1);
}
