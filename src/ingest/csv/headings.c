#include "ingest/csv/headings.h"

#include <string.h>
#include <strings.h>

#include "ingest/text/value.h"

#define USERS "user customer"
#define ITEMS "item product movie"

/* Names of sources and of targets that go together, the surest first. */
static const char *const pairs[][2] = {
    {"source src", "target dst dest destination tgt trg"},
    {"startid startnode", "endid endnode"},
    {"node1 id1 nodea vertex1", "node2 id2 nodeb vertex2"},
    {"from origin", "to destination dest"},
    {"head subject", "tail object"},
    {"citing", "cited"},
    {"sender", "receiver recipient"},
    {"follower", "followee followed following"},
    {"parent", "child"},
    {USERS, ITEMS},
    {"u", "v"},
    {"row", "col column"},
};

static const char *past_punctuation(const char *at)
{
    while (*at > 0 && (unsigned char)*at < 0x80 && !rh_i_is_letter(*at) && !rh_i_is_digit(*at))
        at++;
    return at;
}

/* What follows size bytes of word at the start of name, or NULL if name starts otherwise. */
static const char *past_word(const char *name, const char *word, size_t size)
{
    for (const char *at = past_punctuation(word); at < word + size; at = past_punctuation(at + 1)) {
        name = past_punctuation(name);
        if (rh_i_lower(*name++) != rh_i_lower(*at))
            return NULL;
    }
    return past_punctuation(name);
}

bool rh_i_same_heading(const char *a, const char *b)
{
    const char *rest = past_word(a, b, strlen(b));
    return rest && !*rest && (*past_punctuation(b) || strcmp(a, b) == 0);
}

/* Whether a name is a word, perhaps followed by one that says that it is an id. */
static bool names_id_of(const char *name, const char *word, size_t size)
{
    static const char *const endings[] = {"id", "node", "nodeid", "nid", "index", "idx", "name"};
    const char *rest = past_word(name, word, size);
    for (size_t i = 0; rest && *rest && i < RH_I_COUNT_OF(endings); i++)
        if (rh_i_same_heading(rest, endings[i]))
            return true;
    /* Neo4j writes :START_ID(Person). */
    return rest && (!*rest || (*name == ':' && rest[-1] == '('));
}

static int find_word(char *const *names, int count, const char *word, size_t size)
{
    for (int i = 0; i < count; i++)
        if (names_id_of(names[i], word, size))
            return i;
    return RH_I_NO_COLUMN;
}

static int find_any_word(char *const *names, int count, const char *words)
{
    int found = RH_I_NO_COLUMN;
    for (size_t size = 0; found < 0 && *words; words += size + (words[size] == ' ')) {
        size = strcspn(words, " ");
        found = find_word(names, count, words, size);
    }
    return found;
}

static bool are_two(const int ends[2])
{
    return ends[0] >= 0 && ends[1] >= 0 && ends[0] != ends[1];
}

bool rh_i_find_ends(char *const *names, int count, const char *const types[2], int ends[2])
{
    for (int end = 0; end < 2; end++)
        ends[end] =
            types[end] ? find_word(names, count, types[end], strlen(types[end])) : RH_I_NO_COLUMN;
    /* In movie__rated_by__user the names of the types must win over those of any pair. */
    for (size_t p = 0; !are_two(ends) && p < RH_I_COUNT_OF(pairs); p++)
        for (int end = 0; end < 2; end++)
            ends[end] = find_any_word(names, count, pairs[p][end]);
    if (are_two(ends))
        return true;
    ends[0] = find_any_word(names, count, "source src from");
    ends[1] = find_any_word(names, count, "target dst dest destination to");
    return are_two(ends);
}

int rh_i_find_id(char *const *names, int count, const char *type)
{
    int found = find_any_word(names, count, "id node nid vertex key");
    for (int i = 0; found < 0 && i < count; i++)
        if (strstr(names[i], ":ID"))
            found = i;
    return found < 0 && type ? find_word(names, count, type, strlen(type)) : found;
}

bool rh_i_is_unnamed(const char *name)
{
    /* Each trip through pandas adds one: "Unnamed: 0", "Unnamed: 0.1" and so on. */
    static const char unnamed[] = "Unnamed: 0";
    const char *rest = past_word(name, unnamed, sizeof unnamed - 1);
    return !*name || (rest && !rest[strspn(rest, "0123456789.")]);
}

