#include "label/weight_rows.h"

#include <stdlib.h>

#include "base/path.h"

typedef struct ws_weight_rows_link {
    int64_t id;
    const ws_annotation *plant; /* until its id is noted */
    int category;
    ws_weight_row row;
} row_link;

static int by_id(const void *a, const void *b)
{
    const int64_t first = ((const row_link *)a)->id, second = ((const row_link *)b)->id;
    return (first > second) - (first < second);
}

/* A row that names nothing weighs the picture's only plant. */
static ws_annotation *plant_of(const ws_weight_row *row, const ws_annotated_image *image)
{
    ws_annotation *plant = ws_weights_find_plant(row, image);
    return !plant && row->annotation < 0 && !*row->tag && image->count == 1 ? image->plants : plant;
}

ws_status ws_weight_rows_read(const char *path, const ws_part *part, const int *image_of, ws_annotations *set,
                              ws_weight_rows *rows, ws_error *err)
{
    ws_weights *file = &rows->file;
    int *examples = NULL, others = 0;
    WS_TRY(ws_weights_read(path, WS_WEIGHTS_WHOLE, file, err));
    WS_TRY(ws_weights_find_images(file, part, &file->memory, &examples, err));
    rows->links = WS_TRY_ALLOC(ws_region_alloc(&file->memory, (size_t)file->count, sizeof *rows->links), err);
    for (int i = 0; i < file->count; i++) {
        const ws_weight_row row = file->rows[i];
        const int image = examples[i] < 0 ? 0 : image_of[examples[i]];
        ws_annotation *plant = image ? plant_of(&row, &set->images[image - 1]) : NULL;
        if (!plant) {
            file->rows[others++] = row;
            continue;
        }
        rows->links[rows->link_count++] = (row_link){.plant = plant, .category = plant->category, .row = row};
        plant->has_grams |= row.grams > 0;
        plant->grams = row.grams > 0 ? row.grams : plant->grams;
        plant->tag = *row.tag ? row.tag : plant->tag;
    }
    file->count = others;
    return WS_OK;
}

void ws_weight_rows_note_ids(ws_weight_rows *rows)
{
    for (int i = 0; i < rows->link_count; i++)
        rows->links[i].id = rows->links[i].plant->id;
    if (rows->link_count > 0)
        qsort(rows->links, (size_t)rows->link_count, sizeof *rows->links, by_id);
}

/* False if the plant needs no row. */
static bool row_of(const ws_weight_rows *rows, const ws_annotations *set, const ws_annotation *plant,
                   ws_weight_row *row)
{
    const row_link *earlier = rows->link_count == 0
                                  ? NULL
                                  : bsearch(&(row_link){.id = plant->id}, rows->links,
                                            (size_t)rows->link_count, sizeof *earlier, by_id);
    *row = earlier ? earlier->row : (ws_weight_row){0};
    /* The user's column may be finer than the categories, as cultivars are. */
    if (!earlier || earlier->category != plant->category || !*row->species)
        row->species = set->categories[plant->category].name;
    row->tag = plant->tag;
    row->annotation = plant->id;
    row->grams = plant->has_grams ? plant->grams : 0;
    return earlier || plant->has_grams;
}

ws_status ws_weight_rows_write(const char *path, const ws_weight_rows *rows, const ws_annotations *set,
                               ws_error *err)
{
    size_t most = (size_t)rows->file.count + 1;
    for (int i = 0; i < set->image_count; i++)
        most += (size_t)set->images[i].count;
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    ws_weight_row *all = WS_TRY_ALLOC(ws_region_alloc(&memory, most, sizeof *all), err);
    int count = 0;
    for (; count < rows->file.count; count++)
        all[count] = rows->file.rows[count];
    for (int i = 0; i < set->image_count; i++)
        for (int p = 0; set->images[i].labelled && p < set->images[i].count; p++)
            if (row_of(rows, set, &set->images[i].plants[p], &all[count]))
                all[count++].image = ws_path_name(set->images[i].file_name);
    return ws_weights_write(path, all, count, err);
}

void ws_weight_rows_free(ws_weight_rows *rows)
{
    ws_weights_free(&rows->file);
    *rows = (ws_weight_rows){0};
}
