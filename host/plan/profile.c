#include "profile.h"

#define NUMBER_DEFAULT(name, value, ...) .name = (value),
#define MENU_DEFAULT(name, trade, ...) .menu.name = {{__VA_ARGS__}},
const nnp_profile nnp_default_profile = {NNP_EACH_PARAMETER(NUMBER_DEFAULT, NUMBER_DEFAULT)
                                             NNP_EACH_MENU(MENU_DEFAULT)};

#define NUMBER_ROW(name, value, least, most, trade) \
    {#name, trade, offsetof(nnp_profile, name), NNP_NUMBER, least, most},
#define POWER_ROW(name, value, least, most, trade) \
    {#name, trade, offsetof(nnp_profile, name), NNP_POWER_OF_TWO, least, most},
#define MENU_ROW(name, trade, ...) \
    {"tiles." #name, trade, offsetof(nnp_profile, menu.name), NNP_MENU, 1, NNP_LONGEST_TILE},
const nnp_parameter nnp_parameters[] = {NNP_EACH_PARAMETER(NUMBER_ROW, POWER_ROW)
                                            NNP_EACH_MENU(MENU_ROW)};

const int nnp_parameter_count = sizeof nnp_parameters / sizeof *nnp_parameters;
