#include "trim.h"

#include "files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct listed_file {
    double used;
    uint64_t bytes;
    char name[64];
} listed_file;

typedef struct listing {
    bool (*is_ours)(const char *name);
    listed_file *files;
    size_t count;
} listing;

/* Out of memory, it leaves a file out, which only spares files. */
static void list_file(void *state, const char *name, uint64_t bytes, double used) {
    listing *list = state;
    const size_t length = strlen(name);
    if (length >= sizeof list->files->name || (list->is_ours && !list->is_ours(name)))
        return;
    listed_file *longer = realloc(list->files, (list->count + 1) * sizeof *longer);
    if (!longer)
        return;
    list->files = longer;
    longer[list->count] = (listed_file){.used = used, .bytes = bytes};
    memcpy(longer[list->count++].name, name, length + 1);
}

static int latest_first(const void *a, const void *b) {
    const double left = ((const listed_file *)a)->used;
    const double right = ((const listed_file *)b)->used;
    return (left < right) - (left > right);
}

static void delete_file(const char *folder, const char *name) {
    nnp_text path = {0};
    nnp_append(&path, "%s/%s", folder, name);
    if (!path.failed)
        (void)remove(path.chars);
    free(path.chars);
}

void nnp_trim_folder(const char *folder, bool (*is_ours)(const char *name), uint64_t most_bytes) {
    listing list = {.is_ours = is_ours};
    nnp_visit_own_files(folder, list_file, &list);
    if (list.count > 0)
        qsort(list.files, list.count, sizeof *list.files, latest_first);
    uint64_t bytes = 0;
    for (size_t i = 0; i < list.count; i++) {
        bytes += list.files[i].bytes;
        if (bytes >= most_bytes)
            delete_file(folder, list.files[i].name);
    }
    free(list.files);
}
