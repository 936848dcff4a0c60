#include "base/words.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/num.h"

enum { MAX_WORD = 40 };

const char *ws_list_choices(const char *const *choices, char *out, size_t size)
{
    size_t used = 0;
    out[0] = 0;
    for (int i = 0; choices[i] && used < size; i++) {
        const char *joint = choices[i + 1] ? ", " : " or ";
        used += (size_t)snprintf(out + used, size - used, "%s%s", i > 0 ? joint : "", choices[i]);
    }
    return out;
}

/* Letters inserted, dropped, changed or swapped with a neighbour. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int cost[MAX_WORD + 1][MAX_WORD + 1] = {{0}};
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            cost[i][j] = i + j;
            if (i == 0 || j == 0)
                continue;
            const int change = cost[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != b[j - 1]);
            cost[i][j] = ws_min(change, ws_min(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = ws_min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

void ws_guess_consider(ws_guess *guess, const char *candidate)
{
    const int typed_length = (int)strnlen(guess->typed, MAX_WORD);
    const int length = (int)strnlen(candidate, MAX_WORD);
    const int distance = edit_distance(guess->typed, typed_length, candidate, length);
    const bool shares_start =
        typed_length >= 3 && strncmp(guess->typed, candidate, (size_t)ws_min(typed_length, length)) == 0;
    if ((shares_start || distance <= ws_max(1, length / 3)) && (!guess->best || distance < guess->distance)) {
        guess->best = candidate;
        guess->distance = distance;
    }
}
