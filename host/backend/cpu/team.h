/* The threads that share a call: nnpool's own, or those behind the caller's parallel loop. */
#ifndef NNP_CPU_TEAM_H
#define NNP_CPU_TEAM_H

#include <nnpool/nnpool.h>

typedef struct nnp_team {
    int threads;                       /* from nnp_thread_count() */
    nnpool_parallel_for *parallel_for; /* NULL for nnpool's own workers */
    void *user;
} nnp_team;

/* Does the turns from `first` to before `end`. No two that run at once have the same `member`. */
typedef void nnp_team_body(const void *state, int member, int64_t first, int64_t end);

/* Does each of `turns` once, in no order, with members numbered below `members`. It cannot fail. */
void nnp_share_out(const nnp_team *team, int members, int64_t turns, nnp_team_body *body,
                   const void *state);

#endif
