/* Each member takes shares of the turns until none is left, so one that starts late, or only after
 * the others have ended, costs nothing. */
#include "team.h"

#include "threads.h"

#include <fenv.h>
#include <stdatomic.h>

enum { SHARES_PER_MEMBER = 16 }; /* so that a slow thread holds up little */

typedef struct work {
    nnp_team_body *body;
    const void *state;
    int64_t turns;
    int64_t share;
    _Atomic int64_t next_turn;
    fenv_t float_modes; /* the caller's, so that no result depends on the thread that computes it */
} work;

static void take_shares(work *w, int member) {
    for (;;) {
        const int64_t first =
            atomic_fetch_add_explicit(&w->next_turn, w->share, memory_order_relaxed);
        if (first >= w->turns)
            return;
        w->body(w->state, member, first, first + w->share < w->turns ? first + w->share : w->turns);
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
    work w = {.body = body,
              .state = state,
              .turns = turns,
              .share = (turns - 1) / ((int64_t)members * SHARES_PER_MEMBER) + 1};
    fegetenv(&w.float_modes);
    if (team->parallel_for)
        team->parallel_for(team->user, members, serve, &w);
    else
        nnp_run_on_workers(members, serve, &w);
}
