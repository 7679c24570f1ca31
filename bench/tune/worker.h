/* The processes that touch the device. A kernel that crashes or hangs takes only one with it. */
#ifndef TUNE_WORKER_H
#define TUNE_WORKER_H

#include "cases/cell.h"
#include "plan/plan.h"
#include "plan/profile_text.h"
#include "system/link.h"

enum { TUNE_PATH_BYTES = 4096 };

/* A worker's first message. */
typedef struct tune_opening {
    char selector[256];
    bool names_profile;
    char profile[TUNE_PATH_BYTES];
    char kernels[TUNE_PATH_BYTES]; /* a cache of its own: thousands of rejects would empty the
                                      user's */
} tune_opening;

typedef struct tune_job {
    enum {
        TUNE_DESCRIBE, /* gives `device`, but for its copy_gbps */
        TUNE_TIME_COPY,
        TUNE_COMPILE,
        TUNE_TIME,           /* checks every result first */
        TUNE_TIME_WITH_FLOOR /* likewise */
    } kind;
    bench_workload workload;
    bench_cell cell; /* of that workload, whatever it points to */
    nnp_profile profile;
    uint64_t plan; /* these two are the parent's notes */
    bool overdue;
} tune_job;

typedef struct tune_device {
    nnp_traits traits;
    nnp_limits limits;
    nnp_profile profile; /* that it opened with */
    char origin[1024];   /* of that profile */
    double copy_gbps;
} tune_device;

typedef struct tune_reply {
    nnpool_status status;
    char message[1024];
    double time_us, floor_us;
    bool compiled; /* and did not find its kernels in a cache */
    tune_device device;
} tune_reply;

/* Opens the device, and answers each job. */
bench_service tune_serve;

#endif
