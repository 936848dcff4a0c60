/* Reading Pascal VOC. Its boxes name the first and last pixel, counted from 1. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <expat.h>

#include "base/file.h"
#include "base/text.h"
#include "data/formats/formats.h"
#include "data/formats/outline.h"

#if XML_MAJOR_VERSION == 2 && XML_MINOR_VERSION < 9
#define XML_GetCurrentLineNumber64 XML_GetCurrentLineNumber
#endif

enum { MAX_FILE_BYTES = 64 << 20, MAX_TEXT = 1024 };
enum { WIDTH, HEIGHT, LEFT, TOP, RIGHT, BOTTOM, NUMBERS };

/* An object's parts have names and boxes too, so whole paths are compared. */
static const char *const number_paths[NUMBERS] = {
    "/annotation/size/width",         "/annotation/size/height",        "/annotation/object/bndbox/xmin",
    "/annotation/object/bndbox/ymin", "/annotation/object/bndbox/xmax", "/annotation/object/bndbox/ymax"};

typedef struct voc_parser {
    XML_Parser xml;
    ws_annotations *annotations;
    ws_annotated_image *image;
    char path[MAX_TEXT], text[MAX_TEXT], name[MAX_TEXT];
    double numbers[NUMBERS]; /* NaN until they are read */
    double degrees;          /* by which CVAT has turned the box */
    bool in_rotation;
    ws_status status;
    ws_error *err;
} voc_parser;

static void check(voc_parser *p, ws_status status)
{
    if (status == WS_OK)
        return;
    p->status = status;
    XML_StopParser(p->xml, XML_FALSE);
}

static void open_element(void *context, const char *name, const char **attributes)
{
    (void)attributes;
    voc_parser *p = context;
    const size_t used = strlen(p->path);
    p->text[0] = 0;
    if (used == 0 && strcmp(name, "annotation") != 0)
        check(p, WS_FAIL(p->err, WS_ERR_FORMAT, "not Pascal VOC, which starts with <annotation>"));
    if (snprintf(p->path + used, MAX_TEXT - used, "/%s", name) >= (int)(MAX_TEXT - used))
        check(p, WS_FAIL(p->err, WS_ERR_FORMAT, "its elements are nested too deeply"));
}

static void add_text(void *context, const char *text, int length)
{
    voc_parser *p = context;
    const size_t used = strlen(p->text);
    snprintf(p->text + used, MAX_TEXT - used, "%.*s", length, text);
}

static ws_status read_number(char *text, double *number, ws_error *err)
{
    char *comma = strchr(text, ','), *end = NULL;
    if (comma)
        *comma = '.';
    *number = strtod(text, &end);
    if (*end || !(fabs(*number) <= WS_MAX_COORDINATE))
        return WS_FAIL(err, WS_ERR_FORMAT, "'%s' is not a number of pixels", text);
    return WS_OK;
}

static void read_span(double first, double last, double *start, double *length)
{
    const bool backwards = last < first - 1;
    const double low = backwards ? last : first;
    /* Many tools count from 0, and their 0 has not strayed. */
    *start = low >= 0 ? fmax(low - 1, 0) : low;
    *length = fmax((backwards ? first : last) - *start, 0);
}

static ws_status add_object(voc_parser *p)
{
    double *n = p->numbers;
    if (!*p->name || isnan(n[LEFT] + n[TOP] + n[RIGHT] + n[BOTTOM]))
        return WS_FAIL(p->err, WS_ERR_FORMAT,
                       "an object needs a name, and a bndbox with xmin, ymin, xmax and ymax");
    ws_annotation *plant = NULL;
    WS_TRY(ws_annotations_add_plant(p->annotations, p->image, &plant, p->err));
    WS_TRY(ws_annotations_add_category(p->annotations, p->name, WS_NO_ROLE, &plant->category, p->err));
    read_span(n[LEFT], n[RIGHT], &plant->x, &plant->width);
    read_span(n[TOP], n[BOTTOM], &plant->y, &plant->height);
    if (p->degrees != 0)
        ws_annotation_turn_box(plant, p->degrees);
    p->degrees = 0;
    n[LEFT] = n[TOP] = n[RIGHT] = n[BOTTOM] = NAN;
    p->name[0] = 0;
    return WS_OK;
}

static void close_element(void *context, const char *name)
{
    (void)name;
    voc_parser *p = context;
    if (p->status != WS_OK)
        return;
    int line = 0;
    char *rest = p->text, *text = ws_next_line(&rest, &line);
    for (int i = 0; text && i < NUMBERS; i++)
        if (strcmp(p->path, number_paths[i]) == 0)
            check(p, read_number(text, &p->numbers[i], p->err));
    if (text && strcmp(p->path, "/annotation/object/name") == 0)
        memcpy(p->name, text, strlen(text) + 1);
    if (strcmp(p->path, "/annotation/object/attributes/attribute/name") == 0)
        p->in_rotation = text && strcmp(text, "rotation") == 0;
    if (text && p->in_rotation && strcmp(p->path, "/annotation/object/attributes/attribute/value") == 0)
        check(p, read_number(text, &p->degrees, p->err));
    if (strcmp(p->path, "/annotation/object") == 0)
        check(p, add_object(p));
    *strrchr(p->path, '/') = 0;
    p->text[0] = 0;
}

static ws_status parse(voc_parser *p, const uint8_t *data, size_t size)
{
    XML_SetUserData(p->xml, p);
    XML_SetElementHandler(p->xml, open_element, close_element);
    XML_SetCharacterDataHandler(p->xml, add_text);
    if (XML_Parse(p->xml, (const char *)data, (int)size, XML_TRUE) != XML_STATUS_OK && p->status == WS_OK)
        return WS_FAIL(p->err, WS_ERR_FORMAT, "not valid XML in UTF-8: %s",
                       XML_ErrorString(XML_GetErrorCode(p->xml)));
    WS_TRY(p->status);
    /* labelImg writes a size of 0 now and then. */
    if (!(p->numbers[WIDTH] >= 1 && p->numbers[HEIGHT] >= 1))
        return WS_OK;
    p->image->width = (int)p->numbers[WIDTH];
    p->image->height = (int)p->numbers[HEIGHT];
    return ws_size_check(p->image->width, p->image->height, p->err);
}

static ws_status read_file(const ws_label_reader *reader, const char *path, ws_annotated_image *image,
                           ws_error *err)
{
    WS_SCOPED_MEMORY uint8_t *data = NULL;
    size_t size = 0;
    WS_TRY(ws_file_read(path, MAX_FILE_BYTES, &data, &size, err));
    voc_parser p = {.xml = XML_ParserCreate(NULL),
                    .annotations = reader->annotations,
                    .image = image,
                    .numbers = {NAN, NAN, NAN, NAN, NAN, NAN},
                    .err = err};
    const ws_status status = p.xml ? parse(&p, data, size) : WS_FAIL_MEMORY(err);
    if (status != WS_OK && p.xml)
        ws_error_prefix(err, "%s: line %lu", path, (unsigned long)XML_GetCurrentLineNumber64(p.xml));
    XML_ParserFree(p.xml);
    return status;
}

const ws_sidecar_format ws_voc_format = {.name = "Pascal VOC",
                                         .extension = "xml",
                                         .mark = "<annotation>",
                                         .folders = {"Annotations", "annotations"},
                                         .begin = ws_begin_with_classes,
                                         .read = read_file};
