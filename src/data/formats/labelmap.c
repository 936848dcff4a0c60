/* What other tools say that their masks' values are: CVAT's labelmap.txt, whose lines are
 * NAME:R,G,B:PARTS:ACTIONS, and LabelMe's class_names.txt, whose lines are the names of 0, 1, 2 and so on. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "data/formats/formats.h"

enum { MAX_FILE_BYTES = 1 << 20 };

/* The code of "R,G,B" up to a colon or the end, or -1. */
static int32_t read_colour(const char *text)
{
    int32_t rgb = 0;
    for (int channel = 0; channel < 3; channel++) {
        char *end = NULL;
        const long value = strtol(text, &end, 10);
        if (end == text || value < 0 || value > 255 || (channel < 2 ? *end != ',' : *end && *end != ':'))
            return -1;
        rgb = rgb << 8 | (int32_t)value;
        text = end + 1;
    }
    return ws_mask_colour_code(rgb);
}

static ws_status read_line(char *line, bool coloured, const ws_classes *known, ws_annotations *classes,
                           ws_error *err)
{
    int32_t code = classes->category_count;
    if (coloured) {
        /* A name may have a colon of its own. */
        char *colon = strchr(line, ':');
        while (colon && (code = read_colour(colon + 1)) < 0)
            colon = strchr(colon + 1, ':');
        if (!colon)
            return WS_FAIL(err, WS_ERR_FORMAT, "expected a name and a colour, such as weed:255,0,0::");
        *colon = 0;
    }
    const int role = ws_classes_role(known, ws_class_name_plain(line).text, WS_NO_ROLE);
    for (int i = 0; i < classes->category_count; i++)
        if (classes->categories[i].id == code && classes->categories[i].role != role)
            return WS_FAIL(err, WS_ERR_FORMAT,
                           "'%s' has the colour of '%s', so the masks cannot tell them apart", line,
                           classes->categories[i].name);
    ws_category *category = NULL;
    WS_TRY(ws_annotations_append_category(classes, line, role, &category, err));
    category->id = code;
    return WS_OK;
}

static bool find_file(const ws_part *part, const char *name, ws_path *path)
{
    *path = ws_path_join(part->folder, name);
    if (!ws_is_file(path->text))
        *path = ws_path_join(part->root, name);
    return ws_is_file(path->text);
}

ws_status ws_labelmap_read(const ws_part *part, ws_annotations *classes, ws_error *err)
{
    ws_path path;
    const bool colours = find_file(part, "labelmap.txt", &path);
    if (!colours && !find_file(part, "class_names.txt", &path))
        return WS_OK;
    WS_SCOPED_MEMORY char *text = NULL;
    WS_TRY(ws_file_read_text(path.text, MAX_FILE_BYTES, &text, err));
    int number = 0;
    for (char *rest = text, *line; (line = ws_next_line(&rest, &number));)
        if (*line != '#')
            WS_TRY(WS_WITHIN(read_line(line, colours, &part->labels->classes, classes, err), err,
                             "%s: line %d", path.text, number));
    ws_question question = {0};
    for (int i = 0; i < classes->category_count; i++)
        if (classes->categories[i].role == WS_NO_ROLE)
            ws_question_add(&question, classes->categories[i].name);
    return ws_question_ask(&question, path.text, err);
}
