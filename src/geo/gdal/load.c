#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/num.h"
#include "base/thread.h"
#include "geo/gdal/library.h"

/* The library's number rises with each minor release, and is 28 for GDAL 3.2. */
enum { OLDEST_LIBRARY = 28, NEWEST_LIBRARY = 60 };

#define ENTRY(result, name, parameters) {#name, &ws_gdal.name},
static const struct {
    const char *name;
    void *pointer;
} entries[] = {WS_GDAL_FUNCTIONS(ENTRY)};

/* The library stays for the life of the process. */
static bool find_functions(void)
{
    void *library = NULL;
    for (int number = NEWEST_LIBRARY; !library && number >= OLDEST_LIBRARY; number--) {
        char name[32];
        snprintf(name, sizeof name, "libgdal.so.%d", number);
        library = dlopen(name, RTLD_LAZY);
    }
    void *address = library;
    for (int i = 0; address && i < WS_COUNT(entries); i++) {
        address = dlsym(library, entries[i].name);
        memcpy(entries[i].pointer, &address, sizeof address);
    }
    return address != NULL;
}

ws_status ws_gdal_load(ws_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool loaded;
    WS_LOCKED(&lock);
    if (loaded)
        return WS_OK;
    if (!find_functions())
        return WS_FAIL(
            err, WS_ERR_UNSUPPORTED,
            "mosaics need GDAL 3, which cannot be loaded; install it with 'apt-get install gdal-bin'");
    ws_gdal.CPLSetErrorHandler(ws_gdal.CPLQuietErrorHandler);
    /* Its warnings mean invented pixels. */
    ws_gdal.CPLSetConfigOption("GDAL_ERROR_ON_LIBJPEG_WARNING", "YES");
    /* A file takes its name only when it is whole, so it needs no journal. */
    ws_gdal.CPLSetConfigOption("OGR_SQLITE_JOURNAL", "OFF");
    ws_gdal.CPLSetConfigOption("OGR_SQLITE_SYNCHRONOUS", "OFF");
    ws_gdal.GDALAllRegister();
    loaded = true;
    return WS_OK;
}
