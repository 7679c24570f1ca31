/* Each member takes shares of the turns until none is left, so one that starts late, or only after
 * the others have ended, costs nothing. */
#include "team.h"

#include "threads.h"

#include <fenv.h>
#include <stdatomic.h>

typedef struct work {
    nnp_team_body *body;
    const void *state;
    int64_t turns;
    int64_t members;
    _Atomic int64_t next_turn;
    fenv_t float_modes; /* the caller's, so that no result depends on the thread that computes it */
} work;

/* Shares shrink with what is left: long ones run best, and short ones let all end together. */
static void take_shares(work *w, int member) {
    int64_t first = atomic_load_explicit(&w->next_turn, memory_order_relaxed);
    while (first < w->turns) {
        const int64_t end = first + (w->turns - first - 1) / (2 * w->members) + 1;
        if (!atomic_compare_exchange_weak(&w->next_turn, &first, end))
            continue;
        w->body(w->state, member, first, end);
        first = end;
    }
}

static void serve(void *state, int member) {
    work *w = state;
    fenv_t own_modes;
    fegetenv(&own_modes);
    fesetenv(&w->float_modes);
    take_shares(w, member);
    fesetenv(&own_modes);
}

void nnp_share_out(const nnp_team *team, int members, int64_t turns, nnp_team_body *body,
                   const void *state) {
    if (members <= 1 || turns <= 1) {
        body(state, 0, 0, turns);
        return;
    }
    members = turns < members ? (int)turns : members;
    work w = {.body = body, .state = state, .turns = turns, .members = members};
    fegetenv(&w.float_modes);
    if (team->parallel_for)
        team->parallel_for(team->user, members, serve, &w);
    else
        nnp_run_on_workers(members, serve, &w);
}
