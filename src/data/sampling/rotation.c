#include "data/sampling/rotation.h"

#include <stdbool.h>

#include "base/num.h"

static bool coprime(int64_t a, int64_t b)
{
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a == 1;
}

/* A step of the golden ratio keeps any run of turns spread evenly over all the videos. */
static int64_t scattering_stride(int count)
{
    int64_t stride = (int64_t)(0.6180339887 * count);
    while (!coprime(stride, count))
        stride++;
    return stride;
}

ws_rotation ws_rotation_start(int count, int capacity, int first)
{
    return (ws_rotation){count, ws_min(capacity, count), first, scattering_stride(count), -1};
}

int ws_rotation_item(const ws_rotation *rotation, int64_t turn)
{
    return (int)((rotation->first + turn % rotation->count * rotation->stride) % rotation->count);
}

int ws_rotation_move(ws_rotation *rotation, int64_t position, int64_t *first_turn)
{
    if (rotation->slots == rotation->count)
        position = 0;
    const int64_t moved = position - rotation->position;
    const int missing =
        rotation->position >= 0 && moved >= 0 && moved < rotation->slots ? (int)moved : rotation->slots;
    *first_turn = position + rotation->slots - missing;
    rotation->position = position;
    return missing;
}
