#include "batch/trial_table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"
#include "base/text.h"
#include "image/photo_tags.h"

enum { DIGITS = 6, ANGLE_DIGITS = 10 };

int ws_species_lines_begin(const ws_model_info *detector, bool unfamiliar, double weighed,
                           ws_species_line lines[WS_MAX_SPECIES + 1])
{
    for (int i = 0; i < detector->species_count; i++) {
        const ws_species *species = &detector->species[i];
        lines[i] = (ws_species_line){species->name,        ws_role_name(species->role), NAN,
                                     unfamiliar ? NAN : 0, unfamiliar ? NAN : weighed,  0};
    }
    lines[detector->species_count] = (ws_species_line){"unsure", "", NAN, 0, weighed, 0};
    return detector->species_count + unfamiliar;
}

static ws_status start(ws_growing_table *table, const char *path, int levels, ws_error *err)
{
    ws_buffer header;
    WS_TRY(ws_buffer_open(&header, err));
    fputs(WS_TRIAL_COLUMNS, header.stream);
    for (int level = 1; level <= levels; level++)
        fprintf(header.stream, "folder_%d,", level);
    fprintf(header.stream, WS_SPECIES_COLUMNS "\n%c", 0);
    ws_status status = ws_buffer_close(&header, WS_OK, err);
    if (status == WS_OK)
        status = ws_growing_table_start(table, path, header.bytes, err);
    free(header.bytes);
    return status;
}

static void put_name(FILE *line, const char *name)
{
    char text[WS_TEXT_BYTES];
    fputc(',', line);
    if (*name)
        ws_table_put_text(line, ws_text_printable(name, text, sizeof text));
}

static void put_folders(FILE *line, const char *folders, int levels)
{
    for (int level = 0; level < levels; level++) {
        const size_t length = strcspn(folders, "/");
        put_name(line, ws_path_of("%.*s", (int)length, folders).text);
        folders += length + (folders[length] == '/');
    }
}

void ws_put_species(FILE *line, const ws_species_line *species, double ground_m2)
{
    put_name(line, species->species);
    fprintf(line, ",%s", species->role);
    /* The sum of only some of the plants would read low. */
    const double all_grams = species->weighed == species->count ? species->grams : NAN;
    const double cells[] = {species->cover_percent,
                            species->count,
                            ground_m2,
                            species->count / ground_m2,
                            species->weighed,
                            species->weighed > 0 ? species->grams / species->weighed : NAN,
                            all_grams / ground_m2};
    for (size_t i = 0; i < sizeof cells / sizeof *cells; i++)
        ws_put_measured(line, cells[i], DIGITS);
    fputc('\n', line);
}

ws_status ws_trial_table_add(ws_growing_table *table, const char *path, const ws_inputs *inputs,
                             const ws_input *input, int64_t frame, double ground_m2,
                             const ws_species_line *lines, int count, ws_error *err)
{
    if (!table->started)
        WS_TRY(start(table, path, inputs->levels, err));
    /* A pipe cannot be read a second time. */
    const ws_photo_tags tags =
        ws_photo_tags_read(!input->video && ws_is_file(input->path) ? input->path : NULL);
    ws_buffer text;
    WS_TRY(ws_buffer_open(&text, err));
    for (int i = 0; i < count; i++) {
        ws_put_picture(text.stream, input, frame);
        fprintf(text.stream, "%s,%s", tags.date, tags.time);
        ws_put_measured(text.stream, tags.latitude_deg, ANGLE_DIGITS);
        ws_put_measured(text.stream, tags.longitude_deg, ANGLE_DIGITS);
        put_folders(text.stream, input->folders, inputs->levels);
        ws_put_species(text.stream, &lines[i], ground_m2 > 0 ? ground_m2 : NAN);
    }
    return ws_growing_table_add(table, &text, err);
}
