/* Between pixels and the rays that they see, in OpenCV's camera model. */
#ifndef WS_IMAGE_LENS_H
#define WS_IMAGE_LENS_H

#include <math.h>

#include <weedsight/depth.h>

/* x / z and y / z of the points on a ray. */
typedef struct ws_ray {
    float x, y;
} ws_ray;

static inline bool ws_lens_distorts(const ws_intrinsics *lens)
{
    const double *d = lens->distortion;
    return d[0] != 0 || d[1] != 0 || d[2] != 0 || d[3] != 0 || d[4] != 0;
}

/* Where the lens bends a ray to. */
static inline ws_ray ws_lens_distort(const ws_intrinsics *lens, ws_ray ray)
{
    const double *d = lens->distortion, x = ray.x, y = ray.y, r2 = x * x + y * y;
    const double radial = 1 + r2 * (d[0] + r2 * (d[1] + r2 * d[4]));
    return (ws_ray){(float)(x * radial + 2 * d[2] * x * y + d[3] * (r2 + 2 * x * x)),
                    (float)(y * radial + 2 * d[3] * x * y + d[2] * (r2 + 2 * y * y))};
}

/* The distortion has no inverse in closed form, but it is small, so stepping back by the miss converges. */
static inline ws_ray ws_lens_ray(const ws_intrinsics *lens, double column, double row)
{
    enum { ROUNDS = 12 };
    const ws_ray seen = {(float)((column - lens->cx) / lens->fx), (float)((row - lens->cy) / lens->fy)};
    ws_ray ray = seen;
    for (int i = ws_lens_distorts(lens) ? 0 : ROUNDS; i < ROUNDS; i++) {
        const ws_ray bent = ws_lens_distort(lens, ray);
        ray = (ws_ray){ray.x + seen.x - bent.x, ray.y + seen.y - bent.y};
        if (fabsf(seen.x - bent.x) + fabsf(seen.y - bent.y) < 2e-5F) /* some hundredths of a pixel */
            break;
    }
    return ray;
}

#endif
