/* Measures cells under profiles. Most profiles give a cell a plan that it has had before, and no
 * plan is measured twice. */
#ifndef TUNE_LAB_H
#define TUNE_LAB_H

#include "crew.h"
#include "layers.h"

/* Starts with the crew and the device set, and the rest zero. */
typedef struct tune_lab {
    tune_crew crew;
    tune_device device;
    double deadline_us; /* of the present stage */
    struct tune_record {
        uint64_t plan;
        double time_us;
        bool overdue; /* it was too slow to compile, and has no time */
    } * records;
    size_t record_count, measurements, failures;
    tune_job *queue;
    size_t queued;
} tune_lab;

/* Whether the deadline has passed, or the user has interrupted. */
bool tune_must_stop(const tune_lab *lab);

/* The same under two profiles if they run the cell alike. */
uint64_t tune_plan_hash(const tune_lab *lab, const tune_cell *cell, const nnp_profile *profile);

/* What is queued is compiled side by side, which only saves tune_time() the wait. */
void tune_queue(tune_lab *lab, const tune_cell *cell, const nnp_profile *profile);
void tune_compile_queued(tune_lab *lab);

/* Whether its kernels took so long to compile that no user would want them. */
bool tune_is_overdue(const tune_lab *lab, const tune_cell *cell, const nnp_profile *profile);

/* In microseconds. It is INFINITY, with a message on stderr, if the cell fails or is wrong. */
double tune_time(tune_lab *lab, const tune_cell *cell, const nnp_profile *profile);

/* Measured afresh, as a share of the memory floor; 0 on a failure. */
double tune_efficiency(tune_lab *lab, const tune_cell *cell, const nnp_profile *profile);

void tune_close_lab(tune_lab *lab);

#endif
