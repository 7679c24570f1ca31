/* Starts workers, hands them jobs, and replaces those that die or hang. */
#ifndef TUNE_CREW_H
#define TUNE_CREW_H

#include "worker.h"

#include <sys/types.h>

enum { TUNE_MOST_WORKERS = 64 };

/* Starts with the first three set, and the rest zero. */
typedef struct tune_crew {
    const char *selector;
    nnpool_options options;
    int size;
    struct tune_worker {
        pid_t process; /* 0 until it is needed */
        int socket;
        tune_job *job; /* NULL if it is idle */
        double since_us;
        bool warm; /* it has opened the device */
    } workers[TUNE_MOST_WORKERS];
    double compiles, compile_us; /* so far, and their time together */
} tune_crew;

/* From now on, Ctrl-C and the like make every job fail at once, and end nothing. */
void tune_catch_interrupts(void);
bool tune_is_interrupted(void);

/* Has one worker, always the same, do the job while the others are idle. */
nnpool_status tune_ask(tune_crew *crew, tune_job *job, tune_reply *reply);

/* Shares out the jobs until the deadline, and drops their replies. One that takes many times as
 * long as most is given up, and marked as overdue. */
void tune_share_out(tune_crew *crew, tune_job *jobs, size_t count, double deadline_us);

void tune_dismiss(tune_crew *crew);

#endif
