/* Finding the image and the plant that a row of weights.csv names. */
#include <ctype.h>
#include <string.h>

#include "base/json.h"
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

static int place_of(const json_t *places, const char *image)
{
    const ws_path name = ws_name_composed(image), stem = ws_path_stem(name.text);
    const json_t *place = json_object_get(places, stem.text);
    place = place ? place : json_object_get(places, name.text);
    place = place ? place : json_object_get(places, loosely(stem.text).text);
    return place ? (int)json_integer_value(place) : -1;
}

ws_status ws_weights_find_images(const ws_weights *weights, const ws_part *part, ws_region *memory,
                                 int **examples, ws_error *err)
{
    *examples = ws_region_alloc(memory, (size_t)weights->count, sizeof **examples);
    json_t *places = json_object();
    bool made = *examples != NULL;
    for (int i = 0; made && weights->count > 0 && i < part->count; i++) {
        const ws_path stem = ws_name_composed(part->examples[i].stem), loose = loosely(stem.text);
        /* A loose name that fits two images names neither. */
        const int only = json_object_get(places, loose.text) ? -1 : i;
        made = json_object_set_new_nocheck(places, stem.text, json_integer(i)) == 0 &&
               json_object_set_new_nocheck(places, loose.text, json_integer(only)) == 0;
    }
    for (int i = 0; made && i < weights->count; i++)
        (*examples)[i] = place_of(places, weights->rows[i].image);
    json_decref(places);
    return made ? WS_OK : WS_FAIL_MEMORY(err);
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
