#include "geo/gdal/library.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/path.h"

ws_gdal_functions ws_gdal;

const char *ws_gdal_cause(void)
{
    static const char before[] = ") failed: ";
    const char *message = ws_gdal.CPLGetLastErrorMsg(), *found = strstr(message, before);
    return found ? found + strlen(before) : message;
}

/* GDAL reads a meaning into some names, such as those with a colon, but not after "./". */
static ws_path plain_name(const char *path)
{
    return ws_path_of("%s%s", *path == '/' ? "/." : "./", path);
}

ws_status ws_gdal_open(const char *path, unsigned kind, ws_gdal_words drivers, const char *wanted,
                       void **dataset, ws_error *err)
{
    *dataset = NULL;
    if (access(path, R_OK) != 0)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot open: %s", path, strerror(errno));
    if (!ws_is_file(path))
        return WS_FAIL(err, WS_ERR_IO, "%s: not a regular file; give %s", path, wanted);
    WS_TRY(WS_WITHIN(ws_gdal_load(err), err, "%s", path));
    const char *extension = strrchr(path, '.');
    const bool zipped = extension && strcasecmp(extension, ".zip") == 0;
    ws_gdal.CPLErrorReset();
    *dataset = ws_gdal.GDALOpenEx(ws_path_of("%s%s", zipped ? "/vsizip/" : "", plain_name(path).text).text,
                                  kind | WS_GDAL_OPEN_TELLING_WHY, drivers, NULL, NULL);
    if (!*dataset)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: damaged, or not %s (%.400s)", path, wanted,
                       ws_gdal.CPLGetLastErrorMsg());
    return WS_OK;
}

void ws_gdal_begin_write(void)
{
    ws_gdal.CPLErrorReset();
    errno = 0;
}

ws_status ws_gdal_end_write(bool done, const char *path, ws_error *err)
{
    if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO)
        return WS_FAIL(err, WS_ERR_IO, "%s: cannot write: %s", path, strerror(errno));
    /* On a full disk, GDAL often complains only of the damaged file. */
    return done ? WS_OK : WS_GDAL_FAIL(err, WS_ERR_IO, path, "cannot write; check the disk's free space");
}

ws_status ws_gdal_create(const char *path, const char *driver, int width, int height, ws_gdal_words options,
                         void **dataset, ws_error *err)
{
    ws_gdal_begin_write();
    *dataset = ws_gdal.GDALCreate(ws_gdal.GDALGetDriverByName(driver), plain_name(path).text, width, height,
                                  width > 0, width > 0 ? WS_GDAL_BYTE : 0, options);
    return ws_gdal_end_write(*dataset != NULL, path, err);
}

void ws_gdal_close(void **dataset)
{
    if (*dataset)
        ws_gdal.GDALClose(*dataset);
    *dataset = NULL;
}

ws_status ws_gdal_finish(void **dataset, const char *path, ws_error *err)
{
    ws_gdal_begin_write();
    ws_gdal_close(dataset);
    return ws_gdal_end_write(ws_gdal.CPLGetLastErrorType() < WS_GDAL_FAILURE, path, err);
}
