/* What the parts of the fake ICD loader share. */
#ifndef FAKE_OPENCL_H
#define FAKE_OPENCL_H

#include "machine.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <stdatomic.h>

enum { CONTEXT = 0x0c1c0001, QUEUE, BUFFER, PROGRAM, KERNEL, EVENT };

/* Every object begins with this. */
typedef struct object {
    int tag;
    atomic_int references;
    cl_context context;
} object;

typedef struct queue_object {
    object base;
    cl_device_id device;
    cl_command_queue_properties properties;
} queue_object;

/* With one reference, and holding one to its context. */
void *create_object(size_t size, int tag, cl_context context, cl_int *code);

/* A release that is made to fail still happens. */
cl_int release_object(void *handle, int tag, const char *function);

/* The error that a function is made to fail with, if any. */
cl_int injected(const char *function);

#define MAY_FAIL()                              \
    do {                                        \
        const cl_int code = injected(__func__); \
        if (code != CL_SUCCESS)                 \
            return code;                        \
    } while (0)

/* How every query ends. */
typedef struct reply {
    size_t room;
    void *value;
    size_t *size;
} reply;

cl_int answer(reply to, const void *value, size_t size);

#define ANSWER(to, type, value) answer(to, &(type){value}, sizeof(type))

/* Changes all that has been copied into it. */
void spoil_buffer(cl_mem handle);

#endif
