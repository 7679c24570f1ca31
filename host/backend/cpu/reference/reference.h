/* The reference: plain loops that share the geometry with the kernels and with the fast path, and
 * nothing else. */
#ifndef NNP_CPU_REFERENCE_H
#define NNP_CPU_REFERENCE_H

#include "backend/cpu/job.h"
#include "backend/cpu/team.h"

/* Runs a problem of one pass. The result does not depend on the team. */
void nnp_run_reference(const nnp_job *job, const nnp_team *team);

Finding nnp_check_by_reference(const nnp_job *job);

#endif
