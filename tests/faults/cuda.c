/* What the CUDA back end asks of its driver. The suite "cuda" checks the effects on a real one. */
#include "rig.h"

#include "backend/cuda/loader.h"

START_TEST(a_pool_is_made_on_first_need_and_is_bounded)
{
    backend = "cuda";
    job plain;
    job needy;
    open_job(STAGED_JOB, NULL, &plain);
    assert_ok(run_job(&plain));
    const long objects = fake_live_objects();
    assert_ok(start_job(plain.ctx, TWO_STAGE_JOB, &needy));
    ck_assert_uint_eq(trace.pool_bytes, 0);
    assert_ok(trace_job(&needy));
    ck_assert_uint_gt(trace.pool_bytes, 0);
    ck_assert_uint_le(trace.pool_bytes, nnpool_context_device(plain.ctx)->memory_bytes / 8);
    assert_ok(trace_job(&needy));
    ck_assert_uint_eq(trace.pool_bytes, 0);
    free_job(&needy);
    ck_assert_int_eq(fake_live_objects(), objects + 3); /* the pool and two kernels */
    finish_job(&plain);
}
END_TEST

START_TEST(captured_calls_allocate_nothing_until_their_memory_runs_out)
{
    enum { FLAGS = (2 << 20) / 16 };
    backend = "cuda";
    job j;
    open_job(UNPOOL_JOB, NULL, &j);
    j.args.stream = FAKE_CAPTURING_STREAM;
    nnpool_status status = trace_job(&j);
    const long objects = fake_live_objects();
    for (int i = 1; i < FLAGS && status == NNPOOL_OK; i++)
        status = run_job(&j);
    assert_ok(status);
    ck_assert_int_eq(trace.stream_allocations, 0);
    ck_assert_int_eq(fake_live_objects(), objects);
    assert_ok(run_job(&j));
    ck_assert_int_eq(trace.stream_allocations, 1);
    finish_job(&j);
}
END_TEST

/* The current context is on the same GPU, on the same with a stream that is named, or on another.
 */
START_TEST(only_a_default_stream_of_the_same_gpu_is_followed)
{
    fake.cuda.capabilities[1] = 90;
    backend = "cuda:0";
    job j;
    open_job(TWO_STAGE_JOB, NULL, &j);
    CUcontext other;
    fake.cuda.gives_other_context = true;
    ck_assert_int_eq(nnp_cu.cuDevicePrimaryCtxRetain(&other, _i == 2), CUDA_SUCCESS);
    ck_assert_int_eq(nnp_cu.cuCtxPushCurrent(other), CUDA_SUCCESS);
    j.args.stream = _i == 1 ? FAKE_CAPTURING_STREAM : NULL;
    assert_ok(trace_job(&j));
    ck_assert_int_eq(trace.wait_count, _i == 0 ? 2 : 0);
    if (_i == 0) {
        ck_assert_ptr_eq(trace.waits[0].context, nnpool_native_context(j.ctx));
        ck_assert_int_eq(trace.waits[0].launches, 0);
        ck_assert_ptr_eq(trace.waits[1].context, other);
        ck_assert_int_eq(trace.waits[1].launches, trace.launches);
    }
    for (long spared = 0; fault.struck || spared == 0; spared++) { /* no failure leaks an event */
        fault = (fake_fault){.kind = VENDOR_MEMORY, .spared = spared};
        ck_assert(trace_job(&j) == NNPOOL_OK || fault.struck);
    }
    fault = (fake_fault){.kind = NO_FAULT};
    ck_assert_int_eq(nnp_cu.cuCtxPopCurrent(&other), CUDA_SUCCESS);
    ck_assert_int_eq(nnp_cu.cuDevicePrimaryCtxRelease(_i == 2), CUDA_SUCCESS);
    finish_job(&j);
}
END_TEST

void cuda_suite(Suite *suite) {
    add_test(suite, a_pool_is_made_on_first_need_and_is_bounded, 1);
    add_test(suite, captured_calls_allocate_nothing_until_their_memory_runs_out, 1);
    add_test(suite, only_a_default_stream_of_the_same_gpu_is_followed, 3);
}
