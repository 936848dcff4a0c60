#include "data/formats/json_fields.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "data/formats/outline.h"

double ws_record_number(const json_t *value)
{
    const char *text = json_string_value(value);
    if (!text)
        return json_is_number(value) ? json_number_value(value) : NAN;
    char *end = NULL;
    const double number = strtod(text, &end);
    return end > text && !*end && isfinite(number) ? number : NAN;
}

bool ws_record_numbers(const json_t *list, size_t count, double *numbers)
{
    if (json_array_size(list) != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = ws_record_number(json_array_get(list, i));
        if (!(fabs(numbers[i]) <= WS_MAX_COORDINATE))
            return false;
    }
    return true;
}

/* A field of that name and another type, or below `least`, is somebody else's, and stays. */
static bool take_number(json_t *record, const char *key, double least, double *number)
{
    const double value = ws_record_number(json_object_get(record, key));
    if (!(value >= least))
        return false;
    *number = value;
    json_object_del(record, key);
    return true;
}

ws_status ws_record_take_facts(json_t *record, ws_annotation *plant, ws_region *memory, ws_error *err)
{
    plant->has_grams = take_number(record, "grams", DBL_MIN, &plant->grams);
    plant->has_covered = take_number(record, "covered", 0, &plant->covered);
    plant->has_score = take_number(record, "score", -DBL_MAX, &plant->score);
    const json_t *crowd = json_object_get(record, "iscrowd"), *tag = json_object_get(record, "tag");
    plant->crowd = json_is_true(crowd) || ws_record_number(crowd) > 0;
    json_object_del(record, "iscrowd");
    if (json_is_string(tag) || json_is_integer(tag)) {
        char digits[24];
        snprintf(digits, sizeof digits, "%" JSON_INTEGER_FORMAT, json_integer_value(tag));
        const char *text = json_is_string(tag) ? json_string_value(tag) : digits;
        plant->tag = WS_TRY_ALLOC(ws_region_strdup(memory, text), err);
        json_object_del(record, "tag");
    }
    return ws_record_keep(record, memory, &plant->extra, err);
}

void ws_record_put_facts(json_t *record, const ws_annotation *plant)
{
    if (plant->tag)
        json_object_set_new(record, "tag", json_string(plant->tag));
    if (plant->has_grams)
        json_object_set_new(record, "grams", json_real(plant->grams));
    if (plant->has_covered)
        json_object_set_new(record, "covered", json_real(plant->covered));
    if (plant->has_score)
        json_object_set_new(record, "score", json_real(plant->score));
}

ws_status ws_record_keep(const json_t *record, ws_region *memory, const char **extra, ws_error *err)
{
    *extra = NULL;
    if (json_object_size(record) == 0)
        return WS_OK;
    WS_SCOPED_MEMORY char *text = json_dumps(record, WS_RECORD_FLAGS);
    *extra = text ? ws_region_strdup(memory, text) : NULL;
    return *extra ? WS_OK : WS_FAIL_MEMORY(err);
}

void ws_record_restore(json_t *record, const char *extra)
{
    json_auto_t *fields = extra ? json_loads(extra, 0, NULL) : NULL;
    json_object_update_missing(record, fields);
}
