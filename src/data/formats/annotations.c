#include "data/formats/annotations.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/num.h"
#include "image/listing.h"

/* Files round their numbers, so a box may pass the edge by this much and stay as it is. */
#define ROUNDING_PIXELS 0.25

void ws_annotations_free(ws_annotations *annotations)
{
    ws_region_free(&annotations->memory);
    *annotations = (ws_annotations){0};
}

ws_status ws_annotations_append_category(ws_annotations *annotations, const char *name, int role,
                                         ws_category **category, ws_error *err)
{
    if (annotations->category_count == WS_MAX_CLASSES)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "more than %d classes", WS_MAX_CLASSES);
    const char *copy = ws_region_strdup(&annotations->memory, ws_class_name_plain(name).text);
    if (!copy || !WS_APPEND(&annotations->memory, annotations->categories, annotations->category_count,
                            (ws_category){.name = copy, .role = role}))
        return WS_FAIL_MEMORY(err);
    *category = &annotations->categories[annotations->category_count - 1];
    return WS_OK;
}

ws_status ws_annotations_add_category(ws_annotations *annotations, const char *name, int role, int *index,
                                      ws_error *err)
{
    const ws_path plain = ws_class_name_plain(name);
    for (*index = 0; *index < annotations->category_count; ++*index)
        if (strcmp(annotations->categories[*index].name, plain.text) == 0)
            return WS_OK;
    ws_category *category = NULL;
    return ws_annotations_append_category(annotations, name, role, &category, err);
}

ws_status ws_annotations_add_image(ws_annotations *annotations, const char *file_name, int width, int height,
                                   ws_annotated_image **image, ws_error *err)
{
    ws_region *memory = &annotations->memory;
    const char *name = ws_path_name(file_name), *backslash = strrchr(name, '\\');
    char *stem = ws_region_strdup(memory, backslash ? backslash + 1 : name);
    const char *copy = ws_region_strdup(memory, file_name);
    const ws_annotated_image added = {
        .file_name = copy, .stem = stem, .width = width, .height = height, .labelled = true};
    if (!stem || !copy || !WS_APPEND(memory, annotations->images, annotations->image_count, added))
        return WS_FAIL_MEMORY(err);
    if (ws_media_of_name(stem) == WS_MEDIA_IMAGE)
        *strrchr(stem, '.') = 0;
    *image = &annotations->images[annotations->image_count - 1];
    return WS_OK;
}

ws_status ws_annotations_add_plant(ws_annotations *annotations, ws_annotated_image *image,
                                   ws_annotation **plant, ws_error *err)
{
    if (!WS_APPEND(&annotations->memory, image->plants, image->count, (ws_annotation){0}))
        return WS_FAIL_MEMORY(err);
    *plant = &image->plants[image->count - 1];
    return WS_OK;
}

bool ws_annotations_have_outlines(const ws_annotations *annotations)
{
    for (int i = 0; i < annotations->image_count; i++)
        for (int j = 0; j < annotations->images[i].count; j++)
            if (ws_outline_present(&annotations->images[i].plants[j].outline))
                return true;
    return false;
}

void ws_annotations_number(ws_annotations *annotations)
{
    int64_t id = 0;
    for (int i = 0; i < annotations->image_count; i++)
        for (int j = 0; j < annotations->images[i].count; j++)
            annotations->images[i].plants[j].id = ++id;
}

ws_status ws_annotation_add_polygon(ws_annotation *plant, int points, ws_region *memory, double **xy,
                                    ws_error *err)
{
    ws_outline *outline = &plant->outline;
    *xy = ws_region_alloc(memory, (size_t)points, 2 * sizeof **xy);
    if (!*xy || !WS_APPEND(memory, outline->polygons, outline->polygon_count, (ws_polygon){*xy, points}))
        return WS_FAIL_MEMORY(err);
    return WS_OK;
}

void ws_annotation_turn_box(ws_annotation *plant, double degrees)
{
    const double along = fabs(cos(degrees * M_PI / 180)), across = fabs(sin(degrees * M_PI / 180));
    const double width = along * plant->width + across * plant->height;
    const double height = across * plant->width + along * plant->height;
    plant->x += (plant->width - width) / 2;
    plant->y += (plant->height - height) / 2;
    plant->width = width;
    plant->height = height;
}

static ws_status decide_roles(ws_annotations *annotations, const ws_classes *classes, const char *source,
                              ws_error *err)
{
    bool used[WS_MAX_CLASSES] = {0};
    for (int i = 0; i < annotations->image_count; i++)
        for (int j = 0; j < annotations->images[i].count; j++)
            used[annotations->images[i].plants[j].category] = true;
    ws_question question = {0};
    for (int i = 0; i < annotations->category_count; i++) {
        ws_category *category = &annotations->categories[i];
        /* Roboflow's first category is the project, whose name may well be "weeds". */
        const bool project =
            !used[i] && category->extra && strstr(category->extra, "\"supercategory\":\"none\"");
        category->role = project ? WS_NO_ROLE : ws_classes_role(classes, category->name, category->role);
        if (used[i] && category->role == WS_NO_ROLE)
            ws_question_add(&question, category->name);
    }
    return ws_question_ask(&question, source, err);
}

