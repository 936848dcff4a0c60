/* trial.csv: a line for each picture and species, which R or pandas reads as it is. */
#ifndef WS_BATCH_TRIAL_TABLE_H
#define WS_BATCH_TRIAL_TABLE_H

#include <weedsight/model.h>

#include "batch/growing_table.h"

/* Those that every such table starts with. */
#define WS_TRIAL_COLUMNS WS_PICTURE_COLUMNS "date,time,latitude,longitude,"
#define WS_SPECIES_COLUMNS                                                                                   \
    "species,role,cover_percent,count,ground_m2,plants_per_m2,weighed,grams_per_plant,grams_per_m2"

/* One species in one picture. What was not measured is NaN. */
typedef struct ws_species_line {
    const char *species, *role; /* "" if unknown */
    double cover_percent, count;
    double weighed, grams; /* of the plants that could be weighed */
} ws_species_line;

static inline double ws_ground_m2(int width, int height, double mm_per_pixel)
{
    return 1e-6 * mm_per_pixel * mm_per_pixel * width * height;
}

/* For a detector: a line for each of its species with no plants yet, and after them one for unsure plants.
 * In an unfamiliar picture the species are not counted, and otherwise the last line is left off. Returns the
 * number of lines. `weighed` is 0 if plants will be weighed, and otherwise NaN. */
int ws_species_lines_begin(const ws_model_info *detector, bool unfamiliar, double weighed,
                           ws_species_line lines[WS_MAX_SPECIES + 1]);

/* A comma, the cells under WS_SPECIES_COLUMNS, and the end of the line. */
void ws_put_species(FILE *line, const ws_species_line *species, double ground_m2);

/* Starts the table with its first picture. `ground_m2` is 0 if unknown. */
ws_status ws_trial_table_add(ws_growing_table *table, const char *path, const ws_inputs *inputs,
                             const ws_input *input, int64_t frame, double ground_m2,
                             const ws_species_line *lines, int count, ws_error *err);

#endif
