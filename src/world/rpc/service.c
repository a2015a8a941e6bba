#include "world/rpc/service.h"

#include <string.h>

rh_status rh_i_op_request_take(rh_i_bytes *message, rh_i_op_request *request)
{
    const rh_i_op_header *header = rh_i_bytes_take(message, 1, sizeof *header);
    if (!header)
        return RH_ERR_FORMAT;
    request->op = header->op;
    request->type = header->type;
    request->part = header->part;
    request->count = header->count;
    request->item_bytes = header->item_bytes;
    request->rows.wide = header->wide != 0;
    request->rows.data =
        rh_i_take_padded(message, request->count * rh_i_id_size(request->rows.wide));
    request->extra =
        (rh_i_bytes){rh_i_take_padded(message, header->extra_bytes), header->extra_bytes};
    return request->rows.data && request->extra.data ? RH_OK : RH_ERR_FORMAT;
}

static rh_status serve_one(const rh_i_service *service, const rh_i_op_request *request,
                           rh_i_buffer *reply)
{
    if (!rh_i_buffer_extend(reply, 1, RH_I_WORD))
        return RH_ERR_NOMEM;
    size_t start = reply->size;
    rh_status status = service->serve(service->context, request, reply);
    if (status != RH_OK)
        return status;
    uint64_t size = reply->size - start;
    memcpy(reply->data + start - sizeof size, &size, sizeof size);
    return rh_i_buffer_pad(reply, RH_I_WORD);
}

rh_status rh_i_service_serve(const rh_i_service *service, rh_i_op_request request,
                             rh_i_bytes message, rh_i_buffer *reply)
{
    rh_status status = RH_OK;
    while (status == RH_OK && message.size > 0) {
        status = rh_i_op_request_take(&message, &request);
        if (status == RH_OK)
            status = serve_one(service, &request, reply);
    }
    return status;
}
