#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for affinity masks */

#include "base/platform.h"

#include "base/error.h"

#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void nnp_mutex_init(nnp_mutex *mutex) {
    pthread_mutex_init(mutex, NULL);
}

void nnp_mutex_destroy(nnp_mutex *mutex) {
    pthread_mutex_destroy(mutex);
}

void nnp_lock(nnp_mutex *mutex) {
    pthread_mutex_lock(mutex);
}

bool nnp_try_lock(nnp_mutex *mutex) {
    return pthread_mutex_trylock(mutex) == 0;
}

void nnp_unlock(nnp_mutex *mutex) {
    pthread_mutex_unlock(mutex);
}

void nnp_run_once(nnp_once *once, void (*function)(void)) {
    pthread_once(once, function);
}

void nnp_condition_init(nnp_condition *condition) {
    pthread_cond_init(condition, NULL);
}

/* A caller's thread that was cancelled in a wait would keep its mutex for ever. */
static int defer_cancellation(void) {
    int before;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
    return before;
}

static void restore_cancellation(int before) {
    pthread_setcancelstate(before, &before);
}

void nnp_await(nnp_condition *condition, nnp_mutex *held) {
    const int before = defer_cancellation();
    pthread_cond_wait(condition, held);
    restore_cancellation(before);
}

bool nnp_await_for(nnp_condition *condition, nnp_mutex *held, int seconds) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    const int before = defer_cancellation();
    const bool woken = pthread_cond_timedwait(condition, held, &deadline) == 0;
    restore_cancellation(before);
    return woken;
}

void nnp_wake_one(nnp_condition *condition) {
    pthread_cond_signal(condition);
}

void nnp_wake_all(nnp_condition *condition) {
    pthread_cond_broadcast(condition);
}

/* Each thread has a mask of its own, and a program may have pinned this one or its first. */
static bool find_cores(cpu_set_t *cores) {
    cpu_set_t first;
    if (sched_getaffinity(0, sizeof *cores, cores) != 0)
        return false;
    if (sched_getaffinity(getpid(), sizeof first, &first) == 0)
        CPU_OR(cores, cores, &first);
    return true;
}

int nnp_core_count(void) {
    cpu_set_t cores;
    const long count = find_cores(&cores) ? CPU_COUNT(&cores) : sysconf(_SC_NPROCESSORS_ONLN);
    return count > 1 ? (int)count : 1;
}

static void *run_thread(void *started) {
    const nnp_thread *thread = started;
    cpu_set_t cores;
    if (find_cores(&cores))
        (void)sched_setaffinity(0, sizeof cores, &cores);
    thread->function(thread->argument);
    return NULL;
}

bool nnp_start_thread(nnp_thread *thread, void (*function)(void *argument), void *argument) {
    /* A thread raises these itself, and blocking one would bypass the program's handler. */
    static const int faults[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    thread->function = function;
    thread->argument = argument;
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    const bool started = pthread_create(&thread->handle, NULL, run_thread, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void nnp_join_thread(nnp_thread *thread) {
    /* The last thread of a process runs what is due at exit, which may be to join it. */
    if (pthread_equal(thread->handle, pthread_self()))
        return;
    const int before = defer_cancellation();
    pthread_join(thread->handle, NULL);
    restore_cancellation(before);
}

bool nnp_call_in_forked_children(void (*function)(void)) {
    return pthread_atfork(NULL, NULL, function) == 0;
}

/* It changes only in a new child, which has one thread. */
static unsigned forks;

static void count_fork(void) {
    forks++;
}

static void start_counting_forks(void) {
    (void)nnp_call_in_forked_children(count_fork);
}

unsigned nnp_fork_count(void) {
    static nnp_once once = NNP_ONCE_INIT;
    nnp_run_once(&once, start_counting_forks);
    return forks;
}

bool nnp_load_library(const char *file, const nnp_symbol *symbols, size_t count, void *table) {
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return NNP_FAIL(false, "%s", dlerror());
    for (size_t i = 0; i < count; i++) {
        if (!dlsym(library, symbols[i].name)) {
            dlclose(library);
            return NNP_FAIL(false, "%s has no function %s", file, symbols[i].name);
        }
    }
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &function, sizeof function);
    }
    return true;
}
