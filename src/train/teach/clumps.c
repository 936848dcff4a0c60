#include "train/teach/clumps.h"

#include "base/num.h"
#include "base/scope.h"

static const double least_cover = 0.35;
/* Of Ward's cost: the squared distance of two pieces' features, which have length 1, times their cells. */
static const double most_cost = 12;

typedef struct clump_piece {
    int joined, clump; /* both lead up to a piece that names itself */
    int patch, cells, plant;
    float weight; /* a patch that the plant fills says more about it than one that is mostly soil */
    float *features;
} clump_piece;

typedef struct piece_link {
    int a, b;
    float cost;
} piece_link;

typedef struct clump_parter {
    ws_lesson *lesson;
    ws_studied_picture *picture;
    const ws_patch_features *in;
    int *cells; /* of the window: each one's piece, or -1 */
    clump_piece *pieces;
    piece_link *links;
    int piece_count, link_count;
    ws_region memory;
} clump_parter;

static void free_parter(clump_parter *p)
{
    ws_region_free(&p->memory);
}

static int piece_root(clump_piece *pieces, int i)
{
    while (pieces[i].joined != i)
        i = pieces[i].joined = pieces[pieces[i].joined].joined;
    return i;
}

static int clump_root(clump_piece *pieces, int i)
{
    while (pieces[i].clump != i)
        i = pieces[i].clump = pieces[pieces[i].clump].clump;
    return i;
}

static int cell_index(const clump_parter *p, int x, int y)
{
    return (p->in->window.top + y) * p->picture->columns + p->in->window.left + x;
}

/* The piece of one of the four neighbours that come before a cell, or -1. */
static int earlier_neighbour(const clump_parter *p, int x, int y, int which)
{
    x += which == 3 ? -1 : which - 1;
    y -= which != 3;
    return x >= 0 && y >= 0 && x < p->in->window.width ? p->cells[y * p->in->window.width + x] : -1;
}

/* Each plant cell starts as a piece, and joins its neighbours in the same patch. */
static ws_status cut_cell(clump_parter *p, int x, int y, ws_error *err)
{
    const ws_patch_features *in = p->in;
    const int own = p->piece_count++;
    const int patch = (2 * y + 1) * in->rows / (2 * in->window.height) * in->columns +
                      (2 * x + 1) * in->columns / (2 * in->window.width);
    p->pieces[own] = (clump_piece){own, own, patch, .cells = 1, .plant = -1};
    p->cells[y * in->window.width + x] = own;
    for (int which = 0; which < 4; which++) {
        const int other = earlier_neighbour(p, x, y, which);
        if (other < 0)
            continue;
        p->pieces[clump_root(p->pieces, own)].clump = clump_root(p->pieces, other);
        const int a = piece_root(p->pieces, own), b = piece_root(p->pieces, other);
        if (p->pieces[other].patch != patch) {
            if (!WS_APPEND(&p->memory, p->links, p->link_count, (piece_link){a, b, -1}))
                return WS_FAIL_MEMORY(err);
        } else if (a != b) {
            p->pieces[a].joined = b;
            p->pieces[b].cells += p->pieces[a].cells;
        }
    }
    return WS_OK;
}

static ws_status describe_piece(clump_parter *p, clump_piece *piece, ws_error *err)
{
    const int count = p->lesson->feature_count;
    float *to = piece->features = WS_TRY_ALLOC(ws_region_alloc(&p->memory, (size_t)count, sizeof *to), err);
    float square = 1e-12F;
    for (int c = 0; c < count; c++) {
        to[c] = p->in->values[c * p->in->columns * p->in->rows + piece->patch];
        square += to[c] * to[c];
    }
    if (!isfinite(square))
        return WS_FAIL(err, WS_ERR_FORMAT, "the teacher's features are not finite; its file is damaged");
    for (int c = 0; c < count; c++)
        to[c] /= sqrtf(square);
    piece->weight = (float)(piece->cells * piece->cells);
    return WS_OK;
}

static float cost_of(const clump_parter *p, const clump_piece *a, const clump_piece *b)
{
    float lanes[8] = {0}, distance = 0;
    for (int c = 0; c < p->lesson->feature_count; c += WS_COUNT(lanes))
        for (int i = 0; i < WS_COUNT(lanes); i++)
            lanes[i] += (a->features[c + i] - b->features[c + i]) * (a->features[c + i] - b->features[c + i]);
    for (int i = 0; i < WS_COUNT(lanes); i++)
        distance += lanes[i];
    return distance * (float)a->cells * (float)b->cells / (float)(a->cells + b->cells);
}

static int link_order(const void *first, const void *second)
{
    const piece_link *a = first, *b = second;
    return a->a != b->a ? a->a - b->a : a->b - b->b;
}

/* Cells give each pair of pieces many links, of which one stays. */
static void thin_links(clump_parter *p)
{
    for (int i = 0; i < p->link_count; i++) {
        const int a = piece_root(p->pieces, p->links[i].a), b = piece_root(p->pieces, p->links[i].b);
        p->links[i] = (piece_link){ws_min(a, b), ws_max(a, b), -1};
    }
    qsort(p->links, (size_t)p->link_count, sizeof *p->links, link_order);
    int kept = 1;
    for (int i = 1; i < p->link_count; i++)
        if (link_order(&p->links[i], &p->links[kept - 1]) != 0)
            p->links[kept++] = p->links[i];
    p->link_count = kept;
}

