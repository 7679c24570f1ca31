/* Choosing a device by selector. */
#ifndef NNP_DEVICES_H
#define NNP_DEVICES_H

#include "backend/engine.h"

const nnp_backend *nnp_backend_of(nnpool_backend backend);
const nnp_engine_ops *nnp_engine_of(nnpool_backend backend);

/* Refuses a GPU back end that this process has inherited through fork(). */
nnpool_status nnp_check_process(nnpool_backend backend);

/* With a bundle, devices that lack a compiler count too. */
nnpool_status nnp_probe(nnpool_backend backend, bool has_bundle);

/* The selector's forms are those of nnpool_open(). */
nnpool_status nnp_select_device(const char *selector, bool has_bundle, const nnp_device **device);

#endif
