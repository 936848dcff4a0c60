/* A worksheet, or sheet, is all the labels of one picture, as the page exchanges them and as a draft stores
 * them:
 *
 *     {"version": 1, "width": 8, "rows": ["s8", "s2c3w3"],
 *      "plants": [{"species": "leek", "role": "crop", "box": [2, 1, 3, 1], "stem": [3.5, 1.5],
 *                  "tag": "17", "grams": 4.2}]}
 *
 * A row is runs of soil, crop, weed or unlabelled pixels: a letter and a count. "stem" and "grams" may be
 * null. The caller releases each JSON value that comes from here. */
#ifndef WS_LABEL_WORKSHEET_H
#define WS_LABEL_WORKSHEET_H

#include <jansson.h>

#include "data/formats/annotations.h"

enum { WS_WORKSHEET_BYTES = 64 << 20, WS_WORKSHEET_PLANTS = 10000, WS_WORKSHEET_TEXT_BYTES = 256 };

/* A plant with its category in place. The texts are borrowed. */
typedef struct ws_worksheet_plant {
    ws_category category;
    ws_annotation annotation;
} ws_worksheet_plant;

json_t *ws_worksheet_plant_json(const ws_category *category, const ws_annotation *annotation);
/* Of a sheet that ws_worksheet_check has given. */
ws_worksheet_plant ws_worksheet_plant_at(const json_t *sheet, size_t index);
size_t ws_worksheet_plant_count(const json_t *sheet);

/* Takes over `plants`. Without `classes`, the sheet has no rows. */
ws_status ws_worksheet_make(const uint8_t *classes, int width, int height, json_t *plants, json_t **sheet,
                            ws_error *err);
/* Checks a sheet from outside against its picture's size, and gives it as ws_worksheet_make would. */
ws_status ws_worksheet_check(const json_t *given, int width, int height, json_t **sheet, ws_error *err);
/* Paints the mask of a checked sheet. The caller frees `mask`, on failure too. */
ws_status ws_worksheet_mask(const json_t *sheet, ws_image *mask, ws_error *err);

/* A checksum of the content. */
json_int_t ws_worksheet_revision(const json_t *sheet);

#endif
