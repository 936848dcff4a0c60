/* What training runs share, whatever their task. */
#ifndef WS_TRAIN_LOOP_RUN_H
#define WS_TRAIN_LOOP_RUN_H

#include <weedsight/model.h>

#include "base/progress.h"
#include "data/sampling/corpus.h"
#include "graph/graph.h"

#define WS_CHECKPOINT_SUFFIX ".checkpoint"

/* The files that go with the output MODEL.onnx. */
typedef struct ws_run_files {
    const char *stem;        /* MODEL */
    const char *float_model; /* the output itself or, if that is int8, MODEL-float.onnx */
    const char *report, *checkpoint;
} ws_run_files;

/* Names them in `memory`, and checks each as ws_output_check does. */
ws_status ws_run_files_prepare(const char *output, bool int8, const char *input, ws_region *memory,
                               ws_run_files *files, ws_error *err);
/* Passes on the status of all that follows saving the float model. Removes the checkpoint after success. */
ws_status ws_run_files_finish(const ws_run_files *files, bool int8, bool trained, ws_status status,
                              ws_error *err);

/* Reads a float model of any task. `info` points into the graph, which the caller frees, on failure too. */
ws_status ws_float_model_read_whole(const char *path, ws_graph *graph, ws_model_info *info, ws_error *err);
/* The same without its heads for named crops, which further training would leave behind. */
ws_status ws_float_model_read(const char *path, ws_graph *graph, ws_model_info *info, ws_error *err);

/* Adds `credits`, which may be NULL, to the model's, unless they are there. */
ws_status ws_credits_add(ws_model_info *info, const char *credits, ws_region *memory, ws_error *err);

/* Says what a loaded corpus will be used for. Refuses a name in `left_out`, which may be NULL, that no image
 * has. */
ws_status ws_corpus_announce(const ws_corpus *corpus, const char *left_out, const ws_progress *progress,
                             ws_error *err);
/* Sets the model's ground scale: that of the corpus's variety, or else the one that its images have at the
 * working size, which is 0 if unknown. */
ws_status ws_corpus_ground_scale(const ws_corpus *corpus, ws_model_info *info, ws_error *err);

#endif
