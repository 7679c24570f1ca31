/* All that is particular to the operating system: locks, libraries and the cache's files. */
#ifndef NNP_PLATFORM_H
#define NNP_PLATFORM_H

#include "extensions.h"
#include "text.h"

#include <pthread.h>

typedef pthread_mutex_t nnp_mutex;
typedef pthread_once_t nnp_once;
#define NNP_ONCE_INIT PTHREAD_ONCE_INIT

void nnp_mutex_init(nnp_mutex *mutex);
void nnp_mutex_destroy(nnp_mutex *mutex);
void nnp_lock(nnp_mutex *mutex);
void nnp_unlock(nnp_mutex *mutex);
void nnp_run_once(nnp_once *once, void (*function)(void));

#define NNP_OPENCL_LIBRARY "libOpenCL.so.1"
#define NNP_CUDA_LIBRARY "libcuda.so.1"
#define NNP_NVRTC_LIBRARY "libnvrtc.so.%d"

/* A function's name, and where its pointer goes in a struct of them. */
typedef struct nnp_symbol {
    const char *name;
    size_t offset;
} nnp_symbol;

/* Expands first: CUDA's header renames functions to their current version. */
#define NNP_SYMBOL_NAME(function) #function
#define NNP_FUNCTION_POINTER(function) NNP_TYPE_OF(function) * (function);

/* Opens a library for the life of the process and fills `table`. If it or a symbol is missing,
 * returns false, leaves the table alone and says so in the thread's message. */
bool nnp_load_library(const char *file, const nnp_symbol *symbols, size_t count, void *table);

/* Appends nnpool's folder in the user's cache, or nothing if the user has no home. */
void nnp_append_user_cache_dir(nnp_text *path);

/* A whole file that only this user can have written, from malloc, or NULL. */
void *nnp_read_own_file(const char *path, size_t *size);

/* Puts a file in place whole or not at all, making its folders. Only this user can read them. */
bool nnp_write_own_file(const char *path, const void *data, size_t size);

#endif
