#include "data/sets/weedcoco.h"

#include <ctype.h>
#include <regex.h>
#include <string.h>

#include "base/num.h"

/* Common names that stand for one species or family. */
static const char *const botanical_names[][2] = {
    {"barley", "hordeum vulgare"},    {"beet", "beta vulgaris"},
    {"carrot", "daucus carota"},      {"corn", "zea mays"},
    {"fat hen", "chenopodium album"}, {"grass", "poaceae"},
    {"grassy weed", "poaceae"},       {"lambsquarters", "chenopodium album"},
    {"lettuce", "lactuca sativa"},    {"maize", "zea mays"},
    {"peanut", "arachis hypogaea"},   {"potato", "solanum tuberosum"},
    {"rice", "oryza sativa"},         {"sesame", "sesamum indicum"},
    {"soy", "glycine max"},           {"soybean", "glycine max"},
    {"sugar beet", "beta vulgaris"},  {"sunflower", "helianthus annuus"},
};

/* Goes by Latin endings, since "wild mustard" has the shape of a botanical name too. */
static bool looks_botanical(const char *name)
{
    regex_t pattern;
    if (regcomp(&pattern,
                "^([a-z]+aceae|[a-z]{2,}(a|us|um|is|on|go|ne|ex|es) "
                "[a-z-]{2,}(a|us|um|is|ns|se|re|le|ii|es|ys|x))$",
                REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    const bool fits = regexec(&pattern, name, 0, NULL, 0) == 0;
    regfree(&pattern);
    return fits;
}

ws_path ws_weedcoco_name(const ws_category *category)
{
    const char *role = ws_role_word(category->role);
    ws_path species = ws_path_of("%s", category->name + ws_role_prefix_length(category->name));
    for (char *c = species.text; *c; c++)
        *c = (char)(*c == '_' ? ' ' : tolower((unsigned char)*c));
    for (int i = 0; i < WS_COUNT(botanical_names); i++)
        if (strcmp(species.text, botanical_names[i][0]) == 0)
            return ws_path_of("%s: %s", role, botanical_names[i][1]);
    if (looks_botanical(species.text))
        return ws_path_of("%s: %s", role, species.text);
    const bool named_weed = category->role == WS_MASK_WEED && strcmp(species.text, role) != 0;
    return ws_path_of("%s%s", role, named_weed ? ": UNSPECIFIED" : "");
}
