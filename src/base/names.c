#include "base/names.h"

#include <jansson.h>

bool ws_names_has(const ws_names *names, const char *name)
{
    return json_object_get(names->numbers, name) != NULL;
}

int ws_names_get(const ws_names *names, const char *name)
{
    const json_t *number = json_object_get(names->numbers, name);
    return number ? (int)json_integer_value(number) : -1;
}

ws_status ws_names_set(ws_names *names, const char *name, int number, ws_error *err)
{
    names->numbers = names->numbers ? names->numbers : json_object();
    const int failed = json_object_set_new_nocheck(names->numbers, name, json_integer(number));
    return failed ? WS_FAIL_MEMORY(err) : WS_OK;
}

ws_status ws_names_claim(ws_names *names, const char *wish, ws_path *name, ws_error *err)
{
    *name = ws_path_of("%s", wish);
    for (int copy = 2; ws_names_has(names, name->text); copy++)
        *name = ws_path_of("%s-%d", wish, copy);
    return ws_names_set(names, name->text, 0, err);
}

void ws_names_free(ws_names *names)
{
    json_decref(names->numbers);
    names->numbers = NULL;
}
