/* Plots from a GIS's layer or from a spreadsheet. Corners are gathered as the file has them, and then placed
 * in the mosaic. */
#include <ctype.h>
#include <search.h>
#include <string.h>
#include <strings.h>

#include "base/c_locale.h"
#include "base/file.h"
#include "base/num.h"
#include "base/path.h"
#include "geo/gdal/library.h"
#include "geo/ground/plots.h"

enum { PLOT, OUTLINE, X, Y, X_MAX, Y_MAX, CORNER, COLUMNS };
static const ws_sheet_column columns[COLUMNS] = {
    [PLOT] = {"plot plotid plotname plotno plotnumber name id", true},
    [OUTLINE] = {"wkt geometry geom wktgeom", false},
    [X] = {"longitude lon long lng easting east x xm eastingm xmin minx left west", false},
    [Y] = {"latitude lat northing north y ym northingm ymin miny bottom south", false},
    [X_MAX] = {"xmax maxx right", false},
    [Y_MAX] = {"ymax maxy top", false},
    [CORNER] = {"corner cornerno point pointno vertex", false} /* says nothing of the plot */};

enum { MOST_NESTED = 8, NOTES_WATCHED = 16, USUAL_CORNERS = 4 };

typedef struct plot_reader {
    ws_mosaic *mosaic;
    ws_plots *plots;
    int corners;
    void *by_name; /* a tree of the plots that are given corner by corner */
} plot_reader;

typedef struct named_plot {
    const char *name;
    int index;
    bool varies[NOTES_WATCHED]; /* of its other columns: between its corners */
} named_plot;

static ws_status add_plot(plot_reader *r, const char *name, const ws_sheet_note *notes, int note_count,
                          ws_error *err)
{
    ws_plots *plots = r->plots;
    if (plots->count == WS_MAX_PLOTS)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "more than the limit of %d plots", WS_MAX_PLOTS);
    name = *name ? ws_region_strdup(&plots->memory, name)
                 : ws_region_printf(&plots->memory, "%d", plots->count + 1);
    if (!name || !WS_APPEND(&plots->memory, plots->items, plots->count,
                            (ws_plot){.name = name, .notes = notes, .note_count = note_count}))
        return WS_FAIL_MEMORY(err);
    return WS_OK;
}

static ws_plot *last_plot(const plot_reader *r)
{
    return &r->plots->items[r->plots->count - 1];
}

static ws_status add_corner(plot_reader *r, ws_plot *plot, double x, double y, ws_error *err)
{
    if (++r->corners > WS_MAX_PLOT_CORNERS)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "more than the limit of %d corners", WS_MAX_PLOT_CORNERS);
    const double farthest = 1e12; /* beyond the earth, even in millimetres */
    if (!(fabs(x) + fabs(y) < farthest))
        return WS_FAIL(err, WS_ERR_FORMAT, "a corner of plot %.80s is no place on earth", plot->name);
    return WS_APPEND(&r->plots->memory, plot->corners, plot->corner_count, (ws_geo_point){x, y})
               ? WS_OK
               : WS_FAIL_MEMORY(err);
}

static ws_status end_ring(plot_reader *r, ws_plot *plot, ws_error *err)
{
    return WS_APPEND(&r->plots->memory, plot->ring_ends, plot->ring_count, plot->corner_count)
               ? WS_OK
               : WS_FAIL_MEMORY(err);
}

static ws_status add_rectangle(plot_reader *r, ws_geo_point a, ws_geo_point b, ws_error *err)
{
    for (int i = 0; i < 4; i++)
        WS_TRY(add_corner(r, last_plot(r), i == 1 || i == 2 ? b.x : a.x, i >= 2 ? b.y : a.y, err));
    return end_ring(r, last_plot(r), err);
}

/* NOLINTNEXTLINE(misc-no-recursion): to MOST_NESTED */
static ws_status add_rings(plot_reader *r, void *geometry, int depth, ws_error *err)
{
    const int parts = ws_gdal.OGR_G_GetGeometryCount(geometry);
    for (int i = 0; i < parts && depth < MOST_NESTED; i++)
        WS_TRY(add_rings(r, ws_gdal.OGR_G_GetGeometryRef(geometry, i), depth + 1, err));
    const int count = parts > 0 ? 0 : ws_gdal.OGR_G_GetPointCount(geometry);
    for (int i = 0; i < count; i++)
        WS_TRY(add_corner(r, last_plot(r), ws_gdal.OGR_G_GetX(geometry, i), ws_gdal.OGR_G_GetY(geometry, i),
                          err));
    return count > 0 ? end_ring(r, last_plot(r), err) : WS_OK;
}

static void destroy_geometry(void **geometry)
{
    ws_gdal.OGR_G_DestroyGeometry(*geometry);
}

