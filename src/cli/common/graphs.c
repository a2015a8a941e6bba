#include "cli/common/graphs.h"

#include <stdlib.h>

#include "cli/common/outcome.h"

rh_status cli_graph_attrs(rh_graph *graph, const rh_attr ***attrs, size_t *count)
{
    const rh_schema *schema = rh_graph_schema(graph);
    size_t room = 1;
    for (int index = 0; index < rh_schema_type_count(schema); index++)
        room += (size_t)rh_schema_type(schema, index)->attr_count;
    *count = 0;
    *attrs = calloc(room, sizeof(const rh_attr *));
    rh_status status = *attrs ? RH_OK : cli_no_memory();
    for (int index = 0; status == RH_OK && index < rh_schema_type_count(schema); index++) {
        const rh_type_info *type = rh_schema_type(schema, index);
        for (int i = 0; status == RH_OK && i < type->attr_count; i++) {
            const rh_attr_info *attr = rh_schema_attr(schema, index, i);
            if (attr != rh_schema_graph_ranges(schema))
                status = (type->kind == RH_NODE ? rh_graph_node_attr : rh_graph_edge_attr)(
                    graph, type->name, attr->name, &(*attrs)[(*count)++]);
        }
    }
    return status;
}
