/* From an entry's text to a field. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/ini.h"
#include "base/num.h"
#include "base/path.h"
#include "base/words.h"
#include "machine/config/settings.h"

#define US_GALLON_ML 3785.411784
#define US_GPA_L_HA (US_GALLON_ML / 404.68564224)

enum { VALUE_BYTES = 16384, MAX_KEYS = 48, MOST_ITEMS = WS_INI_LIST_ITEMS + 1 };

/* The first of each kind is the field's own. */
static const struct {
    const char *name;
    ws_unit kind;
    double factor;
} units[] = {
    {"", WS_UNIT_NONE, 1},
    {"mm", WS_UNIT_MM, 1},
    {"cm", WS_UNIT_MM, 10},
    {"m", WS_UNIT_MM, 1000},
    {"in", WS_UNIT_MM, 25.4},
    {"inch", WS_UNIT_MM, 25.4},
    {"inches", WS_UNIT_MM, 25.4},
    {"ft", WS_UNIT_MM, 304.8},
    {"foot", WS_UNIT_MM, 304.8},
    {"feet", WS_UNIT_MM, 304.8},
    {"ms", WS_UNIT_MS, 1},
    {"s", WS_UNIT_MS, 1000},
    {"us", WS_UNIT_MS, 0.001},
    {"\xC2\xB5s", WS_UNIT_MS, 0.001},
    {"mL/min", WS_UNIT_ML_MIN, 1},
    {"L/min", WS_UNIT_ML_MIN, 1000},
    {"gal/min", WS_UNIT_ML_MIN, US_GALLON_ML},
    {"US gal/min", WS_UNIT_ML_MIN, US_GALLON_ML},
    {"gpm", WS_UNIT_ML_MIN, US_GALLON_ML},
    {"oz/min", WS_UNIT_ML_MIN, US_GALLON_ML / 128},
    {"fl oz/min", WS_UNIT_ML_MIN, US_GALLON_ML / 128},
    {"L/ha", WS_UNIT_L_HA, 1},
    {"gal/ac", WS_UNIT_L_HA, US_GPA_L_HA},
    {"gal/acre", WS_UNIT_L_HA, US_GPA_L_HA},
    {"US gal/ac", WS_UNIT_L_HA, US_GPA_L_HA},
    {"gpa", WS_UNIT_L_HA, US_GPA_L_HA},
    {"Hz", WS_UNIT_HZ, 1},
    {"fps", WS_UNIT_HZ, 1},
    {"deg", WS_UNIT_DEG, 1},
    {"\xC2\xB0", WS_UNIT_DEG, 1},
    {"%", WS_UNIT_PERCENT, 1},
    {"px", WS_UNIT_PX, 1},
    {"K", WS_UNIT_KELVIN, 1},
};

static const char *unit_name(ws_unit kind)
{
    int i = 0;
    while (units[i].kind != kind)
        i++;
    return units[i].name;
}

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t length = strlen(text); length > 0 && isblank((unsigned char)text[length - 1]); length--)
        text[length - 1] = 0;
    return text;
}

/* Splits at commas, and allows one at the end. Returns the count, which stops at one more than a list holds.
 */
static int split(char *text, char *items[MOST_ITEMS])
{
    int count = 0;
    while (text && count < MOST_ITEMS && (count == 0 || *trim(text)))
        items[count++] = trim(strsep(&text, ","));
    return count;
}

