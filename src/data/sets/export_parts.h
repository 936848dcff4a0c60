/* What the writers of the formats share. */
#ifndef WS_DATA_SETS_EXPORT_PARTS_H
#define WS_DATA_SETS_EXPORT_PARTS_H

#include "base/file.h"
#include "base/path.h"
#include "data/sets/export.h"

/* In a mask that tells species apart, they have the values from here on. */
enum { WS_FIRST_SPECIES = WS_MASK_CLASSES + 1, WS_MASK_SPECIES = WS_MASK_UNLABELLED - WS_FIRST_SPECIES };

/* One folder that is being written. plants.images[i] is of items[i], under the name that it gets. */
typedef struct ws_output_part {
    const ws_export_options *options;
    const ws_job *job;
    const char *name;
    ws_path folder;
    const ws_item **items;
    ws_annotations plants;
    ws_classes *classes; /* what a reader will need to be told, for the whole set */
} ws_output_part;

/* Each writes a part's label files. */
typedef ws_status ws_label_writer(ws_output_part *part, ws_error *err);
ws_label_writer ws_write_our_masks, ws_write_coded_masks, ws_write_cvat, ws_write_yolo, ws_write_voc,
    ws_write_labelme;

/* Without `with_plants`, the format has none for a row to name. */
ws_status ws_write_part_weights(ws_output_part *part, bool with_plants, ws_error *err);
/* The images, their depth and camera.json. */
ws_status ws_copy_part_files(const ws_output_part *part, ws_error *err);

ws_status ws_write_yolo_file(const char *folder, const ws_annotations *kinds, bool stems,
                             const int images[WS_SIDES], ws_error *err);
/* Writes ImageSets/KIND/PART.txt, as VOC and CVAT have it. */
ws_status ws_write_image_set(const ws_output_part *part, const char *kind, ws_error *err);

/* Adds the categories of the plants that ws_plants_from_mask finds in a part's masks. */
ws_status ws_add_mask_categories(const ws_part *part, ws_annotations *annotations, ws_error *err);
/* Gives the plants of `image`, whose size is set, the outlines that they lack from an item's mask, and makes
 * each connected region that is left a new one. */
ws_status ws_plants_from_mask(const ws_item *item, ws_annotations *annotations, ws_annotated_image *image,
                              ws_error *err);
/* Whether the outlines of `image` say something else than the item's mask, as after that was corrected. */
ws_status ws_mask_differs(const ws_item *item, const ws_annotations *annotations,
                          const ws_annotated_image *image, bool *differs, ws_error *err);

#endif
