/* A simulated camera: what its lens sees of the terrain, with the plants' heights, blur, exposure and noise.
 */
#ifndef WS_SIM_FILM_H
#define WS_SIM_FILM_H

#include "control/geometry/camera_model.h"
#include "sim/terrain.h"

typedef struct ws_film {
    const ws_terrain *terrain;
    ws_camera_model model;
    ws_ground_box view;
    int width, height;
    float (*rays)[2]; /* where each pixel meets the ground, from the camera's foot at its set height */
    int8_t *noise;

    /* Of the last shot. */
    ws_frame frame;
    uint32_t *colours;
    uint8_t *classes, *heights_mm;
    uint16_t *depth_mm;
    ws_region memory;
} ws_film;

/* Borrows the terrain. The caller frees `film`, on failure too. */
ws_status ws_film_init(ws_film *film, const ws_terrain *terrain, const ws_camera_settings *camera,
                       ws_error *err);
void ws_film_free(ws_film *film);

typedef struct ws_shot {
    ws_pose machine;
    double rise_mm;
    double smear_mm; /* along the way, during the exposure */
    double gain;
    uint64_t seed;
} ws_shot;

void ws_film_shoot(ws_film *film, const ws_shot *shot);
/* Fills in the depth for the last shot. */
void ws_film_sound(ws_film *film, const ws_shot *shot);

#endif
