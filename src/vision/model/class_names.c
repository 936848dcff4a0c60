#include "vision/model/class_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <uninorm.h>
#include <unistr.h>

#include "base/c_locale.h"
#include "base/file.h"
#include "base/num.h"
#include "base/table.h"
#include "base/text.h"

#define FILE_NAME "classes.csv"
enum { MAX_FILE_BYTES = 4 << 20 };

/* The first of each role is the one that we write. */
static const ws_class_role role_words[] = {
    {"soil", WS_MASK_SOIL},
    {"background", WS_MASK_SOIL},
    {"_background_", WS_MASK_SOIL},
    {"crop", WS_MASK_CROP},
    {"crops", WS_MASK_CROP},
    {"weed", WS_MASK_WEED},
    {"weeds", WS_MASK_WEED},
    {"unlabelled", WS_MASK_UNLABELLED},
    {"unlabeled", WS_MASK_UNLABELLED},
    {"ignore", WS_MASK_UNLABELLED},
    {"__ignore__", WS_MASK_UNLABELLED},
};

ws_path ws_name_composed(const char *name)
{
    const uint8_t *bytes = (const uint8_t *)name;
    size_t plain = 0;
    while (bytes[plain] && bytes[plain] < 0x80)
        plain++;
    const size_t size = plain + strlen(name + plain) + 1;
    size_t length = 0;
    uint8_t *composed =
        !bytes[plain] || u8_check(bytes, size) ? NULL : u8_normalize(UNINORM_NFC, bytes, size, NULL, &length);
    const ws_path result = ws_path_of("%s", composed ? (const char *)composed : name);
    free(composed);
    return result;
}

ws_path ws_class_name_plain(const char *name)
{
    static const char blanks[] = " \t\r\n";
    ws_path plain = ws_name_composed(name);
    ws_text_plain_spaces(plain.text);
    for (size_t end = strlen(plain.text); end > 0 && strchr(blanks, plain.text[end - 1]); end--)
        plain.text[end - 1] = 0;
    return ws_path_of("%s", plain.text + strspn(plain.text, blanks));
}

const char *ws_role_word(int role)
{
    for (int i = 0; i < WS_COUNT(role_words); i++)
        if (role_words[i].role == role)
            return role_words[i].name;
    return "unknown";
}

static const ws_class_role *find(const ws_class_role *entries, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcasecmp(entries[i].name, name) == 0)
            return &entries[i];
    return NULL;
}

int ws_role_of_word(const char *word)
{
    const ws_class_role *entry = find(role_words, WS_COUNT(role_words), word);
    return entry ? entry->role : WS_NO_ROLE;
}

ws_status ws_classes_add(ws_classes *classes, const char *name, int role, ws_error *err)
{
    const ws_path plain = ws_class_name_plain(name);
    name = plain.text;
    const ws_class_role *known = find(classes->entries, classes->count, name);
    if (known && known->role != role)
        return WS_FAIL(err, WS_ERR_FORMAT, "'%s' is given as both %s and %s; keep one", name,
                       ws_role_word(known->role), ws_role_word(role));
    if (known && strcmp(known->name, name) == 0)
        return WS_OK;
    if (classes->count == WS_MAX_CLASSES)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "more than %d classes", WS_MAX_CLASSES);
    ws_class_role *entries =
        ws_region_extend(&classes->memory, classes->entries, classes->count, sizeof *entries);
    const char *copy = ws_region_strdup(&classes->memory, name);
    if (!entries || !copy)
        return WS_FAIL_MEMORY(err);
    classes->entries = entries;
    entries[classes->count++] = (ws_class_role){copy, role};
    return WS_OK;
}

typedef struct classes_table {
    ws_classes *classes;
    int header_line; /* 0 if there is none */
    bool role_first; /* if the header says so */
} classes_table;

static void first_two_cells(const ws_table_row *row, const char *cells[2])
{
    cells[0] = cells[1] = "";
    for (int i = 0, filled = 0; i < row->count && filled < 2; i++)
        if (*row->cells[i])
            cells[filled++] = row->cells[i];
}

static ws_status find_header(void *context, const ws_table_row *row, ws_error *err)
{
    (void)err;
    classes_table *t = context;
    const char *cells[2];
    first_two_cells(row, cells);
    for (int i = 0; i < 2 && t->header_line == 0; i++)
        if (strcasecmp(cells[i], "role") == 0 && ws_role_of_word(cells[1 - i]) == WS_NO_ROLE)
            *t = (classes_table){t->classes, row->line, i == 0};
    return WS_OK;
}

static ws_status take_row(void *context, const ws_table_row *row, ws_error *err)
{
    classes_table *t = context;
    const char *cells[2];
    first_two_cells(row, cells);
    const char *name = cells[t->role_first], *word = cells[!t->role_first];
    const int role = ws_role_of_word(word);
    if (role == WS_NO_ROLE && row->line <= t->header_line) /* the header, or a title above it */
        return WS_OK;
    if (role == WS_NO_ROLE)
        return WS_FAIL(
            err, WS_ERR_FORMAT,
            "the role of '%s' is '%s'; a line is a name, a comma, and crop, weed, soil or unlabelled", name,
            word);
    return ws_classes_add(t->classes, ws_table_text(name), role, err);
}

