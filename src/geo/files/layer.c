#include "geo/files/layer.h"

#include <math.h>

ws_status ws_map_layer_create(ws_map_layer *layer, void *dataset, const char *name, void *system,
                              ws_gdal_words options, ws_error *err)
{
    ws_gdal_begin_write();
    layer->handle = ws_gdal.GDALDatasetCreateLayer(
        dataset, name, system, layer->corners == 1 ? WS_GDAL_POINT : WS_GDAL_POLYGON, options);
    bool made = layer->handle != NULL;
    for (const ws_map_layer_field *field = layer->fields; made && field->name; field++) {
        void *definition = ws_gdal.OGR_Fld_Create(field->name, field->type);
        ws_gdal.OGR_Fld_SetWidth(definition, field->width);
        ws_gdal.OGR_Fld_SetPrecision(definition, field->decimals);
        made = ws_gdal.OGR_L_CreateField(layer->handle, definition, 1) == 0;
        ws_gdal.OGR_Fld_Destroy(definition);
    }
    return ws_gdal_end_write(made, layer->path, err);
}

static void *geometry_of(const ws_geo_point *corners, int count)
{
    void *points = ws_gdal.OGR_G_CreateGeometry(count == 1 ? WS_GDAL_POINT : WS_GDAL_RING);
    for (int i = 0; i < count; i++)
        ws_gdal.OGR_G_AddPoint_2D(points, corners[i].x, corners[i].y);
    if (count == 1)
        return points;
    ws_gdal.OGR_G_AddPoint_2D(points, corners->x, corners->y);
    void *polygon = ws_gdal.OGR_G_CreateGeometry(WS_GDAL_POLYGON);
    ws_gdal.OGR_G_AddGeometryDirectly(polygon, points);
    return polygon;
}

ws_status ws_map_layer_add(const ws_map_layer *layer, const ws_geo_point *corners, const double *numbers,
                           const char *const *texts, ws_error *err)
{
    void *feature = ws_gdal.OGR_F_Create(ws_gdal.OGR_L_GetLayerDefn(layer->handle));
    for (int i = 0; layer->fields[i].name; i++)
        if (layer->fields[i].type == WS_GDAL_STRING)
            ws_gdal.OGR_F_SetFieldString(feature, i, *texts++);
        else if (!isnan(numbers[i]))
            ws_gdal.OGR_F_SetFieldDouble(feature, i, numbers[i]);
    ws_gdal.OGR_F_SetGeometryDirectly(feature, geometry_of(corners, layer->corners));
    ws_gdal_begin_write();
    const bool added = ws_gdal.OGR_L_CreateFeature(layer->handle, feature) == 0;
    ws_gdal.OGR_F_Destroy(feature);
    return ws_gdal_end_write(added, layer->path, err);
}
