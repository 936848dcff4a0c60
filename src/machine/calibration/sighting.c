#include "machine/calibration/sighting.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/num.h"
#include "image/resample.h"
#include "machine/calibration/blobs.h"

#define CLEAR_PITCHES 0.24 /* of paper around each dot */

typedef struct search {
    ws_blob blobs[WS_MAX_BLOBS];
    int count;
    const ws_blob *grid[2 * WS_TARGET_REACH_Y + 1][2 * WS_TARGET_REACH_X + 1];
} search;

static bool on_sheet(int x, int y)
{
    return abs(x) <= WS_TARGET_REACH_X && abs(y) <= WS_TARGET_REACH_Y;
}

static const ws_blob *dot_at(const search *s, int x, int y)
{
    return on_sheet(x, y) ? s->grid[y + WS_TARGET_REACH_Y][x + WS_TARGET_REACH_X] : NULL;
}

static void place(search *s, int x, int y, const ws_blob *blob)
{
    s->grid[y + WS_TARGET_REACH_Y][x + WS_TARGET_REACH_X] = blob;
}

static ws_xy step_between(const ws_blob *from, const ws_blob *to)
{
    return (ws_xy){to->centre.x - from->centre.x, to->centre.y - from->centre.y};
}

static bool within(double value, double expected, double factor)
{
    return value < expected * factor && value > expected / factor;
}

/* The blob for (x, y) near `expected`, judged by the shape and size of `like`, a large or a small dot. */
static const ws_blob *find_near(const search *s, int x, int y, ws_xy expected, const ws_blob *like,
                                double like_radius)
{
    const double area = like->area * pow(ws_target_radius(x, y) / like_radius, 2);
    const double tolerance = 0.25 / like_radius;
    for (const ws_blob *blob = s->blobs; blob < s->blobs + s->count; blob++) {
        const ws_xy miss = {blob->centre.x - expected.x, blob->centre.y - expected.y};
        if (within(blob->area, area, 1.6) && ws_blob_product(like, miss, miss) < tolerance * tolerance)
            return blob;
    }
    return NULL;
}

/* From a neighbour, by a step that is known in its own line or the next. So the grid may bend. */
static const ws_blob *find_from_neighbours(const search *s, int x, int y)
{
    static const int ways[4][2] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
    for (int way = 0; way < 4; way++) {
        const int dx = ways[way][0], dy = ways[way][1];
        const ws_blob *near = dot_at(s, x - dx, y - dy);
        for (int side = 0; near && side < 4; side++) {
            const int to_x = x + ways[side][0], to_y = y + ways[side][1];
            const ws_blob *to = dot_at(s, to_x, to_y), *from = dot_at(s, to_x - dx, to_y - dy);
            if (!to || !from)
                continue;
            const ws_xy step = step_between(from, to);
            return find_near(s, x, y, (ws_xy){near->centre.x + step.x, near->centre.y + step.y}, near,
                             ws_target_radius(x - dx, y - dy));
        }
    }
    return NULL;
}

/* Takes three blobs for the large dots, and returns how many dots follow from that. */
static int grow(search *s, const ws_blob *middle, const ws_blob *right, const ws_blob *up)
{
    const ws_xy half = {(middle->centre.x + right->centre.x) / 2, (middle->centre.y + right->centre.y) / 2};
    const ws_blob *between = find_near(s, 1, 0, half, middle, WS_LARGE_DOT_RADIUS);
    if (!between)
        return 0;
    for (int y = -WS_TARGET_REACH_Y; y <= WS_TARGET_REACH_Y; y++)
        for (int x = -WS_TARGET_REACH_X; x <= WS_TARGET_REACH_X; x++)
            place(s, x, y, NULL);
    place(s, 0, 0, middle);
    place(s, 1, 0, between);
    place(s, 2, 0, right);
    place(s, 0, 1, up);
    int count = 4;
    for (int before = 0; count > before;) {
        before = count;
        for (int y = -WS_TARGET_REACH_Y; y <= WS_TARGET_REACH_Y; y++)
            for (int x = -WS_TARGET_REACH_X; x <= WS_TARGET_REACH_X; x++)
                if (!dot_at(s, x, y)) {
                    place(s, x, y, find_from_neighbours(s, x, y));
                    count += dot_at(s, x, y) != NULL;
                }
    }
    return count;
}

