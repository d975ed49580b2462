/* Names an HTTP/1 request by its method and the route that its path suggests:
 *
 *     GET /api/v2/orders/8812/items?token=x HTTP/1.1      GET /api/v2/orders/{id}/items
 *
 * A part of the path stays only if it looks like words that a programmer chose. */
#include "record/names/protocol.h"

#define HIDDEN "{id}"
#define PARTS_MAX 8
#define PART_BYTES_MAX 40
/* More words than this make the title of an article, or a passphrase. */
#define WORDS_IN_A_PART_MAX 3
#define ABBREVIATION_MAX 4
#define METHOD_BYTES_MAX 9

static const char *const METHODS[] = {"GET",       "POST",    "PUT",     "DELETE",   "HEAD",
                                      "PATCH",     "OPTIONS", "CONNECT", "TRACE",    "QUERY",
                                      "COPY",      "MOVE",    "LOCK",    "UNLOCK",   "REPORT",
                                      "PROPPATCH", "MKCOL",   "PURGE",   "PROPFIND", NULL};

/* A person's name or a secret can look like any word. It commonly follows one of these... */
static const char *const PRIVATE_COLLECTIONS[] = {
    "USER",    "USERS",    "U",        "ACCOUNT",   "ACCOUNTS", "PROFILE", "PROFILES", "PEOPLE",
    "MEMBER",  "MEMBERS",  "CUSTOMER", "CUSTOMERS", "AUTHOR",   "AUTHORS", "PATIENT",  "PATIENTS",
    "TENANT",  "TENANTS",  "ORGS",     "EMPLOYEES", "TOKEN",    "TOKENS",  "SESSION",  "SESSIONS",
    "KEY",     "KEYS",     "SECRET",   "SECRETS",   "RESET",    "VERIFY",  "CONFIRM",  "INVITE",
    "INVITES", "ACTIVATE", "SHARE",    NULL};
/* ...where only these are taken for routes. */
static const char *const ACTIONS[] = {
    "ME",       "NEW",     "ALL",     "LIST",     "SEARCH",   "COUNT",  "CREATE",   "UPDATE",
    "EDIT",     "DELETE",  "EXPORT",  "IMPORT",   "LOGIN",    "LOGOUT", "SIGN_IN",  "SIGN_OUT",
    "SIGN_UP",  "SIGNUP",  "SIGNIN",  "REGISTER", "SETTINGS", "INFO",   "PASSWORD", "PROFILE",
    "CURRENT",  "REFRESH", "BALANCE", "ORDERS",   "STATUS",   "STATS",  "GET",      "ADD",
    "VALIDATE", "REVOKE",  "RESET",   "VERIFY",   NULL};
static const char *const WORDS_WITH_DIGITS[] = {"OAUTH2", "S3",    "EC2",     "K8S",      "I18N",
                                                "2FA",    "MP3",   "MP4",     "M3U8",     "BZ2",
                                                "WOFF2",  "SAML2", "V1BETA1", "V1ALPHA1", NULL};

static bool is_version(struct word word)
{
    return word.length == 2 && to_upper(*word.text) == 'V' && is_digit(word.text[1]);
}

static bool is_plain_word(struct word word)
{
    size_t letters = 0;
    size_t capitals = 0;
    for (size_t i = 0; i < word.length; i++) {
        letters += is_letter(word.text[i]);
        capitals += is_upper(word.text[i]);
    }
    if (letters < word.length)
        return is_version(word) || word_is_among(word, WORDS_WITH_DIGITS);
    const bool is_code = capitals == word.length && word.length > ABBREVIATION_MAX;
    return !is_code && !word_looks_random(word);
}

static bool is_plain_part(struct word part)
{
    size_t words = 0;
    size_t first = 0;
    for (size_t i = 0; i <= part.length; i++) {
        if (i < part.length && part.text[i] != '-' && part.text[i] != '_' && part.text[i] != '.')
            continue;
        words += i > first;
        if (!is_plain_word((struct word){part.text + first, i - first}))
            return false;
        first = i + 1;
    }
    return words <= WORDS_IN_A_PART_MAX && part.length <= PART_BYTES_MAX;
}

/* Such as ".jpg", which says what sort of request it is. Empty unless it is a well-known one, since
 * an address or a token has dots too. */
