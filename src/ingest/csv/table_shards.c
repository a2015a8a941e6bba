/* Reading the shards of one table on all the ranks of a group.
 *
 * Each rank takes the layout from the first shard, and then reads a run of shards. But a row can
 * decide something about its column, such as its kind or its decimal mark, and that holds for all
 * later rows. So the ranks compare what each assumed with what those before it had decided. From
 * the first that was wrong on, they read their shards again. Thus the table is the one that a
 * single process would make, and so is the first error. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "ingest/csv/table_merge.h"

/* What a rank says of its shards. Its columns, the settings that it used and its notices follow. */
typedef struct report {
    bool has_failed;
    bool has_assumed; /* An earlier shard gave the layout. */
    int column_count;
    rh_i_table_totals totals;
} report;

typedef struct column_report {
    rh_i_column_decision assumed;
    rh_i_column_totals totals;
} column_report;

typedef struct reader {
    rh_i_staging *staging;
    const rh_i_file_spec *spec;
    const rh_i_shards *shards;
    rh_i_group *group;
    rh_i_range own;
    rh_i_table_totals start; /* The words that the staging area had before. */

    rh_i_csv *table;
    rh_i_buffer report;
    rh_i_failure failure;

    /* Of the ranks before the first that was wrong or has failed. */
    int accepted;
    bool is_stopped, is_failure;
    rh_i_table_merge merge;
    rh_i_buffer notices;
} reader;

static size_t setting_count(const reader *self)
{
    return self->staging->input->settings.size / sizeof(rh_i_setting);
}

/* A shard goes to the rank whose share of all the bytes holds its middle. */
static rh_status deal_shards(reader *self)
{
    const size_t count = self->shards->count;
    int64_t *sizes = rh_i_alloc(count, sizeof *sizes);
    if (!sizes)
        return RH_ERR_NOMEM;
    const rh_i_range share = rh_i_group_share(self->group, (int64_t)count);
    struct stat about;
    for (int64_t i = share.first; i < share.end; i++)
        sizes[i] = 1 + (stat(self->shards->paths[i], &about) == 0 ? about.st_size : 0);
    rh_status status = rh_i_group_compare(self->group, RH_OK, count);
    status = rh_i_group_all_reduce(self->group, status, RH_I_SUM, sizes, count);
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += sizes[i];
    int64_t start = 0;
    for (size_t i = 0; status == RH_OK && i < count; start += sizes[i++]) {
        const int rank = rh_i_group_rank_of(self->group, start + sizes[i] / 2, total);
        self->own.first += rank < self->group->rank;
        self->own.end += rank <= self->group->rank;
    }
    free(sizes);
    return status;
}

static rh_status read_shard(const reader *self, int64_t index)
{
    return self->shards->read(self->shards->user, self->table, self->shards->paths[index]);
}

/* From shards of other ranks, which count what they skip and give the notices. */
static rh_status find_layout(const reader *self, int64_t first, int64_t end)
{
    const rh_i_skip_counts skipped = self->table->skipped;
    rh_i_buffer *kept = self->group->notices;
    rh_i_buffer ignored = {0};
    rh_status status = RH_OK;
    self->group->notices = &ignored;
    self->table->wants_layout = true;
    rh_i_group_begin_solo(self->group);
    for (; status == RH_OK && !self->table->columns && first < end; first++)
        status = read_shard(self, first);
    rh_i_group_end_solo(self->group);
    self->table->wants_layout = false;
    self->table->skipped = skipped;
    self->group->notices = kept;
    rh_i_buffer_free(&ignored);
    return status;
}

static rh_status read_rows(const reader *self, rh_i_buffer *notices)
{
    rh_status status = RH_OK;
    self->group->notices = notices;
    rh_i_group_begin_solo(self->group);
    for (int64_t i = self->own.first; status == RH_OK && i < self->own.end; i++)
        status = read_shard(self, i);
    rh_i_group_end_solo(self->group);
    self->group->notices = NULL;
    return status;
}

static rh_status write_report(reader *self, bool has_assumed, const rh_i_column_decision *assumed,
                              const rh_i_buffer *notices)
{
    const rh_i_csv *table = self->table;
    const report head = {self->failure.status != RH_OK, has_assumed,
                         table->cells ? table->dialect.count : 0,
                         rh_i_table_totals_of(table, &self->start)};
    self->report.size = 0;
    rh_status status = rh_i_buffer_append(&self->report, &head, sizeof head);
    for (int c = 0; status == RH_OK && c < head.column_count; c++) {
        const column_report column = {has_assumed ? assumed[c] : (rh_i_column_decision){0},
                                      rh_i_column_totals_of(&table->columns[c])};
        status = rh_i_buffer_append(&self->report, &column, sizeof column);
    }
    if (status == RH_OK)
        status = rh_i_buffer_append(&self->report, self->staging->used, setting_count(self));
    return status == RH_OK ? rh_i_buffer_append(&self->report, notices->data, notices->size)
                           : status;
}

static rh_status start_table(reader *self)
{
    rh_i_staging *staging = self->staging;
    rh_i_dictionary_truncate(&staging->words, self->start.words);
    staging->unstored_words = self->start.unstored_words;
    staging->unstored_bytes = self->start.unstored_bytes;
    rh_i_csv_destroy(&self->table);
    rh_status status = rh_i_csv_create(staging, self->spec, &self->table);
    return status == RH_OK ? find_layout(self, 0, self->own.first) : status;
}