bool rh_i_numbers_edges(char *name)
{
    return find_any_word(&name, 1, "edge eid index") >= 0;
}

bool rh_i_are_two_types(char *source, char *target)
{
    return find_any_word(&source, 1, USERS) >= 0 && find_any_word(&target, 1, ITEMS) >= 0;
}

bool rh_i_ends_in_id(const char *name)
{
    size_t size = strlen(name);
    if (size < 3 || !rh_i_bytes_are((rh_i_bytes){name + size - 2, 2}, "id"))
        return false;
    char before = name[size - 3];
    return !rh_i_is_letter(before) || (name[size - 2] == 'I' && before == rh_i_lower(before));
}

bool rh_i_are_paired(const char *a, const char *b)
{
    static const char *const marks[][2] = {{"1", "2"},         {"a", "b"},
                                           {"from", "to"},     {"source", "target"},
                                           {"src", "dst"},     {"src", "dest"},
                                           {"source", "dest"}, {"source", "destination"},
                                           {"origin", "dest"}, {"origin", "destination"},
                                           {"start", "end"},   {"head", "tail"},
                                           {"left", "right"}};
    for (size_t at = 0; a[at] && (at == 0 || a[at - 1] == b[at - 1]); at++)
        for (size_t i = 0; i < RH_I_COUNT_OF(marks); i++) {
            size_t sizes[2] = {strlen(marks[i][0]), strlen(marks[i][1])};
            if (strncasecmp(a + at, marks[i][0], sizes[0]) == 0 &&
                strncasecmp(b + at, marks[i][1], sizes[1]) == 0 &&
                strcmp(a + at + sizes[0], b + at + sizes[1]) == 0 && (at > 0 || a[sizes[0]]))
                return true;
        }
    return false;
}

bool rh_i_are_successive(const char *a, const char *b)
{
    size_t at = 0;
    while (a[at] && a[at] == b[at])
        at++;
    return a[at] && b[at] && b[at] == a[at] + 1 && strcmp(a + at + 1, b + at + 1) == 0;
}

bool rh_i_names_two_spaces(const char *source, const char *target)
{
    const char *groups[2] = {strchr(source, '('), strchr(target, '(')};
    if (*source == ':' && groups[0] && groups[1])
        return strcmp(groups[0], groups[1]) != 0;
    const char *dots[2] = {strstr(source, ".id"), strstr(target, ".id")};
    size_t size = strcspn(source, "0123456789.");
    return dots[0] && dots[1] && !rh_i_are_paired(source, target) &&
           (size != strcspn(target, "0123456789.") || strncmp(source, target, size) != 0);
}

bool rh_i_names_triple(char *const *names, int count)
{
    static const char *const triples[][3] = {{"h", "r", "t"},
                                             {"s", "p", "o"},
                                             {"lhs subj entity1 headentity",
                                              "rel relation pred predicate",
                                              "rhs obj entity2 tailentity"}};
    for (size_t i = 0; count > 2 && i < RH_I_COUNT_OF(triples); i++)
        if (find_any_word(names, 1, triples[i][0]) == 0 &&
            find_any_word(names + 1, 1, triples[i][1]) == 0 &&
            find_any_word(names + 2, 1, triples[i][2]) == 0)
            return true;
    return false;
}

bool rh_i_names_direction(const char *name)
{
    return strcasestr(name, "from") || strcasestr(name, "source") || strcasestr(name, "src") ||
           strcasestr(name, "origin");
}

bool rh_i_names_relation(char *name)
{
    return find_any_word(
               &name, 1,
               "rel relation relationship relationtype pred predicate interaction edgetype") == 0;
}

bool rh_i_names_edge_value(char *name)
{
    return find_any_word(&name, 1,
                         "date time timestamp ts datetime created createdat creationdate deleted "
                         "deletiondate year weight rating score") == 0;
}

bool rh_i_names_node_value(char *name)
{
    return find_any_word(
               &name, 1,
               "label class name title age gender sex year value feature features feat feat0 feat1 "
               "feature0 feature1 f0 f1 x0 x1 x y lat latitude lon longitude") == 0;
}

void rh_i_fold_heading(char *name)
{
    for (const char *at = name; *at; at++)
        if ((unsigned char)*at >= 0x80 || (*at >= 'a' && *at <= 'z' && at[1] != rh_i_lower(at[1])))
            return;
    for (; *name; name++)
        *name = rh_i_lower(*name);
}
