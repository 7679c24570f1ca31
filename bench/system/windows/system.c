#include "system/system.h"

#include "base/error.h"
#include "base/windows/win32.h"

#include <shlwapi.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

double bench_now_us(void) {
    LARGE_INTEGER ticks, per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    return 1e6 * (double)ticks.QuadPart / (double)per_second.QuadPart;
}

bool bench_equal_but_for_case(const char *a, const char *b) {
    return _stricmp(a, b) == 0;
}

bool bench_name_matches(const char *pattern, const char *name) {
    return PathMatchSpecA(name, pattern);
}

void bench_set_variable(const char *name, const char *value) {
    _putenv_s(name, value);
}

bool bench_has_terminal(void) {
    HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
    DWORD mode;
    return GetConsoleMode(console, &mode) &&
           SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

/* Windows gives its true version only to a program with a manifest. */
void bench_print_system(FILE *out) {
    const char *processor = getenv("PROCESSOR_ARCHITECTURE");
    fprintf(out, "Windows %s", processor ? processor : "");
}

const char *bench_system_error(void) {
    static _Thread_local nnp_win32_error error;
    error = nnp_last_win32_error();
    return error.text;
}

nnpool_status bench_make_temporary_folder(const char *prefix, char *path, size_t room) {
    char temporary[MAX_PATH + 1] = "";
    GetTempPathA(sizeof temporary, temporary);
    snprintf(path, room, "%s%s-%lu-%lu", temporary, prefix, GetCurrentProcessId(), GetTickCount());
    NNP_REQUIRE(CreateDirectoryA(path, NULL), "cannot make the folder %s: %s", path,
                nnp_last_win32_error().text);
    return NNPOOL_OK;
}

void bench_remove_empty_folder(const char *path) {
    RemoveDirectoryA(path);
}

/* Every bit is set if there is no such file. */
/* It has its folder's permissions already. */
void bench_publish_file(const char *path) {
    (void)path;
}

static atomic_bool interrupted;

static BOOL WINAPI note_interrupt(DWORD event) {
    interrupted = true;
    return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

void bench_catch_interrupts(void) {
    SetConsoleCtrlHandler(note_interrupt, TRUE);
}

bool bench_is_interrupted(void) {
    return interrupted;
}
