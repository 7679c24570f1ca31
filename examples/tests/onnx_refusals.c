/* onnx_describe() says why it has no descriptor for a node. */
#include "../onnx_attributes.h"

#include <stdio.h>

static int is_refused(onnx_node node, int rank, const char *cause) {
    nnpool_desc pool;
    const char *reason = onnx_describe(&node, rank, &pool);
    printf("%s: %s\n", cause, reason ? reason : "accepted");
    return reason && strstr(reason, cause);
}

int main(void) {
    return !(is_refused((onnx_node){.op_type = "MaxPool"}, 2, "spatial axes") &&
             is_refused((onnx_node){.op_type = "MaxPool"}, 6, "spatial axes") &&
             is_refused((onnx_node){.op_type = "MaxRoiPool"}, 4, "op_type") &&
             is_refused((onnx_node){.op_type = NULL}, 4, "op_type") &&
             is_refused((onnx_node){.op_type = "LpPool", .auto_pad = "SAME"}, 4, "auto_pad"));
}
