/* A folder of results: summary.csv, with a line for each picture, plants.csv, with one for each plant,
 * trial.csv, with one for each picture and species, and subfolders with a file for each. */
#ifndef WS_BATCH_RESULTS_H
#define WS_BATCH_RESULTS_H

#include <weedsight/plant.h>

#include "base/file.h"
#include "base/path.h"
#include "batch/trial_table.h"
#include "image/image.h"

typedef enum ws_result_kind {
    WS_RESULT_MASK,
    WS_RESULT_OVERLAY,
    WS_RESULT_PROBABILITIES,
    WS_RESULT_CLOUD,
    WS_RESULT_KINDS
} ws_result_kind;

/* Set the fields up to `wanted`, then open. */
typedef struct ws_results {
    const char *folder;
    /* The summary's, after "image,frame," and, with masks, "mask,". They mark the folder as this command's.
     */
    const char *columns;
    const char *added_columns; /* that follow those, and that an earlier version did not write; or NULL */
    bool lists_plants;
    const char *table; /* the name of one more file that the caller will write, or NULL */
    bool wanted[WS_RESULT_KINDS];
    const ws_inputs *inputs;
    ws_growing_table summary, plants, trial;
    ws_file table_file; /* to write `table` to */
    int64_t rows;       /* that this run has added */
} ws_results;

/* Whether PARENT/NAME is a folder that an earlier run filled. */
bool ws_results_own(const char *parent, const char *name);

/* Refuses a folder where results could replace an input, or any file that is not an earlier result. */
ws_status ws_results_check(const ws_results *results, const ws_inputs *inputs, ws_error *err);
/* Removes what a killed run left half written. Nobody else may be writing here. */
void ws_results_sweep(const ws_results *results, const ws_inputs *inputs);

/* Checks as above. An earlier summary.csv, and an earlier `table`, stay unless there is a line for the new
 * summary. The caller closes `results` after success. */
ws_status ws_results_open(ws_results *results, const ws_inputs *inputs, ws_error *err);
/* Keeps `table` only if `written`, the status of writing it, is good. */
ws_status ws_results_close(ws_results *results, ws_status written, ws_error *err);

/* `frame` counts from 0, and is ignored for an image. These three are safe to call from several threads. */
ws_path ws_results_path(const ws_results *results, ws_result_kind kind, const ws_input *input, int64_t frame);
/* Whether all of the picture's own files are there. */
bool ws_results_present(const ws_results *results, const ws_input *input, int64_t frame);
ws_status ws_results_write_overlay(const ws_results *results, const ws_input *input, int64_t frame,
                                   const ws_frame *overlay, ws_error *err);

/* Appends to summary.csv. The format gives the cells under
 * `columns`, which must not be a user's text. One thread at a time. */
ws_status ws_results_add_row(ws_results *results, const ws_input *input, int64_t frame, ws_error *err,
                             const char *format, ...) __attribute__((format(printf, 5, 6)));

/* Appends a picture's plants to plants.csv. Call it for every picture, before its row of the summary. */
ws_status ws_results_add_plants(ws_results *results, const ws_input *input, int64_t frame,
                                const ws_plant *plants, int count, ws_error *err);

/* The same for trial.csv. `ground_m2` is 0 if unknown. */
ws_status ws_results_add_species(ws_results *results, const ws_input *input, int64_t frame, double ground_m2,
                                 const ws_species_line *lines, int count, ws_error *err);

/* Removes what opening made in a new folder, after a run without a single result. */
void ws_results_discard(const char *folder);

#endif
