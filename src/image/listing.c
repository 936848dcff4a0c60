#include "image/listing.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/file.h"
#include "base/path.h"
#include "image/formats.h"

static const char *const image_extensions[] = {"jpg",  "jpeg", "jpe", "jfif", "png", "bmp", "tif",
                                               "tiff", "webp", "gif", "ppm",  "pgm", "pnm", "jp2",
                                               "heic", "heif", "hif", "avif", NULL};
static const char *const video_extensions[] = {"mp4",  "m4v",  "mov",   "mkv",  "webm", "avi", "mpg", "mpeg",
                                               "ts",   "mts",  "m2ts",  "wmv",  "flv",  "3gp", "ogv", "h264",
                                               "h265", "hevc", "mjpeg", "mjpg", "y4m",  NULL};

static bool has_extension(const char *path, const char *const *extensions)
{
    const char *dot = strrchr(path, '.');
    for (; dot && *extensions; extensions++)
        if (strcasecmp(dot + 1, *extensions) == 0)
            return true;
    return false;
}

ws_media ws_media_of_name(const char *path)
{
    if (has_extension(path, image_extensions))
        return WS_MEDIA_IMAGE;
    return has_extension(path, video_extensions) ? WS_MEDIA_VIDEO : WS_MEDIA_OTHER;
}

ws_media ws_media_of_file(const char *path)
{
    /* Motion JPEG starts as one JPEG does. */
    static const char *const motion_jpeg[] = {"mjpeg", "mjpg", NULL};
    if (ws_is_stream(path) || has_extension(path, motion_jpeg))
        return WS_MEDIA_VIDEO;
    const ws_file_type type = ws_type_of_file(path);
    if (type == WS_TYPE_UNKNOWN)
        return ws_media_of_name(path);
    return type == WS_TYPE_Y4M || type == WS_TYPE_OTHER_VIDEO ? WS_MEDIA_VIDEO : WS_MEDIA_IMAGE;
}

/* Compares the numbers that start at *a and *b, of any length, and moves past them. */
static int compare_numbers(const char **a, const char **b)
{
    const char *digits_a = *a + strspn(*a, "0"), *digits_b = *b + strspn(*b, "0");
    const size_t length_a = strspn(digits_a, "0123456789"), length_b = strspn(digits_b, "0123456789");
    *a = digits_a + length_a;
    *b = digits_b + length_b;
    if (length_a != length_b)
        return length_a < length_b ? -1 : 1;
    return memcmp(digits_a, digits_b, length_a);
}

/* Not strverscmp, which takes leading zeros for a fraction and so puts 010 before 9. */
int ws_natural_order(const char *first, const char *second)
{
    const char *a = first, *b = second;
    while (*a || *b) {
        const bool numbers = isdigit((unsigned char)*a) && isdigit((unsigned char)*b);
        const int order = numbers ? compare_numbers(&a, &b) : (unsigned char)*a++ - (unsigned char)*b++;
        if (order != 0)
            return order;
    }
    return strcmp(first, second);
}

static int natural_order(const struct dirent **first, const struct dirent **second)
{
    return ws_natural_order((*first)->d_name, (*second)->d_name);
}

static bool is_wanted(const struct dirent *entry, int kinds)
{
    return entry->d_name[0] != '.' && ((int)ws_media_of_name(entry->d_name) & kinds);
}

bool ws_folder_holds(const char *folder, int kinds)
{
    DIR *entries = opendir(folder);
    bool found = false;
    for (const struct dirent *entry; entries && !found && (entry = readdir(entries));)
        found = is_wanted(entry, kinds) && entry->d_type != DT_DIR;
    if (entries)
        closedir(entries);
    return found;
}

/* False if memory has run out. A broken link stays in, to be named when it is read. */
static bool add_entry(ws_listing *listing, const char *folder, const struct dirent *entry, int kinds)
{
    if (!is_wanted(entry, kinds))
        return true;
    const ws_path path = ws_path_join(folder, entry->d_name);
    if (entry->d_type != DT_REG && (ws_is_folder(path.text) || ws_is_stream(path.text)))
        return true;
    return (listing->paths[listing->count++] = strdup(path.text)) != NULL;
}

ws_status ws_listing_read(const char *folder, int kinds, ws_listing *listing, ws_error *err)
{
    *listing = (ws_listing){0};
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, NULL, natural_order);
    if (count < 0)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot read the folder: %s", folder, strerror(errno));
    listing->paths = calloc((size_t)count + 1, sizeof *listing->paths);
    bool complete = listing->paths != NULL;
    for (int i = 0; i < count; i++) {
        complete = complete && add_entry(listing, folder, entries[i], kinds);
        free(entries[i]);
    }
    free(entries);
    if (complete)
        return WS_OK;
    ws_listing_free(listing);
    return WS_FAIL_MEMORY(err);
}

void ws_listing_free(ws_listing *listing)
{
    for (int i = 0; listing->paths && i < listing->count; i++)
        free(listing->paths[i]);
    free(listing->paths);
    *listing = (ws_listing){0};
}