/* `unit` is that of the item after this one, and stands in where this one has none. */
static ws_status read_number(const ws_ini_key *key, const char *item, const char **unit, double *number,
                             ws_error *err)
{
    const size_t length = strspn(item, "+-.,0123456789eE");
    char digits[VALUE_BYTES];
    snprintf(digits, sizeof digits, "%.*s",
             (int)(strpbrk(item, "0123456789") && length ? length : strlen(item)), item);
    WS_TRY(ws_ini_number(digits, "", number, err));
    const char *end = item + length + strspn(item + length, " \t");
    *unit = *end ? end : *unit;
    const char *own = unit_name(key->unit);
    int found = 0;
    while (found < WS_COUNT(units) &&
           (units[found].kind != key->unit || strcasecmp(units[found].name, *unit) != 0))
        found++;
    if (!**unit && key->unit == WS_UNIT_PERCENT && *number > 0 && *number <= 1)
        return WS_FAIL(err, WS_ERR_FORMAT, "the unit is missing; a share of %s is written '%g %%'", item,
                       100 * *number);
    if (found == WS_COUNT(units) && !**unit)
        return WS_FAIL(err, WS_ERR_FORMAT, "the unit is missing; write '%s %s' if that is meant", item, own);
    if (found == WS_COUNT(units))
        return WS_FAIL(err, WS_ERR_FORMAT, "'%s' cannot follow the number; write it %s%s", *unit,
                       *own ? "in " : "alone", own);
    *number *= units[found].factor;
    if (*number < key->min || *number > key->max)
        return WS_FAIL(err, WS_ERR_FORMAT, "must be from %g to %g%s%s, not %g", key->min, key->max,
                       *own ? " " : "", own, *number);
    return WS_OK;
}

static ws_status add_numbers(const ws_ini_key *key, char *text, ws_ini_numbers *list, ws_error *err)
{
    for (const char *comma = strchr(text + 1, ','); comma; comma = strchr(comma + 1, ','))
        if (isdigit((unsigned char)comma[-1]) && isdigit((unsigned char)comma[1]))
            return WS_FAIL(err, WS_ERR_FORMAT,
                           "'%s' is unclear; write decimals with a point, and a space after a list's commas",
                           text);
    char *items[MOST_ITEMS];
    const int count = split(text, items);
    if (list->count + count > WS_INI_LIST_ITEMS)
        return WS_FAIL(err, WS_ERR_FORMAT, "more than %d numbers", WS_INI_LIST_ITEMS);
    const char *unit = "";
    for (int i = count - 1; i >= 0; i--)
        WS_TRY(read_number(key, items[i], &unit, &list->values[list->count + i], err));
    list->count += count;
    return WS_OK;
}

static ws_status read_fixed(const ws_ini_key *key, char *text, void *field, ws_error *err)
{
    const int count = key->type == WS_INI_WHOLE ? 1 : (int)(key->size / sizeof(double));
    ws_ini_numbers list = {.count = count == 1};
    const char *unit = "";
    WS_TRY(count == 1 ? read_number(key, text, &unit, list.values, err) : add_numbers(key, text, &list, err));
    if (list.count != count)
        return WS_FAIL(err, WS_ERR_FORMAT, "takes %d numbers, not %d", count, list.count);
    if (key->type == WS_INI_NUMBER)
        memcpy(field, list.values, key->size);
    else if (list.values[0] == floor(list.values[0]))
        *(int *)field = (int)list.values[0];
    else
        return WS_FAIL(err, WS_ERR_FORMAT, "must be a whole number");
    return WS_OK;
}

static ws_status add_pins(char *text, ws_ini_pins *list, ws_error *err)
{
    char *items[MOST_ITEMS];
    const int count = split(text, items);
    for (int i = 0; i < count; i++) {
        char *colon = strrchr(items[i], ':'), *dash = colon ? strchr(colon, '-') : NULL, *end = "";
        if (dash)
            *dash = 0;
        ws_pin pin;
        WS_TRY(ws_pin_parse(items[i], &pin, err));
        const long last = dash ? strtol(dash + 1, &end, 10) : pin.line;
        if (*end || last < pin.line)
            return WS_FAIL(err, WS_ERR_FORMAT, "write a run of lines upwards, as in gpiochip2:0-15");
        for (; pin.line <= last; pin.line++) {
            if (list->count == WS_INI_LIST_ITEMS)
                return WS_FAIL(err, WS_ERR_FORMAT, "more than %d pins", WS_INI_LIST_ITEMS);
            list->pins[list->count++] = pin;
        }
    }
    return WS_OK;
}

static ws_status read_choice(const char *const *choices, const char *text, int *index, ws_error *err)
{
    char word[VALUE_BYTES];
    for (*index = 0; choices[*index]; ++*index)
        if (ws_same_name(text, choices[*index]))
            return WS_OK;
    return WS_FAIL(err, WS_ERR_FORMAT, "must be %s, not '%s'", ws_list_choices(choices, word, sizeof word),
                   text);
}

