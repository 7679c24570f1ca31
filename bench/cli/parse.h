/* Small parsers shared by the workloads reader and the flags. */
#ifndef BENCH_PARSE_H
#define BENCH_PARSE_H

#include "base/error.h"

#include <stdbool.h>

#define BENCH_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Cuts the next field from *rest in place, trimmed of spaces. NULL after the last. */
char *bench_next_field(char **rest, char separator);

/* Reads decimal digits at *text into a value of at most `limit`, and moves past them. */
bool bench_scan_number(const char **text, int64_t limit, int64_t *value);

/* Finds `word` in a NULL-terminated list, in any letter case. The error lists the choices. */
nnpool_status bench_choose(const char *what, const char *word, const char *const *choices,
                           int *choice);

#endif
