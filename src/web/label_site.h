/* The labelling page's site. */
#ifndef WS_WEB_LABEL_SITE_H
#define WS_WEB_LABEL_SITE_H

#include <weedsight/teach.h>

#include "train/segment/segment.h"
#include "web/http.h"

typedef struct ws_labeller ws_labeller;

/* All that it points to must outlive the labeller. */
typedef struct ws_labelling {
    const char *dir;
    /* The model or ensemble that proposes masks. NULL for the folder's fine-tuned one, or else the built-in.
     */
    const char *model;
    bool vegetation;         /* have no model until one is fine-tuned: the page then proposes what is green */
    ws_training tuning;      /* as ws_tuner_create takes it */
    int threads;             /* for fine-tuning */
    ws_teach_options lesson; /* with `taps`, a lesson gives the classes of the first proposals */
} ws_labelling;

/* The caller frees the labeller, on failure too, and after any server of its site. */
ws_status ws_labeller_open(const ws_labelling *labelling, ws_labeller **labeller, ws_error *err);
void ws_labeller_free(ws_labeller *labeller);

ws_site ws_labeller_site(ws_labeller *labeller);

typedef struct ws_label_counts {
    int pictures, confirmed, drafts;
} ws_label_counts;

ws_label_counts ws_labeller_counts(const ws_labeller *labeller);

#endif
