#ifndef NNP_PITCHED_FILL_H
#define NNP_PITCHED_FILL_H

#include "plan/planning.h"

/* Adds the step that clears a result with nnp_gaps, and leaves those as they are. */
nnp_step *nnp_add_pitched_fill(nnp_planning *p);

#endif
