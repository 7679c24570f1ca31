/* A context keeps one block, since fresh memory costs a page fault for every 4 KiB. */
#include "blocks.h"

#include <stdlib.h>

enum { MOST_KEPT_BYTES = 32 << 20 };

struct nnp_block {
    size_t bytes;
    char memory[];
};

nnp_block *nnp_take_block(nnp_cpu *cpu, int64_t bytes, char **memory) {
    const size_t padded = (size_t)bytes + NNP_WIDEST_VECTOR;
    nnp_block *block = atomic_exchange(&cpu->kept, NULL);
    if (!block || block->bytes < padded) {
        free(block);
        block = malloc(sizeof *block + padded);
        if (!block)
            return NULL;
        block->bytes = padded;
    }
    *memory = block->memory + -(uintptr_t)block->memory % NNP_WIDEST_VECTOR;
    return block;
}

void nnp_return_block(nnp_cpu *cpu, nnp_block *block) {
    free(block->bytes <= MOST_KEPT_BYTES ? atomic_exchange(&cpu->kept, block) : block);
}
