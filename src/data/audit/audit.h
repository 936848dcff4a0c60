/* Looking a data set over: what it holds, and what is wrong with it. */
#ifndef WS_DATA_AUDIT_AUDIT_H
#define WS_DATA_AUDIT_AUDIT_H

#include "data/sets/dataset.h"

typedef struct ws_audit_count {
    int images, masks, depths, weights; /* masks count whether they are files or outlines */
    int plants, stems, clamped;
    int *species; /* the plants of each of the set's categories */
    uint64_t pixels[WS_MASK_CLASSES], unlabelled_pixels;
    double grams;
} ws_audit_count;

/* An image that shows ground which one of an earlier part shows too. */
typedef struct ws_leak {
    const ws_item *item, *earlier;
    double share;
} ws_leak;

typedef struct ws_messages {
    const char **items;
    int count;
} ws_messages;

typedef struct ws_audit {
    ws_audit_count parts[WS_PART_KINDS], total;
    ws_messages problems; /* which would stop training, or spoil it */
    ws_messages notes;    /* on what may be meant */
    ws_leak *leaks;
    int leak_count;
    ws_image contact_sheet; /* some of the images, with their labels */
    ws_region memory;
} ws_audit;

/* A file that is wrong is a problem, and no failure. The caller frees `audit`, on failure too. */
ws_status ws_dataset_audit(const ws_dataset *dataset, const ws_job *job, ws_audit *audit, ws_error *err);
void ws_audit_free(ws_audit *audit);

/* The steps of that, which are in files of their own. */
ws_status ws_audit_say(ws_audit *audit, ws_messages *messages, ws_error *err, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
ws_status ws_audit_pairs(const ws_dataset *dataset, ws_audit *audit, ws_error *err);

/* The caller frees `sheet`, on failure too. */
ws_status ws_contact_sheet_begin(const ws_dataset *dataset, ws_image *sheet, ws_error *err);

/* Draws an item if it is among those shown, which are spread evenly. `mask` may be NULL. Several threads may
 * draw at once. */
ws_status ws_contact_sheet_add(ws_image *sheet, const ws_dataset *dataset, int index, const ws_image *picture,
                               const ws_image *mask, ws_error *err);

#endif
