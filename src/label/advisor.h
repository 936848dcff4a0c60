/* The model's part in labelling: it proposes masks, and finds on a thread of its own how unsure it is of each
 * picture that has no label. Safe to call from several threads. */
#ifndef WS_LABEL_ADVISOR_H
#define WS_LABEL_ADVISOR_H

#include <weedsight/model.h>

#include "image/image.h"
#include "label/store.h"
#include "label/tapped_classes.h"

typedef struct ws_advisor ws_advisor;

typedef struct ws_advice {
    int models; /* how many have been in use: 0 while there is none */
    int ranked; /* pictures that the present one has been through */
} ws_advice;

/* Starts without a model. `folder`, `store` and `tapped` must outlive it. Unless that is NULL, it gives the
 * classes in the proposals of the first model. */
ws_status ws_advisor_create(const ws_label_folder *folder, const ws_store *store,
                            const ws_tapped_classes *tapped, ws_advisor **advisor, ws_error *err);
void ws_advisor_free(ws_advisor *advisor);

/* Goes over to the model or ensemble that ws_model_load gives for `path`, and ranks again. */
ws_status ws_advisor_use(ws_advisor *advisor, const char *path, ws_error *err);

ws_advice ws_advisor_status(const ws_advisor *advisor);
/* The pixels in a million that the model expects to have wrong, or -1 if that is not known. */
int ws_advisor_doubt(const ws_advisor *advisor, int picture);

/* A sheet of the most likely classes, which the caller releases. */
ws_status ws_advisor_propose(ws_advisor *advisor, int picture, json_t **sheet, ws_error *err);

/* What to ask of ws_image_read. */
int ws_proposal_short_side(const ws_model *model);

/* The most likely classes, at the picture's full size. The model's own threshold would spare the crop by
 * missing weeds, which a person would then have to paint. The caller frees `mask`, on failure too. */
ws_status ws_proposal_make(const ws_model *model, const ws_image *picture, ws_image *mask, ws_error *err);

#endif