/* Brings the links up to date after `gone` has joined `grown`, and returns the cheapest. */
static piece_link cheapest_link(clump_parter *p, int gone, int grown)
{
    piece_link best = {.cost = INFINITY};
    int kept = 0;
    for (int i = 0; i < p->link_count; i++) {
        piece_link link = p->links[i];
        link.a = link.a == gone ? grown : link.a;
        link.b = link.b == gone ? grown : link.b;
        if (link.a == link.b)
            continue;
        if (link.cost < 0 || link.a == grown || link.b == grown)
            link.cost = cost_of(p, &p->pieces[link.a], &p->pieces[link.b]);
        p->links[kept++] = link;
        best = link.cost < best.cost ? link : best;
    }
    p->link_count = kept;
    return best;
}

static void join_alike(clump_parter *p)
{
    thin_links(p);
    for (piece_link link = {-1, -1, 0}; (link = cheapest_link(p, link.a, link.b)).cost < most_cost;) {
        clump_piece *gone = &p->pieces[link.a], *grown = &p->pieces[link.b];
        const float share = gone->weight / (gone->weight + grown->weight);
        for (int c = 0; c < p->lesson->feature_count; c++)
            grown->features[c] += share * (gone->features[c] - grown->features[c]);
        grown->weight += gone->weight;
        grown->cells += gone->cells;
        gone->joined = link.b;
    }
}

static ws_status add_plant(clump_parter *p, int root, int x, int y, ws_error *err)
{
    ws_lesson *lesson = p->lesson;
    clump_piece *piece = &p->pieces[root];
    float *features = WS_TRY_ALLOC(
        ws_region_alloc(&lesson->study_memory, (size_t)lesson->feature_count, sizeof *features), err);
    for (int c = 0; c < lesson->feature_count; c++)
        features[c] = piece->features[c];
    const ws_studied_plant plant = {(int)(p->picture - lesson->pictures),
                                    piece->cells,
                                    clump_root(p->pieces, root),
                                    {INFINITY, INFINITY, 0, 0},
                                    x,
                                    y,
                                    .features = features,
                                    .weed = 0.5F};
    piece->plant = lesson->plant_count;
    return WS_APPEND(&lesson->study_memory, lesson->plants, lesson->plant_count, plant) ? WS_OK
                                                                                        : WS_FAIL_MEMORY(err);
}

static ws_status give_cell(clump_parter *p, int piece, int index, ws_error *err)
{
    const int root = piece_root(p->pieces, piece), x = index % p->picture->columns,
              y = index / p->picture->columns;
    if (p->pieces[root].plant < 0)
        WS_TRY(add_plant(p, root, x, y, err));
    ws_studied_plant *plant = &p->lesson->plants[p->picture->plants[index] = p->pieces[root].plant];
    plant->box = (ws_box){ws_minf(plant->box.left, (float)x), ws_minf(plant->box.top, (float)y),
                          ws_maxf(plant->box.right, (float)x + 1), ws_maxf(plant->box.bottom, (float)y + 1)};
    plant->cover += (float)p->picture->cover[index] / (float)(255 * plant->cells);
    plant->at_edge |= x == 0 || y == 0 || x == p->picture->columns - 1 || y == p->picture->rows - 1;
    return WS_OK;
}

/* A good cell to point at is surely plant, and near the middle of the box. */
static float unfitness(const ws_studied_picture *picture, const ws_studied_plant *plant, int x, int y)
{
    const ws_box box = plant->box;
    const float away =
        hypotf(2 * (float)x + 1 - box.left - box.right, 2 * (float)y + 1 - box.top - box.bottom);
    return away / (box.right - box.left + box.bottom - box.top) -
           (float)picture->cover[y * picture->columns + x] / 64;
}

static ws_status list_plants(clump_parter *p, ws_error *err)
{
    ws_lesson *lesson = p->lesson;
    const int width = p->in->window.width, count = width * p->in->window.height, first = lesson->plant_count;
    for (int i = 0; i < count; i++)
        if (p->cells[i] >= 0)
            WS_TRY(give_cell(p, p->cells[i], cell_index(p, i % width, i / width), err));
    for (int i = 0; i < count; i++) {
        const int index = cell_index(p, i % width, i / width);
        if (p->cells[i] < 0)
            continue;
        ws_studied_plant *plant = &lesson->plants[p->picture->plants[index]];
        const int x = index % p->picture->columns, y = index / p->picture->columns;
        if (unfitness(p->picture, plant, x, y) < unfitness(p->picture, plant, plant->x, plant->y)) {
            plant->x = x;
            plant->y = y;
        }
    }
    /* So far a plant's clump is a piece. */
    for (int i = first; i < lesson->plant_count; i++)
        lesson->plants[i].clump = p->pieces[piece_root(p->pieces, lesson->plants[i].clump)].plant;
    return WS_OK;
}

ws_status ws_clumps_part(ws_lesson *lesson, int picture, const ws_patch_features *features, ws_error *err)
{
    WS_SCOPED(free_parter)
    clump_parter p = {.lesson = lesson, .picture = &lesson->pictures[picture], .in = features};
    const int width = features->window.width, count = width * features->window.height;
    p.cells = WS_TRY_ALLOC(ws_region_alloc(&p.memory, (size_t)count, sizeof *p.cells), err);
    p.pieces = WS_TRY_ALLOC(ws_region_alloc(&p.memory, (size_t)count, sizeof *p.pieces), err);
    for (int i = 0; i < count; i++) {
        p.cells[i] = -1;
        if (p.picture->cover[cell_index(&p, i % width, i / width)] >= 255 * least_cover)
            WS_TRY(cut_cell(&p, i % width, i / width, err));
    }
    for (int i = 0; i < p.piece_count; i++)
        if (p.pieces[i].joined == i)
            WS_TRY(describe_piece(&p, &p.pieces[i], err));
    if (p.link_count > 0)
        join_alike(&p);
    return list_plants(&p, err);
}
