#include "crew.h"

#include "base/error.h"
#include "device/timing.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct tune_worker worker;

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal) {
    (void)signal;
    interrupted = 1;
}

void tune_catch_interrupts(void) {
    const struct sigaction noting = {.sa_handler = note_interrupt};
    struct sigaction hangup;
    sigaction(SIGINT, &noting, NULL);
    sigaction(SIGTERM, &noting, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaction(SIGHUP, &noting, NULL);
}

bool tune_is_interrupted(void) {
    return interrupted;
}

static nnpool_status start(tune_crew *crew, worker *w) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0)
        return NNP_FAIL(NNPOOL_OUT_OF_MEMORY, "cannot start a process: %s", strerror(errno));
    fflush(NULL);
    const pid_t process = fork();
    const int cause = errno;
    if (process == 0) {
        /* So that each worker sees its socket close if the parent is killed. */
        close(ends[0]);
        for (const worker *other = crew->workers; other < crew->workers + crew->size; other++)
            if (other->process)
                close(other->socket);
        tune_serve(ends[1], crew->selector, &crew->options);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    if (process < 0) {
        close(ends[0]);
        return NNP_FAIL(NNPOOL_OUT_OF_MEMORY, "cannot start a process: %s", strerror(cause));
    }
    *w = (worker){.process = process, .socket = ends[0]};
    return NNPOOL_OK;
}

/* Gives the status that it ended with. */
static int stop(worker *w) {
    int end = 0;
    kill(w->process, SIGKILL);
    close(w->socket);
    while (waitpid(w->process, &end, 0) < 0 && errno == EINTR)
        continue;
    *w = (worker){0};
    return end;
}

/* A worker that has died shows when its reply is due. */
static nnpool_status hand_over(tune_crew *crew, worker *w, tune_job *job) {
    if (!w->process)
        NNP_TRY(start(crew, w));
    send(w->socket, job, sizeof *job, MSG_NOSIGNAL);
    w->job = job;
    w->since_us = bench_now_us();
    return NNPOOL_OK;
}

/* A failed device may stay unusable to its process, so that one is replaced too. */
static nnpool_status take_reply(tune_crew *crew, worker *w, tune_reply *reply) {
    if (recv(w->socket, reply, sizeof *reply, 0) != sizeof *reply) {
        const int end = stop(w);
        return NNP_FAIL(NNPOOL_DEVICE_ERROR, "the process died: %s",
                        WIFSIGNALED(end) ? strsignal(WTERMSIG(end)) : "it exited");
    }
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
    struct pollfd sockets[TUNE_MOST_WORKERS];
    for (int i = 0; i < crew->size; i++) {
        const worker *w = &crew->workers[i];
        sockets[i] = (struct pollfd){.fd = w->job ? w->socket : -1, .events = POLLIN};
    }
    for (;;) {
        const bool answered = poll(sockets, (nfds_t)crew->size, POLL_MS) > 0;
        const double now_us = bench_now_us();
        for (worker *w = crew->workers; w < crew->workers + crew->size; w++) {
            if (!w->job)
                continue;
            if (answered && sockets[w - crew->workers].revents)
                return take_reply(crew, w, reply);
            w->job->overdue = now_us > w->since_us + patience_us(crew, w);
            if (w->job->overdue || interrupted || now_us > deadline_us) {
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
            if (!w->job && next < count && !interrupted && bench_now_us() < deadline_us)
                hand_over(crew, w, &jobs[next++]);
            any_busy |= w->job != NULL;
        }
        if (!any_busy)
            return;
    }
}

void tune_dismiss(tune_crew *crew) {
    for (worker *w = crew->workers; w < crew->workers + crew->size; w++)
        if (w->process)
            kill(w->process, SIGKILL); /* all at once, since a GPU's process is slow to end */
    for (worker *w = crew->workers; w < crew->workers + crew->size; w++)
        if (w->process)
            stop(w);
}
