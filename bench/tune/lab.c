#include "lab.h"

#include "base/hash.h"
#include "cli/progress.h"
#include "system/system.h"

#include <stdlib.h>

typedef struct tune_record record;

bool tune_must_stop(const tune_lab *lab) {
    return bench_is_interrupted() || bench_now_us() >= lab->deadline_us;
}

uint64_t tune_plan_hash(const tune_lab *lab, const tune_cell *cell, const nnp_profile *profile) {
    const nnp_plan_options options = {.limits = lab->device.limits, .profile = profile};
    nnp_rounds rounds;
    nnp_plan plan;
    /* Without memory the plan is shorter, and at worst timed again. */
    nnp_plan_rounds(&cell->problem, &options, &rounds);
    nnp_make_plan(&rounds.each, &options, &plan);
    uint64_t hash = nnp_hash(&cell->problem, sizeof cell->problem) + (uint64_t)rounds.count;
    for (const nnp_step *step = plan.steps; step < plan.steps + plan.step_count; step++) {
        const uint64_t parts[] = {
            hash,
            step->family,
            nnp_hash(&step->constants, sizeof step->constants),
            nnp_hash(step->params.words, (size_t)step->param_words * sizeof(Coord)),
            (uint64_t)step->groups,
            (uint64_t)step->group_size};
        hash = nnp_hash(parts, sizeof parts);
    }
    nnp_free_plan(&plan);
    return hash;
}

/* The latest. */
static const record *find_record(const tune_lab *lab, uint64_t plan) {
    for (size_t i = lab->record_count; i-- > 0;)
        if (lab->records[i].plan == plan)
            return &lab->records[i];
    return NULL;
}

/* Out of memory, the plan is measured again. */
static void add_record(tune_lab *lab, record added) {
    record *records = realloc(lab->records, (lab->record_count + 1) * sizeof *records);
    if (records) {
        lab->records = records;
        records[lab->record_count++] = added;
    }
}

static tune_job job_for(const tune_lab *lab, int kind, const tune_cell *cell,
                        const nnp_profile *profile) {
    return (tune_job){.kind = kind,
                      .workload = *cell->cell.workload,
                      .cell = cell->cell,
                      .profile = *profile,
                      .plan = tune_plan_hash(lab, cell, profile)};
}

void tune_queue(tune_lab *lab, const tune_cell *cell, const nnp_profile *profile) {
    if (lab->crew.size == 1 || find_record(lab, tune_plan_hash(lab, cell, profile)))
        return;
    tune_job *queue = realloc(lab->queue, (lab->queued + 1) * sizeof *queue);
    if (queue) {
        lab->queue = queue;
        queue[lab->queued++] = job_for(lab, TUNE_COMPILE, cell, profile);
    }
}

void tune_compile_queued(tune_lab *lab) {
    tune_share_out(&lab->crew, lab->queue, lab->queued, lab->deadline_us);
    for (size_t i = 0; i < lab->queued; i++)
        if (lab->queue[i].overdue)
            add_record(lab, (record){.plan = lab->queue[i].plan, .overdue = true});
    lab->queued = 0;
}

static bool measure(tune_lab *lab, tune_job *job, tune_reply *reply) {
    lab->measurements++;
    if (tune_ask(&lab->crew, job, reply) == NNPOOL_OK)
        return true;
    if (!bench_is_interrupted()) {
        lab->failures++;
        bench_print_error(bench_cell_label(&job->cell).text);
    }
    return false;
}

bool tune_is_overdue(const tune_lab *lab, const tune_cell *cell, const nnp_profile *profile) {
    const record *known = find_record(lab, tune_plan_hash(lab, cell, profile));
    return known && known->overdue;
}

double tune_time(tune_lab *lab, const tune_cell *cell, const nnp_profile *profile) {
    const uint64_t plan = tune_plan_hash(lab, cell, profile);
    const record *known = find_record(lab, plan);
    if (known && !known->overdue)
        return known->time_us;
    tune_job job = job_for(lab, TUNE_TIME, cell, profile);
    tune_reply reply;
    const double time_us = measure(lab, &job, &reply) ? reply.time_us : INFINITY;
    add_record(lab, (record){.plan = plan, .time_us = time_us});
    return time_us;
}

double tune_efficiency(tune_lab *lab, const tune_cell *cell, const nnp_profile *profile) {
    tune_job job = job_for(lab, TUNE_TIME_WITH_FLOOR, cell, profile);
    tune_reply reply;
    return measure(lab, &job, &reply) ? reply.floor_us / reply.time_us : 0;
}

void tune_close_lab(tune_lab *lab) {
    tune_dismiss(&lab->crew);
    free(lab->records);
    free(lab->queue);
}
