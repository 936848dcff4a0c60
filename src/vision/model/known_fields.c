#include "vision/model/known_fields.h"

#include <stdio.h>
#include <string.h>

#include "base/num.h"
#include "base/scope.h"
#include "image/image.h"
#include "vision/model/metadata.h"

#define COUNT_KEY "weedsight.fields"
#define GREY_KEY COUNT_KEY ".grey"
#define ONLY_KEY COUNT_KEY ".only"

/* A byte is two letters from a to p, the high half first. */
enum { LOOK_LETTERS = 2 * WS_LOOK_VALUES };

typedef struct field_key {
    char text[48];
} field_key;

static field_key key_of(int field, const char *part)
{
    field_key key;
    snprintf(key.text, sizeof key.text, COUNT_KEY ".%d.%s", field, part);
    return key;
}

static bool is_field_key(const char *key)
{
    return strncmp(key, COUNT_KEY, strlen(COUNT_KEY)) == 0;
}

bool ws_is_looks_key(const char *key)
{
    return is_field_key(key) && strstr(key, ".looks");
}

static ws_status write_field(ws_graph *graph, int index, const ws_known_field *field, ws_error *err)
{
    const size_t letters = (size_t)field->count * LOOK_LETTERS;
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    char *text = WS_TRY_ALLOC(ws_region_alloc(&memory, letters + 1, 1), err);
    const uint8_t *bytes = (const uint8_t *)field->looks;
    for (size_t i = 0; i < letters; i++)
        text[i] = (char)('a' + (i % 2 ? bytes[i / 2] & 15 : bytes[i / 2] >> 4));
    ws_graph_set_property(graph, key_of(index, "name").text, field->name);
    ws_metadata_write_numbers(graph, key_of(index, "limit").text, &field->limit, 1);
    ws_graph_set_property(graph, key_of(index, "looks").text, text);
    if (field->synthetic)
        ws_graph_set_property(graph, key_of(index, "synthetic").text, "1");
    return WS_OK;
}

ws_status ws_known_fields_write(ws_graph *graph, const ws_known_field *fields, int count, ws_error *err)
{
    int kept = 0;
    for (int i = 0; i < graph->property_count; i++)
        if (!is_field_key(graph->properties[i].key))
            graph->properties[kept++] = graph->properties[i];
    graph->property_count = kept;
    if (count > 0)
        ws_metadata_write_numbers(graph, COUNT_KEY, &(double){count}, 1);
    for (int i = 0; i < count; i++) {
        WS_TRY(write_field(graph, i, &fields[i], err));
        if (fields[i].grey)
            ws_graph_set_property(graph, GREY_KEY, "1");
    }
    return graph->out_of_memory ? WS_FAIL_MEMORY(err) : WS_OK;
}

void ws_known_fields_narrow(ws_graph *graph, const char *name)
{
    ws_graph_set_property(graph, ONLY_KEY, name);
}

ws_status ws_known_fields_check_colour(const ws_graph *graph, const ws_image *image, const char *path,
                                       ws_error *err)
{
    if (!image->one_band || !ws_graph_property(graph, COUNT_KEY) || ws_graph_property(graph, GREY_KEY))
        return WS_OK;
    return WS_FAIL(
        err, WS_ERR_UNSUPPORTED,
        "%s: the picture has one band, and the model learnt from colour; give it red, green and blue, "
        "or train a model on such pictures",
        path);
}

static ws_status read_field(const ws_graph *graph, int index, ws_region *memory, ws_known_field *field,
                            ws_error *err)
{
    const char *text = ws_graph_property(graph, key_of(index, "looks").text);
    const size_t letters = text ? strlen(text) : 0;
    field->name = ws_graph_property(graph, key_of(index, "name").text);
    if (!field->name || letters == 0 || letters % LOOK_LETTERS != 0 ||
        letters > (size_t)WS_MAX_LOOKS * LOOK_LETTERS || strspn(text, "abcdefghijklmnop") != letters)
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the model's record of its field %d is damaged; use the file as Weedsight wrote it",
                       index);
    field->synthetic = ws_graph_property(graph, key_of(index, "synthetic").text) != NULL;
    field->count = (int)(letters / LOOK_LETTERS);
    uint8_t *bytes = ws_region_alloc(memory, letters / 2, 1);
    if (!bytes)
        return WS_FAIL_MEMORY(err);
    for (size_t i = 0; i < letters / 2; i++)
        bytes[i] = (uint8_t)((text[2 * i] - 'a') << 4 | (text[2 * i + 1] - 'a'));
    field->looks = (ws_look *)bytes;
    return ws_metadata_read_numbers(graph, key_of(index, "limit").text, 0, 2, &field->limit, 1, err);
}

ws_status ws_recogniser_init(ws_recogniser *r, const ws_graph *graph, const ws_frame *like, ws_pool *pool,
                             ws_error *err)
{
    *r = (ws_recogniser){0};
    if (!ws_graph_property(graph, COUNT_KEY))
        return WS_OK;
    double count = 0;
    WS_TRY(ws_metadata_read_numbers(graph, COUNT_KEY, 1, WS_MAX_FIELDS, &count, 1, err));
    r->fields = ws_region_alloc(&r->memory, (size_t)count, sizeof *r->fields);
    if (!r->fields)
        return WS_FAIL_MEMORY(err);
    const char *only = ws_graph_property(graph, ONLY_KEY);
    for (int i = 0; i < (int)count; i++) {
        ws_known_field *field = &r->fields[r->count];
        WS_TRY(read_field(graph, i, &r->memory, field, err));
        r->count += !only || field->synthetic || strcmp(only, field->name) == 0;
    }
    return ws_look_reader_create(graph, like, pool, &r->reader, err);
}

void ws_recogniser_free(ws_recogniser *recogniser)
{
    ws_look_reader_free(recogniser->reader);
    ws_region_free(&recogniser->memory);
    *recogniser = (ws_recogniser){0};
}

bool ws_recognises(const ws_recogniser *recogniser, const ws_frame *frame)
{
    if (!recogniser->reader)
        return true;
    const ws_look look = ws_look_of(recogniser->reader, frame);
    for (const ws_known_field *field = recogniser->fields; field < recogniser->fields + recogniser->count;
         field++)
        for (int i = 0; i < field->count; i++)
            if (ws_look_distance(&look, &field->looks[i]) <= field->limit)
                return true;
    return false;
}

bool ws_recognises_parts(const ws_recogniser *recogniser, const ws_frame *frame, const ws_pixel_box *parts,
                         int count)
{
    int known = 0;
    for (int i = 0; 2 * known < count && 2 * (known + count - i) >= count; i++) {
        const ws_frame part = ws_frame_part(frame, parts[i]);
        known += ws_recognises(recogniser, &part);
    }
    return 2 * known >= count;
}

/* The middle of one of `count` equal stretches, as far as the ground allows. */
static int part_start(int first, int length, int side, int index, int count)
{
    const int start = (int)((2 * index + 1) * (int64_t)length / (2 * (int64_t)count)) - side / 2;
    return (first + ws_clamp(start, 0, length - side)) / 2 * 2;
}

int ws_spread_parts(ws_pixel_box ground, int side, ws_pixel_box parts[WS_MOST_PARTS])
{
    const int across = ws_min(ground.width / side, WS_PARTS_ACROSS);
    const int down = ws_min(ground.height / side, WS_PARTS_ACROSS);
    for (int i = 0; i < across * down; i++)
        parts[i] = (ws_pixel_box){part_start(ground.left, ground.width, side, i % across, across),
                                  part_start(ground.top, ground.height, side, i / across, down), side, side};
    return across * down;
}
