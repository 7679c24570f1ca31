/* Runs one suite on every device of one back end, and tells its tests where they are. */
#ifndef TESTS_RUNNER_H
#define TESTS_RUNNER_H

#include "random.h"

#include <nnpool/nnpool.h>

#include <check.h>
#include <stdbool.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef struct test_suite {
    const char *name;
    void (*run)(void); /* calls run_test() for each of its tests */
} test_suite;

/* A test program's main(): PROGRAM SUITE cpu|opencl|cuda|host [SHARD/SHARDS | TEST[:INDEX]].
 * "host" runs the suite once, without a device. */
int run_suites(int argc, char **argv, const test_suite *suites, int count);

/* Runs a Check test with _i = 0 .. count - 1, as far as those fall into this process's shard. */
void run_test(const TTest *test, int count);

/* The same, for a table whose rows each build kernels of their own. PoCL takes seconds for one, so
 * by default it runs a quarter of the rows, which four seeds in a row take in turn. */
void run_costly_test(const TTest *test, int count);

/* The device under test. */
const nnpool_device *test_device(void);

typedef enum context_kind {
    DEFAULT_CONTEXT,
    GENERIC_CONTEXT,  /* generic_only */
    PORTABLE_CONTEXT, /* the limits of another vendor's GPU, and no inline PTX */
    CONTEXT_KINDS
} context_kind;

/* A context on the device under test, which all tests share and none closes. */
nnpool_context *test_context(context_kind kind);

/* A new context on the device under test, for the caller to close. */
nnpool_context *open_context(const nnpool_options *options);

/* The same, but on OpenCL it shares the default context's queue. PoCL loads its built-in functions
 * anew for each cl_context, which takes half as long as a kernel's build. */
nnpool_context *open_sibling(const nnpool_options *options);

/* How many times the usual number of samples to draw: $NNPOOL_TEST_SCALE. */
int test_scale(void);

/* Whether to run a whole table where, to bound the time spent compiling, a part is the default. */
bool test_is_thorough(void);

/* Likewise, for a table that also runs whole on a GPU: its machine compiles quickly, and its
 * compilers differ most from PoCL's. */
bool test_compiles_freely(void);

/* A generator that depends only on $NNPOOL_TEST_SEED and the running test's name and index. */
rng test_rng(void);

/* Whether $NNPOOL_TEST_VERBOSE asks for each case to be printed before it runs. */
bool test_is_verbose(void);

/* A folder in the build tree that tests may write to. */
const char *test_scratch_dir(void);

/* Sets an environment variable, or with NULL unsets it, until the running test ends. */
void set_test_variable(const char *name, const char *value);

/* Whether $NNPOOL_TEST_REQUIRE lists the name. */
bool is_required(const char *name);

/* Reports the running test as skipped; it should then return. */
void skip_test(const char *reason);

/* Whether the device computes in this type. If not, the running test is reported as skipped. */
bool require_dtype(nnpool_dtype dtype);

/* Zeroed memory, or the test fails. */
void *allocate(size_t count, size_t size);

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        nnpool_status status_ = (call);                                                            \
        ck_assert_msg(status_ == NNPOOL_OK, "%s: %s: %.3000s", #call, nnpool_status_name(status_), \
                      nnpool_last_error());                                                        \
    } while (0)

/* The call must fail with this status, and a message that holds each of the given strings from
 * the start of a word. */
#define assert_refused(call, status, ...) \
    check_refusal(#call, (call), (status), (const char *const[]){__VA_ARGS__, NULL})

void check_refusal(const char *what, nnpool_status got, nnpool_status expected,
                   const char *const *phrases);

#endif
