#include "data/sampling/weigh_augment.h"

#include <string.h>

#include "base/num.h"

static const float CAMERA_TRAVEL_MM = 50, BRIGHTNESS = 0.1F, MOST_JITTER = 0.1F;
enum { WHOLE_SHIFT = 4, LEAF_HEIGHT = 10 * WS_HEIGHT_STEPS_PER_MM };

static const struct {
    const char *name;
    unsigned parts;
} names[] = {{"turns", WS_AUGMENT_TURNS},
             {"flips", WS_AUGMENT_FLIPS},
             {"brightness", WS_AUGMENT_BRIGHTNESS},
             {"depth", WS_AUGMENT_DEPTH},
             {"jitter", WS_AUGMENT_JITTER},
             {"spin", WS_AUGMENT_SPIN},
             {"ground", WS_AUGMENT_GROUND},
             {"all", WS_AUGMENT_ALL},
             {"none", 0},
             {"paper", WS_AUGMENT_TURNS | WS_AUGMENT_FLIPS | WS_AUGMENT_BRIGHTNESS | WS_AUGMENT_DEPTH}};

ws_status ws_augment_parse(const char *text, unsigned *parts, ws_error *err)
{
    *parts = *text == '-' ? WS_AUGMENT_ALL : 0;
    for (const char *at = text; *at; at += strspn(at, ", ")) {
        const bool without = *at == '-';
        at += without;
        const size_t length = strcspn(at, ", ");
        int i = 0;
        while (i < WS_COUNT(names) && !(strncmp(names[i].name, at, length) == 0 && !names[i].name[length]))
            i++;
        if (i == WS_COUNT(names))
            return WS_FAIL(err, WS_ERR_ARGUMENT,
                           "there is no augmentation '%.*s'; choose from turns, flips, brightness, depth, "
                           "jitter, spin, ground, paper, all and none",
                           (int)length, at);
        *parts = without ? *parts & ~names[i].parts : *parts | names[i].parts;
        at += length;
    }
    return WS_OK;
}

static int random_turn(unsigned parts, ws_random *random)
{
    static const int quarters[] = {0, 5, 3, 6};
    const int turn = parts & WS_AUGMENT_TURNS ? quarters[ws_random_below(random, 4)] : 0;
    return parts & WS_AUGMENT_FLIPS ? turn ^ ws_random_below(random, 4) : turn;
}

ws_box ws_box_shake(ws_box box, float reach, ws_random *random)
{
    const float x = reach * (box.right - box.left), y = reach * (box.bottom - box.top);
    box.left += ws_random_uniform(random, -x, x);
    box.top += ws_random_uniform(random, -y, y);
    box.right += ws_random_uniform(random, -x, x);
    box.bottom += ws_random_uniform(random, -y, y);
    return box;
}

static ws_box jittered(const ws_patch *patch, ws_random *random)
{
    const ws_box box = patch->box;
    if (patch->whole) {
        const float x = (float)(ws_random_below(random, 2 * WHOLE_SHIFT + 1) - WHOLE_SHIFT);
        const float y = (float)(ws_random_below(random, 2 * WHOLE_SHIFT + 1) - WHOLE_SHIFT);
        return (ws_box){box.left + x, box.top + y, box.right + x, box.bottom + y};
    }
    return ws_box_shake(box, ws_random_uniform(random, 0, MOST_JITTER), random);
}

/* Leaves are nearer than the ground, so they grow faster as the camera comes down. */
static float leaf_distance_mm(const ws_patch *patch)
{
    int64_t sum = 0, count = 0;
    for (int y = 0; y < patch->height; y += 2)
        for (int x = 0; x < patch->width; x += 2) {
            const int height = patch->pixels[y * patch->width + x].height;
            if (height > LEAF_HEIGHT && ws_box_holds(patch->box, x, y)) {
                sum += height;
                count++;
            }
        }
    return patch->ground_mm - (count ? (float)sum / (float)count / WS_HEIGHT_STEPS_PER_MM : 0);
}

ws_view ws_view_random(const ws_weigh_spec *spec, const ws_patch *patch, unsigned parts, ws_random *random)
{
    ws_view view = ws_view_plain(patch, random_turn(parts, random));
    if (parts & WS_AUGMENT_BRIGHTNESS)
        view.gain += ws_random_uniform(random, -BRIGHTNESS, BRIGHTNESS);
    if (parts & WS_AUGMENT_JITTER)
        view.box = jittered(patch, random);
    /* Resampling blurs, so some views stay as sharp as those that will be weighed. */
    if (ws_random_below(random, 4) == 0)
        return view;
    if ((parts & WS_AUGMENT_SPIN) && patch->whole)
        view.angle = ws_random_uniform(random, -(float)M_PI_4, (float)M_PI_4);
    if ((parts & WS_AUGMENT_DEPTH) && spec->depth) {
        const float distance_mm = leaf_distance_mm(patch),
                    travel_mm = fminf(CAMERA_TRAVEL_MM, distance_mm / 8);
        view.farther_mm = ws_random_uniform(random, -travel_mm, travel_mm);
        view.zoom = distance_mm / (distance_mm + view.farther_mm);
    }
    return view;
}
