/* Windows cannot fork, so the children are threads: a crash or a hang takes the whole run. */
#include "system/process.h"

#include "base/error.h"
#include "base/platform.h"

#include <stdlib.h>

const bool bench_children_are_processes = false;

nnpool_status bench_share(size_t bytes, void **memory) {
    *memory = calloc(1, bytes);
    return *memory ? NNPOOL_OK : NNP_FAIL_NO_MEMORY("the results");
}

void bench_unshare(void *memory, size_t bytes) {
    (void)bytes;
    free(memory);
}

nnpool_status bench_run_children(int count, void (*task)(void *state), void *state) {
    nnp_thread *threads = calloc((size_t)count, sizeof *threads);
    int started = 0;
    while (threads && started < count && nnp_start_thread(&threads[started], task, state))
        started++;
    for (int i = 0; i < started; i++)
        nnp_join_thread(&threads[i]);
    free(threads);
    return started == count ? NNPOOL_OK : NNP_FAIL_NO_MEMORY("a thread");
}

void bench_end_child_in(int seconds) {
    (void)seconds;
}