static ws_status add_outline(plot_reader *r, void *geometry, ws_error *err)
{
    WS_SCOPED(destroy_geometry)
    void *straight = geometry ? ws_gdal.OGR_G_GetLinearGeometry(geometry, 0, NULL) : NULL;
    return straight ? add_rings(r, straight, 0, err) : WS_OK;
}

/* With a decimal point or comma, and perhaps thousands marks, a degree sign or a hemisphere. Millimetres are
 * never left off, so a lone mark parts the decimals. */
static ws_status read_coordinate(const char *cell, double *value, ws_error *err)
{
    const char *point = strrchr(cell, '.'), *comma = strrchr(cell, ',');
    const char *decimal = point && (!comma || point > comma) ? point : comma;
    decimal = decimal && strchr(cell, *decimal) == decimal ? decimal : NULL;
    char plain[64], *end = NULL;
    size_t length = 0;
    for (const char *c = cell; *c && length < sizeof plain - 1; c++) {
        const bool minus = strncmp(c, "−", strlen("−")) == 0;
        if (c == decimal || minus)
            plain[length++] = minus ? '-' : '.';
        else if (!strchr(".,' ", *c))
            plain[length++] = *c;
        c += minus ? strlen("−") - 1 : 0;
    }
    plain[length] = 0;
    *value = strtod(plain, &end);
    const bool number = end > plain && isfinite(*value);
    end += strncmp(end, "°", strlen("°")) == 0 ? strlen("°") : 0;
    *value *= *end && strchr("SsWw", *end) ? -1 : 1;
    if (!number || (*end && (end[1] || !strchr("NnEeSsWw", *end))))
        return WS_FAIL(err, WS_ERR_FORMAT, "'%.80s' is not a coordinate; write a number, as in 52.1234567",
                       cell);
    return WS_OK;
}

static ws_status read_point(const ws_sheet_row *row, int first, ws_geo_point *point, ws_error *err)
{
    if (!*row->cells[first] || !*row->cells[first + 1])
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "a plot needs a line for each corner with longitude and latitude, or with x and y; or "
                       "one line with wkt, or with xmin, ymin, xmax and ymax");
    WS_TRY(read_coordinate(row->cells[first], &point->x, err));
    return read_coordinate(row->cells[first + 1], &point->y, err);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const named_plot *)a)->name, ((const named_plot *)b)->name);
}

/* Trials often number their plots afresh in each block. A column that was the same for a whole plot then
 * changes, whereas one such as the height changes from the start. */
static bool begins_again(const plot_reader *r, named_plot *known, const ws_sheet_row *row)
{
    const ws_plot *plot = &r->plots->items[known->index];
    for (int i = 0; i < ws_min(ws_min(plot->note_count, row->note_count), NOTES_WATCHED); i++) {
        const char *text = row->notes[i].text;
        const bool differs = *text && strcmp(text, plot->notes[i].text) != 0;
        if (differs && !known->varies[i] && plot->corner_count >= USUAL_CORNERS)
            return true;
        known->varies[i] |= differs;
    }
    return false;
}

/* A corner without a name belongs to the plot above it, as under a merged cell. */
static ws_status take_corner(plot_reader *r, const ws_sheet_row *row, ws_geo_point corner, ws_error *err)
{
    const char *name = row->cells[PLOT];
    named_plot **known = (named_plot **)tfind(&(named_plot){.name = name}, &r->by_name, compare_names);
    if (known && begins_again(r, *known, row)) {
        WS_TRY(add_plot(r, name, row->notes, row->note_count, err));
        **known = (named_plot){.name = last_plot(r)->name, .index = r->plots->count - 1};
    } else if (!known && (*name || r->plots->count == 0)) {
        WS_TRY(add_plot(r, name, row->notes, row->note_count, err));
        named_plot *entry = WS_TRY_ALLOC(ws_region_alloc(&r->plots->memory, 1, sizeof *entry), err);
        *entry = (named_plot){.name = last_plot(r)->name, .index = r->plots->count - 1};
        known = (named_plot **)WS_TRY_ALLOC(tsearch(entry, &r->by_name, compare_names), err);
    }
    ws_plot *plot = known ? &r->plots->items[(*known)->index] : last_plot(r);
    return add_corner(r, plot, corner.x, corner.y, err);
}

