#include "control/geometry/pose.h"

ws_pose ws_pose_fit(const ws_match *matches, int count, double *scale)
{
    ws_match mean = {0};
    for (int i = 0; i < count; i++)
        mean = (ws_match){{mean.from.x + matches[i].from.x / count, mean.from.y + matches[i].from.y / count},
                          {mean.to.x + matches[i].to.x / count, mean.to.y + matches[i].to.y / count}};
    double along = 0, around = 0, squares = 1e-12;
    for (int i = 0; i < count; i++) {
        const ws_xy to = {matches[i].to.x - mean.to.x, matches[i].to.y - mean.to.y};
        const ws_xy from = {matches[i].from.x - mean.from.x, matches[i].from.y - mean.from.y};
        along += from.x * to.x + from.y * to.y;
        around += from.x * to.y - from.y * to.x;
        squares += from.x * from.x + from.y * from.y;
    }
    const double c = along / squares, s = around / squares;
    *scale = hypot(c, s);
    return (ws_pose){mean.to.x - c * mean.from.x + s * mean.from.y,
                     mean.to.y - s * mean.from.x - c * mean.from.y, atan2(s, c)};
}
