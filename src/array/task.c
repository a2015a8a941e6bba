#include "array/task.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static rh_status report(const rh_i_task *task, rh_partition_event event)
{
    if (task->callback && !task->callback(task->user, &event))
        return rh_i_fail(RH_ERR_CANCELLED, "cancelled while %s", event.stage);
    return RH_OK;
}

rh_status rh_i_task_progress(const rh_i_task *task, const char *stage, int64_t done, int64_t total)
{
    rh_status status =
        report(task, (rh_partition_event){.stage = stage, .done = done, .total = total});
    return status == RH_OK ? rh_i_group_heartbeat(task->group) : status;
}

rh_status rh_i_task_notice(const rh_i_task *task, const char *format, ...)
{
    char notice[RH_I_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(notice, sizeof notice, format, arguments);
    va_end(arguments);
    const rh_i_group *group = task->group;
    if (group && group->notices)
        return rh_i_buffer_append(group->notices, notice, strlen(notice) + 1);
    if (group && group->rank > 0)
        return RH_OK;
    return report(task, (rh_partition_event){.stage = "reading the input", .notice = notice});
}

rh_status rh_i_error_prefix(rh_status status, const char *where)
{
    return status == RH_OK ? RH_OK : rh_i_fail(status, "%s: %s", where, rh_last_error());
}
