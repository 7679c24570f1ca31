/* Command lines, read by a table of flags. */
#ifndef BENCH_FLAGS_H
#define BENCH_FLAGS_H

#include "parse.h"

#include <stdio.h>

typedef struct bench_flag {
    int id;
    const char *name;  /* NULL ends a table */
    const char *value; /* NULL if it takes none */
    const char *help;
    const char *heading; /* of the group that it opens */
} bench_flag;

/* Indents a further line of a flag's help. */
#define BENCH_MORE_HELP "                       "

void bench_print_flags(FILE *out, const bench_flag *flags);

/* Sets given[id] to each flag's value, which is "" for a flag that takes none. */
nnpool_status bench_collect_flags(const bench_flag *flags, int argc, const char *const *argv,
                                  const char **given);

/* A comma-separated list of choices, as a bit for each. */
nnpool_status bench_parse_set(const char *flag, const char *text, const char *const *choices,
                              unsigned *mask);
nnpool_status bench_parse_number(const char *flag, const char *text, int least, int most,
                                 int64_t *number);

#endif
