/* Stands in for a faulty OpenCL compiler, by changing the source of kernels on their way to it. */
#ifndef TESTS_REWRITING_H
#define TESTS_REWRITING_H

typedef struct rewriting {
    const char *entry; /* only programs that hold this are changed */
    const char *text;  /* at its first occurrence */
    const char *replacement;
} rewriting;

/* From now on; or with NULL, no longer. The cache on disk does not know of it, so a context needs
 * one of its own, or none. */
void rewrite_programs(const rewriting *how);

/* Since the latest call of that. */
int programs_rewritten(void);

#endif
