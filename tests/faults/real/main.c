#include "real.h"

int main(int argc, char **argv) {
    static const test_suite suites[] = {
        {"takeover", takeover_suite},
        {"contexts", contexts_suite},
        {"endurance", endurance_suite},
#ifdef NNP_HAS_CUDA
        {"driver", driver_suite},
#endif
    };
    return run_suites(argc, argv, suites, COUNT_OF(suites));
}
