/* Reading JSON files. */
#ifndef WS_BASE_JSON_H
#define WS_BASE_JSON_H

#include <jansson.h>

#include "base/error.h"

/* The file must hold an object, in at most `limit` bytes. The caller releases *object after success. */
ws_status ws_json_read(const char *path, size_t limit, json_t **object, ws_error *err);
/* The path within this thread's call of that, or NULL: for an allocator's last words. */
const char *ws_json_reading(void);

/* Add the members of an object, or one item, that json_pack makes from the rest of the arguments. */
#define WS_JSON_ADD(object, ...) json_object_update_new((object), json_pack(__VA_ARGS__))
#define WS_JSON_APPEND(array, ...) json_array_append_new((array), json_pack(__VA_ARGS__))

/* A JSON string from text that need not be UTF-8. */
json_t *ws_json_text(const char *text);
/* NULL unless all are finite. */
json_t *ws_json_list(const double *numbers, int count);

#endif
