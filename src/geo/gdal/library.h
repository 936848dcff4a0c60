/* GDAL's functions, loaded when the first mosaic needs them. They are declared here because the package of
 * GDAL's headers brings in sixty others, and its C interface does not change within version 3. */
#ifndef WS_GEO_GDAL_LIBRARY_H
#define WS_GEO_GDAL_LIBRARY_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

typedef const char *const *ws_gdal_words; /* ends with NULL */

/* The handles are all `void *`, as GDAL's own are. A result that is a status is 0 for success. */
/* clang-format off */
#define WS_GDAL_FUNCTIONS(X) \
    X(void, CPLErrorReset, (void)) \
    X(const char *, CPLGetLastErrorMsg, (void)) \
    X(int, CPLGetLastErrorType, (void)) \
    X(void, CPLQuietErrorHandler, (int, int, const char *)) \
    X(void, CPLSetConfigOption, (const char *, const char *)) \
    X(void *, CPLSetErrorHandler, (void (*)(int, int, const char *))) \
    X(void, GDALAllRegister, (void)) \
    X(void, GDALClose, (void *)) \
    X(void *, GDALCreate, (void *, const char *, int, int, int, int, ws_gdal_words)) \
    X(void *, GDALCreateColorTable, (int)) \
    X(int, GDALDatasetCommitTransaction, (void *)) \
    X(void *, GDALDatasetCreateLayer, (void *, const char *, void *, int, ws_gdal_words)) \
    X(void *, GDALDatasetGetLayer, (void *, int)) \
    X(int, GDALDatasetGetLayerCount, (void *)) \
    X(int, GDALDatasetRasterIO, (void *, int, int, int, int, int, void *, int, int, int, int, const int *, int, int, int)) \
    X(int, GDALDatasetStartTransaction, (void *, int)) \
    X(void, GDALDestroyColorTable, (void *)) \
    X(void, GDALGetBlockSize, (void *, int *, int *)) \
    X(const char *, GDALGetDescription, (void *)) \
    X(void *, GDALGetDriverByName, (const char *)) \
    X(int, GDALGetGeoTransform, (void *, double *)) \
    X(void *, GDALGetMaskBand, (void *)) \
    X(int, GDALGetMaskFlags, (void *)) \
    X(const char *, GDALGetMetadataItem, (void *, const char *, const char *)) \
    X(void *, GDALGetRasterBand, (void *, int)) \
    X(int, GDALGetRasterBandXSize, (void *)) \
    X(int, GDALGetRasterBandYSize, (void *)) \
    X(int, GDALGetRasterColorInterpretation, (void *)) \
    X(int, GDALGetRasterCount, (void *)) \
    X(int, GDALGetRasterDataType, (void *)) \
    X(double, GDALGetRasterNoDataValue, (void *, int *)) \
    X(void *, GDALGetSpatialRef, (void *)) \
    X(void *, GDALOpenEx, (const char *, unsigned, ws_gdal_words, ws_gdal_words, ws_gdal_words)) \
    X(int, GDALRasterIO, (void *, int, int, int, int, int, void *, int, int, int, int, int)) \
    X(void, GDALSetCacheMax64, (int64_t)) \
    X(void, GDALSetColorEntry, (void *, int, const short *)) \
    X(int, GDALSetGeoTransform, (void *, const double *)) \
    X(int, GDALSetRasterColorTable, (void *, void *)) \
    X(int, GDALSetRasterNoDataValue, (void *, double)) \
    X(int, GDALSetSpatialRef, (void *, void *)) \
    X(void, VSIFree, (void *)) \
    X(void *, VSIGetMemFileBuffer, (const char *, uint64_t *, int)) \
    X(void, OCTDestroyCoordinateTransformation, (void *)) \
    X(void *, OCTNewCoordinateTransformation, (void *, void *)) \
    X(int, OCTTransform, (void *, int, double *, double *, double *)) \
    X(void *, OGR_F_Create, (void *)) \
    X(void, OGR_F_Destroy, (void *)) \
    X(const char *, OGR_F_GetFieldAsString, (void *, int)) \
    X(int, OGR_F_GetFieldCount, (void *)) \
    X(void *, OGR_F_GetFieldDefnRef, (void *, int)) \
    X(void *, OGR_F_GetGeometryRef, (void *)) \
    X(void, OGR_F_SetFieldDouble, (void *, int, double)) \
    X(void, OGR_F_SetFieldString, (void *, int, const char *)) \
    X(int, OGR_F_SetGeometryDirectly, (void *, void *)) \
    X(void *, OGR_Fld_Create, (const char *, int)) \
    X(void, OGR_Fld_Destroy, (void *)) \
    X(const char *, OGR_Fld_GetNameRef, (void *)) \
    X(void, OGR_Fld_SetPrecision, (void *, int)) \
    X(void, OGR_Fld_SetWidth, (void *, int)) \
    X(int, OGR_G_AddGeometryDirectly, (void *, void *)) \
    X(void, OGR_G_AddPoint_2D, (void *, double, double)) \
    X(int, OGR_G_CreateFromWkt, (const char **, void *, void **)) \
    X(void *, OGR_G_CreateGeometry, (int)) \
    X(void, OGR_G_DestroyGeometry, (void *)) \
    X(int, OGR_G_GetGeometryCount, (void *)) \
    X(void *, OGR_G_GetGeometryRef, (void *, int)) \
    X(void *, OGR_G_GetLinearGeometry, (void *, double, char **)) \
    X(int, OGR_G_GetPointCount, (void *)) \
    X(double, OGR_G_GetX, (void *, int)) \
    X(double, OGR_G_GetY, (void *, int)) \
    X(int, OGR_L_CreateFeature, (void *, void *)) \
    X(int, OGR_L_CreateField, (void *, void *, int)) \
    X(int, OGR_L_GetGeomType, (void *)) \
    X(void *, OGR_L_GetLayerDefn, (void *)) \
    X(void *, OGR_L_GetNextFeature, (void *)) \
    X(void *, OGR_L_GetSpatialRef, (void *)) \
    X(int, OSRImportFromEPSG, (void *, int)) \
    X(int, OSRIsGeographic, (void *)) \
    X(int, OSRIsLocal, (void *)) \
    X(void *, OSRNewSpatialReference, (const char *)) \
    X(void, OSRRelease, (void *)) \
    X(void, OSRSetAxisMappingStrategy, (void *, int))
