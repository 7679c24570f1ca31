/* A caller posts its loop, works on it, and waits only for the workers that joined in. So workers
 * that are busy elsewhere, or could not start, cost time and nothing else. */
#include "threads.h"

#include "base/extensions.h"
#include "base/platform.h"
#include "problem/shared_geometry.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    MOST_WORKERS = 1023,
    MOST_THREADS_PER_CORE = 4,
    /* A pause takes some tens of nanoseconds. These outlast the gap between two layers' calls. */
    PAUSES_BEFORE_SLEEP = 1 << 13,
    PAUSES_FOR_THE_MUTEX = 1 << 9,
    IDLE_SECONDS = 1 /* then a worker retires, or it would outlive a program's own threads */
};

typedef struct loop {
    nnpool_task *task;
    void *state;
    int threads; /* and tasks */
    atomic_int next_task;
    atomic_uint helpers;
    struct loop *next;
} loop;

typedef struct worker {
    nnp_thread thread;
    enum { ABSENT, LIVE, RETIRED /* and not yet joined */ } state;
} worker;

/* The mutex guards changes to all of this, and to each posted loop's `helpers` and `next`. */
static struct worker_pool {
    nnp_mutex mutex;
    nnp_condition room_made, helper_left;
    loop *posted;
    int cores;   /* 0 until the process's first loop */
    int callers; /* of the posted loops */
    int seats;   /* the helpers that those would like */
    int helpers;
    int live_workers;
    int slots_used;
    atomic_uint posts;
    atomic_bool stopping;
} pool = {
    .mutex = NNP_MUTEX_INIT, .room_made = NNP_CONDITION_INIT, .helper_left = NNP_CONDITION_INIT};

static worker workers[MOST_WORKERS];

int nnp_thread_count(int asked) {
    const int cores = nnp_core_count();
    const char *setting = asked ? NULL : getenv("OMP_NUM_THREADS");
    const long wanted = setting ? strtol(setting, NULL, 10) : asked;
    return (int)lesser(wanted > 0 ? lesser(wanted, (int64_t)MOST_THREADS_PER_CORE * cores) : cores,
                       MOST_WORKERS + 1);
}

/* All workers want the mutex at once when a loop is posted. If they slept on it, each would have to
 * wake the next, and the last would come when a short loop is over. */
static void lock_pool(void) {
    for (int i = 0; i < PAUSES_FOR_THE_MUTEX; i++) {
        if (nnp_try_lock(&pool.mutex))
            return;
        NNP_PAUSE();
    }
    nnp_lock(&pool.mutex);
}

/* Returns false if none was left. */
static bool do_task(loop *l) {
    const int number = atomic_fetch_add_explicit(&l->next_task, 1, memory_order_relaxed);
    if (number < l->threads)
        l->task(l->state, number);
    return number < l->threads;
}

/* Workers fill only the cores that callers leave free, unless a loop asks for more than exist. */
static int room_for_helpers(const loop *l) {
    return (l->threads > pool.cores ? l->threads : pool.cores) - pool.callers;
}

static loop *loop_to_help(void) {
    loop *l = pool.posted;
    while (l && (l->next_task >= l->threads || (int)l->helpers == l->threads - 1 ||
                 pool.helpers >= room_for_helpers(l)))
        l = l->next;
    return l;
}

/* Lets go of the mutex until the count changes, or for a moment. Returns whether it did change. */
static bool spin_on(const atomic_uint *count) {
    const unsigned before = *count;
    nnp_unlock(&pool.mutex);
    for (int i = 0; i < PAUSES_BEFORE_SLEEP && *count == before; i++)
        NNP_PAUSE();
    lock_pool();
    return *count != before;
}

static void help(loop *l) {
    l->helpers++;
    pool.helpers++;
    nnp_unlock(&pool.mutex);
    while (!pool.stopping && do_task(l)) {
    }
    lock_pool();
    pool.helpers--;
    if (--l->helpers == 0)
        nnp_wake_all(&pool.helper_left);
}

