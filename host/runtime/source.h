/* A step's program: its constants, then the embedded files of its family. */
#ifndef NNP_SOURCE_H
#define NNP_SOURCE_H

#include "base/text.h"
#include "plan/plan.h"

const char *nnp_entry_name(nnp_family family);

/* The constants as macros, with `fixed` the step's arguments too. They identify the kernel. */
void nnp_append_constants(nnp_text *text, const nnp_step *step, bool fixed);

void nnp_append_program(nnp_text *text, const nnp_step *step, nnpool_backend backend);

/* A hash of every kernel's source, and of the names of the constants. */
uint64_t nnp_source_fingerprint(void);

#endif
