#include "data/audit/audit.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <weedsight/depth.h>

#include "base/num.h"
#include "data/overlap/twins.h"
#include "image/codec.h"

enum { PICTURE, PLANTS, MASK, DEPTH, CHECKS };

/* What reading one item's files showed. */
typedef struct finding {
    char *problems[CHECKS]; /* from malloc */
    uint64_t pixels[WS_MASK_CLASSES], area;
    bool starved; /* of memory, which says nothing about the files */
} finding;

typedef struct auditor {
    const ws_dataset *dataset;
    ws_audit *audit;
    finding *findings;
    ws_landmarks *landmarks;
    ws_rgbd_camera cameras[WS_PART_KINDS];
    bool has_camera[WS_PART_KINDS];
    ws_region memory;
} auditor;

ws_status ws_audit_say(ws_audit *audit, ws_messages *messages, ws_error *err, const char *format, ...)
{
    char text[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *kept = ws_region_strdup(&audit->memory, text);
    return kept && WS_APPEND(&audit->memory, messages->items, messages->count, kept) ? WS_OK
                                                                                     : WS_FAIL_MEMORY(err);
}

static int part_of(const ws_dataset *dataset, const ws_item *item)
{
    return (int)(item->part - dataset->parts);
}

/* Returns whether `status` is good, and otherwise keeps the message. */
static bool passes(ws_status status, const ws_error *problem, finding *f, int check)
{
    if (status != WS_OK) {
        f->problems[check] = strdup(problem->message);
        f->starved |= status == WS_ERR_MEMORY || !f->problems[check];
    }
    return status == WS_OK;
}

static ws_status study(auditor *a, int index, ws_error *err)
{
    WS_SCOPED(ws_image_free) ws_image picture = {0}, mask = {0};
    WS_SCOPED(ws_depth_free) ws_depth depth = {0};
    const ws_item *item = &a->dataset->items[index];
    finding *f = &a->findings[index];
    ws_error problem;
    if (!passes(ws_image_read(item->example->image, WS_LANDMARK_SIDE, &picture, &problem), &problem, f,
                PICTURE))
        return WS_OK;
    const int width = picture.full_width, height = picture.full_height, part = part_of(a->dataset, item);
    const bool fits = passes(ws_item_check_size(item, width, height, &problem), &problem, f, PLANTS);
    if (item->example->mask && (fits || ws_item_has_mask_file(item)) &&
        passes(ws_example_read_mask(item->example, width, height, &mask, &problem), &problem, f, MASK)) {
        f->area = (uint64_t)width * (uint64_t)height;
        ws_mask_count(mask.pixels, (size_t)f->area, f->pixels);
    }
    if (item->depth && a->has_camera[part])
        passes(ws_depth_read_for(item->depth, &a->cameras[part], width, height, &depth, &problem), &problem,
               f, DEPTH);
    WS_TRY(ws_contact_sheet_add(&a->audit->contact_sheet, a->dataset, index, &picture, f->area ? &mask : NULL,
                                err));
    return a->landmarks ? ws_landmarks_find(&picture.frame, &a->landmarks[index], err) : WS_OK;
}

static ws_status study_item(void *context, int index, int worker, ws_error *err)
{
    (void)worker;
    auditor *a = context;
    const ws_status status = study(a, index, err);
    if (a->findings[index].starved)
        return WS_FAIL(err, WS_ERR_MEMORY, "%s: out of memory", a->dataset->items[index].example->image);
    return status;
}

/* A plant's grams may be in both files, and weights.csv then has the last word. */
static double grams_of(const ws_item *item)
{
    double grams = 0;
    for (int i = 0; i < item->row_count; i++)
        grams += item->rows[i]->grams;
    for (int i = 0; item->weight_count == 0 && i < item->plants->count; i++)
        grams += item->plants->plants[i].has_grams ? item->plants->plants[i].grams : 0;
    return grams;
}

static void add_up(const ws_item *item, const finding *f, ws_audit_count *tally)
{
    tally->images++;
    tally->masks += f->area > 0;
    tally->depths += item->depth != NULL;
    tally->weights += item->weight_count;
    tally->grams += grams_of(item);
    tally->plants += item->plants->count;
    for (int i = 0; i < item->plants->count; i++) {
        tally->species[item->plants->plants[i].category]++;
        tally->stems += item->plants->plants[i].has_stem;
    }
    /* Without boxes, a weighed image is a plant. */
    tally->plants += item->plants->labelled ? 0 : item->weight_count;
    tally->unlabelled_pixels += f->area;
    for (int c = 0; c < WS_MASK_CLASSES; c++) {
        tally->pixels[c] += f->pixels[c];
        tally->unlabelled_pixels -= f->pixels[c];
    }
}

static ws_status gather(const auditor *a, ws_error *err)
{
    ws_audit *audit = a->audit;
    for (int i = 0; i < a->dataset->count; i++) {
        const ws_item *item = &a->dataset->items[i];
        add_up(item, &a->findings[i], &audit->parts[part_of(a->dataset, item)]);
        add_up(item, &a->findings[i], &audit->total);
        for (int check = 0; check < CHECKS; check++)
            if (a->findings[i].problems[check])
                WS_TRY(ws_audit_say(audit, &audit->problems, err, "%s", a->findings[i].problems[check]));
    }
    for (int i = 0; i < a->dataset->part_count; i++) {
        const ws_part *files = &a->dataset->parts[i].files;
        ws_audit_count *tally = &audit->parts[i];
        audit->total.clamped += tally->clamped = files->labels->outlines.clamped;
        for (int role = WS_MASK_CROP; tally->masks > 0 && role <= WS_MASK_WEED; role++)
            if (tally->pixels[role] == 0)
                WS_TRY(ws_audit_say(audit, &audit->notes, err, "%s: no pixel is labelled as %s", files->role,
                                    ws_role_word(role)));
    }
    return WS_OK;
}

static ws_status find_leaks(auditor *a, ws_pool *pool, ws_error *err)
{
    const ws_dataset *dataset = a->dataset;
    const size_t count = (size_t)dataset->count;
    int *sides = WS_TRY_ALLOC(ws_region_alloc(&a->memory, count, sizeof *sides), err);
    ws_twins *twins = WS_TRY_ALLOC(ws_region_alloc(&a->memory, count, sizeof *twins), err);
    ws_leak *leaks = a->audit->leaks =
        WS_TRY_ALLOC(ws_region_alloc(&a->audit->memory, count, sizeof *leaks), err);
    for (int i = 0; i < dataset->count; i++)
        sides[i] = part_of(dataset, &dataset->items[i]);
    WS_TRY(ws_twins_find(a->landmarks, sides, dataset->count, WS_OVERLAP_SHARE, pool, twins, err));
    for (int i = 0; i < dataset->count; i++) {
        for (const struct ws_twin *twin = twins[i].items; twin < twins[i].items + twins[i].count; twin++) {
            const int later = ws_max(i, twin->image);
            if (twin->share > leaks[later].share)
                leaks[later] =
                    (ws_leak){&dataset->items[later], &dataset->items[ws_min(i, twin->image)], twin->share};
        }
    }
    for (int i = 0; i < dataset->count; i++)
        if (leaks[i].item)
            leaks[a->audit->leak_count++] = leaks[i];
    return WS_OK;
}

static ws_status run_audit(auditor *a, const ws_job *job, ws_error *err)
{
    const ws_dataset *dataset = a->dataset;
    ws_audit *audit = a->audit;
    const size_t kinds = (size_t)dataset->kinds.category_count;
    audit->total.species = ws_region_alloc(&audit->memory, (WS_PART_KINDS + 1) * kinds, sizeof(int));
    a->findings = ws_region_alloc(&a->memory, (size_t)dataset->count, sizeof *a->findings);
    if (dataset->part_count > 1)
        a->landmarks = ws_region_alloc(&a->memory, (size_t)dataset->count, sizeof *a->landmarks);
    if (!audit->total.species || !a->findings || (dataset->part_count > 1 && !a->landmarks))
        return WS_FAIL_MEMORY(err);
    for (int i = 0; i < dataset->part_count; i++) {
        audit->parts[i].species = audit->total.species + (size_t)(i + 1) * kinds;
        ws_error problem;
        const char *camera = dataset->parts[i].camera;
        a->has_camera[i] = camera && ws_rgbd_camera_read(camera, &a->cameras[i], &problem) == WS_OK;
        if (camera && !a->has_camera[i])
            WS_TRY(ws_audit_say(audit, &audit->problems, err, "%s", problem.message));
    }
    WS_TRY(ws_audit_pairs(dataset, audit, err));
    WS_TRY(ws_contact_sheet_begin(dataset, &audit->contact_sheet, err));
    WS_TRY(ws_job_run(job, "images read", dataset->count, study_item, a, err));
    WS_TRY(gather(a, err));
    return a->landmarks ? find_leaks(a, job->pool, err) : WS_OK;
}

ws_status ws_dataset_audit(const ws_dataset *dataset, const ws_job *job, ws_audit *audit, ws_error *err)
{
    *audit = (ws_audit){0};
    auditor a = {.dataset = dataset, .audit = audit};
    const ws_status status = run_audit(&a, job, err);
    for (int i = 0; a.findings && i < dataset->count * CHECKS; i++)
        free(a.findings[i / CHECKS].problems[i % CHECKS]);
    ws_region_free(&a.memory);
    return status;
}

void ws_audit_free(ws_audit *audit)
{
    ws_image_free(&audit->contact_sheet);
    ws_region_free(&audit->memory);
    *audit = (ws_audit){0};
}
