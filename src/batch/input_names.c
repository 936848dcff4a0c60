/* Output names that cannot meet, even on a memory card that ignores case. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unicase.h>

#include "base/json.h"
#include "base/text.h"
#include "batch/inputs.h"

/* A stem leaves room, within a file name's 255 bytes, for a copy number, a frame number and an extension. */
enum { MAX_STEM_BYTES = 220, NAME_BYTES = PATH_MAX + 256, FRAME_DIGITS = 6 };

typedef struct namer {
    ws_inputs *inputs;
    /* From each name in lower case, with a slash after it for all the frames of that name, to the last number
     * that was tried for another input with this stem. */
    json_t *claims;
    bool out_of_memory;
} namer;

/* Returns the claim that was there before, or NULL if the name was free and is now taken. */
static json_t *take(namer *n, const char *name, size_t length, bool frames)
{
    char marked[NAME_BYTES + 1], text[4 * sizeof marked];
    snprintf(marked, sizeof marked, "%.*s%s", (int)length, name, frames ? "/" : "");
    size_t size = strlen(ws_text_printable(marked, text, sizeof text)) + 1;
    char *key = (char *)u8_casefold((const uint8_t *)text, size, NULL, NULL, NULL, &size);
    json_t *earlier = key ? json_object_get(n->claims, key) : NULL;
    n->out_of_memory |= !earlier && (!key || json_object_set_new(n->claims, key, json_integer(1)) != 0);
    free(key);
    return earlier;
}

/* An image called clip_000001 keeps any video from being called clip. */
static void take_lookalike(namer *n, const char *name)
{
    const char *tail = strrchr(name, '_');
    const size_t digits = tail ? strspn(tail + 1, "0123456789") : 0;
    if (digits >= FRAME_DIGITS && !tail[1 + digits])
        take(n, name, (size_t)(tail - name), true);
}

static void stem_of(const ws_input *input, char stem[NAME_BYTES])
{
    const char *path = input->path;
    const char *name = strcmp(path, "-") == 0 ? WS_STDIN_NAME : basename(path);
    name += strspn(name, "."); /* a result is never hidden */
    const char *dot = strrchr(name, '.');
    size_t length = dot ? (size_t)(dot - name) : strlen(name);
    if (length > MAX_STEM_BYTES) {
        length = MAX_STEM_BYTES;
        while (length > 0 && (name[length] & 0xC0) == 0x80)
            length--;
    }
    snprintf(stem, NAME_BYTES, "%.*s%.*s", PATH_MAX, input->subfolder, length ? (int)length : 1,
             length ? name : "_");
}

/* Gives `input` its stem if that is free or else, if `numbered`, the first free STEM-2, STEM-3... */
static void name_input(namer *n, ws_input *input, bool numbered)
{
    char name[NAME_BYTES];
    stem_of(input, name);
    const size_t length = strlen(name);
    json_t *first = take(n, name, length, input->video);
    if (first && !numbered)
        return;
    for (const json_t *taken = first; taken; taken = take(n, name, strlen(name), input->video)) {
        json_integer_set(first, json_integer_value(first) + 1);
        snprintf(name + length, sizeof name - length, "-%d", (int)json_integer_value(first));
    }
    if (!input->video)
        take_lookalike(n, name);
    n->inputs->renamed += first != NULL;
    input->name = ws_region_strdup(&n->inputs->memory, name);
    n->out_of_memory |= !input->name;
}

static void name_all(namer *n, bool videos, bool numbered)
{
    for (int i = 0; i < n->inputs->count; i++) {
        ws_input *input = &n->inputs->items[i];
        if (!input->problem && !input->name && input->video == videos)
            name_input(n, input, numbered);
    }
}

ws_status ws_inputs_name(ws_inputs *inputs, ws_error *err)
{
    namer n = {.inputs = inputs, .claims = json_object()};
    /* Numbers go out last, so that a file which is really called a-2 keeps its name. */
    name_all(&n, false, false);
    name_all(&n, true, false);
    name_all(&n, false, true);
    name_all(&n, true, true);
    json_decref(n.claims);
    return n.out_of_memory ? WS_FAIL_MEMORY(err) : WS_OK;
}
