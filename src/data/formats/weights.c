#include "data/formats/weights.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/c_locale.h"
#include "base/file.h"

#define DIGITS "0123456789"

enum { MAX_FILE_BYTES = 256 << 20, NUMBER_BYTES = 40 };
/* The key comes first, so that it is the one that a file without headings is said to lack. */
enum { KEY, GRAMS, OTHER_KEY, SPECIES, ANNOTATION, UNIT, COLUMNS };

/* A weight such as 1,234, whose one mark may part either decimals or thousands. */
typedef struct doubt {
    int line;
    char text[NUMBER_BYTES];
} doubt;

typedef struct weights_reader {
    ws_weights *weights;
    ws_weights_key key;
    char separator;
    bool is_decimal[2]; /* whether some weight shows that the point, or the comma, parts decimals */
    doubt doubts[2];    /* the first for each mark */
} weights_reader;

static bool is_one_of(const char *text, const char *const *words)
{
    while (*words && strcasecmp(text, *words) != 0)
        words++;
    return *words != NULL;
}

/* Copies the number that starts `text` with a decimal point and no thousands marks, and returns what follows.
 */
static const char *plain_number(weights_reader *r, const char *text, int line, char plain[NUMBER_BYTES])
{
    size_t length = strspn(text, DIGITS ".,");
    if (length > 0 && text[length] == ' ' && strspn(text, DIGITS) == length &&
        strspn(text + length + 1, DIGITS) == 3)
        length += 1 + strspn(text + length + 1, DIGITS ".,"); /* 1 200,5 */
    size_t last_mark = length, used = 0;
    int marks = 0;
    if (length >= NUMBER_BYTES)
        return text;
    for (size_t i = 0; i < length; i++) {
        if (text[i] != '.' && text[i] != ',')
            continue;
        if (marks++ > 0 && (marks > 2 || i - last_mark != 4 || text[i] == text[last_mark]))
            return text;
        last_mark = i;
    }
    for (size_t i = 0; i < length; i++)
        if (i == last_mark || isdigit((unsigned char)text[i]))
            plain[used++] = i == last_mark ? '.' : text[i];
    plain[used] = 0;
    const int comma = text[last_mark] == ',';
    if (marks == 1 && length - last_mark == 4 && last_mark >= 1 && last_mark <= 3 && text[0] != '0') {
        if (r->doubts[comma].line == 0)
            snprintf(r->doubts[comma].text, NUMBER_BYTES, "%.*s", (int)length, text);
        r->doubts[comma].line = r->doubts[comma].line ? r->doubts[comma].line : line;
    } else if (marks > 0) {
        r->is_decimal[comma] = true;
    }
    return text + length;
}

/* 0 for a unit that is not known. */
static double grams_in(const char *unit)
{
    if (is_one_of(unit, (const char *[]){"", "g", "gram", "grams", NULL}))
        return 1;
    return strcasecmp(unit, "mg") == 0 ? 0.001 : strcasecmp(unit, "kg") == 0 ? 1000 : 0;
}

static ws_status parse_grams(weights_reader *r, const ws_sheet_row *row, double *grams, ws_error *err)
{
    const char *text = row->cells[GRAMS], *unit_cell = row->cells[UNIT];
    char plain[NUMBER_BYTES] = "", *end = NULL, scientific[2 * NUMBER_BYTES] = "";
    const char *rest = plain_number(r, text + strspn(text, "+ "), row->line, plain);
    /* An exponent is left to strtod, which must not get to see "inf" or hexadecimal. */
    if (plain[0] && tolower((unsigned char)*rest) != 'x')
        snprintf(scientific, sizeof scientific, "%s%s", plain, rest);
    *grams = strtod(scientific, &end);
    const char *unit = end + strspn(end, " ");
    *grams *= grams_in(*unit ? unit : unit_cell);
    if (*grams > 0 && *grams <= WS_HEAVIEST_GRAMS)
        return WS_OK;
    return WS_FAIL(err, WS_ERR_FORMAT,
                   "\"%.80s%s%.20s\" is no weight above 0 g and up to %d kg; leave the cell empty for a "
                   "plant that was not weighed",
                   text, *unit_cell ? " " : "", unit_cell, WS_HEAVIEST_GRAMS / 1000);
}

static ws_status parse_id(const char *text, int64_t *id, ws_error *err)
{
    const size_t digits = strspn(text, DIGITS);
    /* A column of numbers may be saved as 12.0, but 12.000 could be thousands. */
    if (digits > 18 || !is_one_of(text + digits, (const char *[]){"", ".0", ",0", ".00", ",00", NULL}))
        return WS_FAIL(err, WS_ERR_FORMAT,
                       "the annotation \"%.80s\" is no id from annotations.json; save it as plain digits",
                       text);
    *id = digits > 0 ? strtoll(text, NULL, 10) : -1;
    return WS_OK;
}

static const char *keep(weights_reader *r, const char *text)
{
    return *text ? ws_region_strdup(&r->weights->memory, text) : "";
}

static const char *without_folders(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    return name;
}

