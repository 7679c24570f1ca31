#include "suites.h"

int main(int argc, char **argv) {
    static const test_suite suites[] = {{"inexact", inexact_suite},
                                        {"miscompiles", miscompiles_suite},
                                        {"mesa_forms", mesa_forms_suite},
                                        {"long_loops", long_loops_suite},
                                        {"samples", samples_suite}};
    return run_suites(argc, argv, suites, COUNT_OF(suites));
}
