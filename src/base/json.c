#include "base/json.h"

#include "base/c_locale.h"
#include "base/file.h"
#include "base/text.h"

static _Thread_local const char *reading;

const char *ws_json_reading(void)
{
    return reading;
}

ws_status ws_json_read(const char *path, size_t limit, json_t **object, ws_error *err)
{
    WS_IN_C_LOCALE;
    *object = NULL;
    WS_SCOPED_MEMORY char *text = NULL;
    WS_TRY(ws_file_read_text(path, limit, &text, err));
    json_error_t problem;
    reading = path;
    json_auto_t *root = json_loads(text, 0, &problem);
    reading = NULL;
    if (!root)
        return WS_FAIL(
            err, WS_ERR_FORMAT, "%s: line %d is not valid JSON: %s%s", path, problem.line, problem.text,
            json_error_code(&problem) == json_error_invalid_utf8 ? "; save the file as UTF-8" : "");
    if (!json_is_object(root))
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: holds a JSON list, where an object in { } belongs", path);
    *object = json_incref(root);
    return WS_OK;
}

json_t *ws_json_text(const char *text)
{
    /* JSON can hold control characters, so only text that is not UTF-8 has to change. */
    json_t *exact = json_string(text);
    char safe[WS_TEXT_BYTES];
    return exact ? exact : json_string(ws_text_printable(text, safe, sizeof safe));
}

json_t *ws_json_list(const double *numbers, int count)
{
    json_t *list = json_array();
    for (int i = 0; i < count; i++) {
        if (json_array_append_new(list, json_real(numbers[i])) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}
