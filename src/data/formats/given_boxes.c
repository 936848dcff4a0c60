#include "data/formats/given_boxes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <jansson.h>

#include "base/file.h"
#include "base/names.h"
#include "data/formats/annotations.h"
#include "data/formats/weights.h"
#include "vision/weigh/rgbd_picture.h"

/* The file that was read last. */
typedef struct given_labels {
    ws_path path;
    ws_annotations annotations;
    ws_names places;    /* of its images, by their stems */
    const char **names; /* of its categories, kept beyond it */
} given_labels;

static ws_status read_labels(given_labels *open, const ws_path *path, ws_region *memory, ws_error *err)
{
    ws_annotations *all = &open->annotations;
    ws_annotations_free(all);
    ws_names_free(&open->places);
    *open = (given_labels){.path = *path};
    WS_TRY(ws_coco_read(path->text, all, err));
    for (int i = 0; i < all->image_count; i++)
        WS_TRY(ws_names_set(&open->places, ws_name_composed(all->images[i].stem).text, i, err));
    open->names = WS_TRY_ALLOC(ws_region_alloc(memory, (size_t)all->category_count, sizeof(char *)), err);
    for (int i = 0; i < all->category_count; i++)
        open->names[i] = WS_TRY_ALLOC(ws_region_strdup(memory, all->categories[i].name), err);
    return WS_OK;
}

/* Adds an annotation to `plants`, by the fields that `detect` writes, unless it is a runner-up. */
static void add_plant(const given_labels *open, const ws_annotation *at, ws_plant *plants, int *count)
{
    json_auto_t *extra = at->has_score && at->extra ? json_loads(at->extra, 0, NULL) : NULL;
    const bool weed = open->annotations.categories[at->category].role == WS_MASK_WEED;
    const ws_detection found = {.box = ws_annotation_box(at),
                                .score = at->has_score ? (float)fmax(at->score, WS_LEAST_SCORE) : 1,
                                .crop_score = (float)json_number_value(json_object_get(extra, "crop_score")),
                                .role = weed ? WS_ROLE_WEED : WS_ROLE_CROP};
    /* Several plants in one box have no one weight, which leaves them the full rate. */
    ws_plant plant = ws_plant_of_detection(&found, at->crowd ? "crowd" : open->names[at->category]);
    /* The file leaves out the faint crop plants that a verdict may rest on. */
    const char *verdict = json_string_value(json_object_get(extra, "verdict"));
    if (verdict && strcmp(verdict, ws_verdict_name(WS_UNSURE)) == 0)
        ws_doubt_weed(&plant);
    if (!json_is_true(json_object_get(extra, "runner_up")))
        plants[(*count)++] = plant;
}

static const ws_given_plants *plants_of(const given_labels *open, const ws_annotated_image *image,
                                        ws_region *memory)
{
    ws_given_plants *given = ws_region_alloc(memory, 1, sizeof *given);
    ws_plant *plants = ws_region_alloc(memory, (size_t)image->count + 1, sizeof *plants);
    int *scratch = ws_region_alloc(memory, (size_t)image->count + 1, sizeof *scratch);
    if (!given || !plants || !scratch)
        return NULL;
    *given = (ws_given_plants){.plants = plants, .width = image->width, .height = image->height};
    bool detected = false;
    for (int i = 0; i < image->count; i++) {
        add_plant(open, &image->plants[i], plants, &given->count);
        detected |= image->plants[i].has_score;
    }
    ws_doubt_weeds_on_crop(plants, given->count, detected ? WS_BOXES_DETECTED : WS_BOXES_LABELLED, scratch);
    return given;
}

/* The weights.csv that was read last, with its rows in the order of their images' stems. */
typedef struct given_table {
    ws_path part;
    ws_weights weights;
} given_table;

static int row_order(const void *a, const void *b)
{
    const ws_path first = ws_path_stem(((const ws_weight_row *)a)->image),
                  second = ws_path_stem(((const ws_weight_row *)b)->image);
    return ws_tags_compare(ws_name_composed(first.text).text, ws_name_composed(second.text).text);
}

