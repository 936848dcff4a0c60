/* Help for a person who typed the wrong word. */
#ifndef WS_BASE_WORDS_H
#define WS_BASE_WORDS_H

#include <stddef.h>

/* Writes "a, b or c" from a list that ends with NULL, and returns `out`. */
const char *ws_list_choices(const char *const *choices, char *out, size_t size);

/* Finds what a mistyped word was meant to be. Start with {.typed = WORD}; `best` stays NULL if nothing is
 * close. */
typedef struct ws_guess {
    const char *typed, *best;
    int distance;
} ws_guess;

void ws_guess_consider(ws_guess *guess, const char *candidate);

#endif
