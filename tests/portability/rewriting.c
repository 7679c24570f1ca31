#include "rewriting.h"

#include "backend/opencl/loader.h"

#include <stdlib.h>
#include <string.h>

static __typeof__(clCreateProgramWithSource) *create_program;
static rewriting current;
static int count_so_far;

static cl_program CL_API_CALL create_rewritten(cl_context context, cl_uint count,
                                               const char **strings, const size_t *lengths,
                                               cl_int *code) {
    const char *source = strings[0];
    const char *found = strstr(source, current.text);
    if (!found || !strstr(source, current.entry) || count != 1)
        return create_program(context, count, strings, lengths, code);
    nnp_text changed = {0};
    nnp_append(&changed, "%.*s%s%s", (int)(found - source), source, current.replacement,
               found + strlen(current.text));
    cl_program program = create_program(context, 1, (const char **)&changed.chars, NULL, code);
    free(changed.chars);
    count_so_far++;
    return program;
}

void rewrite_programs(const rewriting *how) {
    if (!create_program)
        create_program = nnp_cl.clCreateProgramWithSource;
    nnp_cl.clCreateProgramWithSource = how ? create_rewritten : create_program;
    if (how)
        current = *how;
    count_so_far = 0;
}

int programs_rewritten(void) {
    return count_so_far;
}
