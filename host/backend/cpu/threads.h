/* The host's threads: one pool of workers for the process. */
#ifndef NNP_CPU_THREADS_H
#define NNP_CPU_THREADS_H

#include <nnpool/nnpool.h>

/* The threads for a cpu_threads of `asked`. 0 is $OMP_NUM_THREADS, or else one for each core. */
int nnp_thread_count(int asked);

/* Runs the tasks numbered below `count`, which is at most what nnp_thread_count() can give, on this
 * thread and up to `count` - 1 others. It cannot fail: this thread runs whatever no other takes. */
void nnp_run_on_workers(int count, nnpool_task *task, void *state);

#endif
