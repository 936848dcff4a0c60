#include "control/boom.h"

#include "base/num.h"

/* A furrow or a lost echo reads high for a moment. Leaves under a lifted boom read low for longer. */
enum { READINGS = 3, LIFTING_US = 100000, LOWERING_US = 300000 };

void ws_boom_sound(ws_boom *boom, int camera, int64_t time_us, bool high)
{
    ws_boom_sensor *sensor = &boom->sensors[1 + camera];
    sensor->against = high == sensor->high ? 0 : ws_min(sensor->against + 1, READINGS);
    if (sensor->against == 1)
        sensor->since_us = time_us;
    if (sensor->against == READINGS && time_us - sensor->since_us >= (high ? LIFTING_US : LOWERING_US)) {
        sensor->high = high;
        sensor->against = 0;
    }
}

bool ws_boom_is_lifted(const ws_boom *boom)
{
    bool lifted = boom->switched;
    for (int i = 0; i < WS_COUNT(boom->sensors); i++)
        lifted |= boom->sensors[i].high;
    return lifted;
}
