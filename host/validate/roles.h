/* What a pass makes of its arguments, and the checks on them that look inside no tensor. */
#ifndef NNP_ROLES_H
#define NNP_ROLES_H

#include "backend/backend.h"

typedef struct nnp_role {
    const char *name;
    const nnpool_tensor *tensor; /* NULL if the pass does without */
} nnp_role;

typedef struct nnp_roles {
    const char *pass;
    nnp_flow flow;
    nnp_role of[NNP_CALL_BUFFERS]; /* SCRATCH has none */
} nnp_roles;

nnpool_status nnp_assign_roles(const nnp_session *session, nnpool_pass pass,
                               const nnpool_desc *desc, const nnpool_args *args, nnp_roles *roles);

static inline bool nnp_is_unpool(nnpool_pass pass) {
    return pass == NNPOOL_UNPOOL || pass == NNPOOL_UNPOOL_BACKWARD;
}

#endif
