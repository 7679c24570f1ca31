/* Long runs. The fakes count every block and object; here a driver's memory is in the sum too. */
#include "real.h"

#include <malloc.h>
#include <stdio.h>

/* A sanitizer's allocator gives 0 here, and looks for leaks itself. */
static long heap_bytes(void) {
    const struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

static void assert_flat(long before, long most_growth) {
    const long growth = heap_bytes() - before;
    if (test_is_verbose())
        printf("    the heap grew by %ld bytes\n", growth);
    ck_assert_int_lt(growth, most_growth);
}

/* The smallest block that malloc() gives, lost in each call, would be 3 MB. */
START_TEST(a_hundred_thousand_calls_keep_memory_flat)
{
    enum { BURSTS = 200, WARM_BURSTS = 20, CALLS_PER_BURST = 500 };
    test_case c = make_case(&stem_problem, MAX_FORWARD, CHANNELS_FIRST);
    const test_case unpool = make_case(&stem_problem, UNPOOL, CHANNELS_FIRST);
    c.batch = c.channels = 1;
    c.size[0] = c.size[1] = 5;
    trial *trials[] = {create_trial(&c), create_trial(&unpool)};
    call *plain = run_trial(test_context(DEFAULT_CONTEXT), trials[0]);
    call *with_temporary = run_trial(plain->ctx, trials[1]);
    long before = 0;
    for (int burst = 0; burst < BURSTS; burst++) {
        nnpool_status status = submit_call(with_temporary);
        for (int i = 1; i < CALLS_PER_BURST && status == NNPOOL_OK; i++)
            status = submit_call(plain);
        assert_ok(status);
        assert_ok(nnpool_wait(plain->ctx, NULL));
        before = burst == WARM_BURSTS ? heap_bytes() : before;
    }
    assert_flat(before, 1 << 20);
    call *calls[] = {plain, with_temporary};
    for (int i = 0; i < COUNT_OF(calls); i++) {
        verify_call(calls[i]);
        destroy_call(calls[i]);
        destroy_trial(trials[i]);
    }
}
END_TEST

/* OpenCL drivers take long to make a context and to load a kernel, so there most cycles only join
 * a queue. A context's plan cache alone, lost in each cycle, would be 7 MB. */
START_TEST(a_thousand_contexts_keep_memory_flat)
{
    enum { CYCLES = 1000, WARM_CYCLES = 100 };
    const bool on_opencl = test_device()->backend == NNPOOL_OPENCL;
    const test_case c = make_case(&stem_problem, MAX_FORWARD, CHANNELS_FIRST);
    long before = 0;
    for (int cycle = 0; cycle < CYCLES; cycle++) {
        const bool works = cycle % (on_opencl ? 100 : 10) == 0;
        nnpool_context *ctx = NULL;
        if (on_opencl && !works)
            assert_ok(nnpool_join_opencl(nnpool_native_stream(test_context(DEFAULT_CONTEXT)), NULL,
                                         &ctx));
        else
            ctx = open_context(NULL);
        if (works)
            check_case(ctx, &c);
        nnpool_close(ctx);
        before = cycle == WARM_CYCLES ? heap_bytes() : before;
    }
    assert_flat(before, 4 << 20);
}
END_TEST

void endurance_suite(void) {
    run_test(a_hundred_thousand_calls_keep_memory_flat, 1);
    run_test(a_thousand_contexts_keep_memory_flat, 1);
}
