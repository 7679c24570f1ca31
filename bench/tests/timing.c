/* How many calls a time takes, on steps that last as long as they are told to. */
#include "suites.h"

#include "device/timing.h"

#include <time.h>

typedef struct sleeper {
    long first_us, later_us;
    size_t calls;
} sleeper;

static nnpool_status sleep_step(void *state, size_t turn) {
    sleeper *s = state;
    nanosleep(&(struct timespec){.tv_nsec = 1000 * (turn ? s->later_us : s->first_us)}, NULL);
    s->calls++;
    return NNPOOL_OK;
}

/* The least calls allow for a busy machine, whose sleeps are longer. */
static const struct {
    double earlier_us;
    long first_us, later_us;
    size_t least_calls, most_calls;
} steps[] = {
    {150000, 120000, 120000, 1, 1}, /* slow */
    {0, 120000, 120000, 5, 5},      /* slow, and not seen before */
    {50000, 50000, 50000, 5, 5},    /* three batches of one */
    {150000, 100, 100, 5, 400},     /* the earlier call had a kernel to load */
    {100, 120000, 100, 5, 400},     /* the warm-up was interrupted */
};

START_TEST(only_slow_calls_are_timed_briefly)
{
    nnpool_context *ctx = NULL;
    assert_ok(nnpool_open("cpu", &ctx));
    sleeper s = {steps[_i].first_us, steps[_i].later_us, 0};
    double time_us = 0;
    assert_ok(bench_time(ctx, sleep_step, &s, steps[_i].earlier_us, &time_us));
    ck_assert_double_ge(time_us, (double)s.later_us);
    ck_assert_uint_ge(s.calls, steps[_i].least_calls);
    ck_assert_uint_le(s.calls, steps[_i].most_calls);
    nnpool_close(ctx);
}
END_TEST

void run_timing_tests(void) {
    run_test(only_slow_calls_are_timed_briefly, COUNT_OF(steps));
}
