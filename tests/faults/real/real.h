/* The suites that run on real devices. */
#ifndef FAULTS_REAL_H
#define FAULTS_REAL_H

#include "../../suites/problems.h"
#include "call.h"

void takeover_suite(void);
void contexts_suite(void);
void endurance_suite(void);
void driver_suite(void);

#endif
