#include "geo/ground/georeference.h"

#include <math.h>

#include "base/num.h"
#include "base/thread.h"
#include "geo/gdal/library.h"

enum { WGS84_CODE = 4326, POINTS_AT_ONCE = 256 };
static const double equator_radius_m = 6378137, eccentricity_squared = 0.00669437999014;
static const double furthest_latitude = 85;

#define EXPORT_AGAIN "export the orthomosaic as a GeoTIFF with a coordinate system, such as UTM"

ws_status ws_geo_transform(void *transformation, ws_geo_point *points, int count, ws_error *err)
{
    for (int first = 0; first < count; first += POINTS_AT_ONCE) {
        double x[POINTS_AT_ONCE], y[POINTS_AT_ONCE];
        const int some = ws_min(count - first, POINTS_AT_ONCE);
        for (int i = 0; i < some; i++)
            x[i] = points[first + i].x, y[i] = points[first + i].y;
        const bool converted = ws_gdal.OCTTransform(transformation, some, x, y, NULL);
        for (int i = 0; i < some; i++) {
            ws_geo_point *point = &points[first + i];
            if (!converted || !isfinite(x[i]) || !isfinite(y[i]))
                return WS_FAIL(
                    err, WS_ERR_FORMAT,
                    "the place %.9g, %.9g lies outside its coordinate system; check the system that "
                    "the file names",
                    point->x, point->y);
            *point = (ws_geo_point){x[i], y[i]};
        }
    }
    return WS_OK;
}

ws_status ws_pixels_to_degrees(ws_georeference *where, ws_geo_point *points, int count, ws_error *err)
{
    for (int i = 0; i < count; i++)
        points[i] = ws_geo_apply(&where->pixels_to_system, points[i].x, points[i].y);
    WS_LOCKED(&where->lock);
    WS_TRY(ws_geo_transform(where->to_degrees, points, count, err));
    for (int i = 0; i < count; i++)
        points[i].x -= 360 * round((points[i].x - where->middle.x) / 360);
    return WS_OK;
}

ws_status ws_degrees_to_system(ws_georeference *where, ws_geo_point *points, int count, ws_error *err)
{
    WS_LOCKED(&where->lock);
    return ws_geo_transform(where->from_degrees, points, count, err);
}

ws_status ws_degrees_within(ws_georeference *where, ws_pixel_box box, ws_geo_affine *map, ws_error *err)
{
    const double x = box.left + box.width / 2.0, y = box.top + box.height / 2.0;
    ws_geo_point at[] = {{x, y}, {x + box.width / 2.0, y}, {x, y + box.height / 2.0}};
    WS_TRY(ws_pixels_to_degrees(where, at, WS_COUNT(at), err));
    *map = (ws_geo_affine){at[0],
                           {2 * (at[1].x - at[0].x) / box.width, 2 * (at[1].y - at[0].y) / box.width},
                           {2 * (at[2].x - at[0].x) / box.height, 2 * (at[2].y - at[0].y) / box.height}};
    map->origin = ws_geo_apply(map, -x, -y);
    return WS_OK;
}

static ws_geo_point metres_a_degree(double latitude)
{
    const double angle = latitude * M_PI / 180;
    const double flattened = 1 - eccentricity_squared * sin(angle) * sin(angle);
    const double along = equator_radius_m / sqrt(flattened) * M_PI / 180;
    return (ws_geo_point){along * cos(angle), along * (1 - eccentricity_squared) / flattened};
}

static ws_status read_placement(void *dataset, ws_georeference *where, ws_error *err)
{
    double t[6];
    const bool placed = ws_gdal.GDALGetGeoTransform(dataset, t) == 0;
    const double area = t[1] * t[5] - t[2] * t[4];
    if (!placed || !isnormal(area) || !isfinite(t[0] + t[3]))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "has no georeference, so it cannot become a map; " EXPORT_AGAIN
                       ", or use 'weedsight segment' for a plain photo");
    where->pixels_to_system = (ws_geo_affine){{t[0], t[3]}, {t[1], t[4]}, {t[2], t[5]}};
    ws_geo_affine *back = &where->system_to_pixels;
    *back = (ws_geo_affine){{0, 0}, {t[5] / area, -t[4] / area}, {-t[2] / area, t[1] / area}};
    back->origin = ws_geo_apply(back, -t[0], -t[3]);
    return WS_OK;
}

static ws_status read_system(void *dataset, ws_georeference *where, ws_error *err)
{
    where->system = ws_gdal.GDALGetSpatialRef(dataset);
    if (!where->system || ws_gdal.OSRIsLocal(where->system))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "its georeference names no coordinate system on the earth; " EXPORT_AGAIN);
    where->wgs84 = ws_gdal.OSRNewSpatialReference(NULL);
    if (ws_gdal.OSRImportFromEPSG(where->wgs84, WGS84_CODE) == 0) {
        ws_gdal.OSRSetAxisMappingStrategy(where->wgs84, WS_GDAL_LONGITUDE_FIRST);
        where->to_degrees = ws_gdal.OCTNewCoordinateTransformation(where->system, where->wgs84);
        where->from_degrees = ws_gdal.OCTNewCoordinateTransformation(where->wgs84, where->system);
    }
    if (!where->to_degrees || !where->from_degrees)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "its coordinate system cannot be converted to WGS 84 (%.300s); " EXPORT_AGAIN,
                       ws_gdal.CPLGetLastErrorMsg());
    return WS_OK;
}

ws_status ws_georeference_read(void *dataset, int width, int height, ws_georeference *where, ws_error *err)
{
    *where = (ws_georeference){.lock = PTHREAD_MUTEX_INITIALIZER};
    WS_TRY(read_placement(dataset, where, err));
    WS_TRY(read_system(dataset, where, err));
    ws_geo_point middle = {width / 2.0, height / 2.0};
    WS_TRY(ws_pixels_to_degrees(where, &middle, 1, err));
    if (fabs(middle.y) > furthest_latitude)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "lies at latitude %g, beyond the limit of %g degrees; check its coordinate system",
                       middle.y, furthest_latitude);
    where->middle = middle;
    const ws_geo_point metres = where->metres_a_degree = metres_a_degree(middle.y);
    ws_geo_affine map;
    WS_TRY(ws_degrees_within(where, (ws_pixel_box){0, 0, width, height}, &map, err));
    where->mm_across = 1000 * hypot(metres.x * map.across.x, metres.y * map.across.y);
    where->mm_down = 1000 * hypot(metres.x * map.down.x, metres.y * map.down.y);
    return WS_OK;
}

void ws_georeference_free(ws_georeference *where)
{
    if (where->to_degrees)
        ws_gdal.OCTDestroyCoordinateTransformation(where->to_degrees);
    if (where->from_degrees)
        ws_gdal.OCTDestroyCoordinateTransformation(where->from_degrees);
    if (where->wgs84)
        ws_gdal.OSRRelease(where->wgs84);
    *where = (ws_georeference){0};
}
