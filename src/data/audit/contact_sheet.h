/* Small views of a data set's images with their labels, side by side. */
#ifndef WS_DATA_AUDIT_CONTACT_SHEET_H
#define WS_DATA_AUDIT_CONTACT_SHEET_H

#include "data/sets/dataset.h"

/* The caller frees `sheet`, on failure too. */
ws_status ws_contact_sheet_begin(const ws_dataset *dataset, ws_image *sheet, ws_error *err);

/* Draws an item if it is among those shown, which are spread evenly. `mask` may be NULL. Several threads may
 * draw at once. */
ws_status ws_contact_sheet_add(ws_image *sheet, const ws_dataset *dataset, int index, const ws_image *picture,
                               const ws_image *mask, ws_error *err);

#endif
