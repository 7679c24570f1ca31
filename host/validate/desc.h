/* Checks on a descriptor that need no tensor. */
#ifndef NNP_DESC_H
#define NNP_DESC_H

#include <nnpool/nnpool.h>

/* Copies and checks a caller's descriptor. The copy has its defaults filled in, and NNPOOL_GLOBAL
 * spelled out as NNPOOL_ADAPTIVE. */
nnpool_status nnp_read_desc(const nnpool_desc *given, nnpool_desc *desc);

#endif
