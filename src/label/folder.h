/* The folder that is being labelled: its pictures, and where their labels and drafts go. */
#ifndef WS_LABEL_FOLDER_H
#define WS_LABEL_FOLDER_H

#include <jansson.h>

#include "base/names.h"
#include "base/path.h"
#include "data/formats/part.h"

#define WS_CONVERT_FIRST "label a copy that 'weedsight dataset convert' has made"

/* Never changes once it is open. */
typedef struct ws_label_folder {
    const char *root;   /* resolved: nothing outside it is read or written */
    ws_part part;       /* a picture is an index into its examples */
    const char **names; /* that the page knows them by: the stems, as printable, composed UTF-8 */
    ws_names index_by_name;
    int lock;
} ws_label_folder;

/* `dir` is a folder of pictures, or a data set of our own layout, or a part of one. Writes nothing, and keeps
 * other processes from labelling it. The caller frees `folder`, on failure too. */
ws_status ws_label_folder_open(const char *dir, ws_label_folder *folder, ws_error *err);
void ws_label_folder_free(ws_label_folder *folder);

/* The picture's index, or -1. `name` may be NULL. */
int ws_label_folder_find(const ws_label_folder *folder, const char *name);

/* Refuses a path that exists and leads out of the folder through a link. */
ws_status ws_label_folder_holds(const ws_label_folder *folder, const char *path, ws_error *err);
/* As ws_image_read. */
ws_status ws_label_folder_read(const ws_label_folder *folder, int picture, int short_side, ws_image *image,
                               ws_error *err);

ws_path ws_label_mask_path(const ws_label_folder *folder, int picture);
ws_path ws_label_draft_path(const ws_label_folder *folder, int picture);
/* A file in labelling/, which holds all that is not a label. */
ws_path ws_label_work_path(const ws_label_folder *folder, const char *name);

#endif
