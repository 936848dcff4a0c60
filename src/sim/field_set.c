/* Writing generated fields as a data set. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/num.h"
#include "base/path.h"
#include "base/random.h"
#include "base/tasks.h"
#include "data/formats/annotations.h"
#include "data/formats/weights.h"
#include "image/codec.h"
#include "image/listing.h"
#include "sim/field.h"

enum { JPEG_QUALITY = 92 };
/* In shorter sides. A part has one lens, so pictures differ in scale by the camera's height: 600 to 1000 mm.
 */
#define FOCAL_LENGTH 1.9F
/* Less of a plant than this, at an edge or under a leaf, is in the mask but gets no annotation. */
#define SMALLEST_PLANT_MM2 10.0F

typedef struct part_job {
    const ws_field_set *set;
    const char *part;
    ws_path folder;
    uint64_t first_stream;
    ws_annotations labels;
    ws_region *regions; /* one for each worker, which holds the plants of its images */
} part_job;

/* `spare` is a blank byte for each pixel, and is left blank. */
static ws_status annotate_plant(const ws_field_scene *scene, int index, uint8_t *spare, ws_annotation *plant,
                                ws_region *memory, ws_error *err)
{
    const ws_field_plant *p = &scene->plants[index];
    const int width = scene->view.width, height = scene->view.height;
    *plant = (ws_annotation){
        .category = (int)p->species,
        .has_stem = p->stem_x >= 0 && p->stem_x < (float)width && p->stem_y >= 0 && p->stem_y < (float)height,
        .stem_x = round(100.0 * p->stem_x) / 100,
        .stem_y = round(100.0 * p->stem_y) / 100,
        .has_grams = p->species != WS_FIELD_CROP && !p->cut, /* no picture tells what lies outside it */
        .grams = round(10000.0 * p->grams) / 10000,
        .has_covered = true,
        .covered = ceil(1000.0 * p->covered) / 1000, /* so that 0 means that nothing covers it */
        .extra = p->cut ? "{\"truncated\": true}" : NULL};
    const size_t first = (size_t)p->top * (size_t)width, end = (size_t)p->bottom * (size_t)width;
    for (size_t i = first; i < end; i++)
        spare[i] = scene->owners[i] == index;
    const ws_status status = ws_annotation_from_pixels(plant, spare, width, height, 1, memory, err);
    memset(spare + first, 0, end - first);
    return status;
}

static ws_status annotate(const ws_field_scene *scene, ws_annotated_image *image, ws_region *memory,
                          ws_error *err)
{
    const float pixel_mm2 = scene->view.mm_per_pixel * scene->view.mm_per_pixel;
    image->plants = ws_region_alloc(memory, (size_t)scene->plant_count, sizeof *image->plants);
    uint8_t *spare = calloc((size_t)image->width, (size_t)image->height);
    ws_status status = image->plants && spare ? WS_OK : WS_FAIL_MEMORY(err);
    for (int i = 0; status == WS_OK && i < scene->plant_count; i++)
        if ((float)scene->plants[i].pixels * pixel_mm2 >= SMALLEST_PLANT_MM2)
            status = annotate_plant(scene, i, spare, &image->plants[image->count++], memory, err);
    free(spare);
    return status;
}

static ws_status write_task(void *context, int index, int worker, ws_error *err)
{
    part_job *job = context;
    ws_annotated_image *image = &job->labels.images[index];
    const char *folder = job->folder.text;
    const uint64_t seed = ws_random_stream(job->set->seed, job->first_stream + (uint64_t)index).state;
    const ws_field_view view = ws_field_typical_view(seed, image->width, image->height);
    const float camera_height_mm = FOCAL_LENGTH * (float)ws_min(view.width, view.height) * view.mm_per_pixel;
    WS_SCOPED(ws_field_scene_free) ws_field_scene scene = {0};
    WS_TRY(ws_field_render(&view, camera_height_mm, &scene, err));
    WS_SCOPED(ws_depth_free) ws_depth depth = {0};
    WS_TRY(ws_field_sense_depth(&scene, &depth, err));
    /* The picture goes last, so that an interrupted run leaves none without its mask and depth. */
    WS_TRY(ws_mask_write(ws_path_of("%s/masks/%s.png", folder, image->stem).text, scene.mask.pixels,
                         view.width, view.height, err));
    WS_TRY(ws_depth_write(ws_path_of("%s/depth/%s.png", folder, image->stem).text, &depth, err));
    const ws_rgbd_camera camera = ws_field_camera(&scene);
    if (index == 0)
        WS_TRY(ws_rgbd_camera_write(ws_path_join(folder, "camera.json").text, &camera, err));
    WS_TRY(
        ws_jpeg_write(ws_path_join(folder, image->file_name).text, &scene.picture.frame, JPEG_QUALITY, err));
    return annotate(&scene, image, &job->regions[worker], err);
}

