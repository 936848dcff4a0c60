#include "vision/dose/dose_json.h"

#include <math.h>

#include "base/json.h"
#include "base/text.h"

static json_t *number_if(bool known, double value)
{
    return known && isfinite(value) ? json_real(value) : json_null();
}

static json_t *species_json(const ws_dose_tally *tally, int index, bool dosed)
{
    const ws_species_total *total = &tally->species[index];
    char name[WS_TEXT_BYTES];
    json_t *object =
        json_pack("{ss ss sI sI so so so}", "species", ws_text_printable(total->species, name, sizeof name),
                  "role", total->weed ? "weed" : "crop", "plants", (json_int_t)total->plants, "weighed",
                  (json_int_t)total->weighed, "grams", number_if(total->weighed > 0, total->grams),
                  "plants_per_m2", number_if(true, ws_plants_per_m2(tally, index)), "grams_per_m2",
                  number_if(total->weighed > 0, ws_grams_per_m2(tally, index)));
    if (dosed)
        WS_JSON_ADD(object, "{so sI sI}", "microlitres", number_if(true, total->microlitres), "flagged",
                    (json_int_t)total->flagged, "spared", (json_int_t)total->spared);
    return object;
}

static json_t *summary_json(const ws_product *product, const ws_dose_tally *tally)
{
    const ws_dose_summary s = ws_dose_summarise(product, tally);
    return json_pack("{ss sI sI sI so so so so}", "product", ws_product_name(product), "weeds",
                     (json_int_t)s.weeds, "flagged", (json_int_t)s.flagged, "spared", (json_int_t)s.spared,
                     "microlitres", number_if(true, s.microlitres), "uniform_microlitres",
                     number_if(tally->ground_m2 > 0, s.uniform_microlitres), "saving_percent",
                     number_if(true, s.saving_percent), "saving_on_spots_percent",
                     number_if(true, s.saving_on_spots_percent));
}

json_t *ws_dose_tally_json(const ws_product *product, const ws_dose_tally *tally)
{
    json_t *species = json_array();
    int failed = 0;
    for (int i = 0; i < tally->species_count; i++)
        failed |= json_array_append_new(species, species_json(tally, i, product != NULL));
    json_t *object = json_pack("{so so}", "ground_m2", number_if(tally->ground_m2 > 0, tally->ground_m2),
                               "species", species);
    if (product)
        failed |= json_object_update_new(object, summary_json(product, tally));
    if (failed)
        json_decref(object);
    return failed ? NULL : object;
}