/* Only the names are wanted, so a file without usable weights is no reason to stop. */
static void read_table(given_table *open, const ws_path *part)
{
    ws_weights *weights = &open->weights;
    ws_weights_free(weights);
    open->part = *part;
    if (!ws_is_folder(ws_path_join(part->text, "images").text) ||
        ws_weights_read(ws_path_join(part->text, "weights.csv").text, WS_WEIGHTS_WHOLE, weights, NULL) !=
            WS_OK)
        weights->count = 0;
    if (weights->count > 0)
        qsort(weights->rows, (size_t)weights->count, sizeof *weights->rows, row_order);
}

static ws_status find_species(given_table *open, const ws_input *input, ws_region *memory,
                              const ws_given_plants **given, ws_error *err)
{
    const ws_path part = ws_part_of_picture(input->path);
    if (strcmp(part.text, open->part.text) != 0)
        read_table(open, &part);
    const ws_weight_row *rows = open->weights.rows, key = {.image = input->path};
    const int count = open->weights.count;
    const ws_weight_row *row =
        count == 0 ? NULL : bsearch(&key, rows, (size_t)count, sizeof *rows, row_order);
    if (!row || !*row->species || row->annotation >= 0 || (row > rows && row_order(row - 1, row) == 0) ||
        (row + 1 < rows + count && row_order(row, row + 1) == 0))
        return WS_OK;
    ws_given_plants *named = ws_region_alloc(memory, 1, sizeof *named);
    if (!named || !(named->species = ws_region_strdup(memory, row->species)))
        return WS_FAIL_MEMORY(err);
    *given = named;
    return WS_OK;
}

static ws_status find_boxes(given_labels *open, ws_inputs *inputs, int index, const char *named,
                            const ws_given_plants **given, ws_error *err)
{
    ws_input *input = &inputs->items[index];
    const ws_path path = named ? ws_path_of("%s", named)
                               : ws_path_join(ws_part_of_picture(input->path).text, "annotations.json");
    if (input->problem || (!named && (input->video || !ws_is_file(path.text))))
        return WS_OK;
    if (input->video)
        return WS_FAIL(err, WS_ERR_ARGUMENT, "%s: boxes can be given only for images; use --detector",
                       input->path);
    if (strcmp(path.text, open->path.text) != 0)
        WS_TRY(read_labels(open, &path, &inputs->memory, err));
    const int place = ws_names_get(&open->places, ws_name_composed(ws_path_stem(input->path).text).text);
    if (place >= 0 && place < open->annotations.image_count) {
        *given = plants_of(open, &open->annotations.images[place], &inputs->memory);
        return *given ? WS_OK : WS_FAIL_MEMORY(err);
    }
    input->problem = ws_region_printf(&inputs->memory, "%s: %s does not list it; label it, or use --detector",
                                      input->path, path.text);
    return input->problem ? WS_OK : WS_FAIL_MEMORY(err);
}

static ws_status check_stems_differ(const ws_inputs *inputs, const char *path, ws_error *err)
{
    WS_SCOPED(ws_names_free) ws_names stems = {0};
    for (const ws_input *input = inputs->items; input < inputs->items + inputs->count; input++) {
        if (input->problem)
            continue;
        const ws_path stem = ws_name_composed(ws_path_stem(input->path).text);
        if (ws_names_has(&stems, stem.text))
            return WS_FAIL(
                err, WS_ERR_ARGUMENT,
                "pictures share a name, so the boxes in %s could be for either; weigh one folder at a time",
                path);
        WS_TRY(ws_names_set(&stems, stem.text, 0, err));
    }
    return WS_OK;
}

ws_status ws_given_boxes(ws_inputs *inputs, const char *path, const ws_given_plants *const **given,
                         ws_error *err)
{
    if (path)
        WS_TRY(check_stems_differ(inputs, path, err));
    const ws_given_plants **entries = (const ws_given_plants **)ws_region_alloc(
        &inputs->memory, (size_t)inputs->count, sizeof(ws_given_plants *));
    ws_status status = entries ? WS_OK : WS_FAIL_MEMORY(err);
    given_labels open = {0};
    given_table names = {0};
    for (int i = 0; status == WS_OK && i < inputs->count; i++) {
        const ws_input *input = &inputs->items[i];
        status = find_boxes(&open, inputs, i, path, &entries[i], err);
        if (status == WS_OK && !entries[i] && !input->problem && !input->video)
            status = find_species(&names, input, &inputs->memory, &entries[i], err);
    }
    ws_weights_free(&names.weights);
    ws_annotations_free(&open.annotations);
    ws_names_free(&open.places);
    *given = entries;
    return status;
}
