/* Calls that each read what the one before wrote, and overwrite what it read. A kernel that starts
 * before the one ahead of it has finished spoils the result. */
#ifndef TESTS_CHAIN_H
#define TESTS_CHAIN_H

#include "call.h"

enum { LINKS = 6 };

typedef struct chain {
    trial *trials[LINKS];
    call *calls[LINKS];
} chain;

/* Stages and prepares the calls. */
chain stage_chain(nnpool_context *ctx, view_order order, void *stream);

/* Enqueues them all, with no wait between. It asserts nothing, so a capture can go on to its end.
 */
nnpool_status submit_chain(const chain *links);

/* Checks the last two results, and poisons them for the next run. */
void verify_chain(const chain *links);

void destroy_chain(const chain *links);

#endif
