/* Reading a product file. A slip in it becomes a wrong dose, so nothing is passed over or guessed. */
#include "vision/dose/product.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "base/ini.h"
#include "base/num.h"
#include "base/text.h"

enum { VERSION = 1, MOST_SPECIES = 2000, MOST_L_PER_HA = 10000, MOST_GRAMS = 100000 };

/* A number in a struct, which is NaN until the file sets it. */
typedef struct setting {
    const char *key, *unit;
    size_t offset;
    double least, most;
} setting;

typedef struct setting_list {
    const setting *list;
    int count;
    const char *others; /* that the section takes, for a message */
} setting_list;

static const setting label_list[] = {
    {"lowest_l_per_ha", "L/ha", offsetof(ws_product, lowest_l_per_ha), 0.0001, MOST_L_PER_HA},
    {"highest_l_per_ha", "L/ha", offsetof(ws_product, highest_l_per_ha), 0.0001, MOST_L_PER_HA},
    {"smallest_spot_cm2", "cm2", offsetof(ws_product, smallest_spot_cm2), 0.01, 100000}};
static const setting curve_list[] = {
    {"slope", "", offsetof(ws_dose_curve, slope), 0.1, 50},
    {"ed50_l_per_ha", "L/ha", offsetof(ws_dose_curve, ed50_l_per_ha), 0.00001, MOST_L_PER_HA},
    {"ed50_at_grams", "g", offsetof(ws_dose_curve, ed50_at_grams), 0.001, MOST_GRAMS},
    {"ed50_exponent", "", offsetof(ws_dose_curve, ed50_exponent), 0, 3},
    {"control_percent", "%", offsetof(ws_dose_curve, control_percent), 50, 99.99}};
static const setting_list label = {label_list, WS_COUNT(label_list), "name and version"};
static const setting_list curve = {curve_list, WS_COUNT(curve_list), "rows of GRAMS = L_PER_HA"};

static double *number_of(const setting *s, void *holder)
{
    return (double *)((char *)holder + s->offset);
}

static void unset(const setting_list *all, void *holder)
{
    for (int i = 0; i < all->count; i++)
        *number_of(&all->list[i], holder) = NAN;
}

/* The first key that is set, or the first that is not; NULL if there is none. */
static const char *first_key(const setting_list *all, void *holder, bool set)
{
    for (int i = 0; i < all->count; i++)
        if (!isnan(*number_of(&all->list[i], holder)) == set)
            return all->list[i].key;
    return NULL;
}

static ws_status parse_within(const setting *s, const char *text, double *number, ws_error *err)
{
    WS_TRY(ws_ini_number(text, s->unit, number, err));
    if (*number < s->least || *number > s->most)
        return WS_FAIL(err, WS_ERR_FORMAT, "%s must be from %g to %g, not %s", s->key, s->least, s->most,
                       text);
    return WS_OK;
}

static ws_status take_setting(const setting_list *all, void *holder, const ws_ini_entry *entry, ws_error *err)
{
    char keys[256] = "";
    for (const setting *s = all->list; s < all->list + all->count; s++) {
        if (!ws_same_name(entry->key, s->key))
            snprintf(keys + strlen(keys), sizeof keys - strlen(keys), "%s, ", s->key);
        else if (isnan(*number_of(s, holder)))
            return parse_within(s, entry->value, number_of(s, holder), err);
        else
            return WS_FAIL(err, WS_ERR_FORMAT, "[%s] has %s twice", entry->section, s->key);
    }
    return WS_FAIL(err, WS_ERR_FORMAT, "[%s] has no setting \"%s\"; it takes %s%s", entry->section,
                   entry->key, keys, all->others);
}

static ws_status keep_text(ws_product *product, const char *text, const char **kept, ws_error *err)
{
    char printable[WS_TEXT_BYTES];
    if (strcmp(ws_text_printable(text, printable, sizeof printable), text) != 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "\"%.200s\" is not plain UTF-8 text; save the file as UTF-8",
                       printable);
    *kept = ws_region_strdup(&product->memory, text);
    return *kept ? WS_OK : WS_FAIL_MEMORY(err);
}

static ws_status take_label(ws_product *product, const ws_ini_entry *entry, ws_error *err)
{
    if (ws_same_name(entry->key, "name"))
        return keep_text(product, entry->value, &product->name, err);
    if (!ws_same_name(entry->key, "version"))
        return take_setting(&label, product, entry, err);
    double version = 0;
    WS_TRY(ws_ini_number(entry->value, "", &version, err));
    if (version != VERSION)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "this Weedsight reads only product files of version %d",
                       VERSION);
    return WS_OK;
}

