/* A Bayesian linear regression. Ten plants cannot tell area from height, which grow together, so the fit
 * starts from how plants usually grow, and leaves that as far as the weights give reason to. */
#include "train/weigh/weigh_by_size.h"

#include <string.h>

#include "base/num.h"
#include "train/weigh/weigh_study.h"
#include "vision/weigh/size_fit.h"

/* Half way between a solid of one shape (area^1.5) and a canopy of one density (area * height). */
static const double USUAL_POWERS[WS_SIZES] = {1.25, 0, 0.5};
/* Standard deviations, as logarithms: of the powers, of a species' density, and of one plant at first. */
static const double POWER_SPREADS[WS_SIZES] = {0.3, 0.2, 0.2}, SPECIES_SPREAD = 0.25, USUAL_NOISE = 0.25;

typedef struct size_fitter {
    const ws_specimen *const *plants;
    int count, sizes, species_count;
    ws_plant_size *measured;
    int *species, *fold_of;
    int terms;    /* the powers, an offset for all, and one for each species */
    double *rows; /* [terms, terms + 1]: the normal equations, and then their solution in the last column */
    float *powers, *offsets;
} size_fitter;

static double *cell(const size_fitter *f, int row, int column)
{
    return &f->rows[row * (f->terms + 1) + column];
}

static bool learns_from(const size_fitter *f, int plant, int held_out)
{
    return f->fold_of[plant] != held_out && f->measured[plant].has_leaves;
}

static void add_plant(const size_fitter *f, int plant)
{
    int places[WS_SIZES + 3], count = 0;
    double values[WS_SIZES + 3], rest = log(f->plants[plant]->grams);
    for (; count < f->sizes; count++) {
        places[count] = count;
        values[count] = f->measured[plant].logs[count];
        rest -= USUAL_POWERS[count] * values[count];
    }
    memcpy(places + count, (int[]){count, count + 1 + f->species[plant], f->terms}, sizeof(int[3]));
    memcpy(values + count, (double[]){1, 1, rest}, sizeof(double[3]));
    for (int i = 0; i < count + 2; i++)
        for (int j = 0; j < count + 3; j++)
            *cell(f, places[i], places[j]) += values[i] * values[j];
}

/* The matrix is positive definite, so it needs no pivoting. */
static void solve(const size_fitter *f)
{
    for (int pivot = 0; pivot < f->terms; pivot++)
        for (int row = 0; row < f->terms; row++) {
            const double factor = row == pivot ? 0 : *cell(f, row, pivot) / *cell(f, pivot, pivot);
            for (int column = pivot; factor != 0 && column <= f->terms; column++)
                *cell(f, row, column) -= factor * *cell(f, pivot, column);
        }
    for (int row = 0; row < f->terms; row++)
        *cell(f, row, f->terms) /= *cell(f, row, row);
}

/* The head after the species' is for a plant without a name. */
static void fit_with_noise(const size_fitter *f, int held_out, double noise)
{
    memset(f->rows, 0, (size_t)f->terms * (size_t)(f->terms + 1) * sizeof *f->rows);
    for (int i = 0; i < f->count; i++)
        if (learns_from(f, i, held_out))
            add_plant(f, i);
    for (int term = 0; term < f->terms; term++) {
        const double spread = term < f->sizes ? POWER_SPREADS[term] : term > f->sizes ? SPECIES_SPREAD : 1e3;
        *cell(f, term, term) += noise * noise / (spread * spread);
    }
    solve(f);
    for (int head = 0; head <= f->species_count; head++) {
        for (int i = 0; i < f->sizes; i++)
            f->powers[head * f->sizes + i] = (float)(USUAL_POWERS[i] + *cell(f, i, f->terms));
        f->offsets[head] = (float)(*cell(f, f->sizes, f->terms) +
                                   (head < f->species_count ? *cell(f, f->sizes + 1 + head, f->terms) : 0));
    }
}

/* Plants that scatter less than usual have more say. */
static void fit(const size_fitter *f, const ws_weigh_spec *spec, int held_out)
{
    enum { ROUNDS = 3 };
    double noise = USUAL_NOISE;
    for (int round = 0; round < ROUNDS; round++) {
        fit_with_noise(f, held_out, noise);
        double squares = USUAL_NOISE * USUAL_NOISE / 4, freedom = -f->terms / 2.0;
        for (int i = 0; i < f->count; i++)
            if (learns_from(f, i, held_out)) {
                squares += pow(
                    log(ws_size_fit_grams(spec, &f->measured[i], f->species[i]) / f->plants[i]->grams), 2);
                freedom++;
            }
        noise = sqrt(squares / fmax(freedom, 1));
    }
}

