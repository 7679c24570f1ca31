/* What the host passes to kernels. Also compiles as C11.
 *
 * A program is a list of NNP_* macros (host/plan/constants.h), a prelude, its
 * family's header, a mapping if the family is tiled, and an entry point. An `if` on those macros
 * folds, so each kernel keeps one path. A "group" is a work-group or thread block, and "local
 * memory" is CUDA's shared memory.
 *
 * Every kernel takes five buffers, a Views and its own Params. One that moves values reads
 * `source` and writes `result`, which are x and y forward, and dy and dx backward. It writes
 * `indices` in a forward pass and reads them otherwise. `side` is the samples of fractional
 * windows, or x in an Lp's backward. `scratch` is the workspace.
 *
 * The Params structs hold nothing but Coords, so that the host can narrow one word by word, or
 * print it as an initialiser to compile a fixed shape in. */
#ifndef NNP_KERNEL_PARAMS_H
#define NNP_KERNEL_PARAMS_H

#include "numbering.h"
#include "quantisation.h"

enum { SOURCE, INDICES, RESULT, TENSORS, SIDE = TENSORS, SCRATCH, BUFFERS };

/* NNP_NORM: an Lp pool's p. Macros, since they choose types. */
#define NO_NORM 0
#define NORM_1 1
#define NORM_2 2
#define NORM_ANY 3
#define NORM_INFINITY 4

/* In elements, and 0 on an axis of size 1. For samples, `spatial` is where each axis's lies. */
typedef struct {
    i64 batch;
    i64 channel;
    i64 spatial[AXES];
} Strides;

/* What needs 64 bits in any kernel, and is never compiled in. */
typedef struct {
    i64 byte_offset[BUFFERS];
    i64 batch_stride[TENSORS];
    Strides side;
} Views;

/* ---- Kernels with a work-item per element, which take any strides ---- */

typedef struct {
    Pool pool;
    Coord count;         /* of the elements or planes to visit */
    Coord channels_last; /* the order to visit them in */
    Divider channels;
    Coord channel_stride[TENSORS];
    Coord stride[TENSORS * AXES]; /* flat, since rusticl 22.3 miscounts an array of arrays */
    Coord span;                   /* elements per group of a scatter that clears */
    Numbering from;               /* of a conversion or a check */
    Numbering to;                 /* a check reads only its order */
} StridedParams;

/* Elements per work-item of the gather, and 16-byte vectors per work-item of the fill. */
enum { GATHER_DEPTH = 4, FILL_DEPTH = 4 };

/* The fill clears `runs` equal stretches of bytes in each batch item. With NNP_PITCHED, those
 * repeat along further axes. */
enum { FILL_OUTER_AXES = 2 };
typedef struct {
    Coord count; /* of vectors in all */
    Divider vectors_per_run;
    Divider runs;
    Coord run_bytes;
    Coord run_stride; /* in bytes, as are the outer ones */
    Divider outer_size[FILL_OUTER_AXES];
    Coord outer_stride[FILL_OUTER_AXES];
} FillParams;

/* ---- Tiled kernels ----
 *
 * They see a tensor as rasters of D x H x W pixels. Channels first, each plane is a raster with one
 * channel; channels last, each batch item is one. A work-item's task is one tile of one raster. */

typedef struct {
    Pool pool;
    Divider rasters_per_item; /* per batch item; a tensor without gaps is a single item */
    Coord channels;           /* per raster */
    Coord patch[AXES];        /* see patch.h */
    Coord team_log2;          /* log2 of the work-items of a group that share a task */
    Coord members_log2[AXES]; /* how those of all parts divide a window among them */
    Coord parts_log2;         /* log2 of the groups that share a task */
} Layer;

/* The bits of NNP_PITCHED: which tensors may have gaps between their rows, depths or rasters, as a
 * cropped view has. One is shaped as the pool's input; the others, as its windows. */
#define PITCHED_INPUTS 1
#define PITCHED_WINDOWS 2

/* The elements from one to the next in such a tensor. */
typedef struct {
    Coord raster;
    Coord depth;
    Coord row;
} Pitches;

/* Tasks that read and write global memory themselves. */
typedef struct {
    Layer layer;
    Coord pitch[TENSORS]; /* elements from one pixel to the next */
    Coord rasters;
    Divider chunk;  /* work-items side by side along the channels */
    Divider chunks; /* groups likewise */
    Coord places;   /* chunks per group */
    Divider tiles[AXES];
    /* In 64 bits these would outgrow a kernel's arguments, so the host appends them by itself. */
#if !NNP_LONG_COORDS && NNP_PITCHED
    Pitches pitches[TENSORS];
#endif
} DirectParams;

/* How a group's part of a tensor lies in local memory, and who copies it. */
typedef struct {
    Coord raster_step; /* as offsets: see task.h */
    Coord depth_step;
    Coord row_step;
    /* Where that part is several runs of global memory: */
    Divider runs_per_depth;
    Divider crew_size;
    Coord crews;
} StageLayout;

/* What one run of a pitched tensor's box spans. */
enum { SPANS_ROW, SPANS_DEPTH, SPANS_RASTER, SPANS_BOX };

/* How the largest box of a pitched tensor falls into runs: see pitched.h. */
typedef struct {
    Coord spans;
    Coord crew_log2; /* of the work-items that share a run */
    Divider per_depth;
    Divider depths; /* per raster, that have runs of their own */
} RunLayout;

/* A staged offset counts this much per element: bytes, but for f64. */
DEVICE int stage_unit(int value_bytes) {
    return value_bytes < 4 ? value_bytes : 4;
}

/* The fewest work-items that copy a run: one for each of its ragged elements. */
enum { MOST_STAGE_WORKERS = 32 };
DEVICE int stage_workers(int element_bytes) {
    return element_bytes == 1 ? MOST_STAGE_WORKERS : MOST_STAGE_WORKERS / 2;
}

/* Local memory begins with the pixel that stands for padding, and then the signal of ptx.h. */
enum { STAGE_SIGNAL = 8, STAGE_HEADER = 16 };

/* A tensor lies in local memory as it does in global memory, modulo this many bytes. A vector is
 * then aligned on both sides, and an asynchronous copy splits no sector. */
enum { STAGE_LINE = 128 };

/* Tasks that work in local memory, on a box of tiles that their group copies in and out. */
typedef struct {
    Layer layer;
    Divider boxes[AXES];     /* per raster */
    Divider box_tiles[AXES]; /* tiles per box */
    Divider boxes_per_item;
    Coord box_rasters;
    Coord box_tasks;
    StageLayout source;
    StageLayout result;
    Coord local_offset[BUFFERS]; /* in bytes */
    Pitches pitches[TENSORS];
    RunLayout runs[TENSORS];
} StagedParams;

#endif
