/* Prints the plan of every cell of some workloads files, for a GPU that need not be here. Compare
 * the output before and after a change to the planner or to a profile. */
#include "catalogue.h"

#include "runtime/source.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static gpu device;
static char **workloads; /* paths, ended by NULL */

/* Those that are not 0, without their "#define NNP_". */
static void print_constants(const nnp_step *step) {
    nnp_text text = {0};
    nnp_append_constants(&text, step, false);
    ck_assert(!text.failed);
    char *rest = NULL;
    for (char *line = strtok_r(text.chars, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *name = line + strlen("#define NNP_");
        const char *value = strchr(name, ' ') + 1;
        if (strcmp(value, "0") != 0)
            printf(" %.*s=%s", (int)(value - 1 - name), name, value);
    }
    free(text.chars);
}

static void print_plan(void *unused, const nnp_plan *plan, bool fixed_shape, const char *origin) {
    (void)unused;
    printf("%s%s: %s, %zu bytes", origin, fixed_shape ? " fixed" : "", plan->name,
           plan->scratch_bytes);
    for (const nnp_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        printf(" | %" PRId64 " groups of %d with %d bytes:", step->groups, step->group_size,
               step->local_bytes);
        print_constants(step);
        for (int i = 0; i < step->param_words; i++)
            printf("%s%" PRId64, i ? "," : " ", step->params.words[i]);
    }
    printf("\n");
}

START_TEST(print_every_plan)
{
    for (char **path = workloads; *path; path++)
        plan_workloads(&device, *path, print_plan, NULL);
}
END_TEST

static void plans_suite(void) {
    run_test(print_every_plan, 1);
}

int main(int argc, char **argv) {
    if (argc < 3 || !find_gpu(argv[1], &device)) {
        printf("usage: %s " GPU_NAMES " WORKLOADS...\n", argv[0]);
        return EXIT_FAILURE;
    }
    workloads = argv + 2;
    /* The helpers that plan a cell report through Check, so this runs as a test. */
    char *as_a_test[] = {argv[0], "plans", "host"};
    return run_suites(COUNT_OF(as_a_test), as_a_test, &(test_suite){"plans", plans_suite}, 1);
}
