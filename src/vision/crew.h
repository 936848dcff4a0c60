/* The threads of one process, at work on a batch's inputs. */
#ifndef WS_VISION_CREW_H
#define WS_VISION_CREW_H

#include "vision/batch.h"

typedef struct ws_crew ws_crew;

/* Starts the job's workers. Borrows all its arguments. The caller frees `crew`, on failure too. */
ws_status ws_crew_create(const ws_batch_job *job, const ws_inputs *inputs, const ws_batch_options *options,
                         ws_batch_totals *totals, ws_crew **crew, ws_error *err);
void ws_crew_free(ws_crew *crew);

/* Works on the inputs from `first` to before `end`, and merges their records. Fails as ws_batch_run does. */
ws_status ws_crew_take(ws_crew *crew, int first, int end, ws_error *err);

#endif
