/* Reading YOLO's data.yaml. */
#include <string.h>
#include <strings.h>

#include <yaml.h>

#include "base/file.h"
#include "base/num.h"
#include "data/formats/formats.h"

enum { MAX_FILE_BYTES = 1 << 20 };

/* NULL for what is not one value, and for YAML's null. */
static const char *text_of(const yaml_node_t *node)
{
    if (!node || node->type != YAML_SCALAR_NODE)
        return NULL;
    const char *text = (const char *)node->data.scalar.value;
    const bool plain = node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    return !*text || (plain && (strcasecmp(text, "null") == 0 || strcmp(text, "~") == 0)) ? NULL : text;
}

static ws_status set_text(struct ws_texts *texts, long index, const yaml_node_t *node, ws_region *memory,
                          ws_error *err)
{
    if (!text_of(node) || index < 0 || index >= WS_MAX_CLASSES ||
        (index < texts->count && texts->items[index]))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "line %zu: expected a name, with its own number below %d if it has one",
                       node->start_mark.line + 1, WS_MAX_CLASSES);
    while (texts->count <= index)
        if (!WS_APPEND(memory, texts->items, texts->count, NULL))
            return WS_FAIL_MEMORY(err);
    texts->items[index] = ws_region_strdup(memory, text_of(node));
    return texts->items[index] ? WS_OK : WS_FAIL_MEMORY(err);
}

/* One text, or a list of them, or with `numbered` a mapping from numbers, whose gaps stay NULL. */
static ws_status read_texts(yaml_document_t *document, const yaml_node_t *node, bool numbered,
                            struct ws_texts *texts, ws_region *memory, ws_error *err)
{
    if (text_of(node))
        return set_text(texts, 0, node, memory, err);
    if (node->type == YAML_SEQUENCE_NODE)
        for (const int *item = node->data.sequence.items.start; item < node->data.sequence.items.top; item++)
            WS_TRY(set_text(texts, texts->count, yaml_document_get_node(document, *item), memory, err));
    if (node->type != YAML_MAPPING_NODE || !numbered)
        return WS_OK;
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top;
         pair++) {
        const char *key = text_of(yaml_document_get_node(document, pair->key));
        WS_TRY(set_text(texts, key ? ws_code_of_name(key) : -1, yaml_document_get_node(document, pair->value),
                        memory, err));
    }
    return WS_OK;
}

static ws_status read_document(yaml_document_t *document, ws_yolo_file *file, ws_error *err)
{
    const yaml_node_t *root = yaml_document_get_root_node(document);
    if (!root || root->type != YAML_MAPPING_NODE)
        return WS_FAIL(err, WS_ERR_FORMAT, "expected lines such as \"train: images/train\" and \"names:\"");
    struct ws_texts base = {0}, shape = {0};
    const struct {
        const char *key;
        struct ws_texts *texts;
    } fields[] = {{"names", &file->names},
                  {"path", &base},
                  {"kpt_shape", &shape},
                  {"train", &file->parts[WS_PART_TRAIN]},
                  {"val", &file->parts[WS_PART_VAL]},
                  {"validation", &file->parts[WS_PART_VAL]},
                  {"test", &file->parts[WS_PART_TEST]}};
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start; pair < root->data.mapping.pairs.top;
         pair++) {
        const char *key = text_of(yaml_document_get_node(document, pair->key));
        for (int i = 0; key && i < WS_COUNT(fields); i++) {
            if (strcmp(key, fields[i].key) != 0)
                continue;
            /* libyaml keeps both, and Ultralytics takes the last. */
            if (fields[i].texts->count > 0)
                return WS_FAIL(err, WS_ERR_FORMAT, "line %zu: '%s' is given twice; keep one",
                               yaml_document_get_node(document, pair->key)->start_mark.line + 1, key);
            WS_TRY(read_texts(document, yaml_document_get_node(document, pair->value), i == 0,
                              fields[i].texts, &file->memory, err));
        }
    }
    file->base = base.count ? base.items[0] : NULL;
    if (shape.count == 2)
        file->keypoint_values = ws_clamp(ws_code_of_name(shape.items[0]), 0, 1000) *
                                ws_clamp(ws_code_of_name(shape.items[1]), 0, 3);
    return WS_OK;
}

/* libyaml's time grows with the square of the depth. */
static ws_status check_depth(const char *text, ws_error *err)
{
    enum { MAX_DEPTH = 64 };
    for (int depth = 0; (text = strpbrk(text, "[]{}")); text++) {
        depth = *text == '[' || *text == '{' ? depth + 1 : ws_max(depth - 1, 0);
        if (depth > MAX_DEPTH)
            return WS_FAIL(err, WS_ERR_UNSUPPORTED, "more than %d levels of brackets", MAX_DEPTH);
    }
    return WS_OK;
}

static ws_status parse(const char *text, ws_yolo_file *file, ws_error *err)
{
    WS_TRY(check_depth(text, err));
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return WS_FAIL_MEMORY(err);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    yaml_document_t document;
    ws_status status = WS_ERR_FORMAT;
    if (yaml_parser_load(&parser, &document)) {
        status = read_document(&document, file, err);
        yaml_document_delete(&document);
    } else if (parser.error == YAML_READER_ERROR) {
        ws_error_set(err, status, "%s; save the file as UTF-8", parser.problem);
    } else {
        ws_error_set(err, status, "line %zu is not valid YAML: %s", parser.problem_mark.line + 1,
                     parser.problem ? parser.problem : "out of memory");
    }
    yaml_parser_delete(&parser);
    return status;
}

static ws_status read_file(const char *path, ws_yolo_file *file, ws_error *err)
{
    WS_SCOPED_MEMORY char *text = NULL;
    WS_TRY(ws_file_read_text(path, MAX_FILE_BYTES, &text, err));
    file->path = ws_region_strdup(&file->memory, path);
    return WS_WITHIN(file->path ? parse(text, file, err) : WS_FAIL_MEMORY(err), err, "%s", path);
}

bool ws_is_yaml_file(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && (strcasecmp(dot, ".yaml") == 0 || strcasecmp(dot, ".yml") == 0) && ws_is_file(path);
}

ws_status ws_yolo_file_read(const char *data, ws_yolo_file *file, ws_error *err)
{
    static const char *const names[] = {"data.yaml", "dataset.yaml", "data.yml", "dataset.yml"};
    if (ws_is_yaml_file(data))
        return read_file(data, file, err);
    for (int i = 0; i < WS_COUNT(names); i++) {
        const ws_path path = ws_path_join(data, names[i]);
        if (ws_is_file(path.text))
            return read_file(path.text, file, err);
    }
    return WS_OK;
}