static ws_status take_row(ws_dose_rule *rule, const ws_ini_entry *entry, ws_error *err)
{
    static const setting weight = {"a weight", "g", 0, 0, MOST_GRAMS},
                         rate = {"a rate", "L/ha", 0, 0, MOST_L_PER_HA};
    ws_dose_row row;
    WS_TRY(parse_within(&weight, entry->key, &row.grams, err));
    WS_TRY(parse_within(&rate, entry->value, &row.l_per_ha, err));
    if (rule->row_count == WS_MAX_DOSE_ROWS)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "a table has at most %d rows", WS_MAX_DOSE_ROWS);
    int at = rule->row_count++;
    for (; at > 0 && rule->rows[at - 1].grams >= row.grams; at--) {
        if (rule->rows[at - 1].grams == row.grams)
            return WS_FAIL(err, WS_ERR_FORMAT, "[%s] has %g g twice", rule->species, row.grams);
        rule->rows[at] = rule->rows[at - 1];
    }
    rule->rows[at] = row;
    return WS_OK;
}

ws_dose_rule *ws_product_rule(const ws_product *product, const char *species)
{
    ws_dose_rule *rule = species ? product->rules : NULL;
    while (rule && !ws_same_name(rule->species, species))
        rule = rule->next;
    return rule;
}

static ws_status add_rule(ws_product *product, const char *species, ws_dose_rule **added, ws_error *err)
{
    if (product->rule_count++ == MOST_SPECIES)
        return WS_FAIL(err, WS_ERR_UNSUPPORTED, "a product has at most %d species", MOST_SPECIES);
    ws_dose_rule *rule = WS_TRY_ALLOC(ws_region_alloc(&product->memory, 1, sizeof *rule), err);
    WS_TRY(keep_text(product, species, &rule->species, err));
    unset(&curve, &rule->curve);
    rule->next = product->rules;
    *added = product->rules = rule;
    return WS_OK;
}

static ws_status take_entry(void *context, const ws_ini_entry *entry, ws_error *err)
{
    ws_product *product = context;
    if (!entry->key)
        return WS_OK;
    if (!entry->section[0])
        return WS_FAIL(err, WS_ERR_FORMAT, "\"%s\" needs a [product] or a species in brackets above it",
                       entry->key);
    if (ws_same_name(entry->section, "product"))
        return take_label(product, entry, err);
    ws_dose_rule *rule = ws_product_rule(product, entry->section);
    if (!rule)
        WS_TRY(add_rule(product, entry->section, &rule, err));
    if (isalpha((unsigned char)entry->key[0]))
        return take_setting(&curve, &rule->curve, entry, err);
    return take_row(rule, entry, err);
}

static ws_status check_rule(ws_dose_rule *rule, ws_error *err)
{
    const char *key = first_key(&curve, &rule->curve, rule->row_count > 0);
    if (key && rule->row_count > 0)
        return WS_FAIL(err, WS_ERR_FORMAT, "[%s] has both a table and a curve's %s; keep one", rule->species,
                       key);
    if (key)
        return WS_FAIL(err, WS_ERR_FORMAT, "the curve of [%s] lacks %s", rule->species, key);
    /* Otherwise the upper end of a weight's interval would not give the higher dose. */
    for (const ws_dose_row *row = rule->rows + 1; row < rule->rows + rule->row_count; row++)
        if (row->l_per_ha < row[-1].l_per_ha)
            return WS_FAIL(err, WS_ERR_FORMAT,
                           "[%s] gives %g g a lower rate than %g g; a heavier weed never needs less",
                           rule->species, row->grams, row[-1].grams);
    return WS_OK;
}

static ws_status check_product(ws_product *product, ws_error *err)
{
    if (isnan(product->smallest_spot_cm2))
        product->smallest_spot_cm2 = 1;
    const char *missing = product->name && product->name[0] ? first_key(&label, product, false) : "name";
    if (missing)
        return WS_FAIL(err, WS_ERR_FORMAT, "[product] lacks %s; copy it from the product's label", missing);
    if (product->lowest_l_per_ha > product->highest_l_per_ha)
        return WS_FAIL(err, WS_ERR_FORMAT, "lowest_l_per_ha is above highest_l_per_ha");
    for (ws_dose_rule *rule = product->rules; rule; rule = rule->next)
        WS_TRY(check_rule(rule, err));
    return WS_OK;
}

ws_status ws_product_load(const char *path, ws_product **product, ws_error *err)
{
    WS_IN_C_LOCALE;
    ws_product *made = WS_TRY_ALLOC(calloc(1, sizeof *made), err);
    unset(&label, made);
    WS_TRY(WS_OR_RELEASE(ws_ini_read(path, take_entry, made, err), ws_product_free, &made));
    WS_TRY(WS_OR_RELEASE(WS_WITHIN(check_product(made, err), err, "%s", path), ws_product_free, &made));
    *product = made;
    return WS_OK;
}

void ws_product_free(ws_product *product)
{
    if (product)
        ws_region_free(&product->memory);
    free(product);
}

const char *ws_product_name(const ws_product *product)
{
    return product->name;
}

double ws_product_full_l_per_ha(const ws_product *product)
{
    return product->highest_l_per_ha;
}

bool ws_product_covers(const ws_product *product, const char *species)
{
    return ws_product_rule(product, species) != NULL;
}
