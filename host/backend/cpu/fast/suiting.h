/* Decides which jobs go to the stencils. Those sum in an order of their own, so it depends on
 * neither the instruction set nor the threads. */
#ifndef NNP_CPU_SUITING_H
#define NNP_CPU_SUITING_H

#include "backend/cpu/vector/stencil/stencil.h"
#include "fast.h"
#include "frame.h"

/* If the job suits them, it gives its frame, with sliding windows and dense strides, and its form.
 */
bool nnp_suits_stencils(const nnp_job *job, const nnp_cpu *cpu, nnp_frame *frame,
                        nnp_stencil_form *form);

#endif
