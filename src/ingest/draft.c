#include "ingest/draft.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ingest/value.h"
#include "ingest/views.h"

static void free_piece(rh_i_piece *piece)
{
    free((char *)piece->type);
    free((char *)piece->name);
    rh_i_array_release(&piece->values);
    rh_i_array_release(&piece->ids[0]);
    rh_i_array_release(&piece->ids[1]);
    rh_i_array_release(&piece->order);
    rh_i_texts_free(piece->class_names, piece->class_count);
}

static rh_i_array *share_any(rh_i_array *array)
{
    return array ? rh_i_array_share(array) : NULL;
}

rh_status rh_i_draft_add(rh_i_draft *draft, rh_i_piece piece)
{
    rh_i_piece kept = piece;
    kept.type = piece.type ? rh_i_copy_text(piece.type) : NULL;
    kept.name = piece.name ? rh_i_copy_text(piece.name) : NULL;
    share_any(piece.values);
    share_any(piece.order);
    share_any(piece.ids[0]);
    share_any(piece.ids[1]);
    rh_status status = !kept.type == !piece.type && !kept.name == !piece.name
                           ? rh_i_buffer_append(&draft->pieces, &kept, sizeof kept)
                           : RH_ERR_NOMEM;
    if (status != RH_OK)
        free_piece(&kept);
    return status;
}

rh_i_piece *rh_i_draft_at(const rh_i_draft *draft, size_t index)
{
    rh_i_piece *pieces = (rh_i_piece *)draft->pieces.data;
    return index < draft->pieces.size / sizeof *pieces ? &pieces[index] : NULL;
}

rh_i_array *rh_i_draft_take_values(rh_i_draft *draft)
{
    draft->pieces.size -= sizeof(rh_i_piece);
    rh_i_piece *last = (rh_i_piece *)(draft->pieces.data + draft->pieces.size);
    rh_i_array *values = rh_i_array_share(last->values);
    free_piece(last);
    return values;
}

const rh_i_setting *rh_i_draft_setting(const rh_i_draft *draft, rh_i_option option,
                                       const char *scope)
{
    const rh_i_setting *found = NULL;
    const rh_i_setting *setting = NULL;
    for (size_t i = 0; (setting = rh_i_setting_at(draft->input, i)); i++)
        if (setting->option == option && rh_i_same_text(setting->scope, scope)) {
            found = setting;
            draft->used[i] = true;
        }
    return found;
}

const char *rh_i_draft_attr_setting(const rh_i_draft *draft, rh_i_option option, const char *type,
                                    const char *name)
{
    char scope[RH_I_MESSAGE_SIZE];
    snprintf(scope, sizeof scope, "%s.%s", type ? type : "", name);
    const rh_i_setting *general = rh_i_draft_setting(draft, option, name);
    const rh_i_setting *specific = rh_i_draft_setting(draft, option, scope);
    return specific ? specific->value : general ? general->value : NULL;
}

bool rh_i_draft_fill(const rh_i_draft *draft, const char *type, const char *name, double *fill)
{
    const char *text = rh_i_draft_attr_setting(draft, RH_I_FILL, type, name);
    if (!text)
        return false;
    rh_i_value value =
        rh_i_value_read((rh_i_bytes){text, strlen(text)}, &(rh_i_style){.mark = '.'});
    *fill = value.kind != RH_I_NUMBER ? NAN : value.is_real ? value.real : (double)value.integer;
    return true;
}

rh_i_whole_type *rh_i_draft_end(const rh_i_draft *draft, const rh_i_piece *piece, int end)
{
    if (piece->role != RH_I_ROLE_EDGES)
        return piece->owner;
    return draft->whole->types[RH_NODE][end ? piece->owner->target : piece->owner->source];
}

const rh_i_piece *rh_i_draft_without_ids(const rh_i_draft *draft, const rh_i_whole_type *type)
{
    const rh_i_piece *piece = NULL;
    for (size_t i = 0; (piece = rh_i_draft_at(draft, i)); i++)
        if (piece->owner == type && piece->values && !piece->order && piece->role != RH_I_ROLE_MAP)
            break;
    return piece;
}

void rh_i_draft_free(rh_i_draft *draft)
{
    for (size_t i = 0; rh_i_draft_at(draft, i); i++)
        free_piece(rh_i_draft_at(draft, i));
    rh_i_buffer_free(&draft->pieces);
    rh_i_dictionary_free(&draft->words);
    free(draft->used);
}

static rh_status read_count(rh_i_array **array, int64_t *count)
{
    rh_status status = rh_i_view_flat(array);
    if (status == RH_OK)
        status = rh_i_view_cast(array, RH_INT64, NULL);
    *count = -1;
    if (status == RH_OK && (*array)->rows == 1)
        status = rh_i_array_read(*array, 0, 1, count);
    if (status == RH_OK && *count < 0)
        return rh_i_fail(RH_ERR_FORMAT, "%s must be one count", rh_i_array_label(*array));
    return status;
}

static rh_status shape_for_role(rh_i_piece *piece, rh_i_array *views[2])
{
    rh_status status = RH_OK;
    switch (piece->role) {
    case RH_I_ROLE_EDGES:
        if (views[0]->dtype == RH_BOOL)
            return rh_i_fail(RH_ERR_FORMAT, "%s holds booleans, not ids",
                             rh_i_array_label(views[0]));
        for (int end = 0; status == RH_OK && end < 2; end++) {
            status = rh_i_view_end(&views[end], end);
            piece->ids[end] = views[end];
        }
        return status;
    case RH_I_ROLE_COUNT: return read_count(&views[0], &piece->count);
    case RH_I_ROLE_EDGE_ATTR:
    case RH_I_ROLE_NODE_ATTR: piece->values = views[0]; return RH_OK;
    case RH_I_ROLE_NODE_TABLE:
        status = rh_i_view_flat(&views[0]);
        piece->order = piece->ids[0] = views[0];
        return status;
    default:
        status = rh_i_view_flat(&views[0]);
        if (piece->role == RH_I_ROLE_MAP || views[0]->dtype == RH_BOOL)
            piece->values = views[0];
        else
            piece->ids[0] = views[0];
        return status;
    }
}

