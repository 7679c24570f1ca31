/* Child processes. They compile in parallel where a vendor's compiler would serialise threads, and
 * they are the only way past a fault that takes the device with it. Drivers do not survive fork(),
 * so the parent must not have touched any device. */
#ifndef BENCH_PROCESS_H
#define BENCH_PROCESS_H

#include "base/platform.h"

#include <nnpool/nnpool.h>

/* The cores to use, at most 16: each process's context takes hundreds of MiB of a GPU's memory. */
static inline int bench_cores(void) {
    const int most = 16, cores = nnp_core_count();
    return cores < most ? cores : most;
}

/* False on Windows, where they are threads. */
extern const bool bench_children_are_processes;

/* Zeroed memory that children share with their parent. */
nnpool_status bench_share(size_t bytes, void **memory);
void bench_unshare(void *memory, size_t bytes);

/* Runs `task` in each of `count` children and waits for them all. Fails unless each returns. */
nnpool_status bench_run_children(int count, void (*task)(void *state), void *state);

/* For a task that may hang. It replaces the time that was set before, and 0 sets none. */
void bench_end_child_in(int seconds);

#endif
