/* A child is this program, started with one flag. Its standard input is a pipe in both directions.
 */
#include "system/link.h"

#include "base/error.h"
#include "base/windows/win32.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHILD_FLAG "--serve-parent"

void bench_set_service(bench_service *service, int argc, char **argv) {
    if (argc != 2 || strcmp(argv[1], CHILD_FLAG) != 0)
        return;
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX); /* nobody would close it */
    service(&(bench_link){.channel = (intptr_t)GetStdHandle(STD_INPUT_HANDLE)});
    exit(EXIT_SUCCESS);
}

/* Only the child's end is inherited, so a child sees its parent die. */
static bool make_pipe(HANDLE *parents, HANDLE *childs) {
    enum { BUFFER_BYTES = 1 << 16 };
    static unsigned number;
    char name[64];
    snprintf(name, sizeof name, "\\\\.\\pipe\\nnpool-%lu-%u", GetCurrentProcessId(), number++);
    *parents = CreateNamedPipeA(name, PIPE_ACCESS_DUPLEX | FILE_FLAG_FIRST_PIPE_INSTANCE,
                                PIPE_TYPE_MESSAGE | PIPE_REJECT_REMOTE_CLIENTS, 1, BUFFER_BYTES,
                                BUFFER_BYTES, 0, NULL);
    if (*parents == INVALID_HANDLE_VALUE)
        return false;
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    *childs =
        CreateFileA(name, GENERIC_READ | GENERIC_WRITE, 0, &inherited, OPEN_EXISTING, 0, NULL);
    if (*childs == INVALID_HANDLE_VALUE)
        CloseHandle(*parents);
    return *childs != INVALID_HANDLE_VALUE;
}

static nnpool_status cannot_start(void) {
    return NNP_FAIL(NNPOOL_OUT_OF_MEMORY, "cannot start a process: %s",
                    nnp_last_win32_error().text);
}

nnpool_status bench_start_child(bench_link *child) {
    enum { LONGEST_PATH = 32768 };
    static wchar_t program[LONGEST_PATH];
    wchar_t command[] = L"child " CHILD_FLAG;
    HANDLE channel;
    STARTUPINFOW streams = {.cb = sizeof streams,
                            .dwFlags = STARTF_USESTDHANDLES,
                            .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE),
                            .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    if (!GetModuleFileNameW(NULL, program, LONGEST_PATH) ||
        !make_pipe(&channel, &streams.hStdInput))
        return cannot_start();
    /* In a group of its own, it gets no Ctrl-C. */
    PROCESS_INFORMATION started;
    const nnpool_status status =
        CreateProcessW(program, command, NULL, NULL, TRUE, CREATE_NEW_PROCESS_GROUP, NULL, NULL,
                       &streams, &started)
            ? NNPOOL_OK
            : cannot_start();
    CloseHandle(streams.hStdInput);
    CloseHandle(status == NNPOOL_OK ? started.hThread : channel);
    if (status == NNPOOL_OK)
        *child = (bench_link){(intptr_t)started.hProcess, (intptr_t)channel};
    return status;
}

bool bench_send(const bench_link *link, const void *message, size_t bytes) {
    DWORD sent;
    return WriteFile((HANDLE)link->channel, message, (DWORD)bytes, &sent, NULL);
}

bool bench_receive(const bench_link *link, void *message, size_t bytes) {
    DWORD got;
    return ReadFile((HANDLE)link->channel, message, (DWORD)bytes, &got, NULL) && got == bytes;
}

static bool has_news(const bench_link *child) {
    DWORD bytes = 0;
    return !PeekNamedPipe((HANDLE)child->channel, NULL, 0, NULL, &bytes, NULL) || bytes > 0;
}

int bench_await_any(const bench_link *const children[], int count, int milliseconds) {
    for (const ULONGLONG end = GetTickCount64() + milliseconds; GetTickCount64() < end; Sleep(1))
        for (int i = 0; i < count; i++)
            if (children[i] && has_news(children[i]))
                return i;
    return -1;
}

void bench_kill_child(const bench_link *child) {
    TerminateProcess((HANDLE)child->process, EXIT_FAILURE);
}

const char *bench_end_child(bench_link *child) {
    static char cause[32];
    DWORD code = 0;
    bench_kill_child(child);
    WaitForSingleObject((HANDLE)child->process, INFINITE);
    GetExitCodeProcess((HANDLE)child->process, &code);
    CloseHandle((HANDLE)child->process);
    CloseHandle((HANDLE)child->channel);
    *child = (bench_link){0};
    snprintf(cause, sizeof cause, "exit code %#lx", code);
    return cause;
}