static ws_status take_row(void *context, const ws_sheet_row *row, ws_error *err)
{
    plot_reader *r = context;
    const char *outline = row->cells[OUTLINE];
    if (*outline) {
        WS_SCOPED(destroy_geometry) void *geometry = NULL;
        if (ws_gdal.OGR_G_CreateFromWkt(&outline, NULL, &geometry) != 0)
            return WS_FAIL(err, WS_ERR_FORMAT, "'%.80s' is not an outline such as POLYGON ((x y, x y, ...))",
                           row->cells[OUTLINE]);
        WS_TRY(add_plot(r, row->cells[PLOT], row->notes, row->note_count, err));
        return add_outline(r, geometry, err);
    }
    ws_geo_point corner, opposite;
    WS_TRY(read_point(row, X, &corner, err));
    if (!*row->cells[X_MAX] && !*row->cells[Y_MAX])
        return take_corner(r, row, corner, err);
    WS_TRY(read_point(row, X_MAX, &opposite, err));
    WS_TRY(add_plot(r, row->cells[PLOT], row->notes, row->note_count, err));
    return add_rectangle(r, corner, opposite, err);
}

static double turn(ws_geo_point a, ws_geo_point b, ws_geo_point c)
{
    return (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
}

/* People list four corners row by row as often as round the plot. Two sides then cross. */
static void untangle(ws_geo_point c[4])
{
    for (int i = 0; i < 2; i++) {
        const ws_geo_point a = c[i], b = c[i + 1], d = c[i + 2], e = c[(i + 3) % 4];
        if (turn(a, b, d) * turn(a, b, e) < 0 && turn(d, e, a) * turn(d, e, b) < 0) {
            c[i + 1] = d;
            c[i + 2] = b;
        }
    }
}

/* Twice the area, which is negative for a ring that runs the other way. */
static double ring_area(const ws_plot *plot)
{
    double area = 0;
    for (int i = 2; plot->ring_count > 0 && i < plot->ring_ends[0]; i++)
        area += turn(plot->corners[0], plot->corners[i - 1], plot->corners[i]);
    return area;
}

static void measure_box(ws_plot *plot)
{
    plot->low = (ws_geo_point){INFINITY, INFINITY};
    plot->high = (ws_geo_point){-INFINITY, -INFINITY};
    for (const ws_geo_point *c = plot->corners; c < plot->corners + plot->corner_count; c++) {
        plot->low = (ws_geo_point){fmin(plot->low.x, c->x), fmin(plot->low.y, c->y)};
        plot->high = (ws_geo_point){fmax(plot->high.x, c->x), fmax(plot->high.y, c->y)};
    }
}

static void destroy_transformation(void **transformation)
{
    if (*transformation)
        ws_gdal.OCTDestroyCoordinateTransformation(*transformation);
}

/* Takes the plots from `first` on to pixels. Without a `system`, what can be degrees is. Programs also save
 * metres as GeoJSON, which claims degrees. */
static ws_status place_plots(plot_reader *r, int first, void *system, ws_error *err)
{
    ws_georeference *where = &r->mosaic->where;
    ws_plot *const begin = r->plots->items + first, *const end = r->plots->items + r->plots->count;
    bool degrees = true;
    for (ws_plot *plot = begin; plot < end; plot++) {
        if (ring_area(plot) == 0)
            return WS_FAIL(err, WS_ERR_FORMAT,
                           "plot %.80s has no area; give its outline, with three corners or more and all "
                           "their decimals",
                           plot->name);
        degrees &= fabs(plot->corners->x) <= 360 && fabs(plot->corners->y) <= 90;
    }
    if (!system || (!degrees && ws_gdal.OSRIsGeographic(system)))
        system = degrees ? where->wgs84 : where->system;
    WS_SCOPED(destroy_transformation)
    void *to_mosaic = ws_gdal.OCTNewCoordinateTransformation(system, where->system);
    if (!to_mosaic)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED,
                       "its coordinate system cannot be converted to the mosaic's; save it in WGS 84");
    for (ws_plot *plot = begin; plot < end; plot++) {
        WS_TRY(ws_geo_transform(to_mosaic, plot->corners, plot->corner_count, err));
        for (ws_geo_point *c = plot->corners; c < plot->corners + plot->corner_count; c++)
            *c = ws_geo_apply(&where->system_to_pixels, c->x, c->y);
        measure_box(plot);
    }
    return WS_OK;
}

static void leave_entry(void *entry)
{
    (void)entry;
}

static ws_status read_sheet(plot_reader *r, const char *path, ws_error *err)
{
    WS_SCOPED_MEMORY char *text = NULL;
    WS_TRY(ws_file_read_text(path, WS_MAX_PLOT_FILE_BYTES, &text, err));
    const ws_status status =
        ws_sheet_parse(&(ws_sheet){columns, COLUMNS, take_row, r, &r->plots->memory}, text, path, err);
    tdestroy(r->by_name, leave_entry);
    WS_TRY(status);
    for (int i = 0; i < r->plots->count; i++) {
        ws_plot *plot = &r->plots->items[i];
        if (plot->ring_count == 0 && plot->corner_count == 4)
            untangle(plot->corners);
        if (plot->ring_count == 0)
            WS_TRY(end_ring(r, plot, err));
    }
    return r->plots->count > 0 ? WS_WITHIN(place_plots(r, 0, NULL, err), err, "%s", path) : WS_OK;
}