static struct word extension_of(struct word part)
{
    static const char *const KNOWN[] = {"HTML", "HTM", "CSS",  "JS",  "JSON", "XML",  "TXT", "CSV",
                                        "PDF",  "PNG", "JPG",  "GIF", "SVG",  "WEBP", "ICO", "PHP",
                                        "MP4",  "TS",  "JPEG", "ZIP", "GZ",   "BIN",  NULL};
    const char *end = part.text + part.length;
    const char *dot = memrchr(part.text, '.', part.length);
    const bool is_known =
        dot && word_is_among((struct word){dot + 1, (size_t)(end - dot - 1)}, KNOWN);
    return is_known ? (struct word){dot, (size_t)(end - dot)} : (struct word){end, 0};
}

struct route {
    struct vocabulary *vocabulary;
    struct name_text *name;
    size_t start;     /* of the path, in the name */
    struct word last; /* the part before, unless that was hidden */
};

static bool may_keep(const struct route *route, struct word part)
{
    const struct name_text *name = route->name;
    const struct word stem = {part.text, part.length - extension_of(part).length};
    if (!is_plain_part(stem))
        return false;
    if (word_is_among(route->last, PRIVATE_COLLECTIONS) && !word_is_among(stem, ACTIONS))
        return false;
    const uint64_t place = map_hash(name->text + route->start, name->length - route->start);
    return vocabulary_admits_word(route->vocabulary, place, part.text, part.length);
}

static void add_part(struct route *route, struct word part)
{
    if (!part.length || may_keep(route, part)) {
        name_add_word(route->name, part);
        route->last = part;
        return;
    }
    name_add(route->name, HIDDEN);
    name_add_word(route->name, extension_of(part));
    route->last.length = 0;
}

/* The path begins with a slash. Its last part is not whole if it `is_cut`. */
static void add_path(struct route *route, struct word path, bool is_cut)
{
    const char *end = path.text + path.length;
    const char *slash = path.text;
    for (int parts = 0; slash; parts++) {
        const char *first = slash + 1;
        slash = memchr(first, '/', (size_t)(end - first));
        name_add(route->name, "/");
        if (parts == PARTS_MAX || (!slash && is_cut)) {
            name_add(route->name, ELLIPSIS);
            return;
        }
        add_part(route, (struct word){first, (size_t)((slash ? slash : end) - first)});
    }
}

static bool ends_path(char byte)
{
    return byte == '?' || byte == '#' || byte == ';';
}

/* A proxy is sent the scheme and the host too, and perhaps a password with them. */
static void add_target(const struct message_start *start, struct word target, bool is_cut,
                       struct name_text *name)
{
    size_t length = 0;
    while (length < target.length && !ends_path(target.text[length]))
        length++;
    const char *end = target.text + length;
    const char *path = target.text;
    if (length && *path != '/') {
        const char *scheme_end = memmem(path, length, "://", 3);
        path = scheme_end ? memchr(scheme_end + 3, '/', (size_t)(end - scheme_end - 3)) : NULL;
    }
    if (!length || !path)
        return;
    name_add(name, " ");
    struct route route = {start->vocabulary, name, name->length, {path, 0}};
    add_path(&route, (struct word){path, (size_t)(end - path)}, is_cut && length == target.length);
}

enum parse_verdict http_parse(const struct message_start *start, struct parsed_message *message)
{
    static const char VERSION[] = " HTTP/1.";
    const char *end = start->bytes + start->seen;
    const char *at = start->bytes;
    while (at < end && is_upper(*at))
        at++;
    const struct word method = {start->bytes, (size_t)(at - start->bytes)};
    if (at == end && method.length <= METHOD_BYTES_MAX)
        return parse_needs_more(start);
    if (at == end || *at != ' ' || !word_is_among(method, METHODS))
        return PARSE_FOREIGN;
    struct word target = {++at, 0};
    while (at < end && (unsigned char)*at > ' ')
        at++;
    target.length = (size_t)(at - target.text);
    const size_t of_version = MIN((size_t)(end - at), strlen(VERSION));
    if (memcmp(at, VERSION, of_version) != 0)
        return PARSE_FOREIGN;
    const bool has_version = of_version == strlen(VERSION);
    if (!has_version && start->can_wait)
        return PARSE_UNFINISHED;
    if (!has_version && (!target.length || *target.text != '/'))
        return PARSE_FOREIGN;
    name_add_word(&message->name, method);
    add_target(start, target, at == end, &message->name);
    message->length = start->total;
    return PARSE_DONE;
}
