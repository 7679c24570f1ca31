#include "contexts.h"

#include "failure.h"
#include "views.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct key {
    int gpu;
    uint32_t threads;   /* PyTorch's, for the host's tensors */
    const char *device; /* likewise $NNPOOL_DEVICE */
} key;

typedef struct entry {
    struct entry *next;
    key key;
    nnpool_context *ctx;
    nnpt_failure failure; /* a missing device is not looked for in every call */
    char device[];
} entry;

static _Atomic(entry *) entries;

const char *nnpt_named_device(void) {
    const char *name = getenv("NNPOOL_DEVICE");
    return name ? name + strspn(name, " \t\r\n") : "";
}

/* ---- cpu works on PyTorch's threads ---- */

typedef struct loop {
    nnpool_task *task;
    void *state;
} loop;

static void run_range(int64_t begin, int64_t end, void *state) {
    const loop *l = state;
    for (int64_t number = begin; number < end; number++)
        l->task(l->state, (int)number);
}

static void parallel_for(void *unused, int count, nnpool_task *task, void *state) {
    (void)unused;
    nnpt_torch.torch_parallel_for(0, count, 1, run_range, &(loop){task, state});
}

/* ---- Opening ---- */

static nnpool_status open_for(key k, nnpool_context **ctx) {
    char gpu[32];
    snprintf(gpu, sizeof gpu, "cuda:%d", k.gpu);
    const char *selector = k.gpu != NNPT_HOST ? gpu : *k.device ? k.device : "cpu";
    const nnpool_options options =
        NNPOOL_OPTIONS(.cpu_threads = (int)k.threads, .cpu_parallel_for = parallel_for);
    return nnpt_checked(nnpool_open_with(selector, &options, ctx));
}

/* A GPU's contexts are of no use in a child, and opening them again says so. */
static void forget_all(void) {
    entries = NULL;
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_all);
}

static const entry *find(const entry *e, key k) {
    while (e &&
           (e->key.gpu != k.gpu || e->key.threads != k.threads || strcmp(e->device, k.device) != 0))
        e = e->next;
    return e;
}

/* Of two threads that open one at once, the later gives up its own. */
static const entry *publish(entry *added) {
    added->next = entries;
    do {
        const entry *earlier = find(added->next, added->key);
        if (earlier) {
            nnpool_close(added->ctx);
            free(added);
            return earlier;
        }
    } while (!atomic_compare_exchange_weak(&entries, &added->next, added));
    return added;
}

static nnpool_status add(key k, const entry **found) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    const size_t device_bytes = strlen(k.device) + 1;
    entry *added = calloc(1, sizeof *added + device_bytes);
    if (!added) {
        nnpt_fail(NNPOOL_OUT_OF_MEMORY, "there is no memory for a context");
        return NNPOOL_OUT_OF_MEMORY;
    }
    added->key = (key){k.gpu, k.threads, memcpy(added->device, k.device, device_bytes)};
    const nnpool_status status = open_for(k, &added->ctx);
    if (status != NNPOOL_OK && status != NNPOOL_NO_DEVICE) {
        free(added);
        return status;
    }
    added->failure = *nnpool_torch_failure();
    *found = publish(added);
    return NNPOOL_OK;
}

nnpool_status nnpool_torch_context(int gpu, nnpool_context **ctx) {
    key k = {gpu, 0, gpu == NNPT_HOST ? nnpt_named_device() : ""};
    if (gpu == NNPT_HOST)
        nnpt_torch.torch_get_num_threads(&k.threads);
    const entry *found = find(entries, k);
    if (!found)
        NNPT_TRY(add(k, &found));
    *ctx = found->ctx;
    return found->ctx ? NNPOOL_OK : nnpt_fail(found->failure.status, "%s", found->failure.message);
}
