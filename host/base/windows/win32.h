/* Windows's own header, and the text of its errors. */
#ifndef NNP_WIN32_H
#define NNP_WIN32_H

#define WIN32_LEAN_AND_MEAN
#define NOMINMAX
#include <windows.h>

typedef struct nnp_win32_error {
    char text[256];
} nnp_win32_error;

/* Why this thread's latest call of Windows failed. */
static inline nnp_win32_error nnp_last_win32_error(void) {
    const DWORD on_one_line =
        FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    nnp_win32_error error = {""};
    FormatMessageA(on_one_line, NULL, GetLastError(), 0, error.text, sizeof error.text, NULL);
    return error;
}

#endif
