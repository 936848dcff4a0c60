/* The images and videos in a folder. */
#ifndef WS_IMAGE_LISTING_H
#define WS_IMAGE_LISTING_H

#include <stdbool.h>

#include "base/error.h"

typedef enum ws_media { WS_MEDIA_OTHER = 0, WS_MEDIA_IMAGE = 1, WS_MEDIA_VIDEO = 2 } ws_media;

/* By the extension, in either case. */
ws_media ws_media_of_name(const char *path);
/* By the first bytes of a regular file, or else by its name. A pipe, and "-", is a video. */
ws_media ws_media_of_file(const char *path);

/* As strcmp, but numbers go by their value: 2 before 10. */
int ws_natural_order(const char *first, const char *second);

typedef struct ws_listing {
    char **paths; /* FOLDER/NAME */
    int count;
} ws_listing;

/* The files whose names are of the `kinds` (ws_media values, or-ed), in natural order. Hidden
 * files and subfolders are left out. The caller frees `listing` after success. */
ws_status ws_listing_read(const char *folder, int kinds, ws_listing *listing, ws_error *err);
void ws_listing_free(ws_listing *listing);
/* Whether it would list any, without the cost of listing them all. */
bool ws_folder_holds(const char *folder, int kinds);

#endif