/* "weed: lolium" becomes "lolium", unless that would lose what tells two categories apart. */
static void shorten_name(const ws_annotations *annotations, ws_category *category)
{
    const char *species = category->name + ws_role_prefix_length(category->name);
    if (!*species || strcasecmp(species, "unspecified") == 0)
        return;
    for (int i = 0; species != category->name && i < annotations->category_count; i++) {
        const char *other = annotations->categories[i].name;
        if (other != category->name && strcasecmp(other + ws_role_prefix_length(other), species) == 0)
            return;
    }
    category->name = species;
}

static bool clamp_span(double *start, double *length, int size)
{
    if (*start >= -ROUNDING_PIXELS && *start + *length <= size + ROUNDING_PIXELS)
        return false;
    const double end = fmax(0, fmin(*start + *length, size));
    *start = fmax(0, fmin(*start, size));
    *length = end - *start;
    return true;
}

/* `places` holds each category's new index: from 0 up among the plants, and from -1 down among the others. */
static ws_status settle_image(ws_annotations *annotations, ws_annotated_image *image, const int *places,
                              ws_error *err)
{
    int kept = 0;
    for (int i = 0; i < image->count; i++) {
        ws_annotation shape = image->plants[i];
        const bool across = clamp_span(&shape.x, &shape.width, image->width);
        annotations->clamped += clamp_span(&shape.y, &shape.height, image->height) || across;
        const int place = places[shape.category];
        shape.category = place < 0 ? -1 - place : place;
        if (place >= 0)
            image->plants[kept++] = shape;
        else if (!WS_APPEND(&annotations->memory, image->patches, image->patch_count, shape))
            return WS_FAIL_MEMORY(err);
    }
    image->count = kept;
    return WS_OK;
}

ws_status ws_annotations_settle(ws_annotations *annotations, const ws_classes *classes, const char *source,
                                ws_error *err)
{
    WS_TRY(decide_roles(annotations, classes, source, err));
    for (int i = 0; i < annotations->category_count; i++)
        shorten_name(annotations, &annotations->categories[i]);
    int places[WS_MAX_CLASSES];
    int kept = 0;
    for (int i = 0; i < annotations->category_count; i++) {
        const ws_category category = annotations->categories[i];
        places[i] = ws_category_is_plant(&category) ? kept : -1 - annotations->other_count;
        if (places[i] >= 0)
            annotations->categories[kept++] = category;
        else if (!WS_APPEND(&annotations->memory, annotations->others, annotations->other_count, category))
            return WS_FAIL_MEMORY(err);
    }
    annotations->category_count = kept;
    for (int i = 0; i < annotations->image_count; i++)
        WS_TRY(settle_image(annotations, &annotations->images[i], places, err));
    return WS_OK;
}

static ws_status paint_shape(const ws_annotation *shape, uint8_t value, ws_image *mask, ws_error *err)
{
    const double right = shape->x + shape->width, bottom = shape->y + shape->height;
    double corners[] = {shape->x, shape->y, right, shape->y, right, bottom, shape->x, bottom};
    const ws_outline box = {.polygons = &(ws_polygon){corners, 4}, .polygon_count = 1};
    return ws_outline_paint(ws_outline_present(&shape->outline) ? &shape->outline : &box, mask->frame.width,
                            mask->frame.height, value, mask->pixels, err);
}

ws_status ws_annotations_mask(const ws_annotations *annotations, const ws_annotated_image *image,
                              ws_image *mask, ws_error *err)
{
    static const uint8_t layers[] = {WS_MASK_UNLABELLED, WS_MASK_WEED, WS_MASK_CROP};
    WS_TRY(ws_image_reserve(mask, WS_PIXEL_GREY, image->width, image->height, err));
    memset(mask->pixels, WS_MASK_SOIL, (size_t)image->width * (size_t)image->height);
    for (int i = 0; i < image->patch_count; i++)
        if (annotations->others[image->patches[i].category].role == WS_MASK_UNLABELLED)
            WS_TRY(paint_shape(&image->patches[i], WS_MASK_UNLABELLED, mask, err));
    for (int layer = 0; layer < WS_COUNT(layers); layer++) {
        for (int i = 0; i < image->count; i++) {
            const ws_annotation *plant = &image->plants[i];
            const int value = ws_outline_present(&plant->outline)
                                  ? annotations->categories[plant->category].role
                                  : WS_MASK_UNLABELLED;
            if (value == layers[layer])
                WS_TRY(paint_shape(plant, layers[layer], mask, err));
        }
    }
    return WS_OK;
}
