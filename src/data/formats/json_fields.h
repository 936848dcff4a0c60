/* Plants' fields in JSON, for COCO and LabelMe. */
#ifndef WS_DATA_FORMATS_JSON_FIELDS_H
#define WS_DATA_FORMATS_JSON_FIELDS_H

#include "base/json.h"
#include "data/formats/annotations.h"

/* Enough for any coordinate, and few enough that 64.7 is written as 64.7. */
#define WS_RECORD_FLAGS (JSON_COMPACT | JSON_REAL_PRECISION(15))

/* A number, which some exporters put in quotes. NaN for anything else. */
double ws_record_number(const json_t *value);
/* Reads a list of exactly `count` numbers, none beyond WS_MAX_COORDINATE. */
bool ws_record_numbers(const json_t *list, size_t count, double *numbers);

/* Moves the tag, grams, covered share, score and crowd flag out of `record`, and keeps the rest as `extra`.
 */
ws_status ws_record_take_facts(json_t *record, ws_annotation *plant, ws_region *memory, ws_error *err);
/* Adds those that the plant has, but for the crowd flag. */
void ws_record_put_facts(json_t *record, const ws_annotation *plant);

/* Sets *extra to the text of `record`, or to NULL if it is empty. */
ws_status ws_record_keep(const json_t *record, ws_region *memory, const char **extra, ws_error *err);
/* Adds the fields of `extra`, which may be NULL, that `record` lacks. */
void ws_record_restore(json_t *record, const char *extra);

#endif
