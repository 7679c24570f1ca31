/* The machine that the fake vendor libraries describe, and what they have seen.
 *
 * The fakes keep the books as the specifications do, but run no kernel. They take no lock, which
 * would hide the library's races from ThreadSanitizer. */
#ifndef FAKE_MACHINE_H
#define FAKE_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FAKE_GROUP_SIZE = 1024, FAKE_LOCAL_BYTES = 48 << 10, FAKE_UNITS = 100, FAKE_MOST_GPUS = 2 };

/* What is wrong with the kernels whose source holds `entry`. A limit of 0 is none. */
typedef struct fake_flaw {
    const char *entry;
    const char *build_log; /* the build fails with this */
    int group_limit;       /* these two are what the built kernel declares */
    int own_local_bytes;
    int launch_group_limit; /* and these show only in a launch */
    int launch_local_limit;
    bool never_launches;
    bool miscompiled; /* on OpenCL, a launch then spoils its result */
} fake_flaw;

typedef struct fake_machine {
    const char *missing; /* the libraries whose names begin so are not installed */
    fake_flaw flaw;
    int binary_format; /* a binary of another is refused */
    struct {
        int platforms; /* only the last has devices */
        int devices;
        uint64_t memory_bytes; /* a buffer can have a quarter */
        const char *platform, *name, *version, *driver, *profile, *extensions;
        bool lacks_f64, lacks_compiler, makes_images;
    } opencl;
    struct {
        int driver;
        int init_error;
        int capabilities[FAKE_MOST_GPUS]; /* 0: no GPU */
        bool lacks_pools, has_peer_access;
        bool gives_other_context; /* than the primary one, to whoever retains that */
    } cuda;
} fake_machine;

/* Tests change it while no other thread runs. At first it has one sound GPU of each kind. */
extern fake_machine fake;

typedef enum fault_kind {
    NO_FAULT,
    HOST_ALLOCATION,
    VENDOR_MEMORY,    /* a vendor's function runs out of memory */
    VENDOR_RESOURCES, /* or of resources, or fails for no stated reason */
    FAULT_KINDS
} fault_kind;

/* After `spared` chances, one fails; or if `lasting`, all do. */
typedef struct fake_fault {
    fault_kind kind;
    long spared;
    bool lasting;
    const char *struck; /* the first function that failed */
} fake_fault;

#define FAKE_CAPTURING_STREAM ((void *)&fake)

/* A CUDA context's default stream waits for another's, which held so many launches. */
typedef struct fake_wait {
    const void *context;
    int launches;
} fake_wait;

enum { FAKE_MOST_WAITS = 2 };

/* What the fakes have done since a test cleared it. */
typedef struct fake_trace {
    int builds, launches, refusals, self_tests;
    int objects_made;
    int stream_allocations;
    size_t pool_bytes; /* the bound of the latest CUDA memory pool */
    fake_wait waits[FAKE_MOST_WAITS];
    int wait_count;
    const void *copy_queue;      /* of the latest OpenCL copy */
    const void *forbidden_queue; /* to launches and copies */
    char options[128];           /* of the latest OpenCL build */
    int unordered;               /* launches that may overtake the one before */
    int barrier_after;
    bool unflushed;
    uint64_t digest; /* of the launches' kernels and grids */
    char target[16]; /* of the latest kernel launched */
    unsigned largest_group, most_local_bytes;
} fake_trace;

extern _Thread_local fake_fault fault;
extern _Thread_local fake_trace trace;

/* Objects that have been made and not released, and uses of the fakes that break a rule. */
long fake_live_objects(void);
const char *fake_first_violation(void);

/* ---- For the fakes ---- */

bool fake_strikes(bool in_vendor, const char *function);
void fake_violate(const char *rule);
void fake_count_objects(int change);

/* A counted object that begins with an int, its tag, which tells what it is. */
void *fake_create(size_t size, int tag);
bool fake_is(const void *object, int tag);
void fake_destroy(void *object);

/* A compiled kernel, and also its binary. */
typedef struct fake_code {
    uint64_t source_hash;
    int format;
    bool flawed;
    char target[16];
} fake_code;

/* Gives the log if the build fails, else NULL. */
const char *fake_build(const char *source, const char *target, fake_code *code);
int fake_group_limit(const fake_code *code);
int fake_own_local_bytes(const fake_code *code);

/* False if the device lacks the resources. */
bool fake_launch(const fake_code *code, uint64_t groups, unsigned group_size, unsigned local_bytes);

/* Device memory. Its bytes are made, as zeros, by the first copy. */
typedef struct fake_memory {
    size_t size;
    unsigned char *bytes;
} fake_memory;

/* One of `from` and `to` is NULL. False if the range is not within the memory. */
bool fake_copy(fake_memory *memory, size_t offset, size_t size, const void *from, void *to);

#endif
