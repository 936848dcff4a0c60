/* What a weight model takes from its training plants before it learns: its scale, its range of depth, and who
 * is held out. */
#ifndef WS_TRAIN_WEIGH_WEIGH_STUDY_H
#define WS_TRAIN_WEIGH_WEIGH_STUDY_H

#include "data/sampling/specimens.h"
#include "eval/weigh_scores.h"

/* Sets the focal length and the scale, at which the largest crop fits `most_canvas`; never above 1. */
void ws_study_scale(const ws_specimens *set, int most_canvas, ws_weigh_spec *spec);

/* These take plants that are cut and usable. */
int ws_study_canvas(const ws_specimen *const *plants, int count, int multiple);
/* The shorter side that all their pictures have, or 0. */
int ws_study_short_side(const ws_specimen *const *plants, int count);
/* That side if they are all cut-outs on black, or else 0. */
int ws_study_cutouts(const ws_specimen *const *plants, int count);
/* Sets the range of depth. Refuses one that no single rig has, since its unit must be wrong. The unit of mass
 * is for the middle of the range, and follows that from an earlier one. */
ws_status ws_study_depth(const ws_specimen *const *plants, int count, ws_weigh_spec *spec, ws_error *err);
/* The unit with which an untrained network's estimates are near the truth. */
double ws_study_unit_g(const ws_specimen *const *plants, int count);

/* Deals the groups of `plants`, which go from light to heavy, into `folds`, so that each has all sizes. With
 * one fold, that gets about `share` of them, and the others get -1. */
ws_status ws_study_folds(const ws_specimen *const *plants, int count, int folds, double share, int *fold_of,
                         ws_error *err);

/* Fits `interval` to all of `estimates`. Their own intervals come from the other folds alone, so that their
 * coverage is a test. */
ws_status ws_study_intervals(ws_estimate *estimates, const int *fold_of, int count,
                             ws_weight_interval *interval, ws_error *err);

#endif