/* A dot's own outline tells how the sheet is foreshortened there. */
static bool lies_at(const ws_blob *middle, const ws_blob *other, int pitches)
{
    const ws_xy step = step_between(middle, other);
    return within(other->area, middle->area, 1.5) &&
           within(sqrt(ws_blob_product(middle, step, step)) * WS_LARGE_DOT_RADIUS, pitches, 1.35);
}

static bool square_to(const ws_blob *middle, const ws_blob *right, const ws_blob *up)
{
    const ws_xy u = step_between(middle, right), v = step_between(middle, up);
    return fabs(ws_blob_product(middle, u, v)) <
           0.3 * sqrt(ws_blob_product(middle, u, u) * ws_blob_product(middle, v, v));
}

static bool find_grid(search *s)
{
    const ws_blob *end = s->blobs + s->count;
    for (const ws_blob *middle = s->blobs; middle < end; middle++)
        for (const ws_blob *up = s->blobs; up < end; up++) {
            if (!lies_at(middle, up, 1))
                continue;
            for (const ws_blob *right = s->blobs; right < end; right++)
                if (lies_at(middle, right, 2) && square_to(middle, right, up) &&
                    grow(s, middle, right, up) >= WS_FEWEST_DOTS)
                    return true;
        }
    return false;
}

static ws_status read_grid(const search *s, const ws_image *grey, ws_target_sighting *sighting, ws_error *err)
{
    const ws_xy right = step_between(dot_at(s, 0, 0), dot_at(s, 1, 0));
    const ws_xy up = step_between(dot_at(s, 0, 0), dot_at(s, 0, 1));
    if (right.x * up.y - right.y * up.x > 0)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "the target shows as a mirror image; switch off the camera's or the printer's mirroring");
    for (int y = -WS_TARGET_REACH_Y; y <= WS_TARGET_REACH_Y; y++)
        for (int x = -WS_TARGET_REACH_X; x <= WS_TARGET_REACH_X; x++) {
            const ws_blob *blob = dot_at(s, x, y);
            if (blob && ws_blob_centre(grey, blob, 1 + CLEAR_PITCHES / ws_target_radius(x, y),
                                       &sighting->pixels[sighting->count]))
                sighting->places[sighting->count++] = (ws_xy){x, y};
        }
    if (sighting->count < WS_FEWEST_DOTS)
        sighting->count = 0;
    return WS_OK;
}

ws_status ws_sighting_find(const ws_frame *frame, ws_target_sighting *sighting, ws_error *err)
{
    sighting->count = 0;
    WS_SCOPED(ws_region_free) ws_region memory = {0};
    search *s = WS_TRY_ALLOC(ws_region_alloc(&memory, 1, sizeof *s), err);
    WS_SCOPED(ws_image_free) ws_image grey = {0};
    WS_TRY(ws_image_grey(frame, frame->width, frame->height, &grey, err));
    /* The mean must be taken over more than a dot, and the dots' size is not known. */
    const int side = ws_max(frame->width, frame->height);
    for (int share = 40; share >= 10 && sighting->count == 0; share /= 4) {
        WS_TRY(ws_blobs_find(&grey, side / share + 1, s->blobs, &s->count, err));
        if (find_grid(s))
            WS_TRY(read_grid(s, &grey, sighting, err));
    }
    return WS_OK;
}

double ws_sighting_shift(const ws_target_sighting *a, const ws_target_sighting *b)
{
    double sum = 0;
    int shared = 0;
    for (int i = 0; i < a->count; i++)
        for (int k = 0; k < b->count; k++)
            if (a->places[i].x == b->places[k].x && a->places[i].y == b->places[k].y) {
                sum += hypot(a->pixels[i].x - b->pixels[k].x, a->pixels[i].y - b->pixels[k].y);
                shared++;
            }
    return shared > 0 ? sum / shared : INFINITY;
}