static void work(void *slot) {
    lock_pool();
    for (bool needed = true; !pool.stopping;) {
        loop *l = loop_to_help();
        if (l) {
            help(l);
            if (!loop_to_help())
                spin_on(&pool.posts);
        } else if (!needed) {
            break;
        }
        needed = l || nnp_await_for(&pool.room_made, &pool.mutex, IDLE_SECONDS);
    }
    ((worker *)slot)->state = RETIRED;
    pool.live_workers--;
    nnp_unlock(&pool.mutex);
}

static void start_workers(int wanted) {
    for (int slot = 0; pool.live_workers < wanted && !pool.stopping; slot++) {
        worker *w = &workers[slot];
        if (slot == pool.slots_used)
            workers[pool.slots_used++].state = ABSENT;
        if (w->state == LIVE)
            continue;
        if (w->state == RETIRED)
            nnp_join_thread(&w->thread);
        w->state = nnp_start_thread(&w->thread, work, w) ? LIVE : ABSENT;
        if (w->state == ABSENT)
            return;
        pool.live_workers++;
    }
}

static void post(loop *l) {
    if (pool.cores == 0)
        pool.cores = nnp_core_count();
    l->next = pool.posted;
    pool.posted = l;
    pool.posts++;
    pool.callers++;
    pool.seats += l->threads - 1;
    const int room = room_for_helpers(l);
    const int invited = (int)lesser(l->threads - 1, room - pool.helpers);
    if (invited >= pool.live_workers - pool.helpers) {
        nnp_wake_all(&pool.room_made);
    } else {
        for (int i = 0; i < invited; i++)
            nnp_wake_one(&pool.room_made);
    }
    start_workers((int)lesser(lesser(pool.seats, room), MOST_WORKERS));
}

static void withdraw(loop *l) {
    loop **link = &pool.posted;
    while (*link != l)
        link = &(*link)->next;
    *link = l->next;
    pool.callers--;
    pool.seats -= l->threads - 1;
    if (loop_to_help())
        nnp_wake_one(&pool.room_made);
    while (l->helpers > 0 && spin_on(&l->helpers)) {
    }
    while (l->helpers > 0)
        nnp_await(&pool.helper_left, &pool.mutex);
}

/* A forked child has none of its parent's other threads, one of which may have held the mutex. */
static void forget_workers(void) {
    pool = (struct worker_pool){0};
    nnp_mutex_init(&pool.mutex);
    nnp_condition_init(&pool.room_made);
    nnp_condition_init(&pool.helper_left);
}

/* The workers' code is about to go. At exit, loops that still run go on without them. */
NNP_AT_UNLOAD static void stop_workers(void) {
    lock_pool();
    pool.stopping = true;
    nnp_wake_all(&pool.room_made);
    for (int slot = 0; slot < pool.slots_used; slot++) {
        const bool started = workers[slot].state != ABSENT;
        nnp_unlock(&pool.mutex);
        if (started)
            nnp_join_thread(&workers[slot].thread);
        lock_pool();
    }
    nnp_unlock(&pool.mutex);
}

static bool sees_forks;

static void watch_for_forks(void) {
    sees_forks = nnp_call_in_forked_children(forget_workers);
}

static bool can_have_workers(void) {
    static nnp_once once = NNP_ONCE_INIT;
    nnp_run_once(&once, watch_for_forks);
    return sees_forks;
}

void nnp_run_on_workers(int count, nnpool_task *task, void *state) {
    loop l = {.task = task, .state = state, .threads = count};
    const bool shared = count > 1 && can_have_workers();
    if (shared) {
        lock_pool();
        post(&l);
        nnp_unlock(&pool.mutex);
    }
    while (do_task(&l)) {
    }
    if (shared) {
        lock_pool();
        withdraw(&l);
        nnp_unlock(&pool.mutex);
    }
}
