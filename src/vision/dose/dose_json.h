/* Doses as the commands and logs report them. */
#ifndef WS_VISION_DOSE_DOSE_JSON_H
#define WS_VISION_DOSE_DOSE_JSON_H

#include <jansson.h>

#include <weedsight/dose.h>

/* {ground_m2, species: [{species, role, plants, weighed, grams, plants_per_m2, grams_per_m2}]}. With a
 * `product`, also its name, ws_dose_summary's fields, and each species' microlitres and flagged. What is not
 * known is null. The caller owns the result, which is NULL if memory has run out. */
json_t *ws_dose_tally_json(const ws_product *product, const ws_dose_tally *tally);

#endif
