/* nnpool-fault-tests SUITE: the library on fake vendor libraries. $CK_RUN_CASE can name a back end.
 */
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    void (*fill)(Suite *suite);
} suites[] = {
    {"absence", absence_suite}, {"failures", failures_suite}, {"resources", resources_suite},
    {"misuse", misuse_suite},   {"disk", disk_suite},         {"threads", threads_suite},
    {"growth", growth_suite},   {"bundles", bundles_suite},
#ifdef NNP_HAS_OPENCL
    {"opencl", opencl_suite},
#endif
#ifdef NNP_HAS_CUDA
    {"cuda", cuda_suite},
#endif
};

static int run_suite(int index) {
    setenv("NNPOOL_CACHE_DIR", "", 1);
    unsetenv("NNPOOL_DEVICE");
    unsetenv("NNPOOL_NVRTC");
    Suite *suite = suite_create(suites[index].name);
    suites[index].fill(suite);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_FORK);
    srunner_run_all(runner, CK_ENV);
    const bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    for (int i = 0; i < COUNT_OF(suites); i++) {
        if (argc == 2 && !strcmp(argv[1], suites[i].name))
            return run_suite(i);
    }
    printf("usage: %s SUITE\nsuites:", argv[0]);
    for (int i = 0; i < COUNT_OF(suites); i++)
        printf(" %s", suites[i].name);
    printf("\n");
    return 2;
}