static ws_status write_labels(part_job *job, ws_error *err)
{
    ws_annotations *labels = &job->labels;
    size_t plants = 0;
    for (int i = 0; i < labels->image_count; i++)
        plants += (size_t)labels->images[i].count;
    ws_weight_row *rows = WS_TRY_ALLOC(ws_region_alloc(&labels->memory, plants, sizeof *rows), err);
    int count = 0;
    int64_t id = 0;
    for (const ws_annotated_image *image = labels->images; image < labels->images + labels->image_count;
         image++)
        for (ws_annotation *plant = image->plants; plant < image->plants + image->count; plant++) {
            plant->id = ++id;
            if (plant->has_grams)
                rows[count++] = (ws_weight_row){.image = ws_path_name(image->file_name),
                                                .species = labels->categories[plant->category].name,
                                                .annotation = id,
                                                .grams = plant->grams};
        }
    WS_TRY(ws_coco_write(ws_path_join(job->folder.text, "annotations.json").text, labels, err));
    return ws_weights_write(ws_path_join(job->folder.text, "weights.csv").text, rows, count, err);
}

static ws_path image_name(const char *part, long index)
{
    return ws_path_of("synthetic-%s-%04ld.jpg", part, index);
}

/* The part's labels are written anew, which would lose those of any picture that is not. */
static ws_status check_part_is_free(const char *folder, const char *part, int images, ws_error *err)
{
    const ws_path pictures = ws_path_of("%s/%s/images", folder, part);
    if (images <= 0 || !ws_is_folder(pictures.text))
        return WS_OK;
    WS_SCOPED(ws_listing_free) ws_listing listing = {0};
    WS_TRY(ws_listing_read(pictures.text, WS_MEDIA_IMAGE, &listing, err));
    for (int i = 0; i < listing.count; i++) {
        const char *name = ws_path_name(listing.paths[i]);
        const long index = strtol(name + strcspn(name, "0123456789"), NULL, 10);
        if (index >= images || strcmp(name, image_name(part, index).text) != 0)
            return WS_FAIL(err, WS_ERR_IO, "%s would lose its labels; choose another folder",
                           listing.paths[i]);
    }
    return WS_OK;
}

static ws_status begin_part(part_job *job, int images, ws_error *err)
{
    static const char *const folders[] = {"images", "masks", "depth"};
    for (int i = 0; i < WS_COUNT(folders); i++)
        WS_TRY(ws_make_folder(ws_path_join(job->folder.text, folders[i]).text, err));
    job->labels.extra = "{\"info\": {\"description\": \"Synthetic plants from weedsight generate\"}}";
    for (int i = 0, index = 0; i < WS_FIELD_SPECIES; i++)
        WS_TRY(ws_annotations_add_category(&job->labels, ws_field_species_name((ws_field_species)i),
                                           i == WS_FIELD_CROP ? WS_MASK_CROP : WS_MASK_WEED, &index, err));
    for (int i = 0; i < images; i++) {
        ws_annotated_image *image = NULL;
        WS_TRY(ws_annotations_add_image(&job->labels,
                                        ws_path_join("images", image_name(job->part, i).text).text,
                                        job->set->width, job->set->height, &image, err));
    }
    return WS_OK;
}

static ws_status write_part(const char *folder, part_job job, int images, ws_pool *pool, ws_error *err)
{
    if (images <= 0)
        return WS_OK;
    ws_region regions[WS_MAX_THREADS] = {0};
    job.regions = regions;
    job.folder = ws_path_join(folder, job.part);
    ws_status status = begin_part(&job, images, err);
    if (status == WS_OK)
        status = ws_tasks_run(pool, images, write_task, &job, err);
    if (status == WS_OK)
        status = write_labels(&job, err);
    ws_annotations_free(&job.labels);
    for (int i = 0; i < WS_MAX_THREADS; i++)
        ws_region_free(&regions[i]);
    return status;
}

ws_status ws_field_write_set(const char *folder, const ws_field_set *set, ws_pool *pool, ws_error *err)
{
    WS_TRY(ws_size_check(set->width, set->height, err));
    WS_TRY(check_part_is_free(folder, "train", set->train_images, err));
    WS_TRY(check_part_is_free(folder, "val", set->val_images, err));
    WS_TRY(write_part(folder, (part_job){.set = set, .part = "train"}, set->train_images, pool, err));
    return write_part(folder, (part_job){.set = set, .part = "val", .first_stream = (uint64_t)1 << 32},
                      set->val_images, pool, err);
}
