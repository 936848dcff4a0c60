#include "geo/tiles/seams.h"

#include "base/num.h"

ws_status ws_seams_add(ws_seams *seams, const ws_findings *findings, ws_error *err)
{
    const ws_mapped_plant *plants = WS_FINDINGS_PART(findings, WS_PART_PLANTS, ws_mapped_plant);
    const int count = WS_FINDINGS_COUNT(findings, WS_PART_PLANTS, ws_mapped_plant);
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    int *kept_as = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)count + 1, sizeof *kept_as), err);
    for (int i = 0; i < count; i++) {
        kept_as[i] = seams->plant_count;
        if (plants[i].on_seam && !WS_APPEND(&seams->memory, seams->plants, seams->plant_count, plants[i]))
            return WS_FAIL_MEMORY(err);
    }
    for (int i = 0; i < WS_FINDINGS_COUNT(findings, WS_PART_RUNS, ws_seam_run); i++) {
        ws_seam_run run = WS_FINDINGS_PART(findings, WS_PART_RUNS, ws_seam_run)[i];
        run.plant = kept_as[run.plant];
        if (!WS_APPEND(&seams->memory, seams->runs, seams->run_count, run))
            return WS_FAIL_MEMORY(err);
    }
    return WS_OK;
}

static int compare_runs(const void *first, const void *second)
{
    const ws_seam_run *a = first, *b = second;
    return a->line != b->line ? a->line - b->line : a->first - b->first;
}

/* Two tiles may part touching plants a cell apart, so runs with different verdicts must mostly overlap. */
static bool show_one_plant(const ws_seams *seams, const ws_seam_run *a, const ws_seam_run *b)
{
    const int overlap = ws_min(a->end, b->end) - b->first;
    return seams->plants[a->plant].verdict == seams->plants[b->plant].verdict ||
           2 * overlap > ws_max(a->end - a->first, b->end - b->first);
}

static int largest_piece(int *larger, int piece)
{
    while (larger[piece] != piece)
        piece = larger[piece] = larger[larger[piece]];
    return piece;
}

/* The same in whatever order the tiles came. */
static bool comes_first(const ws_mapped_plant *a, const ws_mapped_plant *b)
{
    return a->cells != b->cells ? a->cells > b->cells : a->tile != b->tile ? a->tile < b->tile : a < b;
}

ws_status ws_seams_join(ws_seams *seams, ws_error *err)
{
    ws_mapped_plant *plants = seams->plants;
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    int *larger = WS_TRY_ALLOC(ws_region_alloc(&memory, (size_t)seams->plant_count + 1, sizeof *larger), err);
    for (int i = 0; i < seams->plant_count; i++)
        larger[i] = i;
    if (seams->run_count > 0)
        qsort(seams->runs, (size_t)seams->run_count, sizeof *seams->runs, compare_runs);
    for (int i = 0; i < seams->run_count; i++) {
        const ws_seam_run *a = &seams->runs[i], *end = seams->runs + seams->run_count;
        for (const ws_seam_run *b = a + 1; b < end && b->line == a->line && b->first < a->end; b++) {
            if (!show_one_plant(seams, a, b))
                continue;
            const int one = largest_piece(larger, a->plant), other = largest_piece(larger, b->plant);
            larger[one] = larger[other] = comes_first(&plants[one], &plants[other]) ? one : other;
        }
    }
    for (int i = 0; i < seams->plant_count; i++) {
        plants[i].on_seam = false;
        if (larger[i] == i)
            continue;
        plants[largest_piece(larger, i)].area_cm2 += plants[i].area_cm2;
        plants[i].cells = 0;
    }
    return WS_OK;
}

void ws_seams_free(ws_seams *seams)
{
    ws_region_free(&seams->memory);
    *seams = (ws_seams){0};
}
