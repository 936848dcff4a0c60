/* What a weight model stores beside its network. docs/reference/model-files.md describes the keys. */
#ifndef WS_VISION_WEIGH_WEIGH_MODEL_H
#define WS_VISION_WEIGH_WEIGH_MODEL_H

#include <weedsight/weigh.h>

#include "graph/graph.h"

enum { WS_VIEWS = 8, WS_MAX_CANVAS = 1024, WS_PATCH_COLOURS = 16 * 16 * 16 };

/* A 90% interval reaches a factor of exp(width * (grams / lightest)^slope) each way, with the grams kept from
 * `lightest_g` to `heaviest_g`. */
typedef struct ws_weight_interval {
    double width, slope, lightest_g, heaviest_g;
} ws_weight_interval;

#define WS_LEAF_COLOURS_KEY "weedsight.weigh.leaf_colours" /* which marks a size fit */

/* See size_fit.h. It borrows from the model's graph. */
typedef struct ws_size_fit {
    const float *powers, *offsets; /* [heads, sizes] and [heads]; NULL in a model with a real network */
    const char *leaf_colours;      /* '0' or '1' for each of WS_PATCH_COLOURS */
} ws_size_fit;

typedef struct ws_weigh_spec {
    /* Every crop is resized by one factor: to this focal length, or by `scale` where either it or the
     * camera's is unknown (0). */
    double focal_px, scale;
    double short_side_px;   /* of the pictures that `scale` is for; 0 if they differed, or with depth */
    double near_mm, far_mm; /* the ground's distance in training; 0 without depth */
    double unit_g;          /* what a pixel of mass 1 weighs at the middle of that range */
    double views;
    double boxes;     /* 1 if training had boxes; 0 if every picture was one plant */
    double cutout_px; /* above 0 if it knows only pictures of one plant on black, with this shorter side */
    ws_size_fit fit;
    ws_weight_interval interval, unnamed_interval; /* the second only with `unnamed_head` */
    /* These follow from the network and the common metadata. */
    bool depth;
    int heads;         /* the output has a plane for each species, or 1 for all */
    bool unnamed_head; /* the last of them is one more, for a plant without a name */
    int canvas;        /* the side of the network's input in training */
    int multiple;      /* of which any side is one */
    int cell;          /* pixels from one output to the next */
    int reach;         /* the last pixel that an output depends on, counted from its cell's first */
} ws_weigh_spec;

/* Red, green, blue and where the box is; then height above the ground and the ground's distance. */
enum { WS_CROP_COLOUR_PLANES = 4, WS_CROP_PLANES = 6 };

static inline int ws_crop_planes(const ws_weigh_spec *spec)
{
    return spec->depth ? WS_CROP_PLANES : WS_CROP_COLOUR_PLANES;
}

enum { WS_SIZE_AREA, WS_SIZE_VOLUME, WS_SIZE_HEIGHT, WS_SIZES };

/* A size fit without depth has only the area, in its own pixels. */
static inline int ws_size_count(const ws_weigh_spec *spec)
{
    return spec->depth ? WS_SIZES : 1;
}

/* Refuses a size fit, for a `purpose` such as "explained". */
ws_status ws_weigh_require_network(const ws_weigh_spec *spec, const char *purpose, ws_error *err);

/* Fills in the fields that follow from a network, and refuses one that cannot weigh. */
ws_status ws_weigh_spec_of_network(const ws_graph *graph, ws_weigh_spec *spec, ws_error *err);
ws_status ws_weigh_spec_read(const ws_model *model, ws_weigh_spec *spec, ws_error *err);
void ws_weigh_spec_write(ws_graph *graph, const ws_weigh_spec *spec);

/* The index in `info` of a species, as ws_same_name compares; -1 if it is not there. */
int ws_weigh_species_index(const ws_model_info *info, const char *name);

/* The plane of the output for a species, which may be NULL; -1 if the model cannot weigh it. */
int ws_weigh_head(const ws_model_info *info, const ws_weigh_spec *spec, const char *species);

bool ws_depth_plausible(const ws_weigh_spec *spec, double ground_mm);
/* Fails unless it is, naming the unit as the likely cause. */
ws_status ws_depth_require_plausible(const ws_weigh_spec *spec, double ground_mm, double unit_mm,
                                     ws_error *err);

/* The interval for an estimate by a plane of the output. That of a size fit widens beyond the weights that it
 * was fitted to. */
ws_weight_interval ws_weigh_interval(const ws_weigh_spec *spec, int head, double grams);
/* The half width, as a logarithm, of the interval around an estimate. */
double ws_interval_half_width(const ws_weight_interval *interval, double grams);
ws_weight ws_weight_of(const ws_weight_interval *interval, double grams);

#endif
