/* All that goes to stderr while the tool works. */
#ifndef BENCH_PROGRESS_H
#define BENCH_PROGRESS_H

#include <stdbool.h>
#include <stddef.h>

/* What messages begin with. */
extern const char *bench_program;

/* Shows "[3/272] activity subject", in place on a terminal and every few seconds elsewhere. */
void bench_progress(size_t done, size_t total, const char *activity, const char *subject);

/* Makes room for other output on the terminal. */
void bench_clear_progress(void);

/* Prints the latest error's message. `subject` may be NULL. */
void bench_print_error(const char *subject);

/* Flushes stdout. If anything was lost since the last call, says so and returns false. */
bool bench_flush_output(void);

#endif
