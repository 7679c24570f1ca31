#include "crew.h"

#include "base/error.h"
#include "system/system.h"

#include <math.h>

typedef struct tune_worker worker;

/* Gives the cause of its end. */
static const char *stop(worker *w) {
    const char *cause = bench_end_child(&w->link);
    *w = (worker){0};
    return cause;
}

/* A worker that has died shows when its reply is due. */
static nnpool_status hand_over(tune_crew *crew, worker *w, tune_job *job) {
    if (!w->link.process) {
        NNP_TRY(bench_start_child(&w->link));
        bench_send(&w->link, &crew->opening, sizeof crew->opening);
    }
    bench_send(&w->link, job, sizeof *job);
    w->job = job;
    w->since_us = bench_now_us();
    return NNPOOL_OK;
}

/* A failed device may stay unusable to its process, so that one is replaced too. */
static nnpool_status take_reply(tune_crew *crew, worker *w, tune_reply *reply) {
    if (!bench_receive(&w->link, reply, sizeof *reply))
        return NNP_FAIL(NNPOOL_DEVICE_ERROR, "the process died: %s", stop(w));
    if (w->warm && w->job->kind == TUNE_COMPILE && reply->compiled) {
        crew->compiles++;
        crew->compile_us += bench_now_us() - w->since_us;
    }
    w->job = NULL;
    w->warm = true;
    if (reply->status == NNPOOL_DEVICE_ERROR)
        stop(w);
    return reply->status == NNPOOL_OK ? NNPOOL_OK : NNP_FAIL(reply->status, "%s", reply->message);
}

/* A kernel that is very slow to compile would hold up the search, and then every user of it. */
static double patience_us(const tune_crew *crew, const worker *w) {
    enum { HANG_SECONDS = 120, LEAST_SECONDS = 3, KNOWN_COMPILES = 16, TIMES_THE_USUAL = 10 };
    return w->warm && w->job->kind == TUNE_COMPILE && crew->compiles >= KNOWN_COMPILES
               ? fmax(TIMES_THE_USUAL * crew->compile_us / crew->compiles, LEAST_SECONDS * 1e6)
               : HANG_SECONDS * 1e6;
}

/* Returns once one busy worker is idle, with the outcome of its job. */
static nnpool_status await_any(tune_crew *crew, double deadline_us, tune_reply *reply) {
    enum { POLL_MS = 100 };
    const bench_link *busy[BENCH_MOST_LINKS];
    for (int i = 0; i < crew->size; i++)
        busy[i] = crew->workers[i].job ? &crew->workers[i].link : NULL;
    for (;;) {
        const int answered = bench_await_any(busy, crew->size, POLL_MS);
        const double now_us = bench_now_us();
        for (worker *w = crew->workers; w < crew->workers + crew->size; w++) {
            if (!w->job)
                continue;
            if (w - crew->workers == answered)
                return take_reply(crew, w, reply);
            w->job->overdue = now_us > w->since_us + patience_us(crew, w);
            if (w->job->overdue || bench_is_interrupted() || now_us > deadline_us) {
                const double seconds = (now_us - w->since_us) / 1e6;
                stop(w);
                return NNP_FAIL(NNPOOL_DEVICE_ERROR, "given up after %.0f seconds", seconds);
            }
        }
    }
}

nnpool_status tune_ask(tune_crew *crew, tune_job *job, tune_reply *reply) {
    NNP_TRY(hand_over(crew, crew->workers, job));
    return await_any(crew, INFINITY, reply);
}

/* Those at work get a moment past the deadline, since a new worker is slow to start. */
void tune_share_out(tune_crew *crew, tune_job *jobs, size_t count, double deadline_us) {
    const double grace_us = 2e6;
    tune_reply dropped;
    for (size_t next = 0;; await_any(crew, deadline_us + grace_us, &dropped)) {
        bool any_busy = false;
        for (worker *w = crew->workers; w < crew->workers + crew->size; w++) {
            if (!w->job && next < count && !bench_is_interrupted() && bench_now_us() < deadline_us)
                hand_over(crew, w, &jobs[next++]);
            any_busy |= w->job != NULL;
        }
        if (!any_busy)
            return;
    }
}

void tune_dismiss(tune_crew *crew) {
    for (worker *w = crew->workers; w < crew->workers + crew->size; w++)
        if (w->link.process)
            bench_kill_child(&w->link);
    for (worker *w = crew->workers; w < crew->workers + crew->size; w++)
        if (w->link.process)
            stop(w);
}
