/* Child processes and the memory that they share. */
#include "suites.h"

#include "system/process.h"

#include <signal.h>
#include <stdatomic.h>

static void count_up(void *counter) {
    atomic_fetch_add((atomic_int *)counter, 1);
}

static void die(void *counter) {
    count_up(counter);
    raise(SIGKILL);
}

static void hang(void *counter) {
    count_up(counter);
    raise(SIGALRM);
}

START_TEST(the_parent_sees_what_children_did_and_how_they_ended)
{
    void *counter = NULL;
    assert_ok(bench_share(sizeof(atomic_int), &counter));
    assert_ok(bench_run_children(3, count_up, counter));
    assert_refused(bench_run_children(1, die, counter), NNPOOL_DEVICE_ERROR, "died");
    assert_refused(bench_run_children(1, hang, counter), NNPOOL_DEVICE_ERROR, "hung");
    ck_assert_int_eq(atomic_load((atomic_int *)counter), 5);
    bench_unshare(counter, sizeof(atomic_int));
}
END_TEST

void run_process_tests(void) {
    run_test(the_parent_sees_what_children_did_and_how_they_ended, 1);
}
