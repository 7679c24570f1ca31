/* A specimen's buffers on the host: what they hold before a pass, and how results are compared. */
#ifndef NNP_BUFFERS_H
#define NNP_BUFFERS_H

#include "specimen.h"

/* The host holds one stretch of a buffer, which the device has from `start` on, again and again. */
typedef struct nnp_test_buffer {
    size_t device_bytes; /* 0 for a buffer that the problem lacks */
    size_t start;
    size_t stretch_bytes;
    size_t first; /* the tensor's offset in the stretch */
    char *stretch;
} nnp_test_buffer;

typedef struct nnp_test_buffers {
    nnp_problem held; /* the batch items that a stretch has: all, unless they are large */
    nnp_test_buffer of[NNP_CALL_BUFFERS];
} nnp_test_buffers;

/* Sizes the buffers, and gives false if cpu would take more than seconds over their stretches. */
bool nnp_size_test_buffers(const nnp_problem *problem, nnp_test_buffers *buffers);

/* Allocates the stretches and draws their contents. Free them even if this fails. */
nnpool_status nnp_draw_test_buffers(nnp_specimen_kind kind, nnp_test_buffers *buffers);
void nnp_free_test_buffers(nnp_test_buffers *buffers);

/* Whether so many bytes of an output equal the start of its stretch, but for a sum's rounding. */
bool nnp_agrees_with_stretch(const nnp_test_buffers *buffers, int buffer, const void *got,
                             size_t bytes);

#endif