static ws_status read_flag(const char *text, bool *flag, ws_error *err)
{
    static const char *const words[] = {"no", "yes", "false", "true", "off", "on", "0", "1", NULL};
    int index = 0;
    if (read_choice(words, text, &index, NULL) != WS_OK)
        return WS_FAIL(err, WS_ERR_FORMAT, "must be yes or no, not '%s'", text);
    *flag = index % 2;
    return WS_OK;
}

static ws_status read_text(const ws_ini_section *section, const ws_ini_key *key, const char *text,
                           char *field, ws_error *err)
{
    const bool relative = key->type == WS_INI_PATH && text[0] != '/' && strcmp(text, "-") != 0;
    const ws_path whole = relative ? ws_path_join(section->folder, text) : ws_path_of("%s", text);
    if (strlen(whole.text) >= key->size)
        return WS_FAIL(err, WS_ERR_FORMAT, "longer than %zu characters", key->size - 1);
    memcpy(field, whole.text, strlen(whole.text) + 1);
    return WS_OK;
}

static ws_status read_value(const ws_ini_section *section, const ws_ini_key *key, const ws_ini_line *entry,
                            void *field, ws_error *err)
{
    const ws_ini_line *first = ws_ini_find(section, key->name);
    if (first != entry && key->type != WS_INI_NUMBERS && key->type != WS_INI_PINS)
        return WS_FAIL(err, WS_ERR_FORMAT, "is already set on line %d; delete one of the two", first->line);
    if (!*entry->value)
        return WS_FAIL(err, WS_ERR_FORMAT, "has no value; give one, or delete the line");
    if (strlen(entry->value) >= VALUE_BYTES)
        return WS_FAIL(err, WS_ERR_FORMAT, "is longer than %d bytes", VALUE_BYTES - 1);
    char text[VALUE_BYTES];
    snprintf(text, sizeof text, "%s", entry->value);
    switch (key->type) {
    case WS_INI_NUMBERS:
        return add_numbers(key, text, field, err);
    case WS_INI_CHOICE:
        return read_choice(key->choices, text, field, err);
    case WS_INI_FLAG:
        return read_flag(text, field, err);
    case WS_INI_TEXT:
    case WS_INI_PATH:
        return read_text(section, key, text, field, err);
    case WS_INI_PIN:
        return ws_pin_parse(text, field, err);
    case WS_INI_PINS:
        return add_pins(text, field, err);
    default:
        return read_fixed(key, text, field, err);
    }
}

static ws_status find_key(const ws_ini_section *section, const ws_ini_key *keys, const char *name,
                          const ws_ini_key **key, ws_error *err)
{
    ws_guess guess = {.typed = name};
    const char *names[MAX_KEYS + 1] = {0};
    for (int i = 0; keys[i].name; i++) {
        *key = &keys[i];
        if (strcmp(keys[i].name, name) == 0)
            return WS_OK;
        ws_guess_consider(&guess, keys[i].name);
        names[ws_min(i, MAX_KEYS - 1)] = keys[i].name;
    }
    if (guess.best)
        return WS_FAIL(err, WS_ERR_FORMAT, "unknown key; did you mean '%s'?", guess.best);
    char list[512];
    return WS_FAIL(err, WS_ERR_FORMAT, "unknown key; [%s] takes %s", section->kind,
                   ws_list_choices(names, list, sizeof list));
}

ws_status ws_ini_bind(const ws_ini_section *section, const ws_ini_key *keys, void *target, ws_error *err)
{
    for (const ws_ini_line *entry = section->entries; entry; entry = entry->next) {
        const ws_ini_key *key = NULL;
        ws_status status = find_key(section, keys, entry->key, &key, err);
        if (status == WS_OK)
            status = read_value(section, key, entry, (char *)target + key->offset, err);
        WS_TRY(WS_WITHIN(status, err, "%s: line %d: %s", section->path, entry->line, entry->key));
    }
    for (const ws_ini_key *key = keys; key->name; key++)
        if (key->needed && !ws_ini_find(section, key->name))
            return WS_INI_FAIL(section, key->name, err, "[%s] needs a line such as '%s = %s'", section->kind,
                               key->name, key->needed);
    return WS_OK;
}
