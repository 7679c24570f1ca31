#include "internal.h"

int main(int argc, char **argv) {
    static const test_suite suites[] = {
        {"planner", planner_suite},     {"specimens", specimens_suite},
        {"axial", axial_suite},         {"repacking", repacking_suite},
        {"overrides", overrides_suite}, {"vectors", vectors_suite},
        {"cuts", cuts_suite},           {"profile-text", profile_text_suite},
        {"profiles", profiles_suite},   {"vast", vast_suite},
        {"awkward", awkward_suite},     {"tally", tally_suite},
#ifdef NNP_HAS_CUDA
        {"nvrtc", nvrtc_suite},
#endif
    };
    return run_suites(argc, argv, suites, COUNT_OF(suites));
}