static void destroy_feature(void **feature)
{
    ws_gdal.OGR_F_Destroy(*feature);
}

/* Its name is in the field that a spreadsheet's would be in. The other fields are its notes. */
static ws_status take_feature(plot_reader *r, void *feature, ws_error *err)
{
    ws_region *memory = &r->plots->memory;
    const int fields = ws_gdal.OGR_F_GetFieldCount(feature);
    ws_sheet_note *notes = WS_TRY_ALLOC(ws_region_alloc(memory, (size_t)fields + 1, sizeof *notes), err);
    int naming = fields, best = INT_MAX;
    notes[fields].text = "";
    for (int i = 0; i < fields; i++) {
        const char *heading = ws_gdal.OGR_Fld_GetNameRef(ws_gdal.OGR_F_GetFieldDefnRef(feature, i));
        notes[i].heading = WS_TRY_ALLOC(ws_region_strdup(memory, heading), err);
        notes[i].text =
            WS_TRY_ALLOC(ws_region_strdup(memory, ws_gdal.OGR_F_GetFieldAsString(feature, i)), err);
        const int rank = *notes[i].text ? ws_sheet_heading_rank(&columns[PLOT], heading) : INT_MAX;
        naming = rank < best ? i : naming;
        best = ws_min(rank, best);
    }
    notes[naming].heading = "";
    WS_TRY(add_plot(r, notes[naming].text, notes, fields, err));
    return add_outline(r, ws_gdal.OGR_F_GetGeometryRef(feature), err);
}

static ws_status read_layers(plot_reader *r, void *dataset, ws_error *err)
{
    for (int i = 0; i < ws_gdal.GDALDatasetGetLayerCount(dataset); i++) {
        void *layer = ws_gdal.GDALDatasetGetLayer(dataset, i);
        const int first = r->plots->count;
        /* A GIS keeps its styles in a table without outlines. */
        while (ws_gdal.OGR_L_GetGeomType(layer) != WS_GDAL_NO_GEOMETRY) {
            ws_gdal.CPLErrorReset();
            WS_SCOPED(destroy_feature) void *feature = ws_gdal.OGR_L_GetNextFeature(layer);
            if (ws_gdal.CPLGetLastErrorType() >= WS_GDAL_FAILURE)
                return WS_FAIL(err, WS_ERR_FORMAT, "damaged (%.500s); save it again",
                               ws_gdal.CPLGetLastErrorMsg());
            if (!feature)
                break;
            WS_TRY(take_feature(r, feature, err));
        }
        if (r->plots->count > first)
            WS_TRY(place_plots(r, first, ws_gdal.OGR_L_GetSpatialRef(layer), err));
    }
    return WS_OK;
}

static ws_status read_file(plot_reader *r, const char *path, ws_error *err)
{
    static const char *const drivers[] = {"GeoJSON", "ESRI Shapefile", "GPKG", "KML", "LIBKML", NULL};
    const char *extension = strrchr(path, '.');
    if (extension && (strcasecmp(extension, ".csv") == 0 || strcasecmp(extension, ".tsv") == 0 ||
                      strcasecmp(extension, ".txt") == 0))
        return read_sheet(r, path, err);
    WS_SCOPED(ws_gdal_close) void *dataset = NULL;
    WS_TRY(ws_gdal_open(path, WS_GDAL_OPEN_VECTOR, drivers,
                        "plots in a CSV, GeoJSON, shapefile, GeoPackage or KML", &dataset, err));
    return WS_WITHIN(read_layers(r, dataset, err), err, "%s", path);
}

ws_status ws_plots_read(const char *path, ws_mosaic *mosaic, ws_plots *plots, ws_error *err)
{
    WS_IN_C_LOCALE;
    *plots = (ws_plots){0};
    plot_reader r = {.mosaic = mosaic, .plots = plots};
    if (!path) {
        WS_TRY(add_plot(&r, ws_path_stem(mosaic->path).text, NULL, 0, err));
        WS_TRY(add_rectangle(&r, (ws_geo_point){0, 0}, (ws_geo_point){mosaic->width, mosaic->height}, err));
        measure_box(plots->items);
        return WS_OK;
    }
    WS_TRY(read_file(&r, path, err));
    for (int i = 0; i < plots->count; i++)
        if (ws_plot_near(&plots->items[i], (ws_pixel_box){0, 0, mosaic->width, mosaic->height}))
            return WS_OK;
    if (plots->count == 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: has no plots", path);
    return WS_FAIL(err, WS_ERR_FORMAT,
                   "%s: no plot lies on the mosaic, whose middle is at latitude %.6f, longitude %.6f; check "
                   "the coordinate system, and that the two are not swapped",
                   path, mosaic->where.middle.y, mosaic->where.middle.x);
}
