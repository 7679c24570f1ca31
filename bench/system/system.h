/* The small things that the tools need of an operating system, and that C11 lacks. */
#ifndef BENCH_SYSTEM_H
#define BENCH_SYSTEM_H

#include <nnpool/nnpool.h>

#include <stdbool.h>
#include <stdio.h>

/* By a clock that only runs forward. */
double bench_now_us(void);

bool bench_equal_but_for_case(const char *a, const char *b);

/* By a shell pattern. Windows ignores letter case, and has no [...]. */
bool bench_name_matches(const char *pattern, const char *name);

void bench_set_variable(const char *name, const char *value);

/* Whether stderr is a terminal that can erase a line. */
bool bench_has_terminal(void);

/* Its name, version and processor. */
void bench_print_system(FILE *out);

/* Why this thread's latest call of the operating system failed. It holds until the next call. */
const char *bench_system_error(void);

/* Makes a new folder among the temporary files, and gives its path. */
nnpool_status bench_make_temporary_folder(const char *prefix, char *path, size_t room);
void bench_remove_empty_folder(const char *path);

/* Lets other users read a file, unless its folder keeps them out. */
void bench_publish_file(const char *path);

/* From now on, Ctrl-C and the like end nothing, and are only noted. */
void bench_catch_interrupts(void);
bool bench_is_interrupted(void);

#endif
