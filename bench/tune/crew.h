/* Starts workers, hands them jobs, and replaces those that die or hang. */
#ifndef TUNE_CREW_H
#define TUNE_CREW_H

#include "worker.h"

/* Starts with the first two set, and the rest zero. After an interrupt, every job fails at once. */
typedef struct tune_crew {
    tune_opening opening;
    int size;
    struct tune_worker {
        bench_link link; /* to no process until it is needed */
        tune_job *job;   /* NULL if it is idle */
        double since_us;
        bool warm; /* it has opened the device */
    } workers[BENCH_MOST_LINKS];
    double compiles, compile_us; /* so far, and their time together */
} tune_crew;

/* Has one worker, always the same, do the job while the others are idle. */
nnpool_status tune_ask(tune_crew *crew, tune_job *job, tune_reply *reply);

/* Shares out the jobs until the deadline, and drops their replies. One that takes many times as
 * long as most is given up, and marked as overdue. */
void tune_share_out(tune_crew *crew, tune_job *jobs, size_t count, double deadline_us);

void tune_dismiss(tune_crew *crew);

#endif
