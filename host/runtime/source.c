#include "source.h"

#include "base/hash.h"
#include "programs.h" /* written by the build */

#include <inttypes.h>

#define FAMILY_ROW(NAME, name) {"nnpool_" #name, #name ".h"},
static const struct {
    const char *entry;
    const char *header;
} families[NNP_FAMILIES] = {NNP_EACH_FAMILY(FAMILY_ROW)};

const char *nnp_entry_name(nnp_family family) {
    return families[family].entry;
}

/* The macro's name is the field's, in capitals. */
static void define(nnp_text *text, const char *field, const char *suffix, int value) {
    char name[32] = "";
    for (size_t i = 0; field[i] && i < sizeof name - 1; i++)
        name[i] = (char)(field[i] >= 'a' && field[i] <= 'z' ? field[i] - 'a' + 'A' : field[i]);
    nnp_append(text, "#define NNP_%s%s %d\n", name, suffix, value);
}

static void define_per_axis(nnp_text *text, const char *field, const int value[AXES]) {
    static const char *const suffixes[AXES] = {"_D", "_H", "_W"};
    for (int a = 0; a < AXES; a++)
        define(text, field, suffixes[a], value[a]);
}

void nnp_append_constants(nnp_text *text, const nnp_step *step, bool fixed) {
#define DEFINE_ONE(field) define(text, #field, "", step->constants.field);
#define DEFINE_PER_AXIS(field) define_per_axis(text, #field, step->constants.field);
    NNP_EACH_CONSTANT(DEFINE_ONE, DEFINE_PER_AXIS)
    if (fixed) {
        nnp_append(text, "#define NNP_FIXED_PARAMS ");
        for (int i = 0; i < step->param_words; i++)
            nnp_append(text, "%" PRId64 ",", step->params.words[i]);
        nnp_append(text, "\n");
    }
}

enum { FILES = sizeof embedded_files / sizeof *embedded_files };

uint64_t nnp_source_fingerprint(void) {
#define NAME_OF(field) #field " "
    static const char constants[] = NNP_EACH_CONSTANT(NAME_OF, NAME_OF);
    uint64_t sum = nnp_hash(constants, sizeof constants);
    for (size_t file = 0; file < FILES; file++) {
        const char *const *own = embedded_files[file].pieces;
        while (own[1])
            own++;
        sum += nnp_hash(*own, strlen(*own));
    }
    return sum;
}

/* The files that a program has so far. */
typedef struct program {
    nnp_text *text;
    const char *pieces[FILES];
    size_t count;
} program;

static void append_once(program *p, const char *piece) {
    for (size_t i = 0; i < p->count; i++) {
        if (p->pieces[i] == piece)
            return;
    }
    p->pieces[p->count++] = piece;
    nnp_append_string(p->text, piece);
}

/* As #include would. */
static void append_file(program *p, const char *name) {
    for (size_t file = 0; file < FILES; file++) {
        if (strcmp(embedded_files[file].name, name) != 0)
            continue;
        for (const char *const *piece = embedded_files[file].pieces; *piece; piece++)
            append_once(p, *piece);
    }
}

void nnp_append_program(nnp_text *text, const nnp_step *step, nnpool_backend backend) {
    program p = {.text = text};
    nnp_append(text, "#define NNP_ENTRY %s\n#define NNP_USES_LOCAL_MEMORY %d\n",
               families[step->family].entry, step->local_bytes > 0);
    append_file(&p, backend == NNPOOL_CUDA ? "prelude.cu" : "prelude.cl");
    append_file(&p, families[step->family].header);
    if (nnp_is_tiled(step->family))
        append_file(&p, step->constants.staged ? "staged.h" : "direct.h");
    append_file(&p, backend == NNPOOL_CUDA ? "entry.cu" : "entry.cl");
}