/* clang-format on */

/* GDAL's own numbers for these. */
enum { WS_GDAL_OPEN_RASTER = 0x02, WS_GDAL_OPEN_VECTOR = 0x04, WS_GDAL_OPEN_TELLING_WHY = 0x40 };
enum { WS_GDAL_READ = 0, WS_GDAL_FAILURE = 3, WS_GDAL_LONGITUDE_FIRST = 0, WS_GDAL_RGB_PALETTE = 1 };
enum { WS_GDAL_BYTE = 1, WS_GDAL_FLOAT32 = 6, WS_GDAL_FLOAT64 = 7 };
enum { WS_GDAL_RED = 3, WS_GDAL_ALPHA = 6 }; /* green and blue follow red */
enum { WS_GDAL_MASK_OF_ITS_OWN = 0x02 };
enum { WS_GDAL_POINT = 1, WS_GDAL_POLYGON = 3, WS_GDAL_NO_GEOMETRY = 100, WS_GDAL_RING = 101 };
enum { WS_GDAL_INTEGER = 0, WS_GDAL_REAL = 2, WS_GDAL_STRING = 4 };

/* NOLINTNEXTLINE(bugprone-macro-parentheses): declares `name` */
#define WS_GDAL_POINTER(result, name, parameters) result(*name) parameters;
typedef struct ws_gdal_functions {
    WS_GDAL_FUNCTIONS(WS_GDAL_POINTER)
} ws_gdal_functions;

/* For a thread that has had a successful ws_gdal_load, or that was started after one. */
extern ws_gdal_functions ws_gdal;

ws_status ws_gdal_load(ws_error *err);

/* Why GDAL's last call on this thread failed, without any SQL that its message quotes. */
const char *ws_gdal_cause(void);
/* Fails with "PATH: DOING: " and that. */
#define WS_GDAL_FAIL(err, status, path, doing)                                                               \
    WS_FAIL((err), (status), "%s: %s: %.600s", (path), (doing), ws_gdal_cause())
/* Around calls that write. GDAL's drivers overlook some failed writes, so errno counts as well as `done`. */
void ws_gdal_begin_write(void);
ws_status ws_gdal_end_write(bool done, const char *path, ws_error *err);

/* Opens a file on this computer with one of `drivers`, none of which reaches the network. `wanted` says in
 * words what they read. */
ws_status ws_gdal_open(const char *path, unsigned kind, ws_gdal_words drivers, const char *wanted,
                       void **dataset, ws_error *err);
/* Makes a file of layers, or with a `width` a raster of bytes. */
ws_status ws_gdal_create(const char *path, const char *driver, int width, int height, ws_gdal_words options,
                         void **dataset, ws_error *err);
/* Harmless on NULL, which it leaves. */
void ws_gdal_close(void **dataset);
/* The same for a file that was written: fails if its last bytes could not be. */
ws_status ws_gdal_finish(void **dataset, const char *path, ws_error *err);

#endif
