/* The rules for values that are integers. */
#ifndef NNP_VALIDATE_INTEGERS_H
#define NNP_VALIDATE_INTEGERS_H

#include "problem/call.h"

/* Refuses a source whose type the pass and the operator do not take. */
nnpool_status nnp_check_value_type(nnpool_pass pass, const char *pass_name, nnpool_op op,
                                   const nnp_view *source);

/* Gives an average of integers its quantisation, and refuses one for any other problem. */
nnpool_status nnp_read_quantisation(const nnpool_desc *desc, nnp_problem *problem);

#endif
