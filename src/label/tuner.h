/* Fine-tuning on the confirmed pictures, on a thread of its own. Safe to call from several threads. */
#ifndef WS_LABEL_TUNER_H
#define WS_LABEL_TUNER_H

#include "label/advisor.h"
#include "train/segment/segment.h"

/* In labelling/. */
#define WS_TUNED_MODEL "model.onnx"

typedef struct ws_tuner ws_tuner;

/* Each run is `recipe` with the folder as its data and WS_TUNED_MODEL as its output, and from the shipped
 * float model unless it names another. The advisor then goes over to the result. All must outlive the tuner.
 */
ws_status ws_tuner_create(const ws_label_folder *folder, ws_advisor *advisor, const ws_training *recipe,
                          int threads, ws_tuner **tuner, ws_error *err);
/* Stops a run that is under way. */
void ws_tuner_free(ws_tuner *tuner);

/* Does nothing while a run is under way. */
ws_status ws_tuner_start(ws_tuner *tuner, ws_error *err);
void ws_tuner_cancel(ws_tuner *tuner);

/* {"running", "fraction", "text", "error"}, of the present or the last run. The caller releases it. */
json_t *ws_tuner_status(ws_tuner *tuner);

#endif
