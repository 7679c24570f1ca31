/* The host's threads: one pool of workers for the process, behind a parallel loop. */
#ifndef NNP_CPU_THREADS_H
#define NNP_CPU_THREADS_H

#include <stdint.h>

/* The threads for a cpu_threads of `asked`. 0 is $OMP_NUM_THREADS, or else one for each core. */
int nnp_thread_count(int asked);

/* Does the turns from `first` to before `end`. */
typedef void nnp_loop_body(const void *state, int64_t first, int64_t end);

/* Does each of `turns` once, in no order, on this thread and up to `threads` - 1 others. `threads`
 * is 0 or from nnp_thread_count(). It cannot fail: this thread does whatever no other takes. */
void nnp_parallel_for(int64_t turns, int threads, nnp_loop_body *body, const void *state);

#endif
