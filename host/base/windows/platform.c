#include "base/platform.h"

#include "base/error.h"
#include "win32.h"

#include <process.h>
#include <string.h>

void nnp_mutex_init(nnp_mutex *mutex) {
    InitializeSRWLock((SRWLOCK *)mutex);
}

void nnp_mutex_destroy(nnp_mutex *mutex) {
    (void)mutex;
}

void nnp_lock(nnp_mutex *mutex) {
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

bool nnp_try_lock(nnp_mutex *mutex) {
    return TryAcquireSRWLockExclusive((SRWLOCK *)mutex) != 0;
}

void nnp_unlock(nnp_mutex *mutex) {
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void nnp_run_once(nnp_once *once, void (*function)(void)) {
    BOOL is_first = FALSE;
    if (InitOnceBeginInitialize((INIT_ONCE *)once, 0, &is_first, NULL) && is_first) {
        function();
        InitOnceComplete((INIT_ONCE *)once, 0, NULL);
    }
}

void nnp_condition_init(nnp_condition *condition) {
    InitializeConditionVariable((CONDITION_VARIABLE *)condition);
}

void nnp_await(nnp_condition *condition, nnp_mutex *held) {
    SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)held, INFINITE, 0);
}

bool nnp_await_for(nnp_condition *condition, nnp_mutex *held, int seconds) {
    return SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)held,
                                     1000 * (DWORD)seconds, 0);
}

void nnp_wake_one(nnp_condition *condition) {
    WakeConditionVariable((CONDITION_VARIABLE *)condition);
}

void nnp_wake_all(nnp_condition *condition) {
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

int nnp_core_count(void) {
    DWORD_PTR cores = 0, of_system = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &cores, &of_system);
    int count = 0;
    for (; cores; cores &= cores - 1)
        count++;
    /* The mask is empty for a process that spans groups of 64 cores. */
    return count ? count : (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

static unsigned __stdcall run_thread(void *started) {
    const nnp_thread *thread = started;
    thread->function(thread->argument);
    return 0;
}

bool nnp_start_thread(nnp_thread *thread, void (*function)(void *argument), void *argument) {
    enum { STACK_BYTES = 8 << 20 };
    /* A DLL cannot wait for its threads while it is unloaded, so from now on it stays. */
    static const char in_this_module;
    HMODULE module;
    GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       &in_this_module, &module);
    thread->function = function;
    thread->argument = argument;
    thread->handle = (void *)_beginthreadex(NULL, STACK_BYTES, run_thread, thread,
                                            STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread->handle != NULL;
}

void nnp_join_thread(nnp_thread *thread) {
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
}

bool nnp_call_in_forked_children(void (*function)(void)) {
    (void)function;
    return true;
}

unsigned nnp_fork_count(void) {
    return 0;
}

bool nnp_load_library(const char *file, const nnp_symbol *symbols, size_t count, void *table) {
    HMODULE library = LoadLibraryA(file);
    if (!library)
        return NNP_FAIL(false, "%s: %s", file, nnp_last_win32_error().text);
    for (size_t i = 0; i < count; i++) {
        if (!GetProcAddress(library, symbols[i].name)) {
            FreeLibrary(library);
            return NNP_FAIL(false, "%s has no function %s", file, symbols[i].name);
        }
    }
    for (size_t i = 0; i < count; i++) {
        const FARPROC function = GetProcAddress(library, symbols[i].name);
        memcpy((char *)table + symbols[i].offset, (const void *)&function, sizeof function);
    }
    return true;
}
