#include "system/process.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

const bool bench_children_are_processes = true;

nnpool_status bench_share(size_t bytes, void **memory) {
    const int zero = open("/dev/zero", O_RDWR);
    *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, zero, 0);
    const int cause = errno;
    close(zero);
    if (*memory == MAP_FAILED)
        return NNP_FAIL(NNPOOL_OUT_OF_MEMORY, "cannot map shared memory: %s", strerror(cause));
    return NNPOOL_OK;
}

void bench_unshare(void *memory, size_t bytes) {
    munmap(memory, bytes);
}

nnpool_status bench_run_children(int count, void (*task)(void *state), void *state) {
    nnpool_status status = NNPOOL_OK;
    fflush(NULL);
    for (int i = 0; i < count && status == NNPOOL_OK; i++) {
        const pid_t child = fork();
        if (child == 0) {
            signal(SIGALRM, SIG_DFL);
            task(state);
            exit(EXIT_SUCCESS);
        }
        if (child < 0)
            status = NNP_FAIL(NNPOOL_OUT_OF_MEMORY, "cannot start a process: %s", strerror(errno));
    }
    for (int end = 0; wait(&end) > 0;) {
        if (WIFSIGNALED(end) && WTERMSIG(end) == SIGALRM)
            status = NNP_FAIL(NNPOOL_DEVICE_ERROR, "the process hung, and was ended");
        else if (WIFSIGNALED(end))
            status =
                NNP_FAIL(NNPOOL_DEVICE_ERROR, "the process died: %s", strsignal(WTERMSIG(end)));
        else if (WEXITSTATUS(end) != 0)
            status = NNP_FAIL(NNPOOL_DEVICE_ERROR, "the process exited with status %d",
                              WEXITSTATUS(end));
    }
    return status;
}

void bench_end_child_in(int seconds) {
    alarm((unsigned)seconds);
}
