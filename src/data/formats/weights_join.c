/* Finding the image and the plant that a row of weights.csv names. */
#include <ctype.h>
#include <string.h>

#include "base/names.h"
#include "data/formats/weights.h"
#include "vision/model/class_names.h"

/* A spreadsheet may have changed a name's case, or dropped its leading zeros. No real name has a slash. */
static ws_path loosely(const char *name)
{
    const bool number = !name[strspn(name, "0123456789")];
    ws_path key = ws_path_of("/%s", name + (number ? strspn(name, "0") : 0));
    for (char *c = key.text; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return key;
}

static int place_of(const ws_names *places, const char *image)
{
    const ws_path name = ws_name_composed(image), stem = ws_path_stem(name.text);
    int place = ws_names_get(places, stem.text);
    place = place >= 0 ? place : ws_names_get(places, name.text);
    return place >= 0 ? place : ws_names_get(places, loosely(stem.text).text);
}

ws_status ws_weights_find_images(const ws_weights *weights, const ws_part *part, ws_region *memory,
                                 int **examples, ws_error *err)
{
    *examples = WS_TRY_ALLOC(ws_region_alloc(memory, (size_t)weights->count, sizeof **examples), err);
    WS_SCOPED(ws_names_free) ws_names places = {0};
    for (int i = 0; weights->count > 0 && i < part->count; i++) {
        const ws_path stem = ws_name_composed(part->examples[i].stem), loose = loosely(stem.text);
        WS_TRY(ws_names_set(&places, stem.text, i, err));
        /* A loose name that fits two images names neither. */
        WS_TRY(ws_names_set(&places, loose.text, ws_names_has(&places, loose.text) ? -1 : i, err));
    }
    for (int i = 0; i < weights->count; i++)
        (*examples)[i] = place_of(&places, weights->rows[i].image);
    return WS_OK;
}

ws_annotation *ws_weights_find_plant(const ws_weight_row *row, const ws_annotated_image *image)
{
    for (int i = 0; i < image->count; i++) {
        ws_annotation *plant = &image->plants[i];
        if (row->annotation >= 0 ? plant->id == row->annotation
                                 : *row->tag && plant->tag && ws_tags_match(plant->tag, row->tag))
            return plant;
    }
    return NULL;
}