ws_status ws_classes_read(const char *folder, ws_classes *classes, ws_error *err)
{
    WS_IN_C_LOCALE;
    const ws_path path = ws_path_join(folder, FILE_NAME);
    if (!ws_is_file(path.text))
        return WS_OK;
    char *text = NULL;
    WS_TRY(ws_file_read_text(path.text, MAX_FILE_BYTES, &text, err));
    const char separator = ws_table_separator(text);
    classes_table t = {.classes = classes};
    ws_status status = ws_table_parse(text, separator, path.text, find_header, &t, err);
    if (status == WS_OK)
        status = ws_table_parse(text, separator, path.text, take_row, &t, err);
    free(text);
    return status;
}

ws_status ws_classes_write(const char *folder, const ws_classes *classes, ws_error *err)
{
    ws_file file;
    WS_TRY(ws_file_begin(&file, ws_path_join(folder, FILE_NAME).text, err));
    fputs("name,role\n", file.stream);
    for (int i = 0; i < classes->count; i++) {
        ws_table_put_text(file.stream, classes->entries[i].name);
        fprintf(file.stream, ",%s\n", ws_role_word(classes->entries[i].role));
    }
    return ws_file_commit(&file, WS_FILE_REMAKEABLE, err);
}

static int role_of_prefix(const char *name)
{
    if (strncasecmp(name, "crop:", 5) == 0)
        return WS_MASK_CROP;
    return strncasecmp(name, "weed:", 5) == 0 ? WS_MASK_WEED : WS_NO_ROLE;
}

size_t ws_role_prefix_length(const char *name)
{
    return role_of_prefix(name) == WS_NO_ROLE ? 0 : 5 + strspn(name + 5, " ");
}

/* "grassy_weed" and "Crop 2" say what they are. "non-weed", "crop or weed" and "volunteer crop" do not. */
static int role_of_words(const char *name)
{
    static const char *const doubts[] = {"no",   "non",     "not",       "without", "free", "or",
                                         "and",  "with",    "volunteer", "cover",   "like", "maybe",
                                         "dill", "residue", "row",       "rows",    NULL};
    int role = WS_NO_ROLE;
    while (*name) {
        char word[16] = "";
        size_t length = 0;
        while (isalpha((unsigned char)name[length]) || (unsigned char)name[length] >= 0x80)
            length++;
        snprintf(word, sizeof word, "%.*s", (int)length, name);
        name += length ? length : 1;
        for (const char *const *doubt = doubts; *doubt; doubt++)
            if (strcasecmp(word, *doubt) == 0)
                return WS_NO_ROLE;
        const int said = ws_role_of_word(word);
        if (said != WS_NO_ROLE && role != WS_NO_ROLE && said != role)
            return WS_NO_ROLE;
        role = said == WS_NO_ROLE ? role : said;
    }
    return role == WS_MASK_WEED || role == WS_MASK_CROP ? role : WS_NO_ROLE;
}

bool ws_classes_given(const ws_classes *classes, const char *name)
{
    return find(classes->entries, classes->count, ws_class_name_plain(name).text) != NULL;
}

int ws_classes_role(const ws_classes *classes, const char *name, int stated)
{
    const ws_class_role *given = find(classes->entries, classes->count, name);
    if (given)
        return given->role;
    const int named = ws_role_prefix_length(name) ? role_of_prefix(name) : ws_role_of_word(name);
    if (stated == WS_NO_ROLE)
        return named == WS_NO_ROLE ? role_of_words(name) : named;
    return named == WS_NO_ROLE || named == stated ? stated : WS_NO_ROLE;
}

int32_t ws_code_of_name(const char *name)
{
    const size_t length = strlen(name);
    if (name[0] == '#' && length == 7 && strspn(name + 1, "0123456789abcdefABCDEF") == 6)
        return ws_mask_colour_code((int32_t)strtol(name + 1, NULL, 16));
    const bool digits = length > 0 && length <= 5 && strspn(name, "0123456789") == length;
    return digits ? (int32_t)strtol(name, NULL, 10) : -1;
}

void ws_question_add(ws_question *question, const char *name)
{
    enum { LONGEST = 60 };
    const size_t used = strlen(question->names);
    char *end = question->names + used;
    if (used + LONGEST + sizeof ", '', ..." <= sizeof question->names)
        snprintf(end, sizeof question->names - used, "%s'%.*s'", used ? ", " : "", LONGEST, name);
    else if (end[-1] != '.')
        snprintf(end, sizeof question->names - used, ", ...");
    question->count++;
}

ws_status ws_question_ask(const ws_question *question, const char *source, ws_error *err)
{
    if (question->count == 0)
        return WS_OK;
    return WS_FAIL(err, WS_ERR_FORMAT,
                   "%s: %s %s crop or weed? Say so in a file " FILE_NAME
                   " in the data set's folder, with a line NAME,crop or NAME,weed (or soil, or unlabelled)%s",
                   source, question->count == 1 ? "is" : "are", question->names,
                   question->count == 1 ? "" : " for each");
}
