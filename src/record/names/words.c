#include "record/names/words.h"

/* "xmlrpc" and "strengths" are the sort of word that these let through. */
#define CONSONANTS_IN_A_ROW_MAX 6
#define LONG_WORD 10
#define LETTERS_A_VOWEL_MAX 5
#define LETTERS_A_CAPITAL_MIN 3
#define HEXADECIMAL_WORD_MAX 7
#define WORD_MAX 32

static bool is_vowel(char letter)
{
    const char capital = to_upper(letter);
    return capital == 'A' || capital == 'E' || capital == 'I' || capital == 'O' || capital == 'U' ||
           capital == 'Y';
}

bool word_looks_random(struct word letters)
{
    size_t vowels = 0;
    size_t consonants_in_a_row = 0;
    size_t humps = 0; /* capitals that follow a small letter */
    bool is_hexadecimal = true;
    for (size_t i = 0; i < letters.length; i++) {
        const char letter = letters.text[i];
        const bool is_hump = i && is_upper(letter) && !is_upper(letters.text[i - 1]);
        humps += is_hump;
        vowels += is_vowel(letter);
        consonants_in_a_row = is_vowel(letter) ? 0 : is_hump ? 1 : consonants_in_a_row + 1;
        is_hexadecimal &= to_upper(letter) <= 'F';
        if (consonants_in_a_row > CONSONANTS_IN_A_ROW_MAX)
            return true;
    }
    const bool lacks_vowels =
        letters.length >= LONG_WORD && vowels * LETTERS_A_VOWEL_MAX < letters.length;
    const bool has_many_humps = humps > 1 && humps * LETTERS_A_CAPITAL_MIN >= letters.length;
    return lacks_vowels || has_many_humps || letters.length > WORD_MAX ||
           (is_hexadecimal && letters.length > HEXADECIMAL_WORD_MAX);
}
