/* The steps that the search can take from a profile: one parameter, up or down. */
#ifndef TUNE_MOVES_H
#define TUNE_MOVES_H

#include "plan/profile.h"

#include <stdbool.h>

typedef struct tune_move {
    const nnp_parameter *parameter;
    int axis;      /* along which a menu's tiles change */
    double factor; /* below 1 for down */
} tune_move;

enum { TUNE_MOST_MOVES = 2 * AXES };

/* Gives their number. */
int tune_moves_of(const nnp_parameter *parameter, double factor, tune_move moves[TUNE_MOST_MOVES]);

/* Gives false at the end of the parameter's range. */
bool tune_apply(const tune_move *move, nnp_profile *profile);

#endif
