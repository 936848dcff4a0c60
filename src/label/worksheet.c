#include "label/worksheet.h"

#include <stdlib.h>
#include <string.h>

#include <libdeflate.h>

#include <weedsight/segment.h>

#include "base/num.h"
#include "data/formats/weights.h"

enum { VERSION = 1 };

static const char letters[] = "scwu";
static const uint8_t values[] = {WS_MASK_SOIL, WS_MASK_CROP, WS_MASK_WEED, WS_MASK_UNLABELLED};

/* `text` has room for two bytes a pixel, and one more. */
static json_t *encode_row(const uint8_t *row, int width, char *text)
{
    size_t length = 0;
    for (int x = 0, end = 0; x < width; x = end) {
        while (end < width && row[end] == row[x])
            end++;
        length += (size_t)sprintf(text + length, "%c%d", letters[ws_min(row[x], WS_MASK_CLASSES)], end - x);
    }
    return json_stringn_nocheck(text, length);
}

/* Whether `text` is the one way to write a row of `width` pixels. Paints `row` unless that is NULL. */
static bool decode_row(const char *text, int width, uint8_t *row)
{
    int x = 0;
    for (char last = 0, *end = NULL; text && *text; last = *text, text = end) {
        const char *letter = strchr(letters, *text);
        if (!letter || *text == last || text[1] < '1' || text[1] > '9')
            return false;
        const long count = strtol(text + 1, &end, 10);
        if (count > width - x)
            return false;
        if (row)
            memset(row + x, values[letter - letters], (size_t)count);
        x += (int)count;
    }
    return x == width;
}

json_t *ws_worksheet_plant_json(const ws_category *category, const ws_annotation *annotation)
{
    const ws_annotation *a = annotation;
    return json_pack("{ss ss s[ffff] so ss so}", "species", category->name, "role",
                     ws_class_name((ws_class)category->role), "box", a->x, a->y, a->width, a->height, "stem",
                     a->has_stem ? json_pack("[ff]", a->stem_x, a->stem_y) : json_null(), "tag",
                     a->tag ? a->tag : "", "grams", a->has_grams ? json_real(a->grams) : json_null());
}

static bool read_plant(json_t *object, ws_worksheet_plant *plant)
{
    *plant = (ws_worksheet_plant){0};
    ws_annotation *a = &plant->annotation;
    const char *role = NULL;
    json_t *stem = NULL, *grams = NULL;
    if (json_unpack(object, "{ss ss s[FFFF!] so ss so}", "species", &plant->category.name, "role", &role,
                    "box", &a->x, &a->y, &a->width, &a->height, "stem", &stem, "tag", &a->tag, "grams",
                    &grams) != 0)
        return false;
    plant->category.role = strcmp(role, "crop") == 0 ? WS_MASK_CROP : WS_MASK_WEED;
    a->tag = *a->tag ? a->tag : NULL;
    a->has_stem = !json_is_null(stem);
    a->has_grams = !json_is_null(grams);
    a->grams = json_number_value(grams);
    return strcmp(role, ws_class_name((ws_class)plant->category.role)) == 0 &&
           (!a->has_stem || json_unpack(stem, "[FF!]", &a->stem_x, &a->stem_y) == 0);
}

size_t ws_worksheet_plant_count(const json_t *sheet)
{
    return json_array_size(json_object_get(sheet, "plants"));
}

ws_worksheet_plant ws_worksheet_plant_at(const json_t *sheet, size_t index)
{
    ws_worksheet_plant plant;
    read_plant(json_array_get(json_object_get(sheet, "plants"), index), &plant);
    return plant;
}

/* Takes over `rows` and `plants`. */
static ws_status assemble(int width, json_t *rows, json_t *plants, json_t **sheet, ws_error *err)
{
    *sheet = json_pack("{si si so so}", "version", VERSION, "width", width, "rows", rows, "plants", plants);
    return *sheet ? WS_OK : WS_FAIL_MEMORY(err);
}

ws_status ws_worksheet_make(const uint8_t *classes, int width, int height, json_t *plants, json_t **sheet,
                            ws_error *err)
{
    json_t *rows = json_array();
    char *text = malloc(2 * (size_t)width + 1);
    for (int y = 0; classes && rows && y < height; y++)
        if (!text || json_array_append_new(rows, encode_row(classes + (size_t)y * width, width, text)) != 0) {
            json_decref(rows);
            rows = NULL;
        }
    free(text);
    return assemble(width, rows, plants, sheet, err);
}

