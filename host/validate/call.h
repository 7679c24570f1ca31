/* Checks a whole call, and turns it into a problem. */
#ifndef NNP_VALIDATE_CALL_H
#define NNP_VALIDATE_CALL_H

#include "backend/backend.h"

/* `ahead` is for preparing and asking, where tensors need no memory yet. */
nnpool_status nnp_read_call(nnp_session *session, nnpool_pass pass, const nnpool_desc *pool,
                            const nnpool_args *args, bool ahead, nnp_call *call);

#endif