static ws_status take_row(void *context, const ws_sheet_row *row, ws_error *err)
{
    weights_reader *r = context;
    const bool by_tag = r->key == WS_WEIGHTS_BY_TAG;
    r->separator = row->separator;
    const bool weighed =
        !is_one_of(row->cells[GRAMS], (const char *[]){"", "-", "na", "n/a", "#n/a", "nan", "null", NULL});
    if ((!weighed && (r->key != WS_WEIGHTS_WHOLE || !row->cells[KEY][0])) ||
        is_one_of(row->cells[KEY], (const char *[]){"total", "sum", "mean", "average", NULL}))
        return WS_OK;
    if (!row->cells[KEY][0])
        return WS_FAIL(err, WS_ERR_FORMAT, "a weight without its %s; fill in every row",
                       by_tag ? "tag" : "image");
    ws_weight_row plant = {.image = keep(r, without_folders(row->cells[by_tag ? OTHER_KEY : KEY])),
                           .species = keep(r, row->cells[SPECIES]),
                           .tag = keep(r, row->cells[by_tag ? KEY : OTHER_KEY]),
                           .annotation = -1,
                           .line = row->line,
                           .notes = row->notes,
                           .note_count = row->note_count};
    if (weighed)
        WS_TRY(parse_grams(r, row, &plant.grams, err));
    /* Training passes over a row without a weight, whatever else it holds. */
    const ws_status status = parse_id(row->cells[ANNOTATION], &plant.annotation, err);
    if (weighed)
        WS_TRY(status);
    ws_weights *all = r->weights;
    if (!plant.image || !plant.species || !plant.tag ||
        !WS_APPEND(&all->memory, all->rows, all->count, plant))
        return WS_FAIL_MEMORY(err);
    return WS_OK;
}

/* A doubtful mark parts decimals if another weight shows that, or else if the separator goes with it. */
static ws_status settle_doubts(const weights_reader *r, const char *name, ws_error *err)
{
    for (int comma = 0; comma < 2; comma++) {
        const doubt *d = &r->doubts[comma];
        const bool usual = comma ? r->separator == ';' : r->separator != ';';
        if (d->line && !r->is_decimal[comma] && (r->is_decimal[!comma] || !usual))
            return WS_FAIL(
                err, WS_ERR_FORMAT,
                "%s: line %d: the %s in %s may part decimals or thousands; save the weights without "
                "thousands marks and with one kind of decimal mark",
                name, d->line, comma ? "comma" : "point", d->text);
    }
    return WS_OK;
}

int ws_tags_compare(const char *a, const char *b)
{
    const bool a_number = !a[strspn(a, DIGITS)], b_number = !b[strspn(b, DIGITS)];
    while (a_number && a[0] == '0' && a[1])
        a++;
    while (b_number && b[0] == '0' && b[1])
        b++;
    return strcasecmp(a, b);
}

static int by_line(const void *a, const void *b)
{
    return ((const ws_weight_row *)a)->line - ((const ws_weight_row *)b)->line;
}

static int by_tag(const void *a, const void *b)
{
    const int order = ws_tags_compare(((const ws_weight_row *)a)->tag, ((const ws_weight_row *)b)->tag);
    return order ? order : by_line(a, b);
}

static ws_status check_tags(ws_weights *weights, const char *name, ws_error *err)
{
    ws_weight_row *rows = weights->rows;
    qsort(rows, (size_t)weights->count, sizeof *rows, by_tag);
    for (int i = 1; i < weights->count; i++)
        if (ws_tags_match(rows[i - 1].tag, rows[i].tag) && rows[i - 1].grams != rows[i].grams)
            return WS_FAIL(err, WS_ERR_FORMAT,
                           "%s: lines %d and %d give the tag %s different weights; remove one", name,
                           rows[i - 1].line, rows[i].line, rows[i].tag);
    qsort(rows, (size_t)weights->count, sizeof *rows, by_line);
    return WS_OK;
}

static ws_status parse_text(const char *text, const char *name, ws_weights_key key, ws_weights *weights,
                            ws_error *err)
{
    static const char image[] = "image imagename imagefile filename file photo picture";
    const bool tags = key == WS_WEIGHTS_BY_TAG;
    const ws_sheet_column columns[COLUMNS] = {
        [KEY] = {tags ? "tag tagid tagno tagnumber sampleid sample plantid plant id" : image, true},
        [GRAMS] = {"grams gram g freshweightg freshweight weightg weightgrams weight netweightg netweight "
                   "netg net massg mass",
                   true},
        [OTHER_KEY] = {tags ? image : "tag tagid tagno tagnumber", false},
        [SPECIES] = {"species class category cultivar variety", false},
        [ANNOTATION] = {"annotation annotationid", false},
        [UNIT] = {"unit units", false}};
    ws_weights_free(weights);
    weights_reader r = {.weights = weights, .key = key};
    ws_region *notes = key == WS_WEIGHTS_WHOLE ? &weights->memory : NULL;
    WS_TRY(ws_sheet_parse(&(ws_sheet){columns, COLUMNS, take_row, &r, notes}, text, name, err));
    WS_TRY(settle_doubts(&r, name, err));
    return tags && weights->count > 1 ? check_tags(weights, name, err) : WS_OK;
}

ws_status ws_weights_parse(const void *data, size_t size, const char *name, ws_weights_key key,
                           ws_weights *weights, ws_error *err)
{
    WS_IN_C_LOCALE;
    const char *bytes = size > 0 ? data : "";
    if (memchr(bytes, 0, size))
        return WS_FAIL(err, WS_ERR_FORMAT, "%s: a workbook or UTF-16, not CSV text; save it as \"CSV UTF-8\"",
                       name);
    const size_t mark = size >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    char *text = strndup(bytes + mark, size - mark);
    const ws_status status = text ? parse_text(text, name, key, weights, err) : WS_FAIL_MEMORY(err);
    free(text);
    return status;
}

ws_status ws_weights_read(const char *path, ws_weights_key key, ws_weights *weights, ws_error *err)
{
    WS_SCOPED_MEMORY uint8_t *data = NULL;
    size_t size = 0;
    WS_TRY(ws_file_read(path, MAX_FILE_BYTES, &data, &size, err));
    return ws_weights_parse(data, size, path, key, weights, err);
}

void ws_weights_free(ws_weights *weights)
{
    ws_region_free(&weights->memory);
    *weights = (ws_weights){0};
}
