#include "geo/gdal/library.h"

ws_status ws_gdal_load(ws_error *err)
{
    return WS_FAIL(err, WS_ERR_UNSUPPORTED, "the field build reads no mosaics; use the full build");
}
