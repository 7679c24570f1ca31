/* What the tests on the fake vendor libraries share. Each test is a process of its own, since the
 * library looks for devices only once. */
#ifndef FAULTS_RIG_H
#define FAULTS_RIG_H

#include "../harness/view.h"
#include "fake/machine.h"
#include "intercept.h"
#include "job.h"
#include "runner.h"

#include <limits.h>

#ifdef NNP_HAS_OPENCL
#include "backend/opencl/loader.h"
#endif

/* How many GPU back ends this build has. */
extern const int fake_backend_count;

/* Runs the test with _i = 0 .. count - 1 on each of those, whose selector is then `backend`. */
void add_on_each_backend(Suite *suite, const TTest *test, int count);
extern const char *backend;
bool on_cuda(void);

/* Runs it on no one back end. */
void add_test(Suite *suite, const TTest *test, int count);

/* Opens a context on `backend`, with a job in it. finish_job() frees both. */
void open_job(job_kind kind, const nnpool_options *options, job *j);
void finish_job(job *j);

/* Clears the trace first. */
nnpool_status trace_job(job *j);

/* Calls a function in a new process, and gives its answer. It may assert. */
typedef bool child_work(long argument);
pid_t start_child(child_work *work, long argument);
bool await_child(pid_t child);

/* A folder that lasts as long as the running test. What is left in it is removed. */
const char *test_folder(void);
void empty_test_folder(void);

#ifdef NNP_HAS_OPENCL
/* Another queue of the context's. */
cl_command_queue create_queue(nnpool_context *ctx, cl_command_queue_properties properties);
#endif

void absence_suite(Suite *suite);
void failures_suite(Suite *suite);
void resources_suite(Suite *suite);
void misuse_suite(Suite *suite);
void disk_suite(Suite *suite);
void bundles_suite(Suite *suite);
void threads_suite(Suite *suite);
void growth_suite(Suite *suite);
void opencl_suite(Suite *suite);
void cuda_suite(Suite *suite);

#endif