/* A fault in the rows is only reported, if it may come from a wrong assumption. */
static rh_status read_own_shards(reader *self)
{
    rh_status status = start_table(self);
    if (status != RH_OK)
        return status;
    rh_i_csv *table = self->table;
    const int count = table->columns ? table->dialect.count : 0;
    rh_i_column_decision *assumed = rh_i_alloc((size_t)count, sizeof *assumed);
    if (!assumed)
        return RH_ERR_NOMEM;
    for (int c = 0; c < count; c++) {
        if (self->merge.column_count == count)
            rh_i_column_assume(&table->columns[c], &self->merge.columns[c].decision);
        assumed[c] = rh_i_column_totals_of(&table->columns[c]).decision;
    }
    rh_i_buffer notices = {0};
    status = read_rows(self, &notices);
    const bool may_be_wrong = count > 0 && (status == RH_ERR_FORMAT || status == RH_ERR_LIMIT);
    rh_i_failure_keep(&self->failure, status);
    if (status == RH_OK || may_be_wrong)
        status = write_report(self, count > 0, assumed, &notices);
    rh_i_buffer_free(&notices);
    free(assumed);
    return status;
}

static rh_status take_report(void *user, int rank, rh_i_bytes bytes)
{
    reader *self = user;
    if (self->is_stopped || rank < self->accepted)
        return RH_OK;
    const report *head = rh_i_bytes_take(&bytes, 1, sizeof *head);
    const column_report *columns =
        head ? rh_i_bytes_take(&bytes, (size_t)head->column_count, sizeof *columns) : NULL;
    const bool *used = columns ? rh_i_bytes_take(&bytes, setting_count(self), sizeof *used) : NULL;
    if (!used || self->merge.column_count != (head->has_assumed ? head->column_count : 0))
        return rh_i_fail(RH_ERR_MISMATCH, "the ranks read different columns in %s",
                         self->shards->paths[0]);
    for (int c = 0; c < self->merge.column_count; c++)
        self->is_stopped |= !rh_i_column_follows(&self->merge.columns[c], &columns[c].assumed,
                                                 &columns[c].totals.decision);
    if (self->is_stopped)
        return RH_OK;
    self->is_stopped = self->is_failure = head->has_failed;
    self->accepted += !head->has_failed;
    for (size_t i = 0; i < setting_count(self); i++)
        self->staging->used[i] |= used[i];
    rh_i_table_merge *merge = &self->merge;
    if (!merge->columns && head->column_count > 0) {
        if (!(merge->columns = rh_i_alloc((size_t)head->column_count, sizeof *merge->columns)))
            return RH_ERR_NOMEM;
        merge->column_count = head->column_count;
    }
    if (rank == self->group->rank)
        merge->before = merge->totals;
    for (int c = 0; c < head->column_count; c++)
        rh_i_column_totals_add(&merge->columns[c], &columns[c].totals, merge->totals.rows);
    rh_i_table_totals_add(&merge->totals, &head->totals);
    return rh_i_buffer_append(&self->notices, bytes.data, bytes.size);
}

static rh_status read_until_all_agree(reader *self)
{
    rh_i_group *group = self->group;
    rh_status status = deal_shards(self);
    while (status == RH_OK && !self->is_failure && self->accepted < group->size) {
        if (group->rank >= self->accepted)
            status = read_own_shards(self);
        self->is_stopped = false;
        status = rh_i_group_all_gather_each(
            group, status, (rh_i_bytes){self->report.data, self->report.size}, take_report, self);
    }
    for (size_t at = 0; status == RH_OK && at < self->notices.size;
         at += strlen(self->notices.data + at) + 1)
        status = rh_i_task_notice(self->staging->task, "%s", self->notices.data + at);
    if (status == RH_OK && group->rank == self->accepted)
        status = rh_i_failure_raise(&self->failure);
    return rh_i_group_agree(group, status);
}

static rh_status read_together(reader *self)
{
    const rh_i_staging *staging = self->staging;
    self->start = (rh_i_table_totals){.words = staging->words.count,
                                      .unstored_words = staging->unstored_words,
                                      .unstored_bytes = staging->unstored_bytes};
    rh_status status = read_until_all_agree(self);
    if (status == RH_OK)
        status = find_layout(self, self->own.end, (int64_t)self->shards->count);
    if (status == RH_OK && self->table->columns)
        status = rh_i_csv_merge(self->table, &self->start, &self->merge);
    free(self->merge.columns);
    rh_i_buffer_free(&self->report);
    rh_i_buffer_free(&self->notices);
    return status;
}

rh_status rh_i_csv_read_shards(rh_i_staging *staging, const rh_i_file_spec *spec,
                               const rh_i_shards *shards)
{
    reader self = {staging, spec, shards, .group = staging->task->group};
    const bool is_alone = rh_i_group_size(self.group) == 1;
    rh_status status =
        is_alone ? rh_i_csv_create(staging, spec, &self.table) : read_together(&self);
    for (size_t i = 0; status == RH_OK && is_alone && i < shards->count; i++)
        status = read_shard(&self, (int64_t)i);
    if (status == RH_OK)
        status = rh_i_csv_finish(self.table);
    rh_i_csv_destroy(&self.table);
    return status;
}

static rh_status read_text(void *user, rh_i_csv *table, const char *path)
{
    (void)user;
    rh_i_stream stream;
    rh_status status = rh_i_stream_open(table->staging->task, path, &stream);
    if (status == RH_OK)
        status = rh_i_csv_read(table, &stream);
    rh_i_stream_close(&stream);
    return status;
}

rh_status rh_i_csv_read_file(rh_i_staging *staging, const rh_i_file_spec *spec, const char *path)
{
    return rh_i_csv_read_shards(staging, spec, &(rh_i_shards){&path, 1, read_text, NULL});
}
