/* Output names that cannot meet, even on a memory card that ignores case. */
#include <locale.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "base/text.h"
#include "batch/inputs.h"

/* A stem leaves room, within a file name's 255 bytes, for a copy number, a frame number and an extension. */
enum { MAX_STEM_BYTES = 220, NAME_BYTES = 256, FRAME_DIGITS = 6 };

typedef struct claim {
    const wchar_t *key; /* the name in lower case; with a slash after it, for all the frames of that name */
    int copies;         /* the last number tried for another input with this stem */
} claim;

typedef struct namer {
    ws_inputs *inputs;
    void *claims; /* a tsearch tree */
    ws_region memory;
    bool out_of_memory;
} namer;

static int compare_claims(const void *a, const void *b)
{
    return wcscmp(((const claim *)a)->key, ((const claim *)b)->key);
}

static void keep_claim(void *node)
{
    (void)node;
}

/* Returns the claim that was there before, or NULL if the name was free and is now taken. */
static claim *take(namer *n, const char *name, size_t length, bool frames)
{
    char marked[NAME_BYTES + 1];
    char text[4 * sizeof marked];
    snprintf(marked, sizeof marked, "%.*s%s", (int)length, name, frames ? "/" : "");
    const size_t room = strlen(ws_text_printable(marked, text, sizeof text)) + 1;
    claim *wanted = ws_region_alloc(&n->memory, 1, sizeof *wanted + room * sizeof(wchar_t));
    claim **found = NULL;
    if (wanted) {
        wchar_t *key = (wchar_t *)(wanted + 1);
        mbstowcs(key, text, room);
        for (size_t i = 0; key[i]; i++)
            key[i] = (wchar_t)towlower((wint_t)key[i]);
        *wanted = (claim){key, 1};
        found = tsearch(wanted, &n->claims, compare_claims);
    }
    n->out_of_memory |= !found;
    return found && *found != wanted ? *found : NULL;
}

/* An image called clip_000001 keeps any video from being called clip. */
static void take_lookalike(namer *n, const char *name)
{
    const char *tail = strrchr(name, '_');
    const size_t digits = tail ? strspn(tail + 1, "0123456789") : 0;
    if (digits >= FRAME_DIGITS && !tail[1 + digits])
        take(n, name, (size_t)(tail - name), true);
}

static void stem_of(const char *path, char stem[NAME_BYTES])
{
    const char *name = strcmp(path, "-") == 0 ? WS_STDIN_NAME : basename(path);
    name += strspn(name, "."); /* a result is never hidden */
    const char *dot = strrchr(name, '.');
    size_t length = dot ? (size_t)(dot - name) : strlen(name);
    if (length > MAX_STEM_BYTES) {
        length = MAX_STEM_BYTES;
        while (length > 0 && (name[length] & 0xC0) == 0x80)
            length--;
    }
    snprintf(stem, NAME_BYTES, "%.*s", length ? (int)length : 1, length ? name : "_");
}

/* Gives `input` its stem if that is free or else, if `numbered`, the first free STEM-2, STEM-3... */
static void name_input(namer *n, ws_input *input, bool numbered)
{
    char name[NAME_BYTES];
    stem_of(input->path, name);
    const size_t length = strlen(name);
    claim *first = take(n, name, length, input->video);
    if (first && !numbered)
        return;
    for (const claim *taken = first; taken; taken = take(n, name, strlen(name), input->video))
        snprintf(name + length, sizeof name - length, "-%d", ++first->copies);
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
    const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!unicode)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "cannot load the C.UTF-8 locale; free some memory, or install libc-bin");
    const locale_t before = uselocale(unicode);
    namer n = {.inputs = inputs};
    /* Numbers go out last, so that a file which is really called a-2 keeps its name. */
    name_all(&n, false, false);
    name_all(&n, true, false);
    name_all(&n, false, true);
    name_all(&n, true, true);
    freelocale(uselocale(before));
    tdestroy(n.claims, keep_claim);
    ws_region_free(&n.memory);
    return n.out_of_memory ? WS_FAIL_MEMORY(err) : WS_OK;
}
