#ifndef NNP_FILL_H
#define NNP_FILL_H

#include "plan/planning.h"

/* Adds the step that clears the result, and leaves its gaps as they are. */
nnp_step *nnp_add_result_fill(nnp_planning *p);

#endif
