#include "suites.h"

#define LIST_SUITE(name) {#name, name##_suite},

int main(int argc, char **argv) {
    static const test_suite suites[] = {FOR_EACH_SUITE(LIST_SUITE)};
    return run_suites(argc, argv, suites, COUNT_OF(suites));
}
