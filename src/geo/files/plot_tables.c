#include "geo/files/plot_tables.h"

#include <string.h>

#include "base/c_locale.h"
#include "base/file.h"
#include "base/num.h"
#include "base/table.h"
#include "base/text.h"
#include "batch/trial_table.h"

#define PLACE_COLUMNS "date,latitude,longitude"
#define PLOT_COLUMNS                                                                                         \
    "ground_m2,soil_percent,crop_percent,weed_percent,unsure_percent,target_percent,weeds,crops,"            \
    "unsure_plants,weeds_per_m2,crops_per_m2,unfamiliar_percent"

enum { DIGITS = 6, ANGLE_DIGITS = 11, MOST_NOTES = 200 };

/* The plot file's own columns that some plot has a value in. */
typedef struct note_headings {
    const ws_sheet_note *items[MOST_NOTES];
    int count;
} note_headings;

static bool same_column(const ws_sheet_note *a, const ws_sheet_note *b)
{
    return a->repeat == b->repeat && strcmp(a->heading, b->heading) == 0;
}

static note_headings find_headings(const ws_plots *plots)
{
    note_headings headings = {.count = 0};
    for (const ws_plot *plot = plots->items; plot < plots->items + plots->count; plot++)
        for (int i = 0; i < plot->note_count; i++) {
            const ws_sheet_note *note = &plot->notes[i];
            int known = 0;
            while (known < headings.count && !same_column(headings.items[known], note))
                known++;
            if (known == headings.count && known < MOST_NOTES && *note->heading && *note->text)
                headings.items[headings.count++] = note;
        }
    return headings;
}

static void put_text(FILE *out, const char *before, const char *text)
{
    char printable[WS_TEXT_BYTES];
    fputs(before, out);
    /* A negative number stays a number. */
    if (*text == '-' && text[1] && strspn(text + 1, "0123456789.") == strlen(text + 1))
        fputs(text, out);
    else if (*text)
        ws_table_put_text(out, ws_text_printable(text, printable, sizeof printable));
}

/* A heading that is one of ours gets plot_ in front. */
static void put_header(FILE *out, const note_headings *headings, const char *measured)
{
    fputs("plot", out);
    for (int i = 0; i < headings->count; i++) {
        const char *heading = headings->items[i]->heading;
        const bool ours = strstr(",plot," PLACE_COLUMNS "," PLOT_COLUMNS "," WS_SPECIES_COLUMNS ",",
                                 ws_path_of(",%s,", heading).text);
        put_text(out, ",", ws_path_of("%s%s", ours ? "plot_" : "", heading).text);
    }
    fprintf(out, "," PLACE_COLUMNS ",%s\n", measured);
}

static void put_plot(FILE *out, const note_headings *headings, const ws_plot *plot, const char *date,
                     ws_geo_point middle)
{
    put_text(out, "", plot->name);
    for (int i = 0; i < headings->count; i++) {
        int own = 0;
        while (own < plot->note_count && !same_column(headings->items[i], &plot->notes[own]))
            own++;
        put_text(out, ",", own < plot->note_count ? plot->notes[own].text : "");
    }
    fprintf(out, ",%s", date);
    ws_put_measured(out, middle.y, ANGLE_DIGITS);
    ws_put_measured(out, middle.x, ANGLE_DIGITS);
}

/* A factor of 1 for what was measured, and NaN for what was not. */
typedef struct plot_knowledge {
    double seen, told_apart;
} plot_knowledge;

static plot_knowledge knowledge_of(const ws_ground_tally *tally)
{
    const int64_t seen = tally->cells[WS_GROUND_SEEN];
    return (plot_knowledge){seen > 0 ? 1 : NAN, seen > tally->cells[WS_GROUND_UNFAMILIAR] ? 1 : NAN};
}

static void put_totals(FILE *out, const ws_ground_tally *tally, double ground_m2)
{
    const plot_knowledge known = knowledge_of(tally);
    const double crop = ws_tally_percent(tally, WS_GROUND_CROP),
                 weed = ws_tally_percent(tally, WS_GROUND_WEED);
    const double unsure = ws_tally_percent(tally, WS_GROUND_UNSURE);
    const double weeds = known.told_apart * tally->plants[WS_TREAT],
                 crops = known.told_apart * tally->plants[WS_SPARE];
    const double cells[] = {ground_m2,
                            100 - crop - weed - unsure,
                            known.told_apart * crop,
                            known.told_apart * weed,
                            unsure,
                            ws_tally_percent(tally, WS_GROUND_TARGET),
                            weeds,
                            crops,
                            known.seen * tally->plants[WS_UNSURE],
                            weeds / ground_m2,
                            crops / ground_m2,
                            ws_tally_percent(tally, WS_GROUND_UNFAMILIAR)};
    for (int i = 0; i < WS_COUNT(cells); i++)
        ws_put_measured(out, cells[i], cells[i] < 1e6 ? DIGITS : ANGLE_DIGITS);
    fputc('\n', out);
}

static ws_species_line species_of(const ws_ground_tally *tally, ws_verdict which)
{
    static const char *const names[WS_VERDICT_COUNT] = {"unsure", "crop", "weed"};
    const plot_knowledge known = knowledge_of(tally);
    const double measured = which == WS_UNSURE ? known.seen : known.told_apart;
    return (ws_species_line){names[which],
                             which == WS_UNSURE ? "" : names[which],
                             measured * ws_tally_percent(tally, (ws_ground_kind)which),
                             measured * tally->counted[which],
                             NAN,
                             NAN};
}

ws_status ws_plot_tables_write(const char *plots_path, const char *trial_path, const ws_map_layout *layout,
                               ws_error *err)
{
    WS_IN_C_LOCALE;
    WS_SCOPED(ws_file_abandon) ws_file by_plot = {0}, by_species = {0};
    WS_TRY(ws_file_begin(&by_plot, plots_path, err));
    WS_TRY(ws_file_begin(&by_species, trial_path, err));
    const ws_plots *plots = layout->plots;
    const note_headings headings = find_headings(plots);
    put_header(by_plot.stream, &headings, PLOT_COLUMNS);
    put_header(by_species.stream, &headings, WS_SPECIES_COLUMNS);
    for (const ws_plot *plot = plots->items; plot < plots->items + plots->count; plot++) {
        ws_geo_point middle = {(plot->low.x + plot->high.x) / 2, (plot->low.y + plot->high.y) / 2};
        WS_TRY(ws_pixels_to_degrees(&layout->mosaic->where, &middle, 1, err));
        const ws_ground_tally *tally = &plot->tally;
        const double ground_m2 =
            knowledge_of(tally).seen * layout->tiling->cell_m2 * (double)tally->cells[WS_GROUND_SEEN];
        put_plot(by_plot.stream, &headings, plot, layout->mosaic->date, middle);
        put_totals(by_plot.stream, tally, ground_m2);
        for (int i = 1; i <= WS_VERDICT_COUNT; i++) {
            const ws_species_line line = species_of(tally, (ws_verdict)(i % WS_VERDICT_COUNT));
            put_plot(by_species.stream, &headings, plot, layout->mosaic->date, middle);
            ws_put_species(by_species.stream, &line, ground_m2);
        }
    }
    WS_TRY(ws_file_commit(&by_plot, WS_FILE_REMAKEABLE, err));
    return ws_file_commit(&by_species, WS_FILE_REMAKEABLE, err);
}
