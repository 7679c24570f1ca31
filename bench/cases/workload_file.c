/* The tab-separated table of workloads. */
#include "workload.h"

#include "base/text.h"
#include "cli/parse.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct table_header {
    int width;                 /* 0 until the header has been read */
    int places[BENCH_COLUMNS]; /* from 1, or 0 for a column that is absent */
} table_header;

nnpool_status bench_add_workload(bench_workloads *list, const char *const fields[BENCH_COLUMNS]) {
    bench_workload workload;
    NNP_TRY(bench_parse_workload(fields, &workload));
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].name, workload.name) == 0)
            return NNP_FAIL(NNPOOL_INVALID, "name \"%s\" is already taken", workload.name);
    bench_workload *items = realloc(list->items, (list->count + 1) * sizeof *items);
    if (!items)
        return NNP_FAIL_NO_MEMORY("the workloads");
    items[list->count++] = workload;
    list->items = items;
    return NNPOOL_OK;
}

void bench_free_workloads(bench_workloads *list) {
    free(list->items);
    *list = (bench_workloads){0};
}

static bool is_blank(const char *text) {
    return !text || text[strspn(text, " \t")] == '\0';
}

/* Spreadsheets may quote a field, and then double the quotes inside it. */
static char *next_field(char **rest) {
    char *field = bench_next_field(rest, '\t');
    const size_t length = field ? strlen(field) : 0;
    if (length < 2 || field[0] != '"' || field[length - 1] != '"')
        return field;
    char *to = field;
    for (size_t i = 1; i < length - 1; i += field[i] == '"' && field[i + 1] == '"' ? 2 : 1)
        *to++ = field[i];
    *to = '\0';
    return field;
}

/* Whether a field opens a quotation that it does not close. */
static bool has_open_quote(const char *line) {
    for (const char *c = line; *c; c += *c == '\t') {
        c += strspn(c, " ");
        const bool quoted = *c == '"';
        bool open = false;
        for (; *c && *c != '\t'; c++)
            open ^= *c == '"';
        if (quoted && open)
            return true;
    }
    return false;
}

static void note_ignored(bench_workloads *list, const char *column) {
    const size_t used = strlen(list->ignored_columns);
    snprintf(list->ignored_columns + used, sizeof list->ignored_columns - used, "%s\"%s\"",
             used ? ", " : "", column);
}

static nnpool_status parse_header(char *line, table_header *header, bench_workloads *list) {
    if (!strchr(line, '\t'))
        return NNP_FAIL(NNPOOL_INVALID, "expected the header, with tabs between its column names "
                                        "(a comment begins with #)");
    while (!is_blank(line)) {
        const char *name = next_field(&line);
        int column = 0;
        header->width++;
        if (bench_choose("column", name, bench_column_names, &column) != NNPOOL_OK)
            note_ignored(list, name);
        else if (header->places[column])
            return NNP_FAIL(NNPOOL_INVALID, "column \"%s\" is there twice",
                            bench_column_names[column]);
        else
            header->places[column] = header->width;
    }
    for (int column = BENCH_NAME; column <= BENCH_SHAPE; column++)
        if (!header->places[column])
            return NNP_FAIL(
                NNPOOL_INVALID,
                "the header has no column \"%s\" (free text goes in a row that begins with #)",
                bench_column_names[column]);
    return NNPOOL_OK;
}

static nnpool_status parse_row(char *line, const table_header *header, bench_workloads *list) {
    NNP_REQUIRE(!has_open_quote(line),
                "a quoted field is not closed: no field may hold a tab or a line break");
    const char *fields[BENCH_COLUMNS] = {NULL};
    for (int place = 1, count = 0; place <= header->width; place++) {
        const char *field = next_field(&line);
        count += field != NULL;
        for (int column = 0; column < BENCH_NOTE; column++) {
            if (header->places[column] != place)
                continue;
            NNP_REQUIRE(field,
                        "the row ends before column \"%s\": it has %d of %d tab-separated "
                        "fields (\"-\" takes a default)",
                        bench_column_names[column], count, header->width);
            fields[column] = field;
        }
    }
    if (!is_blank(line))
        return NNP_FAIL(NNPOOL_INVALID, "the row has more fields than the header's %d",
                        header->width);
    return bench_add_workload(list, fields);
}

static nnpool_status parse_line(const char *start, size_t length, table_header *header,
                                bench_workloads *list) {
    char *line = calloc(length + 1, 1);
    if (!line)
        return NNP_FAIL_NO_MEMORY("the line");
    memcpy(line, start, length);
    nnpool_status status = NNPOOL_OK;
    const char first = line[strspn(line, " \t\"")];
    if (first != '\0' && first != '#')
        status = header->width ? parse_row(line, header, list) : parse_header(line, header, list);
    free(line);
    return status;
}

nnpool_status bench_parse_workloads(bench_workloads *list, const char *text, const char *source) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);

    const size_t count_before = list->count;
    table_header header = {0};
    for (size_t number = 1; *text; number++) {
        const size_t length = strcspn(text, "\r\n");
        const nnpool_status status = parse_line(text, length, &header, list);
        if (status != NNPOOL_OK)
            return NNP_FAIL(status, "%s, line %zu: %s", source, number, nnpool_last_error());
        text += length;
        text += *text == '\r';
        text += *text == '\n';
    }
    if (list->count == count_before)
        return NNP_FAIL(NNPOOL_INVALID, "%s holds no workload", source);
    return NNPOOL_OK;
}

nnpool_status bench_read_workloads(bench_workloads *list, const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return NNP_FAIL(NNPOOL_INVALID, "cannot open %s: %s", path, strerror(errno));
    nnp_text text = {0};
    int letter;
    while ((letter = getc(file)) > 0)
        nnp_append_string(&text, (char[]){(char)letter, '\0'});
    nnpool_status status;
    if (ferror(file))
        status = NNP_FAIL(NNPOOL_INVALID, "cannot read %s: %s", path, strerror(errno));
    else if (letter == '\0')
        status = NNP_FAIL(NNPOOL_INVALID, "%s holds a zero byte: save it as UTF-8 text", path);
    else if (text.failed)
        status = NNP_FAIL_NO_MEMORY("the workloads");
    else
        status = bench_parse_workloads(list, text.chars ? text.chars : "", path);
    if (list->ignored_columns[0])
        fprintf(stderr, "%s: ignoring unknown columns: %s\n", path, list->ignored_columns);
    free(text.chars);
    fclose(file);
    return status;
}