rh_status rh_i_draft_add_array(rh_i_draft *draft, rh_i_role role, const char *type,
                               const char *name, rh_i_array *array)
{
    if (array->is_text)
        return rh_i_fail(RH_ERR_FORMAT, "%s holds text; write it as a table instead",
                         rh_i_array_label(array));
    rh_i_piece piece = {.role = role, .given_as = role, .type = type, .name = name};
    rh_i_array *views[2] = {rh_i_array_share(array), rh_i_array_share(array)};
    rh_status status = shape_for_role(&piece, views);
    if (status == RH_OK && role == RH_I_ROLE_EDGES && array->rows == 2 && array->shape[0] == 2)
        status =
            rh_i_task_notice(draft->task, "%s is 2 x 2, and its first row is taken for sources",
                             rh_i_array_label(array));
    if (status == RH_OK && array->is_time)
        status = rh_i_task_notice(draft->task,
                                  "%s holds times, stored as int64 counts of their own unit, with "
                                  "NaT as the least int64",
                                  rh_i_array_label(array));
    if (status == RH_OK)
        status = rh_i_draft_add(draft, piece);
    rh_i_array_release(&views[0]);
    rh_i_array_release(&views[1]);
    return status;
}

size_t rh_i_stem_length(const char *text, const char *ending)
{
    size_t length = strlen(text);
    size_t tail = strlen(ending);
    return length > tail && strcasecmp(text + length - tail, ending) == 0 ? length - tail : 0;
}

rh_status rh_i_split_name(const char *full, char **type, const char **name)
{
    const char *dot = strrchr(full, '.');
    *name = dot ? dot + 1 : full;
    *type = dot ? rh_i_format("%.*s", (int)(dot - full), full) : NULL;
    return dot && !*type ? RH_ERR_NOMEM : RH_OK;
}

rh_status rh_i_blame_idx(rh_status status, const char *type, const char *name)
{
    if (status != RH_ERR_FORMAT && status != RH_ERR_RANGE)
        return status;
    return rh_i_fail(status,
                     "%s. Its name makes it the node set '%s'; for an attribute, rename it or "
                     "add " RH_I_IDX_OPTION,
                     rh_last_error(), name, RH_I_IDX_NAME(type, name));
}

/* Whether --node-attr gives an attribute of that name, to that type or with none said. */
static bool is_given_as_attr(const rh_i_draft *draft, const char *type, const char *name)
{
    const rh_i_setting *setting = NULL;
    for (size_t i = 0; (setting = rh_i_setting_at(draft->input, i)); i++) {
        if (setting->option != RH_I_NODE_ATTR)
            continue;
        const char *dot = strrchr(setting->scope, '.');
        size_t size = dot ? (size_t)(dot - setting->scope) : 0;
        if (strcmp(dot ? dot + 1 : setting->scope, name) == 0 &&
            (!dot || !type || (strlen(type) == size && memcmp(type, setting->scope, size) == 0)))
            return true;
    }
    return false;
}

static rh_status add_set(rh_i_draft *draft, const char *type, const char *name, size_t length,
                         rh_i_array *array)
{
    if (is_given_as_attr(draft, type, name))
        return rh_i_task_notice(draft->task, "%s gives no node set, as --node-attr takes its name",
                                rh_i_array_label(array));
    size_t index = draft->pieces.size / sizeof(rh_i_piece);
    char *stem = rh_i_format("%.*s", (int)length, name);
    rh_status status =
        stem ? rh_i_draft_add_array(draft, RH_I_ROLE_SET, type, stem, array) : RH_ERR_NOMEM;
    if (status == RH_OK)
        rh_i_draft_at(draft, index)->is_named_idx = true;
    status = rh_i_blame_idx(status, type, stem);
    free(stem);
    return status;
}

static rh_status add_by_name(rh_i_draft *draft, const char *type, const char *name,
                             rh_i_array *array)
{
    if (strcmp(name, "edge_index") == 0)
        return rh_i_draft_add_array(draft, RH_I_ROLE_EDGES, type, NULL, array);
    if (strcmp(name, "num_nodes") == 0)
        return rh_i_draft_add_array(draft, RH_I_ROLE_COUNT, type, NULL, array);
    if (array->is_scalar || array->is_text)
        return rh_i_task_notice(draft->task, "skipped %s, which is %s", rh_i_array_label(array),
                                array->is_text ? "text" : "a single value");
    if (type ? strstr(type, "__") != NULL : strncmp(name, "edge_", 5) == 0)
        return rh_i_draft_add_array(draft, RH_I_ROLE_EDGE_ATTR, type, name, array);
    size_t stem = rh_i_stem_length(name, "_idx");
    if (stem > 0)
        return add_set(draft, type, name, stem, array);
    return rh_i_draft_add_array(draft, RH_I_ROLE_NODE_ATTR, type, name, array);
}

rh_status rh_i_draft_add_named(rh_i_draft *draft, const char *name, rh_i_array *array)
{
    char *type = NULL;
    rh_status status = rh_i_split_name(name, &type, &name);
    if (status == RH_OK)
        status = add_by_name(draft, type, name, array);
    free(type);
    return status;
}
