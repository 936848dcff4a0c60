#include "vision/detect/suppress.h"

#include <math.h>
#include <string.h>

enum { GRID_PIXELS = 32, NONE = -1 };

typedef struct ws_cluster {
    ws_candidate best;
    float weight, sums[6]; /* over the voters: their scores, and those times the box's edges and the stem */
    int next;              /* in its cell of the grid */
} cluster;

float ws_box_iou(ws_box a, ws_box b)
{
    const float overlap = ws_box_overlap(a, b);
    return overlap > 0 ? overlap / (ws_box_area(a) + ws_box_area(b) - overlap) : 0;
}

ws_status ws_suppressor_create(int capacity, int width, int height, ws_region *memory,
                               ws_suppressor *suppressor, ws_error *err)
{
    const int columns = ws_div_up(width, GRID_PIXELS), rows = ws_div_up(height, GRID_PIXELS);
    /* A cluster can give two plants. */
    *suppressor =
        (ws_suppressor){.candidates = ws_region_alloc(memory, (size_t)capacity, sizeof(ws_candidate)),
                        .plants = ws_region_alloc(memory, (size_t)capacity, 2 * sizeof(ws_detection)),
                        .clusters = ws_region_alloc(memory, (size_t)capacity, sizeof(cluster)),
                        .heap = ws_region_alloc(memory, (size_t)capacity, sizeof(uint64_t)),
                        .grid = ws_region_alloc(memory, (size_t)columns, (size_t)rows * sizeof(int)),
                        .columns = columns,
                        .rows = rows};
    return suppressor->candidates && suppressor->plants && suppressor->clusters && suppressor->heap &&
                   suppressor->grid
               ? WS_OK
               : WS_FAIL_MEMORY(err);
}

/* Positive floats sort as their bits do. Of equal scores the first wins. A heap, since qsort may allocate. */
static uint64_t key_of(float score, int index)
{
    uint32_t bits = 0;
    memcpy(&bits, &score, sizeof bits);
    return (uint64_t)bits << 32 | ~(uint32_t)index;
}

static void sink(uint64_t *heap, int count, int at)
{
    const uint64_t key = heap[at];
    for (int child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1] > heap[child];
        if (key >= heap[child])
            break;
        heap[at] = heap[child];
    }
    heap[at] = key;
}

static void make_heap(uint64_t *heap, int count)
{
    for (int at = count / 2 - 1; at >= 0; at--)
        sink(heap, count, at);
}

static int take_best(uint64_t *heap, int *count)
{
    const int index = (int)~(uint32_t)heap[0];
    heap[0] = heap[--*count];
    sink(heap, *count, 0);
    return index;
}

static int cell_of(float place, int cells)
{
    return (int)ws_minf(ws_maxf(place / GRID_PIXELS, 0), (float)(cells - 1));
}

/* The best cluster that `plant` overlaps enough. Such a box's centre is within `reach` times its sides. */
static int find_cluster(const ws_suppressor *s, const ws_detection *plant, const ws_suppression *how)
{
    const ws_box box = plant->box;
    const float reach = ws_maxf(1 - how->iou, (1 / how->iou - 1) / 2);
    const float x = (box.left + box.right) / 2, across = reach * (box.right - box.left);
    const float y = (box.top + box.bottom) / 2, down = reach * (box.bottom - box.top);
    const int first_column = cell_of(x - across, s->columns), last_column = cell_of(x + across, s->columns);
    int found = NONE;
    for (int row = cell_of(y - down, s->rows); row <= cell_of(y + down, s->rows); row++)
        for (int column = first_column; column <= last_column; column++)
            for (int at = s->grid[row * s->columns + column]; at != NONE; at = s->clusters[at].next) {
                const ws_detection *best = &s->clusters[at].best.plant;
                if ((found == NONE || at < found) && (!how->plain || best->species == plant->species) &&
                    ws_box_iou(best->box, box) > how->iou)
                    found = at;
            }
    return found;
}

static void start_cluster(ws_suppressor *s, int index, const ws_candidate *best)
{
    const ws_box box = best->plant.box;
    int *cell = &s->grid[cell_of((box.top + box.bottom) / 2, s->rows) * s->columns +
                         cell_of((box.left + box.right) / 2, s->columns)];
    s->clusters[index] = (cluster){.best = *best, .next = *cell};
    *cell = index;
}

static void vote(cluster *group, const ws_candidate *voter)
{
    const ws_detection *plant = &voter->plant;
    ws_candidate *best = &group->best;
    const float values[] = {plant->box.left,   plant->box.top, plant->box.right,
                            plant->box.bottom, plant->stem_x,  plant->stem_y};
    group->weight += plant->score;
    for (int i = 0; i < WS_COUNT(values); i++)
        group->sums[i] += plant->score * values[i];
    best->plant.crop_score = ws_maxf(best->plant.crop_score, plant->crop_score);
    const bool agrees = plant->species == best->plant.species;
    const float other_score = agrees ? voter->second_score : plant->score;
    if (other_score > best->second_score) {
        best->second_score = other_score;
        best->second_species = agrees ? voter->second_species : plant->species;
    }
}

static void settle(cluster *group)
{
    const float *sums = group->sums, weight = group->weight;
    ws_detection *plant = &group->best.plant;
    plant->box = (ws_box){sums[0] / weight, sums[1] / weight, sums[2] / weight, sums[3] / weight};
    plant->stem_x = sums[4] / weight;
    plant->stem_y = sums[5] / weight;
    group->best.second_score = WS_RUNNER_UP_LIMIT * tanhf(group->best.second_score / WS_RUNNER_UP_LIMIT);
}

static int gather(ws_suppressor *s, const ws_suppression *how)
{
    for (int cell = 0; cell < s->columns * s->rows; cell++)
        s->grid[cell] = NONE;
    for (int i = 0; i < s->count; i++)
        s->heap[i] = key_of(s->candidates[i].plant.score, i);
    make_heap(s->heap, s->count);
    int clusters = 0;
    while (s->count > 0) {
        const ws_candidate *next = &s->candidates[take_best(s->heap, &s->count)];
        int at = find_cluster(s, &next->plant, how);
        if (at == NONE && next->plant.score >= how->min_score)
            start_cluster(s, at = clusters++, next);
        if (at != NONE && !how->plain &&
            next->plant.score >= WS_VOTING_SHARE * s->clusters[at].best.plant.score)
            vote(&s->clusters[at], next);
    }
    return clusters;
}

int ws_suppress(ws_suppressor *suppressor, const ws_suppression *how)
{
    cluster *clusters = suppressor->clusters;
    uint64_t *heap = suppressor->heap;
    const int cluster_count = gather(suppressor, how);
    int runners_up = 0;
    for (int i = 0; !how->plain && i < cluster_count; i++) {
        settle(&clusters[i]);
        if (clusters[i].best.second_score >= how->min_score)
            heap[runners_up++] = key_of(clusters[i].best.second_score, i);
    }
    make_heap(heap, runners_up);
    int count = 0;
    for (int next = 0; next < cluster_count || runners_up > 0; count++) {
        ws_detection *plant = &suppressor->plants[count];
        if (next < cluster_count &&
            (runners_up == 0 || key_of(clusters[next].best.plant.score, 0) >= heap[0])) {
            *plant = clusters[next++].best.plant;
            continue;
        }
        const ws_candidate *best = &clusters[take_best(heap, &runners_up)].best;
        *plant = best->plant;
        plant->species = best->second_species;
        plant->score = best->second_score;
        plant->runner_up = true;
    }
    return count;
}
