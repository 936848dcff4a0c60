/* What a user named, as a list of images and videos that each have an output name of their own. */
#ifndef WS_BATCH_INPUTS_H
#define WS_BATCH_INPUTS_H

#include <stdbool.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/ranks.h"

typedef struct ws_input {
    const char *path;
    /* Where it lies below the folder that was searched: "" or, for instance, "north/plot 1/". A data set's
     * images/ is left off. */
    const char *subfolder;
    const char *folders; /* the same, below the deepest folder that holds all that the user named */
    /* Starts with `subfolder`, and differs from all others even where case is ignored. A video's frames are
     * NAME_000000 and so on, and those differ too. */
    const char *name;
    const char *problem; /* a whole message, if the path gave nothing to read */
    bool video;
} ws_input;

/* Start with {0}. */
typedef struct ws_inputs {
    ws_input *items;
    int count;
    int usable;  /* items without a problem */
    int renamed; /* items whose name is not their stem, because that was taken */
    int levels;  /* the most names in any item's `folders` */
    ws_region memory;
} ws_inputs;

/* Files are taken as given, and "-" is a video on standard input. Folders are searched in natural order, with
 * their subfolders, leaving out hidden files, earlier results and a data set's labels. Fails if nothing is
 * usable. The caller frees `inputs`, on failure too. */
ws_status ws_inputs_collect(const char *const *paths, int count, ws_inputs *inputs, ws_error *err);
void ws_inputs_free(ws_inputs *inputs);

/* Of the paths and their order. */
uint64_t ws_inputs_stamp(const ws_inputs *inputs);
/* Fails on a rank that found other inputs than the leader. */
ws_status ws_inputs_compare(const ws_inputs *inputs, const ws_ranks *ranks, ws_error *err);

/* The last step of collecting. */
ws_status ws_inputs_name(ws_inputs *inputs, ws_error *err);

/* What results call standard input. */
#define WS_STDIN_NAME "stdin"

#endif
