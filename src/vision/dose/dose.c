/* The dose of one plant, and the totals of many. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "vision/dose/product.h"

#define MICROLITRES_PER_M2 100.0 /* at 1 L/ha */

const char *ws_dose_basis_name(ws_dose_basis basis)
{
    static const char *const names[] = {"crop",         "by_weight",       "lowest_rate",
                                        "highest_rate", "unknown_species", "no_depth",
                                        "not_weighed",  "may_be_crop"};
    return (unsigned)basis < sizeof names / sizeof *names ? names[basis] : "unknown";
}

/* Beyond its last row a table says nothing, so no rate is known to be enough. */
static double table_rate(const ws_dose_rule *rule, double grams)
{
    const ws_dose_row *row = rule->rows, *end = row + rule->row_count;
    while (row < end && row->grams < grams)
        row++;
    if (row == end)
        return INFINITY;
    if (row == rule->rows)
        return row->l_per_ha;
    return row->l_per_ha -
           (row->l_per_ha - row[-1].l_per_ha) * (row->grams - grams) / (row->grams - row[-1].grams);
}

/* What survives a rate is 1 / (1 + (rate / ED50) ^ slope). */
static double curve_rate(const ws_dose_curve *curve, double grams)
{
    const double ed50 = curve->ed50_l_per_ha * pow(grams / curve->ed50_at_grams, curve->ed50_exponent);
    return ed50 * pow(curve->control_percent / (100 - curve->control_percent), 1 / curve->slope);
}

static bool is_amount(double value)
{
    return value > 0 && isfinite(value);
}

static ws_dose choose_rate(const ws_product *product, const ws_dose_plant *plant)
{
    const ws_dose_rule *rule = ws_product_rule(product, plant->species);
    ws_dose full = {.l_per_ha = product->highest_l_per_ha, .basis = WS_DOSE_HIGHEST_RATE};
    if (!rule || !plant->has_depth || !is_amount(plant->grams) || !is_amount(plant->upper_grams)) {
        full.basis = !rule               ? WS_DOSE_UNKNOWN_SPECIES
                     : !plant->has_depth ? WS_DOSE_NO_DEPTH
                                         : WS_DOSE_NOT_WEIGHED;
        full.flagged = true;
        return full;
    }
    const double grams = fmax(plant->grams, plant->upper_grams);
    const double rate = rule->row_count > 0 ? table_rate(rule, grams) : curve_rate(&rule->curve, grams);
    if (rate < product->lowest_l_per_ha)
        return (ws_dose){.l_per_ha = product->lowest_l_per_ha, .basis = WS_DOSE_LOWEST_RATE};
    return rate <= full.l_per_ha ? (ws_dose){.l_per_ha = rate, .basis = WS_DOSE_BY_WEIGHT} : full;
}

ws_dose ws_dose_for(const ws_product *product, const ws_dose_plant *plant)
{
    if (!plant->weed || plant->may_be_crop)
        return (ws_dose){.basis = plant->weed ? WS_DOSE_MAY_BE_CROP : WS_DOSE_CROP};
    ws_dose dose = choose_rate(product, plant);
    dose.area_m2 = fmax(is_amount(plant->area_m2) ? plant->area_m2 : 0, product->smallest_spot_cm2 * 1e-4);
    dose.microlitres = dose.l_per_ha * dose.area_m2 * MICROLITRES_PER_M2;
    return dose;
}

/* NULL if memory has run out. */
static ws_species_total *total_of(ws_dose_tally *tally, const char *species, bool weed)
{
    for (int i = 0; i < tally->species_count; i++)
        if (tally->species[i].weed == weed && strcmp(tally->species[i].species, species) == 0)
            return &tally->species[i];
    ws_species_total *totals = reallocarray(tally->species, (size_t)tally->species_count + 1, sizeof *totals);
    if (!totals)
        return NULL;
    tally->species = totals;
    totals[tally->species_count] = (ws_species_total){.species = strdup(species), .weed = weed};
    return totals[tally->species_count].species ? &totals[tally->species_count++] : NULL;
}

ws_status ws_dose_tally_add(ws_dose_tally *tally, const ws_dose_plant *plant, const ws_dose *dose,
                            ws_error *err)
{
    ws_species_total *total = total_of(tally, plant->species ? plant->species : "unknown", plant->weed);
    if (!total)
        return WS_FAIL_MEMORY(err);
    total->plants++;
    if (is_amount(plant->grams)) {
        total->weighed++;
        total->grams += plant->grams;
    }
    if (dose) {
        total->flagged += dose->flagged;
        total->spared += dose->basis == WS_DOSE_MAY_BE_CROP;
        total->microlitres += dose->microlitres;
        total->sprayed_m2 += dose->area_m2;
    }
    return WS_OK;
}

void ws_dose_tally_free(ws_dose_tally *tally)
{
    for (int i = 0; i < tally->species_count; i++)
        free(tally->species[i].species);
    free(tally->species);
    *tally = (ws_dose_tally){0};
}

static double ratio(double amount, double whole)
{
    return whole > 0 ? amount / whole : NAN;
}

ws_dose_summary ws_dose_summarise(const ws_product *product, const ws_dose_tally *tally)
{
    const double full_per_m2 = product->highest_l_per_ha * MICROLITRES_PER_M2;
    ws_dose_summary summary = {.uniform_microlitres = full_per_m2 * tally->ground_m2};
    double sprayed_m2 = 0;
    for (int i = 0; i < tally->species_count; i++) {
        const ws_species_total *total = &tally->species[i];
        summary.weeds += total->weed ? total->plants : 0;
        summary.flagged += total->flagged;
        summary.spared += total->spared;
        summary.microlitres += total->microlitres;
        sprayed_m2 += total->sprayed_m2;
    }
    summary.saving_percent = 100 * (1 - ratio(summary.microlitres, summary.uniform_microlitres));
    summary.saving_on_spots_percent = 100 * (1 - ratio(summary.microlitres, full_per_m2 * sprayed_m2));
    return summary;
}

double ws_plants_per_m2(const ws_dose_tally *tally, int species)
{
    return ratio((double)tally->species[species].plants, tally->ground_m2);
}

double ws_grams_per_m2(const ws_dose_tally *tally, int species)
{
    return ratio(tally->species[species].grams, tally->ground_m2);
}
