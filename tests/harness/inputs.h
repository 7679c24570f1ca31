/* Draws a trial's inputs, or copies those that its case gives. */
#ifndef TESTS_INPUTS_H
#define TESTS_INPUTS_H

#include "random.h"
#include "trial.h"

/* Allocates and fills the input and the indices, and x, the samples and the prior dx if the pass
 * has them. The shapes and the geometry must be set. */
void draw_inputs(rng *random, trial *t);

#endif
