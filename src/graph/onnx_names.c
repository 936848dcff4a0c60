#include "graph/onnx_names.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct binding {
    const char *name;
    int tensor;
} binding;

static int compare(const void *a, const void *b)
{
    return strcmp(((const binding *)a)->name, ((const binding *)b)->name);
}

const int *ws_names_find(const ws_names *names, const char *name)
{
    binding *const *found = tfind(&(binding){.name = name}, &names->root, compare);
    return found ? &(*found)->tensor : NULL;
}

ws_status ws_names_add(ws_names *names, const char *name, int tensor, ws_error *err)
{
    if (ws_names_find(names, name))
        return WS_FAIL(err, WS_ERR_FORMAT, "two tensors are called '%s'", name);
    binding *added = malloc(sizeof *added);
    if (added)
        *added = (binding){name, tensor};
    if (added && tsearch(added, &names->root, compare))
        return WS_OK; /* NOLINT(clang-analyzer-unix.Malloc): the tree owns it */
    free(added);
    return WS_FAIL_MEMORY(err);
}

void ws_names_free(ws_names *names)
{
    tdestroy(names->root, free);
    names->root = NULL;
}