/* Views of one tagged plant stay together. Returns how many different plants there are. */
static int deal_folds(const size_fitter *f)
{
    int dealt = 0;
    for (int i = 0; i < f->count; i++) {
        int same = *f->plants[i]->tag ? 0 : i;
        while (same < i && f->plants[same]->group != f->plants[i]->group)
            same++;
        f->fold_of[i] = same < i ? f->fold_of[same] : dealt++ % WS_MAX_FOLDS;
    }
    return dealt;
}

static void keep_present_species(size_fitter *f, ws_model_info *info)
{
    int kept = 0;
    for (int species = 0; species < info->species_count; species++) {
        bool present = false;
        for (int i = 0; i < f->count; i++)
            if (f->plants[i]->species == species) {
                f->species[i] = kept;
                present = true;
            }
        if (present)
            info->species[kept++] = info->species[species];
    }
    f->species_count = info->species_count = kept;
}

static ws_status begin(size_fitter *f, const ws_canopy *canopy, ws_region *memory, ws_size_model *model,
                       ws_error *err)
{
    const size_t count = (size_t)f->count;
    f->measured = WS_TRY_ALLOC(ws_region_alloc(memory, count, sizeof *f->measured), err);
    f->species = WS_TRY_ALLOC(ws_region_alloc(memory, 2 * count, sizeof *f->species), err);
    f->fold_of = f->species + count;
    keep_present_species(f, &model->info);
    f->terms = f->sizes + 1 + f->species_count;
    const size_t heads = (size_t)f->species_count + 1, terms = (size_t)f->terms;
    f->rows = WS_TRY_ALLOC(ws_region_alloc(memory, terms * (terms + 1), sizeof *f->rows), err);
    f->offsets = WS_TRY_ALLOC(ws_region_alloc(memory, heads * (1 + WS_SIZES), sizeof(float)), err);
    f->powers = f->offsets + heads;
    char *colours = WS_TRY_ALLOC(ws_region_alloc(memory, WS_PATCH_COLOURS + 1, 1), err);
    for (int i = 0; i < WS_PATCH_COLOURS; i++)
        colours[i] = model->spec.depth && canopy->votes[i] > 0 ? '1' : '0';
    ws_weigh_spec *spec = &model->spec;
    spec->fit = (ws_size_fit){f->powers, f->offsets, colours};
    spec->unnamed_head = f->species_count > 1;
    spec->heads = f->species_count + spec->unnamed_head;
    spec->views = spec->unit_g = spec->boxes = 1;
    for (int i = 0; i < f->count; i++)
        spec->boxes = f->plants[i]->patch.whole ? 0 : spec->boxes;
    int leafy = 0;
    for (int i = 0; i < f->count; i++) {
        f->measured[i] = ws_plant_size_of(spec, &f->plants[i]->patch);
        leafy += f->measured[i].has_leaves;
    }
    const int different = ws_min(deal_folds(f), leafy);
    if (different < WS_FEWEST_CALIBRATION_PLANTS)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "an interval needs %d different plants whose leaves are green or stand above the ground, "
            "and there are %d; weigh more plants",
            WS_FEWEST_CALIBRATION_PLANTS, different);
    return WS_OK;
}

ws_status ws_size_model_fit(const ws_specimen *const *plants, int count, const ws_canopy *canopy,
                            ws_region *memory, ws_size_model *model, ws_error *err)
{
    ws_weigh_spec *spec = &model->spec;
    size_fitter f = {.plants = plants, .count = count, .sizes = ws_size_count(spec)};
    WS_TRY(begin(&f, canopy, memory, model, err));
    ws_estimate *named = WS_TRY_ALLOC(ws_region_alloc(memory, 2 * (size_t)count, sizeof *named), err);
    ws_estimate *unnamed = named + count;
    for (int fold = 0; fold < ws_min(count, WS_MAX_FOLDS); fold++) {
        fit(&f, spec, fold);
        for (int i = 0; i < count; i++) {
            if (f.fold_of[i] != fold)
                continue;
            named[i] = unnamed[i] = (ws_estimate){plants[i]->grams,
                                                  ws_size_fit_grams(spec, &f.measured[i], f.species[i]),
                                                  NAN,
                                                  plants[i]->species,
                                                  plants[i]->iou,
                                                  plants[i]->covered};
            unnamed[i].grams = ws_size_fit_grams(spec, &f.measured[i], spec->heads - 1);
        }
    }
    fit(&f, spec, -1);
    model->estimates = named;
    WS_TRY(ws_study_intervals(unnamed, f.fold_of, count, &spec->unnamed_interval, err));
    return ws_study_intervals(named, f.fold_of, count, &spec->interval, err);
}
