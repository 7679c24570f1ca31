/* A profile: the values of parameters.h for one kind of device. It is plain data. */
#ifndef NNP_PROFILE_H
#define NNP_PROFILE_H

#include "parameters.h"
#include "problem/shared_geometry.h"

#include <stddef.h>

/* Windows per tile along each axis; backward, strides of inputs. */
typedef struct nnp_tile {
    int along[AXES];
} nnp_tile;

enum { NNP_MENU_SIZE = 4, NNP_LONGEST_TILE = 32 };

/* A tile of zeros ends it. */
typedef struct nnp_menu {
    nnp_tile tiles[NNP_MENU_SIZE];
} nnp_menu;

#define NNP_NUMBER_FIELD(name, ...) int name;
#define NNP_MENU_FIELD(name, ...) nnp_menu name;
typedef struct nnp_profile {
    NNP_EACH_PARAMETER(NNP_NUMBER_FIELD, NNP_NUMBER_FIELD)
    struct {
        NNP_EACH_MENU(NNP_MENU_FIELD)
    } menu;
} nnp_profile;

extern const nnp_profile nnp_default_profile;

/* A field of the profile, for code that treats them all alike. */
typedef struct nnp_parameter {
    const char *name;
    const char *trade;
    size_t offset;
    enum { NNP_NUMBER, NNP_POWER_OF_TWO, NNP_MENU } kind;
    int least; /* of a menu, the range of a tile's lengths */
    int most;
} nnp_parameter;

extern const nnp_parameter nnp_parameters[];
extern const int nnp_parameter_count;

/* An int, or an nnp_menu. */
static inline void *nnp_field_of(const nnp_profile *profile, const nnp_parameter *parameter) {
    return (char *)profile + parameter->offset;
}

static inline size_t nnp_field_bytes(const nnp_parameter *parameter) {
    return parameter->kind == NNP_MENU ? sizeof(nnp_menu) : sizeof(int);
}

#endif
