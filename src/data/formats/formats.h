/* What the readers and writers of the label formats share. */
#ifndef WS_DATA_FORMATS_FORMATS_H
#define WS_DATA_FORMATS_FORMATS_H

#include "base/path.h"
#include "data/formats/part.h"

#define WS_MAX_LABEL_FILE_BYTES ((size_t)1000 << 20)

/* Reads without settling. An image whose size the file does not give has a size of 0. */
ws_status ws_coco_parse(const char *path, ws_annotations *annotations, ws_error *err);

/* What holds for all of a part's label files. */
typedef struct ws_label_reader {
    ws_annotations *annotations;
    bool names_known;    /* YOLO: whether a file lists the classes */
    int keypoint_values; /* YOLO: as in ws_yolo_file */
} ws_label_reader;

/* A format with one file to an image. */
typedef struct ws_sidecar_format {
    const char *name, *extension;
    const char *mark;       /* near the start of each file; NULL for lines of numbers */
    const char *folders[3]; /* where the files may lie instead of the images' folder; ends with NULL */
    bool absent_is_empty;   /* whether an image without a file is bare soil, and not unlabelled */
    /* Adds the categories that the files only refer to. */
    ws_status (*begin)(const ws_part *part, const char *label_folder, ws_label_reader *reader, ws_error *err);
    /* Adds the plants. `image` has its upright size, which a file that states another replaces. */
    ws_status (*read)(const ws_label_reader *reader, const char *path, ws_annotated_image *image,
                      ws_error *err);
} ws_sidecar_format;

/* A `begin` for formats that name classes as they go. It takes those of classes.csv, so that every part has
 * the same ones in the same order. */
ws_status ws_begin_with_classes(const ws_part *part, const char *label_folder, ws_label_reader *reader,
                                ws_error *err);

extern const ws_sidecar_format ws_yolo_format, ws_voc_format, ws_labelme_format;

/* Where a part's plants are. Both fields are empty if it has none. */
typedef struct ws_label_source {
    const ws_sidecar_format *format; /* NULL for COCO */
    ws_path path;                    /* the COCO file, or the folder of the first image's file */
    const char *folder;              /* one of format->folders, or NULL for the images' own */
} ws_label_source;

ws_label_source ws_label_source_of(const ws_part *part);
/* Where the file with an image's plants would be. */
ws_path ws_label_folder_of(const ws_label_source *source, const char *image);
/* The file with an image's plants, or "" if there is none. */
ws_path ws_label_file(const ws_label_source *source, const ws_example *example);

/* Label files that have no picture. */
typedef struct ws_strays {
    int count;
    ws_path first;
} ws_strays;

/* For a source with a format. */
ws_status ws_strays_find(const ws_part *part, const ws_label_source *source, ws_strays *strays,
                         ws_error *err);
/* For strays beside a picture that is `bare` of labels, and may well be theirs. */
ws_status ws_strays_refuse(const ws_strays *strays, const ws_example *bare, ws_error *err);
/* For a part in which no labels were found: fails if it holds some under a name that is not read. */
ws_status ws_refuse_unread_labels(const ws_part *part, ws_error *err);

/* The folder called `name` that goes with an image: for a/images/train/1.jpg it is a/NAME/train, and for
 * a/1.jpg it is a/NAME. */
ws_path ws_folder_beside(const char *image, const char *name);
/* The part's folder of masks, or "". */
ws_path ws_mask_folder(const ws_part *part);

/* Finds a part's folders and lists its images. */
ws_status ws_part_locate(const char *data, ws_part_kind kind, ws_part *part, ws_error *err);

/* What a YOLO data.yaml says. Start with {0}. */
typedef struct ws_yolo_file {
    const char *path; /* NULL if the folder has none */
    const char *base; /* its "path", or NULL */
    struct ws_texts {
        const char **items;
        int count;
    } parts[WS_PART_KINDS], names;
    int keypoint_values; /* after each box: "kpt_shape" multiplied out */
    ws_region memory;
} ws_yolo_file;

static inline void ws_yolo_file_free(ws_yolo_file *file)
{
    ws_region_free(&file->memory);
}

bool ws_is_yaml_file(const char *path);
/* `data` is the file, or a folder that may hold one under a usual name. */
ws_status ws_yolo_file_read(const char *data, ws_yolo_file *file, ws_error *err);

/* The classes of CVAT's labelmap.txt, if the part has one, as categories with their colour's code as `id`. */
ws_status ws_labelmap_read(const ws_part *part, ws_annotations *classes, ws_error *err);

/* What to do about labels that have another size than their image. */
const char *ws_size_remedy(int label_width, int label_height, int width, int height);

#endif
