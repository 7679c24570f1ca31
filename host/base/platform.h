/* What is particular to the operating system, but for files: threads, forks and libraries. */
#ifndef NNP_PLATFORM_H
#define NNP_PLATFORM_H

#include "extensions.h"
#include "text.h"

#ifdef _WIN32
/* Each is laid out as Windows's own, whose header would take many short names from ours. */
typedef struct nnp_handle {
    void *state;
} nnp_mutex, nnp_condition, nnp_once;
typedef void *nnp_thread_handle;
#define NNP_MUTEX_INIT \
    { 0 }
#define NNP_CONDITION_INIT \
    { 0 }
#define NNP_ONCE_INIT \
    { 0 }
#define NNP_AT_UNLOAD __attribute__((unused))
#define NNP_OPENCL_LIBRARY "OpenCL.dll"
#define NNP_CUDA_LIBRARY "nvcuda.dll"
#define NNP_NVRTC_LIBRARY "nvrtc64_%d0_0.dll"
#else
#include <pthread.h>

typedef pthread_mutex_t nnp_mutex;
typedef pthread_cond_t nnp_condition;
typedef pthread_once_t nnp_once;
typedef pthread_t nnp_thread_handle;
#define NNP_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define NNP_CONDITION_INIT PTHREAD_COND_INITIALIZER
#define NNP_ONCE_INIT PTHREAD_ONCE_INIT
/* Marks a function that stops threads when the library is unloaded or the process exits. Windows
 * needs none: it ends them itself at exit, and a DLL that has started one is never unloaded. */
#define NNP_AT_UNLOAD __attribute__((destructor))
#define NNP_OPENCL_LIBRARY "libOpenCL.so.1"
#define NNP_CUDA_LIBRARY "libcuda.so.1"
#define NNP_NVRTC_LIBRARY "libnvrtc.so.%d"
#endif

void nnp_mutex_init(nnp_mutex *mutex);
void nnp_mutex_destroy(nnp_mutex *mutex);
void nnp_lock(nnp_mutex *mutex);
bool nnp_try_lock(nnp_mutex *mutex);
void nnp_unlock(nnp_mutex *mutex);
void nnp_run_once(nnp_once *once, void (*function)(void));

/* A wait may also end for no reason. The timed one returns false if its time ran out. */
void nnp_condition_init(nnp_condition *condition);
void nnp_await(nnp_condition *condition, nnp_mutex *held);
bool nnp_await_for(nnp_condition *condition, nnp_mutex *held, int seconds);
void nnp_wake_one(nnp_condition *condition);
void nnp_wake_all(nnp_condition *condition);

/* It must stay in place until it is joined. */
typedef struct nnp_thread {
    nnp_thread_handle handle;
    void (*function)(void *argument);
    void *argument;
} nnp_thread;

/* Returns false if the system refuses. The thread takes none of the program's signals. */
bool nnp_start_thread(nnp_thread *thread, void (*function)(void *argument), void *argument);
void nnp_join_thread(nnp_thread *thread);

/* The cores that the process may run on. */
int nnp_core_count(void);

/* Greater in a forked child than it was in its parent before the fork. It makes no system call. */
unsigned nnp_fork_count(void);

/* Has each later fork() call `function` in the child. Returns false if the system refuses. */
bool nnp_call_in_forked_children(void (*function)(void));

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

#endif
