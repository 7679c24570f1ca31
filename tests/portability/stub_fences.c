/* Preloaded beside Mesa's stub of an Apple GPU, which cannot export a fence. Mesa asks for one when
 * it uploads a kernel's constants, and aborts without it. */
#include <fcntl.h>
#include <stdint.h>

#pragma GCC visibility push(default)
int drmSyncobjExportSyncFile(int device, uint32_t fence, int *file);
int drmSyncobjImportSyncFile(int device, uint32_t fence, int file);
#pragma GCC visibility pop

int drmSyncobjExportSyncFile(int device, uint32_t fence, int *file) {
    (void)device, (void)fence;
    *file = open("/dev/null", O_RDONLY);
    return *file < 0;
}

int drmSyncobjImportSyncFile(int device, uint32_t fence, int file) {
    (void)device, (void)fence, (void)file;
    return 0;
}