/* Other tools' boxes overhang by a fraction of a pixel. */
static bool spans_within(double start, double length, int size)
{
    return start >= -1 && length >= 0 && start + length <= size + 1;
}

static const char *fault_of(json_t *object, int width, int height, ws_worksheet_plant *plant)
{
    const ws_annotation *a = &plant->annotation;
    if (!read_plant(object, plant))
        return "a field is missing or of the wrong type";
    if (!*plant->category.name || strlen(plant->category.name) > WS_WORKSHEET_TEXT_BYTES ||
        (a->tag && strlen(a->tag) > WS_WORKSHEET_TEXT_BYTES))
        return "its species is empty, or that or its tag is too long";
    if (!spans_within(a->x, a->width, width) || !spans_within(a->y, a->height, height))
        return "its box leaves the picture";
    if (a->has_stem &&
        (!spans_within(a->stem_x + width, 0, 3 * width) || !spans_within(a->stem_y + height, 0, 3 * height)))
        return "its stem is far outside the picture";
    if (a->has_grams && !(a->grams > 0 && a->grams <= WS_HEAVIEST_GRAMS))
        return "its grams must be above 0 and at most 100,000";
    return NULL;
}

static ws_status check_plants(const json_t *given, int width, int height, json_t *plants, ws_error *err)
{
    if (!json_is_array(given) || json_array_size(given) > WS_WORKSHEET_PLANTS)
        return WS_FAIL(err, WS_ERR_FORMAT, "a picture may have a list of up to %d plants",
                       WS_WORKSHEET_PLANTS);
    for (size_t i = 0; i < json_array_size(given); i++) {
        ws_worksheet_plant plant;
        const char *fault = fault_of(json_array_get(given, i), width, height, &plant);
        if (fault)
            return WS_FAIL(err, WS_ERR_FORMAT, "plant %zu: %s", i + 1, fault);
        if (json_array_append_new(plants, ws_worksheet_plant_json(&plant.category, &plant.annotation)) != 0)
            return WS_FAIL_MEMORY(err);
    }
    return WS_OK;
}

ws_status ws_worksheet_check(const json_t *given, int width, int height, json_t **sheet, ws_error *err)
{
    json_t *rows = json_object_get(given, "rows");
    const json_int_t version = json_integer_value(json_object_get(given, "version"));
    if (version > VERSION)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "these labels have a newer format; update Weedsight");
    if (version != VERSION)
        return WS_FAIL(err, WS_ERR_FORMAT, "not labels of version %d", VERSION);
    bool fits = json_array_size(rows) == (size_t)height;
    for (size_t y = 0; fits && y < (size_t)height; y++)
        fits = decode_row(json_string_value(json_array_get(rows, y)), width, NULL);
    if (!fits)
        return WS_FAIL(err, WS_ERR_FORMAT, "the mask is damaged, or not of the picture's %dx%d pixels", width,
                       height);
    json_auto_t *plants = json_array();
    WS_TRY(check_plants(json_object_get(given, "plants"), width, height, plants, err));
    return assemble(width, json_incref(rows), json_incref(plants), sheet, err);
}

ws_status ws_worksheet_mask(const json_t *sheet, ws_image *mask, ws_error *err)
{
    const json_t *rows = json_object_get(sheet, "rows");
    const int width = (int)json_integer_value(json_object_get(sheet, "width"));
    WS_TRY(ws_image_reserve(mask, WS_PIXEL_GREY, width, (int)json_array_size(rows), err));
    for (int y = 0; y < mask->frame.height; y++)
        decode_row(json_string_value(json_array_get(rows, (size_t)y)), width, ws_image_row(mask, y));
    return WS_OK;
}

static int add_to_checksum(const char *text, size_t size, void *checksum)
{
    *(uint32_t *)checksum = libdeflate_crc32(*(uint32_t *)checksum, text, size);
    return 0;
}

json_int_t ws_worksheet_revision(const json_t *sheet)
{
    /* To fewer digits than any file keeps, so that a sheet has one revision wherever it is stored. */
    uint32_t checksum = 0;
    json_dump_callback(sheet, add_to_checksum, &checksum, JSON_COMPACT | JSON_REAL_PRECISION(6));
    return checksum;
}
