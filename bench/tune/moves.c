#include "moves.h"

#include <math.h>

int tune_moves_of(const nnp_parameter *parameter, double factor, tune_move moves[TUNE_MOST_MOVES]) {
    if (parameter->kind == NNP_POWER_OF_TWO)
        factor = exp2(ceil(log2(factor)));
    int count = 0;
    for (int axis = AXIS_W; axis >= (parameter->kind == NNP_MENU ? AXIS_D : AXIS_W); axis--) {
        moves[count++] = (tune_move){parameter, axis, factor};
        moves[count++] = (tune_move){parameter, axis, 1 / factor};
    }
    return count;
}

static bool scale(const tune_move *move, int *value) {
    const int before = *value;
    const double scaled = round(before * move->factor);
    const double moved = move->factor > 1 ? fmax(scaled, before + 1) : fmin(scaled, before - 1);
    *value = (int)fmin(fmax(moved, move->parameter->least), move->parameter->most);
    return *value != before;
}

bool tune_apply(const tune_move *move, nnp_profile *profile) {
    void *field = nnp_field_of(profile, move->parameter);
    if (move->parameter->kind != NNP_MENU)
        return scale(move, field);
    nnp_tile *tiles = ((nnp_menu *)field)->tiles;
    bool moved = false;
    for (int i = 0; i < NNP_MENU_SIZE && tiles[i].along[AXIS_W]; i++)
        moved |= scale(move, &tiles[i].along[move->axis]);
    return moved;
}
