<abi-corpus version='2.1' soname='libtenon.so.0'>
  <elf-function-symbols>
    <elf-symbol name='tenon_builder_add_constant' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_builder_add_input' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_builder_add_node' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_builder_add_output' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_builder_create' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_builder_finish' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_builder_release' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_calibrator_batch_count' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_calibrator_cancel' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_calibrator_collect' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_calibrator_create' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_calibrator_layer' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_calibrator_load_statistics' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_calibrator_release' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_calibrator_retain' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_calibrator_save_statistics' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_calibrator_write_model' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_core_create' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_core_get_device_properties' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_core_import_network' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_core_list_devices' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_core_load_network' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_core_plan_network' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_core_query_network' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_core_read_network' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_core_read_network_from_memory' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_core_register_device' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_core_release' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_core_retain' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_core_set_log_callback' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_executable_network_create_request' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_executable_network_export' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_executable_network_get_network' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_executable_network_get_properties' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_executable_network_release' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_executable_network_retain' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_infer_request_bind_input' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_infer_request_bind_output' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_infer_request_cancel' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_infer_request_get_input' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_infer_request_get_output' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_infer_request_get_timings' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_infer_request_infer' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_infer_request_release' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_infer_request_retain' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_infer_request_set_callback' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_infer_request_start' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_infer_request_wait' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_last_error' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_network_find_input' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_network_find_output' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_network_get_properties' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_network_input' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_network_input_count' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_network_list_operators' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_network_output' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_network_output_count' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_network_preprocess' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_network_release' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_network_reshape' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_network_retain' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_network_set_batch' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_network_set_layout' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_plan_release' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_properties_count' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_properties_find' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_properties_key' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_properties_release' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_properties_value' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_queue_cancel' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_queue_create' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_queue_release' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_queue_request_count' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_queue_retain' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_queue_submit' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_queue_wait_all' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_status_name' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_tensor_bytes' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_tensor_convert' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_tensor_create' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_tensor_data' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_tensor_read_file' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_tensor_release' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_tensor_retain' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_tensor_set_shape' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_tensor_shape' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_tensor_type' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_tensor_wrap' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_tensor_write_file' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='tenon_version' version='TENON_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='builder.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <enum-decl name='tenon_binary_function' id='bfd02667'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_BINARY_ADD' value='1'/>
      <enumerator name='TENON_BINARY_SUBTRACT' value='2'/>
      <enumerator name='TENON_BINARY_MULTIPLY' value='3'/>
      <enumerator name='TENON_BINARY_DIVIDE' value='4'/>
      <enumerator name='TENON_BINARY_REMAINDER' value='5'/>
      <enumerator name='TENON_BINARY_MODULO' value='6'/>
      <enumerator name='TENON_BINARY_POWER' value='7'/>
      <enumerator name='TENON_BINARY_MINIMUM' value='8'/>
      <enumerator name='TENON_BINARY_MAXIMUM' value='9'/>
      <enumerator name='TENON_BINARY_PRELU' value='10'/>
      <enumerator name='TENON_BINARY_EQUAL' value='11'/>
      <enumerator name='TENON_BINARY_LESS' value='12'/>
      <enumerator name='TENON_BINARY_LESS_OR_EQUAL' value='13'/>
      <enumerator name='TENON_BINARY_AND' value='14'/>
      <enumerator name='TENON_BINARY_OR' value='15'/>
      <enumerator name='TENON_BINARY_XOR' value='16'/>
      <enumerator name='TENON_BINARY_SHIFT_LEFT' value='17'/>
      <enumerator name='TENON_BINARY_SHIFT_RIGHT' value='18'/>
    </enum-decl>
    <enum-decl name='tenon_element_type' id='0023718a'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_F32' value='1'/>
      <enumerator name='TENON_F16' value='2'/>
      <enumerator name='TENON_BF16' value='3'/>
      <enumerator name='TENON_F64' value='4'/>
      <enumerator name='TENON_I8' value='5'/>
      <enumerator name='TENON_I16' value='6'/>
      <enumerator name='TENON_I32' value='7'/>
      <enumerator name='TENON_I64' value='8'/>
      <enumerator name='TENON_U8' value='9'/>
      <enumerator name='TENON_U16' value='10'/>
      <enumerator name='TENON_U32' value='11'/>
      <enumerator name='TENON_U64' value='12'/>
      <enumerator name='TENON_BOOL' value='13'/>
    </enum-decl>
    <enum-decl name='tenon_operator' id='6902534f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_OPERATOR_UNARY' value='1'/>
      <enumerator name='TENON_OPERATOR_BINARY' value='2'/>
      <enumerator name='TENON_OPERATOR_SELECT' value='3'/>
      <enumerator name='TENON_OPERATOR_CAST' value='4'/>
      <enumerator name='TENON_OPERATOR_RESHAPE' value='5'/>
      <enumerator name='TENON_OPERATOR_COPY' value='6'/>
      <enumerator name='TENON_OPERATOR_CONCAT' value='7'/>
      <enumerator name='TENON_OPERATOR_PAD' value='8'/>
      <enumerator name='TENON_OPERATOR_GATHER' value='9'/>
      <enumerator name='TENON_OPERATOR_MATMUL' value='10'/>
      <enumerator name='TENON_OPERATOR_CONV' value='11'/>
      <enumerator name='TENON_OPERATOR_POOL' value='12'/>
      <enumerator name='TENON_OPERATOR_REDUCE' value='13'/>
      <enumerator name='TENON_OPERATOR_SOFTMAX' value='14'/>
      <enumerator name='TENON_OPERATOR_NORMALIZE' value='15'/>
      <enumerator name='TENON_OPERATOR_QUANTIZE' value='16'/>
      <enumerator name='TENON_OPERATOR_DEQUANTIZE' value='17'/>
      <enumerator name='TENON_OPERATOR_ATTENTION' value='18'/>
      <enumerator name='TENON_OPERATOR_CONV_TRANSPOSE' value='19'/>
      <enumerator name='TENON_OPERATOR_RESIZE' value='20'/>
      <enumerator name='TENON_OPERATOR_GATHER_ELEMENTS' value='21'/>
      <enumerator name='TENON_OPERATOR_SCATTER_ELEMENTS' value='22'/>
      <enumerator name='TENON_OPERATOR_TOP_K' value='23'/>
      <enumerator name='TENON_OPERATOR_CUMULATIVE_SUM' value='24'/>
      <enumerator name='TENON_OPERATOR_NON_ZERO' value='25'/>
      <enumerator name='TENON_OPERATOR_NON_MAX_SUPPRESSION' value='26'/>
      <enumerator name='TENON_OPERATOR_ROI_ALIGN' value='27'/>
    </enum-decl>
    <enum-decl name='tenon_pad_mode' id='192ff5da'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_PAD_FILL' value='1'/>
      <enumerator name='TENON_PAD_EDGE' value='2'/>
      <enumerator name='TENON_PAD_REFLECT' value='3'/>
      <enumerator name='TENON_PAD_WRAP' value='4'/>
    </enum-decl>
    <enum-decl name='tenon_pool_function' id='e12842a2'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_POOL_MAXIMUM' value='1'/>
      <enumerator name='TENON_POOL_AVERAGE' value='2'/>
      <enumerator name='TENON_POOL_AVERAGE_PADDED' value='3'/>
    </enum-decl>
    <enum-decl name='tenon_reduce_function' id='00e58eae'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_REDUCE_SUM' value='1'/>
      <enumerator name='TENON_REDUCE_MEAN' value='2'/>
      <enumerator name='TENON_REDUCE_PRODUCT' value='3'/>
      <enumerator name='TENON_REDUCE_MINIMUM' value='4'/>
      <enumerator name='TENON_REDUCE_MAXIMUM' value='5'/>
      <enumerator name='TENON_REDUCE_ARGMIN' value='6'/>
      <enumerator name='TENON_REDUCE_ARGMAX' value='7'/>
    </enum-decl>
    <enum-decl name='tenon_status' id='b43b7139'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_OK' value='0'/>
      <enumerator name='TENON_BAD_ARGUMENT' value='1'/>
      <enumerator name='TENON_BAD_MODEL' value='2'/>
      <enumerator name='TENON_BAD_FILE' value='3'/>
      <enumerator name='TENON_BAD_PLUGIN' value='4'/>
      <enumerator name='TENON_NOT_FOUND' value='5'/>
      <enumerator name='TENON_IO_ERROR' value='6'/>
      <enumerator name='TENON_UNSUPPORTED' value='7'/>
      <enumerator name='TENON_OUT_OF_MEMORY' value='8'/>
      <enumerator name='TENON_DEVICE_ERROR' value='9'/>
      <enumerator name='TENON_BUSY' value='10'/>
      <enumerator name='TENON_CANCELLED' value='11'/>
      <enumerator name='TENON_TIMED_OUT' value='12'/>
    </enum-decl>
    <enum-decl name='tenon_unary_function' id='fed4b913'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_UNARY_ABSOLUTE' value='1'/>
      <enumerator name='TENON_UNARY_NEGATE' value='2'/>
      <enumerator name='TENON_UNARY_SIGN' value='3'/>
      <enumerator name='TENON_UNARY_RELU' value='4'/>
      <enumerator name='TENON_UNARY_NOT' value='5'/>
      <enumerator name='TENON_UNARY_CLIP' value='6'/>
      <enumerator name='TENON_UNARY_LEAKY_RELU' value='7'/>
      <enumerator name='TENON_UNARY_ELU' value='8'/>
      <enumerator name='TENON_UNARY_HARD_SIGMOID' value='9'/>
      <enumerator name='TENON_UNARY_HARD_SWISH' value='10'/>
      <enumerator name='TENON_UNARY_SIGMOID' value='11'/>
      <enumerator name='TENON_UNARY_SILU' value='12'/>
      <enumerator name='TENON_UNARY_GELU' value='13'/>
      <enumerator name='TENON_UNARY_GELU_TANH' value='14'/>
      <enumerator name='TENON_UNARY_SOFTPLUS' value='15'/>
      <enumerator name='TENON_UNARY_EXP' value='16'/>
      <enumerator name='TENON_UNARY_LOG' value='17'/>
      <enumerator name='TENON_UNARY_SQRT' value='18'/>
      <enumerator name='TENON_UNARY_RECIPROCAL' value='19'/>
      <enumerator name='TENON_UNARY_ERF' value='20'/>
      <enumerator name='TENON_UNARY_FLOOR' value='21'/>
      <enumerator name='TENON_UNARY_CEIL' value='22'/>
      <enumerator name='TENON_UNARY_ROUND' value='23'/>
      <enumerator name='TENON_UNARY_SIN' value='24'/>
      <enumerator name='TENON_UNARY_COS' value='25'/>
      <enumerator name='TENON_UNARY_TAN' value='26'/>
      <enumerator name='TENON_UNARY_ASIN' value='27'/>
      <enumerator name='TENON_UNARY_ACOS' value='28'/>
      <enumerator name='TENON_UNARY_ATAN' value='29'/>
      <enumerator name='TENON_UNARY_SINH' value='30'/>
      <enumerator name='TENON_UNARY_COSH' value='31'/>
      <enumerator name='TENON_UNARY_TANH' value='32'/>
      <enumerator name='TENON_UNARY_ASINH' value='33'/>
      <enumerator name='TENON_UNARY_ACOSH' value='34'/>
      <enumerator name='TENON_UNARY_ATANH' value='35'/>
    </enum-decl>
    <type-decl name='float' size-in-bits='32' id='a6c45d85'/>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='768' id='0a6646e6'>
      <subrange length='12' type-id='f0981eeb' id='84827bdc'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='192' id='e9ef7fc0'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <type-decl name='long int' size-in-bits='64' id='95e97e5e'/>
    <class-decl name='tenon_network' size-in-bits='512' is-struct='yes' visibility='default' id='d1c1a98c'>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='setup' type-id='d30ac3df' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_operation' size-in-bits='1792' is-struct='yes' visibility='default' id='f87e5e83'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kind' type-id='0871880b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='as' type-id='ac5ab595' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_shape' size-in-bits='832' is-struct='yes' visibility='default' id='3138398b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='rank' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dimensions' type-id='0a6646e6' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_window' size-in-bits='768' is-struct='yes' visibility='default' id='df3350f2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='strides' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='dilations' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='pads_before' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='pads_after' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__7' size-in-bits='16' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f72'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='transpose_a' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8'>
        <var-decl name='transpose_b' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__13' size-in-bits='64' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f73'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='scale' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='zeroes_undefined' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__17' size-in-bits='256' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f74'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='height' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='width' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='samples' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='scale' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='half_pixel' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='232'>
        <var-decl name='maximum' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__16' size-in-bits='128' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f75'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='limit' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='overlap_threshold' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='score_threshold' type-id='a6c45d85' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__11' size-in-bits='128' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f76'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='axis' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='logarithm' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__15' size-in-bits='192' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f77'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='axis' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='smallest' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__14' size-in-bits='128' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f78'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='axis' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='combine' type-id='2f4f1d6b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__5' size-in-bits='64' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f79'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='axis' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__12' size-in-bits='128' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f7a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='first_axis' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='epsilon' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='root_mean_square' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__1' size-in-bits='32' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f7b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='function' type-id='2f4f1d6b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__2' size-in-bits='32' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f7c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='type' type-id='489c2a96' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__6' size-in-bits='1600' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f7d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='mode' type-id='8646d126' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='before' type-id='0a6646e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='after' type-id='0a6646e6' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__9' size-in-bits='1088' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f7e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='function' type-id='aa9e42b6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='window' type-id='562adbd3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='sizes' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='round_up' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__10' size-in-bits='64' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f7f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='function' type-id='2d619b6a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='axes' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__4' size-in-bits='1664' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f80'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='shape' type-id='722c3314' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='offset' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='strides' type-id='0a6646e6' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__3' size-in-bits='832' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f81'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='shape' type-id='722c3314' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__' size-in-bits='96' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f82'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='function' type-id='bd531607' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='alpha' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='beta' type-id='a6c45d85' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__8' size-in-bits='832' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f83'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='window' type-id='562adbd3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='groups' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='95e97e5e' id='0c9942d2'/>
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='model_setup' type-id='01a6e518' id='d30ac3df'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='tenon_binary_function' type-id='bfd02667' id='2f4f1d6b'/>
    <typedef-decl name='tenon_builder' type-id='b7c8b561' id='28bd9dba'/>
    <typedef-decl name='tenon_core' type-id='84cad4b1' id='da685420'/>
    <typedef-decl name='tenon_element_type' type-id='0023718a' id='489c2a96'/>
    <typedef-decl name='tenon_network' type-id='d1c1a98c' id='c6c90b93'/>
    <typedef-decl name='tenon_operation' type-id='f87e5e83' id='3b335038'/>
    <typedef-decl name='tenon_operator' type-id='6902534f' id='0871880b'/>
    <typedef-decl name='tenon_pad_mode' type-id='192ff5da' id='8646d126'/>
    <typedef-decl name='tenon_pool_function' type-id='e12842a2' id='aa9e42b6'/>
    <typedef-decl name='tenon_reduce_function' type-id='00e58eae' id='2d619b6a'/>
    <typedef-decl name='tenon_shape' type-id='3138398b' id='722c3314'/>
    <typedef-decl name='tenon_status' type-id='b43b7139' id='1ee1d7fd'/>
    <typedef-decl name='tenon_unary_function' type-id='fed4b913' id='bd531607'/>
    <typedef-decl name='tenon_value_id' type-id='8f92235e' id='48148150'/>
    <typedef-decl name='tenon_window' type-id='df3350f2' id='562adbd3'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <union-decl name='__anonymous_union__' size-in-bits='1664' is-anonymous='yes' visibility='default' id='ac5ab595'>
      <data-member access='public'>
        <var-decl name='unary' type-id='e7f43f82' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='binary' type-id='e7f43f7b' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='cast' type-id='e7f43f7c' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='reshape' type-id='e7f43f81' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='copy' type-id='e7f43f80' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='along' type-id='e7f43f79' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='pad' type-id='e7f43f7d' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='matmul' type-id='e7f43f72' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='conv' type-id='e7f43f83' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='pool' type-id='e7f43f7e' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='reduce' type-id='e7f43f7f' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='softmax' type-id='e7f43f76' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='normalize' type-id='e7f43f7a' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='attention' type-id='e7f43f73' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='scatter' type-id='e7f43f78' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='top_k' type-id='e7f43f77' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='suppression' type-id='e7f43f75' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='roi_align' type-id='e7f43f74' visibility='default'/>
      </data-member>
    </union-decl>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='3b335038' const='yes' id='aeeeb708'/>
    <pointer-type-def type-id='aeeeb708' size-in-bits='64' id='83ca4a86'/>
    <qualified-type-def type-id='722c3314' const='yes' id='509aaa84'/>
    <pointer-type-def type-id='509aaa84' size-in-bits='64' id='917aafea'/>
    <qualified-type-def type-id='48148150' const='yes' id='d9b1c640'/>
    <pointer-type-def type-id='d9b1c640' size-in-bits='64' id='1cdb58de'/>
    <pointer-type-def type-id='28bd9dba' size-in-bits='64' id='94e226f9'/>
    <pointer-type-def type-id='94e226f9' size-in-bits='64' id='33031e29'/>
    <pointer-type-def type-id='da685420' size-in-bits='64' id='555f84c9'/>
    <pointer-type-def type-id='c6c90b93' size-in-bits='64' id='4624d24a'/>
    <pointer-type-def type-id='4624d24a' size-in-bits='64' id='cbf72d20'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <class-decl name='tenon_core' size-in-bits='1216' is-struct='yes' visibility='default' id='84cad4b1'>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='devices' type-id='022e7593' visibility='default'/>
      </data-member>
    </class-decl>
    <type-decl name='void' id='48b5725f'/>
    <class-decl name='tenon_builder' is-struct='yes' visibility='default' is-declaration-only='yes' id='b7c8b561'/>
    <function-decl name='tenon_builder_create' mangled-name='tenon_builder_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_builder_create@@TENON_0'>
      <parameter type-id='555f84c9' name='core'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='33031e29' name='builder'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_builder_release' mangled-name='tenon_builder_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_builder_release@@TENON_0'>
      <parameter type-id='94e226f9' name='builder'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='tenon_builder_add_input' mangled-name='tenon_builder_add_input' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_builder_add_input@@TENON_0'>
      <parameter type-id='94e226f9' name='builder'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='489c2a96' name='type'/>
      <parameter type-id='917aafea' name='shape'/>
      <return type-id='48148150'/>
    </function-decl>
    <function-decl name='tenon_builder_add_constant' mangled-name='tenon_builder_add_constant' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_builder_add_constant@@TENON_0'>
      <parameter type-id='94e226f9' name='builder'/>
      <parameter type-id='489c2a96' name='type'/>
      <parameter type-id='917aafea' name='shape'/>
      <parameter type-id='eaa32e2f' name='data'/>
      <return type-id='48148150'/>
    </function-decl>
    <function-decl name='tenon_builder_add_node' mangled-name='tenon_builder_add_node' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_builder_add_node@@TENON_0'>
      <parameter type-id='94e226f9' name='builder'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='83ca4a86' name='operation'/>
      <parameter type-id='1cdb58de' name='inputs'/>
      <parameter type-id='b59d7dce' name='input_count'/>
      <return type-id='48148150'/>
    </function-decl>
    <function-decl name='tenon_builder_add_output' mangled-name='tenon_builder_add_output' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_builder_add_output@@TENON_0'>
      <parameter type-id='94e226f9' name='builder'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='48148150' name='id'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='tenon_builder_finish' mangled-name='tenon_builder_finish' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_builder_finish@@TENON_0'>
      <parameter type-id='94e226f9' name='builder'/>
      <parameter type-id='cbf72d20' name='network'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <class-decl name='model_setup' is-struct='yes' visibility='default' is-declaration-only='yes' id='01a6e518'/>
  </abi-instr>
  <abi-instr address-size='64' path='calibrator.c' language='LANG_C11'>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <enum-decl name='tenon_range_method' id='160df664'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_RANGE_PERCENTILE' value='0'/>
      <enumerator name='TENON_RANGE_MIN_MAX' value='1'/>
      <enumerator name='TENON_RANGE_ENTROPY' value='2'/>
    </enum-decl>
    <class-decl name='tenon_batch_source' size-in-bits='256' is-struct='yes' visibility='default' id='bd37f47a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='fill' type-id='de3e6c1f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='report_progress' type-id='2b2b0cb0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='user_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_layer_loss' size-in-bits='384' is-struct='yes' visibility='default' id='b0ca66c3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='node' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='operation' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='is_quantized' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='input_error' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='weights_error' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_quantization' size-in-bits='256' is-struct='yes' visibility='default' id='3ee59e27'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='method' type-id='61aba7e8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='percentile' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='keep_float' type-id='13956559' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='tenon_batch_source' type-id='bd37f47a' id='f0dcb48b'/>
    <typedef-decl name='tenon_calibrator' type-id='72792a79' id='863a24b4'/>
    <typedef-decl name='tenon_layer_loss' type-id='b0ca66c3' id='f3d7c156'/>
    <typedef-decl name='tenon_quantization' type-id='3ee59e27' id='8c86a7b2'/>
    <typedef-decl name='tenon_range_method' type-id='160df664' id='61aba7e8'/>
    <typedef-decl name='tenon_tensor' type-id='97b84947' id='94ee8f62'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <pointer-type-def type-id='ee622b0b' size-in-bits='64' id='de3e6c1f'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <qualified-type-def type-id='f0dcb48b' const='yes' id='bf9709fb'/>
    <pointer-type-def type-id='bf9709fb' size-in-bits='64' id='6bc47403'/>
    <qualified-type-def type-id='863a24b4' const='yes' id='38d8c0a4'/>
    <pointer-type-def type-id='38d8c0a4' size-in-bits='64' id='0b371f8a'/>
    <qualified-type-def type-id='f3d7c156' const='yes' id='56bdba06'/>
    <pointer-type-def type-id='56bdba06' size-in-bits='64' id='b8ac1344'/>
    <qualified-type-def type-id='c6c90b93' const='yes' id='612f9a23'/>
    <pointer-type-def type-id='612f9a23' size-in-bits='64' id='06ef7c2b'/>
    <qualified-type-def type-id='8c86a7b2' const='yes' id='f455fba2'/>
    <pointer-type-def type-id='f455fba2' size-in-bits='64' id='2b5af718'/>
    <pointer-type-def type-id='863a24b4' size-in-bits='64' id='75f94ab1'/>
    <pointer-type-def type-id='75f94ab1' size-in-bits='64' id='52707201'/>
    <pointer-type-def type-id='94ee8f62' size-in-bits='64' id='7171f9ef'/>
    <qualified-type-def type-id='7171f9ef' const='yes' id='84d02e7c'/>
    <pointer-type-def type-id='84d02e7c' size-in-bits='64' id='69b8f162'/>
    <pointer-type-def type-id='e54274f6' size-in-bits='64' id='2b2b0cb0'/>
    <class-decl name='tenon_tensor' size-in-bits='1664' is-struct='yes' visibility='default' id='97b84947'>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='type' type-id='489c2a96' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='shape' type-id='722c3314' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='awaits_shape' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='capacity' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='home' type-id='c8e96a41' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='is_from_device' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='handle' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='is_wrapped' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='release' type-id='e3bc2ca6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='user_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_calibrator' is-struct='yes' visibility='default' is-declaration-only='yes' id='72792a79'/>
    <function-decl name='tenon_calibrator_create' mangled-name='tenon_calibrator_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_calibrator_create@@TENON_0'>
      <parameter type-id='555f84c9' name='core'/>
      <parameter type-id='06ef7c2b' name='network'/>
      <parameter type-id='80f4b756' name='device_name'/>
      <parameter type-id='13956559' name='options'/>
      <parameter type-id='52707201' name='calibrator'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_calibrator_retain' mangled-name='tenon_calibrator_retain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_calibrator_retain@@TENON_0'>
      <parameter type-id='75f94ab1' name='calibrator'/>
      <return type-id='75f94ab1'/>
    </function-decl>
    <function-decl name='tenon_calibrator_release' mangled-name='tenon_calibrator_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_calibrator_release@@TENON_0'>
      <parameter type-id='75f94ab1' name='calibrator'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='tenon_calibrator_collect' mangled-name='tenon_calibrator_collect' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_calibrator_collect@@TENON_0'>
      <parameter type-id='75f94ab1' name='calibrator'/>
      <parameter type-id='6bc47403' name='source'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_calibrator_cancel' mangled-name='tenon_calibrator_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_calibrator_cancel@@TENON_0'>
      <parameter type-id='75f94ab1' name='calibrator'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='tenon_calibrator_batch_count' mangled-name='tenon_calibrator_batch_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_calibrator_batch_count@@TENON_0'>
      <parameter type-id='0b371f8a' name='calibrator'/>
      <return type-id='9c313c2d'/>
    </function-decl>
    <function-decl name='tenon_calibrator_save_statistics' mangled-name='tenon_calibrator_save_statistics' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_calibrator_save_statistics@@TENON_0'>
      <parameter type-id='0b371f8a' name='calibrator'/>
      <parameter type-id='80f4b756' name='path'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_calibrator_load_statistics' mangled-name='tenon_calibrator_load_statistics' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_calibrator_load_statistics@@TENON_0'>
      <parameter type-id='75f94ab1' name='calibrator'/>
      <parameter type-id='80f4b756' name='path'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_calibrator_write_model' mangled-name='tenon_calibrator_write_model' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_calibrator_write_model@@TENON_0'>
      <parameter type-id='75f94ab1' name='calibrator'/>
      <parameter type-id='2b5af718' name='how'/>
      <parameter type-id='80f4b756' name='path'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_calibrator_layer' mangled-name='tenon_calibrator_layer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_calibrator_layer@@TENON_0'>
      <parameter type-id='0b371f8a' name='calibrator'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='b8ac1344'/>
    </function-decl>
    <function-type size-in-bits='64' id='ee622b0b'>
      <parameter type-id='69b8f162'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='e54274f6'>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='core.c' language='LANG_C11'>
    <enum-decl name='tenon_log_level' id='e62b1a06'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_LOG_WARNING' value='1'/>
      <enumerator name='TENON_LOG_INFO' value='2'/>
      <enumerator name='TENON_LOG_DEBUG' value='3'/>
    </enum-decl>
    <class-decl name='tenon_core' size-in-bits='1216' is-struct='yes' visibility='default' id='84cad4b1'>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='devices' type-id='022e7593' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_properties' size-in-bits='320' is-struct='yes' visibility='default' id='a910fffb'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='memory' type-id='5935cc80' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='items' type-id='ddcd89c6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='is_out_of_memory' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='catalog' type-id='a0db76b0' id='022e7593'/>
    <typedef-decl name='region' type-id='aa36b3d5' id='5935cc80'/>
    <typedef-decl name='tenon_log_callback' type-id='e7b4bde8' id='4b57cce7'/>
    <typedef-decl name='tenon_log_level' type-id='e62b1a06' id='45b73832'/>
    <typedef-decl name='tenon_properties' type-id='a910fffb' id='445f7a82'/>
    <pointer-type-def type-id='ebe3ac70' size-in-bits='64' id='ddcd89c6'/>
    <pointer-type-def type-id='555f84c9' size-in-bits='64' id='485e3159'/>
    <pointer-type-def type-id='445f7a82' size-in-bits='64' id='ccf7e19b'/>
    <pointer-type-def type-id='ccf7e19b' size-in-bits='64' id='5b3849a3'/>
    <pointer-type-def type-id='391b77ce' size-in-bits='64' id='e7b4bde8'/>
    <class-decl name='property' is-struct='yes' visibility='default' is-declaration-only='yes' id='ebe3ac70'/>
    <function-decl name='tenon_version' mangled-name='tenon_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_version@@TENON_0'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='tenon_core_create' mangled-name='tenon_core_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_core_create@@TENON_0'>
      <parameter type-id='80f4b756' name='registry_path'/>
      <parameter type-id='485e3159' name='core'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_core_retain' mangled-name='tenon_core_retain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_core_retain@@TENON_0'>
      <parameter type-id='555f84c9' name='core'/>
      <return type-id='555f84c9'/>
    </function-decl>
    <function-decl name='tenon_core_release' mangled-name='tenon_core_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_core_release@@TENON_0'>
      <parameter type-id='555f84c9' name='core'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='tenon_core_set_log_callback' mangled-name='tenon_core_set_log_callback' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_core_set_log_callback@@TENON_0'>
      <parameter type-id='555f84c9' name='core'/>
      <parameter type-id='45b73832' name='level'/>
      <parameter type-id='4b57cce7' name='callback'/>
      <parameter type-id='eaa32e2f' name='user_data'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_core_register_device' mangled-name='tenon_core_register_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_core_register_device@@TENON_0'>
      <parameter type-id='555f84c9' name='core'/>
      <parameter type-id='80f4b756' name='device_name'/>
      <parameter type-id='80f4b756' name='library_path'/>
      <parameter type-id='13956559' name='options'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_core_list_devices' mangled-name='tenon_core_list_devices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_core_list_devices@@TENON_0'>
      <parameter type-id='555f84c9' name='core'/>
      <parameter type-id='5b3849a3' name='devices'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_core_get_device_properties' mangled-name='tenon_core_get_device_properties' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_core_get_device_properties@@TENON_0'>
      <parameter type-id='555f84c9' name='core'/>
      <parameter type-id='80f4b756' name='device_name'/>
      <parameter type-id='5b3849a3' name='properties'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <class-decl name='region' is-struct='yes' visibility='default' is-declaration-only='yes' id='aa36b3d5'/>
    <class-decl name='catalog' is-struct='yes' visibility='default' is-declaration-only='yes' id='a0db76b0'/>
    <function-type size-in-bits='64' id='391b77ce'>
      <parameter type-id='45b73832'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='executable_network.c' language='LANG_C11'>
    <class-decl name='tenon_executable_network' size-in-bits='3648' is-struct='yes' visibility='default' id='12f8210b'>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='core' type-id='555f84c9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='network' type-id='4624d24a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='runner' type-id='c43322c3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='cache' type-id='750a4b2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2240'>
        <var-decl name='workers' type-id='c27c4219' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3520'>
        <var-decl name='load' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3584'>
        <var-decl name='load_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='engine' type-id='504ff7b3' id='e9a7cc66'/>
    <typedef-decl name='scheduler' type-id='6e5656d2' id='c27c4219'/>
    <typedef-decl name='specializer' type-id='436231e8' id='750a4b2f'/>
    <typedef-decl name='tenon_executable_network' type-id='12f8210b' id='51db1692'/>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <qualified-type-def type-id='51db1692' const='yes' id='e202d3c2'/>
    <pointer-type-def type-id='e202d3c2' size-in-bits='64' id='b2739638'/>
    <pointer-type-def type-id='e9a7cc66' size-in-bits='64' id='c43322c3'/>
    <pointer-type-def type-id='51db1692' size-in-bits='64' id='050a35eb'/>
    <pointer-type-def type-id='050a35eb' size-in-bits='64' id='b0129ed3'/>
    <function-decl name='tenon_core_load_network' mangled-name='tenon_core_load_network' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_core_load_network@@TENON_0'>
      <parameter type-id='555f84c9' name='core'/>
      <parameter type-id='06ef7c2b' name='network'/>
      <parameter type-id='80f4b756' name='device_name'/>
      <parameter type-id='13956559' name='options'/>
      <parameter type-id='b0129ed3' name='executable'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_executable_network_get_network' mangled-name='tenon_executable_network_get_network' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_executable_network_get_network@@TENON_0'>
      <parameter type-id='b2739638' name='executable'/>
      <return type-id='06ef7c2b'/>
    </function-decl>
    <function-decl name='tenon_executable_network_get_properties' mangled-name='tenon_executable_network_get_properties' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_executable_network_get_properties@@TENON_0'>
      <parameter type-id='050a35eb' name='executable'/>
      <parameter type-id='5b3849a3' name='properties'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_executable_network_retain' mangled-name='tenon_executable_network_retain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_executable_network_retain@@TENON_0'>
      <parameter type-id='050a35eb' name='executable'/>
      <return type-id='050a35eb'/>
    </function-decl>
    <function-decl name='tenon_executable_network_release' mangled-name='tenon_executable_network_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_executable_network_release@@TENON_0'>
      <parameter type-id='050a35eb' name='executable'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <class-decl name='engine' is-struct='yes' visibility='default' is-declaration-only='yes' id='504ff7b3'/>
    <class-decl name='scheduler' is-struct='yes' visibility='default' is-declaration-only='yes' id='6e5656d2'/>
    <class-decl name='specializer' is-struct='yes' visibility='default' is-declaration-only='yes' id='436231e8'/>
  </abi-instr>
  <abi-instr address-size='64' path='export.c' language='LANG_C11'>
    <function-decl name='tenon_executable_network_export' mangled-name='tenon_executable_network_export' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_executable_network_export@@TENON_0'>
      <parameter type-id='050a35eb' name='executable'/>
      <parameter type-id='80f4b756' name='path'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_core_import_network' mangled-name='tenon_core_import_network' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_core_import_network@@TENON_0'>
      <parameter type-id='555f84c9' name='core'/>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='80f4b756' name='device_name'/>
      <parameter type-id='13956559' name='options'/>
      <parameter type-id='b0129ed3' name='executable'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='infer_request.c' language='LANG_C11'>
    <class-decl name='tenon_tensor' size-in-bits='1664' is-struct='yes' visibility='default' id='97b84947'>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='type' type-id='489c2a96' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='shape' type-id='722c3314' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='awaits_shape' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='capacity' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='home' type-id='c8e96a41' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='is_from_device' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='handle' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='is_wrapped' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='release' type-id='e3bc2ca6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='user_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_timing' size-in-bits='448' is-struct='yes' visibility='default' id='e2b407d0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='node' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='operation' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='implementation' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='nanoseconds' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='operations' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tensor_home' size-in-bits='128' is-struct='yes' visibility='default' id='88452f9a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='core' type-id='555f84c9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='offers' type-id='fa0b179b' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='device' type-id='66e487eb' id='64970046'/>
    <typedef-decl name='tenon_infer_callback' type-id='0143d2a1' id='8b6e6169'/>
    <typedef-decl name='tenon_infer_request' type-id='dbfd9064' id='93e5c49b'/>
    <typedef-decl name='tenon_release_callback' type-id='b7f9d8e6' id='e3bc2ca6'/>
    <typedef-decl name='tenon_timing' type-id='e2b407d0' id='ab4b62a5'/>
    <typedef-decl name='tensor_home' type-id='88452f9a' id='c8e96a41'/>
    <qualified-type-def type-id='ab4b62a5' const='yes' id='e65a3515'/>
    <pointer-type-def type-id='e65a3515' size-in-bits='64' id='df01d22d'/>
    <qualified-type-def type-id='df01d22d' const='yes' id='a6b18e02'/>
    <pointer-type-def type-id='a6b18e02' size-in-bits='64' id='9182c8f8'/>
    <pointer-type-def type-id='9182c8f8' size-in-bits='64' id='e2e22296'/>
    <pointer-type-def type-id='64970046' size-in-bits='64' id='fa0b179b'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='93e5c49b' size-in-bits='64' id='9bd12662'/>
    <pointer-type-def type-id='9bd12662' size-in-bits='64' id='923f4358'/>
    <pointer-type-def type-id='7171f9ef' size-in-bits='64' id='5b6c311f'/>
    <pointer-type-def type-id='60ac48f5' size-in-bits='64' id='0143d2a1'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <class-decl name='tenon_infer_request' is-struct='yes' visibility='default' is-declaration-only='yes' id='dbfd9064'/>
    <function-decl name='tenon_executable_network_create_request' mangled-name='tenon_executable_network_create_request' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_executable_network_create_request@@TENON_0'>
      <parameter type-id='050a35eb' name='executable'/>
      <parameter type-id='923f4358' name='request'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_infer_request_get_input' mangled-name='tenon_infer_request_get_input' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_infer_request_get_input@@TENON_0'>
      <parameter type-id='9bd12662' name='request'/>
      <parameter type-id='b59d7dce' name='index'/>
      <parameter type-id='5b6c311f' name='tensor'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_infer_request_get_output' mangled-name='tenon_infer_request_get_output' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_infer_request_get_output@@TENON_0'>
      <parameter type-id='9bd12662' name='request'/>
      <parameter type-id='b59d7dce' name='index'/>
      <parameter type-id='5b6c311f' name='tensor'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_infer_request_bind_input' mangled-name='tenon_infer_request_bind_input' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_infer_request_bind_input@@TENON_0'>
      <parameter type-id='9bd12662' name='request'/>
      <parameter type-id='b59d7dce' name='index'/>
      <parameter type-id='7171f9ef' name='tensor'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_infer_request_bind_output' mangled-name='tenon_infer_request_bind_output' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_infer_request_bind_output@@TENON_0'>
      <parameter type-id='9bd12662' name='request'/>
      <parameter type-id='b59d7dce' name='index'/>
      <parameter type-id='7171f9ef' name='tensor'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_infer_request_set_callback' mangled-name='tenon_infer_request_set_callback' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_infer_request_set_callback@@TENON_0'>
      <parameter type-id='9bd12662' name='request'/>
      <parameter type-id='8b6e6169' name='callback'/>
      <parameter type-id='eaa32e2f' name='user_data'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_infer_request_get_timings' mangled-name='tenon_infer_request_get_timings' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_infer_request_get_timings@@TENON_0'>
      <parameter type-id='9bd12662' name='request'/>
      <parameter type-id='e2e22296' name='timings'/>
      <parameter type-id='78c01427' name='count'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_infer_request_start' mangled-name='tenon_infer_request_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_infer_request_start@@TENON_0'>
      <parameter type-id='9bd12662' name='request'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_infer_request_infer' mangled-name='tenon_infer_request_infer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_infer_request_infer@@TENON_0'>
      <parameter type-id='9bd12662' name='request'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_infer_request_wait' mangled-name='tenon_infer_request_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_infer_request_wait@@TENON_0'>
      <parameter type-id='9bd12662' name='request'/>
      <parameter type-id='9da381c4' name='timeout_milliseconds'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_infer_request_cancel' mangled-name='tenon_infer_request_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_infer_request_cancel@@TENON_0'>
      <parameter type-id='9bd12662' name='request'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_infer_request_retain' mangled-name='tenon_infer_request_retain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_infer_request_retain@@TENON_0'>
      <parameter type-id='9bd12662' name='request'/>
      <return type-id='9bd12662'/>
    </function-decl>
    <function-decl name='tenon_infer_request_release' mangled-name='tenon_infer_request_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_infer_request_release@@TENON_0'>
      <parameter type-id='9bd12662' name='request'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <class-decl name='device' is-struct='yes' visibility='default' is-declaration-only='yes' id='66e487eb'/>
    <function-type size-in-bits='64' id='60ac48f5'>
      <parameter type-id='9bd12662'/>
      <parameter type-id='1ee1d7fd'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='inspect.c' language='LANG_C11'>
    <class-decl name='tenon_plan' size-in-bits='1216' is-struct='yes' visibility='default' id='4acad4f5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='fits' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='refusal' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='is_complete' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='weights_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='working_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='streams' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='peak_device_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='request_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='peak_host_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='peak_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='limit_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='batch' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='batch_piece' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='max_batch' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='step_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='steps' type-id='0ae15c56' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='tensor_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='tensors' type-id='f4580801' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_plan_step' size-in-bits='448' is-struct='yes' visibility='default' id='1c3d45cc'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='node' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='operation' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='live_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='device' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='source_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='sources' type-id='ee21e71c' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_plan_tensor' size-in-bits='1152' is-struct='yes' visibility='default' id='277a5417'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='node' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='is_weights' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='type' type-id='489c2a96' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='shape' type-id='722c3314' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='tenon_plan' type-id='4acad4f5' id='3dc47264'/>
    <typedef-decl name='tenon_plan_step' type-id='1c3d45cc' id='4930ab0b'/>
    <typedef-decl name='tenon_plan_tensor' type-id='277a5417' id='7eb3d550'/>
    <qualified-type-def type-id='b59d7dce' const='yes' id='d0fa5dde'/>
    <pointer-type-def type-id='d0fa5dde' size-in-bits='64' id='ee21e71c'/>
    <qualified-type-def type-id='4930ab0b' const='yes' id='68bbd51b'/>
    <pointer-type-def type-id='68bbd51b' size-in-bits='64' id='10b09c23'/>
    <qualified-type-def type-id='10b09c23' const='yes' id='8561c038'/>
    <pointer-type-def type-id='8561c038' size-in-bits='64' id='0ae15c56'/>
    <qualified-type-def type-id='7eb3d550' const='yes' id='ca251aa0'/>
    <pointer-type-def type-id='ca251aa0' size-in-bits='64' id='c268c73e'/>
    <qualified-type-def type-id='c268c73e' const='yes' id='69091cb1'/>
    <pointer-type-def type-id='69091cb1' size-in-bits='64' id='f4580801'/>
    <pointer-type-def type-id='3dc47264' size-in-bits='64' id='c9294ae5'/>
    <pointer-type-def type-id='c9294ae5' size-in-bits='64' id='7b00c3dd'/>
    <function-decl name='tenon_network_get_properties' mangled-name='tenon_network_get_properties' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_network_get_properties@@TENON_0'>
      <parameter type-id='06ef7c2b' name='network'/>
      <parameter type-id='5b3849a3' name='properties'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_network_list_operators' mangled-name='tenon_network_list_operators' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_network_list_operators@@TENON_0'>
      <parameter type-id='06ef7c2b' name='network'/>
      <parameter type-id='5b3849a3' name='operators'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_core_query_network' mangled-name='tenon_core_query_network' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_core_query_network@@TENON_0'>
      <parameter type-id='555f84c9' name='core'/>
      <parameter type-id='06ef7c2b' name='network'/>
      <parameter type-id='80f4b756' name='device_name'/>
      <parameter type-id='13956559' name='options'/>
      <parameter type-id='5b3849a3' name='declined'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_core_plan_network' mangled-name='tenon_core_plan_network' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_core_plan_network@@TENON_0'>
      <parameter type-id='555f84c9' name='core'/>
      <parameter type-id='06ef7c2b' name='network'/>
      <parameter type-id='80f4b756' name='device_name'/>
      <parameter type-id='13956559' name='options'/>
      <parameter type-id='7b00c3dd' name='plan'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='network.c' language='LANG_C11'>
    <enum-decl name='tenon_resize_filter' id='1ba19fba'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_RESIZE_NEAREST' value='1'/>
      <enumerator name='TENON_RESIZE_LINEAR' value='2'/>
      <enumerator name='TENON_RESIZE_CUBIC' value='3'/>
      <enumerator name='TENON_RESIZE_SMOOTH' value='4'/>
    </enum-decl>
    <class-decl name='tenon_port' size-in-bits='1088' is-struct='yes' visibility='default' id='c8a36e09'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='type' type-id='489c2a96' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='has_rank' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='shape' type-id='722c3314' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='layout' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_preprocessing' size-in-bits='576' is-struct='yes' visibility='default' id='970b2864'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='type' type-id='489c2a96' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='layout' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='model_layout' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='resize' type-id='2aa0a136' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='reverse_channels' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='mean_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='mean' type-id='bc47ccdc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='scale_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='scale' type-id='bc47ccdc' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='tenon_port' type-id='c8a36e09' id='c03290d4'/>
    <typedef-decl name='tenon_preprocessing' type-id='970b2864' id='19f50b67'/>
    <typedef-decl name='tenon_resize_filter' type-id='1ba19fba' id='2aa0a136'/>
    <qualified-type-def type-id='a6c45d85' const='yes' id='73f3791e'/>
    <pointer-type-def type-id='73f3791e' size-in-bits='64' id='bc47ccdc'/>
    <qualified-type-def type-id='c03290d4' const='yes' id='bcbeef04'/>
    <pointer-type-def type-id='bcbeef04' size-in-bits='64' id='4e92856a'/>
    <qualified-type-def type-id='19f50b67' const='yes' id='c0765d57'/>
    <pointer-type-def type-id='c0765d57' size-in-bits='64' id='77552bc7'/>
    <function-decl name='tenon_network_retain' mangled-name='tenon_network_retain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_network_retain@@TENON_0'>
      <parameter type-id='4624d24a' name='network'/>
      <return type-id='4624d24a'/>
    </function-decl>
    <function-decl name='tenon_network_release' mangled-name='tenon_network_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_network_release@@TENON_0'>
      <parameter type-id='4624d24a' name='network'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='tenon_network_input_count' mangled-name='tenon_network_input_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_network_input_count@@TENON_0'>
      <parameter type-id='06ef7c2b' name='network'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='tenon_network_output_count' mangled-name='tenon_network_output_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_network_output_count@@TENON_0'>
      <parameter type-id='06ef7c2b' name='network'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='tenon_network_input' mangled-name='tenon_network_input' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_network_input@@TENON_0'>
      <parameter type-id='06ef7c2b' name='network'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='4e92856a'/>
    </function-decl>
    <function-decl name='tenon_network_output' mangled-name='tenon_network_output' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_network_output@@TENON_0'>
      <parameter type-id='06ef7c2b' name='network'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='4e92856a'/>
    </function-decl>
    <function-decl name='tenon_network_find_input' mangled-name='tenon_network_find_input' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_network_find_input@@TENON_0'>
      <parameter type-id='06ef7c2b' name='network'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='78c01427' name='index'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_network_find_output' mangled-name='tenon_network_find_output' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_network_find_output@@TENON_0'>
      <parameter type-id='06ef7c2b' name='network'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='78c01427' name='index'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_network_reshape' mangled-name='tenon_network_reshape' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_network_reshape@@TENON_0'>
      <parameter type-id='4624d24a' name='network'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='13956559' name='names'/>
      <parameter type-id='917aafea' name='shapes'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_network_set_batch' mangled-name='tenon_network_set_batch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_network_set_batch@@TENON_0'>
      <parameter type-id='4624d24a' name='network'/>
      <parameter type-id='9da381c4' name='batch'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_network_set_layout' mangled-name='tenon_network_set_layout' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_network_set_layout@@TENON_0'>
      <parameter type-id='4624d24a' name='network'/>
      <parameter type-id='80f4b756' name='port_name'/>
      <parameter type-id='80f4b756' name='layout'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_network_preprocess' mangled-name='tenon_network_preprocess' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_network_preprocess@@TENON_0'>
      <parameter type-id='4624d24a' name='network'/>
      <parameter type-id='80f4b756' name='input_name'/>
      <parameter type-id='77552bc7' name='steps'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='queue.c' language='LANG_C11'>
    <typedef-decl name='tenon_queue' type-id='da413439' id='475247ba'/>
    <qualified-type-def type-id='475247ba' const='yes' id='a372a24a'/>
    <pointer-type-def type-id='a372a24a' size-in-bits='64' id='ad759d20'/>
    <qualified-type-def type-id='94ee8f62' const='yes' id='4b525a12'/>
    <pointer-type-def type-id='4b525a12' size-in-bits='64' id='caa40628'/>
    <qualified-type-def type-id='caa40628' const='yes' id='4ebbdbfb'/>
    <pointer-type-def type-id='4ebbdbfb' size-in-bits='64' id='c2bb0a03'/>
    <pointer-type-def type-id='475247ba' size-in-bits='64' id='b3b79431'/>
    <pointer-type-def type-id='b3b79431' size-in-bits='64' id='04fe2681'/>
    <class-decl name='tenon_infer_request' is-struct='yes' visibility='default' is-declaration-only='yes' id='dbfd9065'/>
    <class-decl name='tenon_queue' is-struct='yes' visibility='default' is-declaration-only='yes' id='da413439'/>
    <function-decl name='tenon_queue_create' mangled-name='tenon_queue_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_queue_create@@TENON_0'>
      <parameter type-id='050a35eb' name='executable'/>
      <parameter type-id='b59d7dce' name='request_count'/>
      <parameter type-id='8b6e6169' name='callback'/>
      <parameter type-id='04fe2681' name='queue'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_queue_request_count' mangled-name='tenon_queue_request_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_queue_request_count@@TENON_0'>
      <parameter type-id='ad759d20' name='queue'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='tenon_queue_submit' mangled-name='tenon_queue_submit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_queue_submit@@TENON_0'>
      <parameter type-id='b3b79431' name='queue'/>
      <parameter type-id='c2bb0a03' name='inputs'/>
      <parameter type-id='b59d7dce' name='input_count'/>
      <parameter type-id='eaa32e2f' name='user_data'/>
      <parameter type-id='9da381c4' name='timeout_milliseconds'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_queue_wait_all' mangled-name='tenon_queue_wait_all' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_queue_wait_all@@TENON_0'>
      <parameter type-id='b3b79431' name='queue'/>
      <parameter type-id='9da381c4' name='timeout_milliseconds'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_queue_cancel' mangled-name='tenon_queue_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_queue_cancel@@TENON_0'>
      <parameter type-id='b3b79431' name='queue'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_queue_retain' mangled-name='tenon_queue_retain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_queue_retain@@TENON_0'>
      <parameter type-id='b3b79431' name='queue'/>
      <return type-id='b3b79431'/>
    </function-decl>
    <function-decl name='tenon_queue_release' mangled-name='tenon_queue_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_queue_release@@TENON_0'>
      <parameter type-id='b3b79431' name='queue'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='read.c' language='LANG_C11'>
    <class-decl name='tenon_model_memory' size-in-bits='448' is-struct='yes' visibility='default' id='55045c6f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='model' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='model_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='weights' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='weights_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='release' type-id='e3bc2ca6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='user_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='tenon_model_memory' type-id='55045c6f' id='453b79de'/>
    <qualified-type-def type-id='453b79de' const='yes' id='ba086f8e'/>
    <pointer-type-def type-id='ba086f8e' size-in-bits='64' id='7f47bf2c'/>
    <function-decl name='tenon_core_read_network' mangled-name='tenon_core_read_network' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_core_read_network@@TENON_0'>
      <parameter type-id='555f84c9' name='core'/>
      <parameter type-id='80f4b756' name='model_path'/>
      <parameter type-id='80f4b756' name='weights_path'/>
      <parameter type-id='cbf72d20' name='network'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_core_read_network_from_memory' mangled-name='tenon_core_read_network_from_memory' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_core_read_network_from_memory@@TENON_0'>
      <parameter type-id='555f84c9' name='core'/>
      <parameter type-id='7f47bf2c' name='memory'/>
      <parameter type-id='cbf72d20' name='network'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='error.c' language='LANG_C11'>
    <function-decl name='tenon_last_error' mangled-name='tenon_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_last_error@@TENON_0'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='tenon_status_name' mangled-name='tenon_status_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_status_name@@TENON_0'>
      <parameter type-id='1ee1d7fd' name='status'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='properties.c' language='LANG_C11'>
    <qualified-type-def type-id='445f7a82' const='yes' id='5b2f3612'/>
    <pointer-type-def type-id='5b2f3612' size-in-bits='64' id='c3525a28'/>
    <function-decl name='tenon_properties_count' mangled-name='tenon_properties_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_properties_count@@TENON_0'>
      <parameter type-id='c3525a28' name='properties'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='tenon_properties_key' mangled-name='tenon_properties_key' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_properties_key@@TENON_0'>
      <parameter type-id='c3525a28' name='properties'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='tenon_properties_value' mangled-name='tenon_properties_value' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_properties_value@@TENON_0'>
      <parameter type-id='c3525a28' name='properties'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='tenon_properties_find' mangled-name='tenon_properties_find' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_properties_find@@TENON_0'>
      <parameter type-id='c3525a28' name='properties'/>
      <parameter type-id='80f4b756' name='key'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='tenon_properties_release' mangled-name='tenon_properties_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_properties_release@@TENON_0'>
      <parameter type-id='ccf7e19b' name='properties'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='tensor_file.c' language='LANG_C11'>
    <function-decl name='tenon_tensor_read_file' mangled-name='tenon_tensor_read_file' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_tensor_read_file@@TENON_0'>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='5b6c311f' name='tensor'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_tensor_write_file' mangled-name='tenon_tensor_write_file' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_tensor_write_file@@TENON_0'>
      <parameter type-id='caa40628' name='tensor'/>
      <parameter type-id='80f4b756' name='path'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='plan.c' language='LANG_C11'>
    <function-decl name='tenon_plan_release' mangled-name='tenon_plan_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_plan_release@@TENON_0'>
      <parameter type-id='c9294ae5' name='plan'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='tensor.c' language='LANG_C11'>
    <function-decl name='tenon_tensor_create' mangled-name='tenon_tensor_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_tensor_create@@TENON_0'>
      <parameter type-id='489c2a96' name='type'/>
      <parameter type-id='917aafea' name='shape'/>
      <parameter type-id='5b6c311f' name='tensor'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_tensor_wrap' mangled-name='tenon_tensor_wrap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_tensor_wrap@@TENON_0'>
      <parameter type-id='489c2a96' name='type'/>
      <parameter type-id='917aafea' name='shape'/>
      <parameter type-id='eaa32e2f' name='data'/>
      <parameter type-id='b59d7dce' name='capacity'/>
      <parameter type-id='e3bc2ca6' name='release'/>
      <parameter type-id='eaa32e2f' name='user_data'/>
      <parameter type-id='5b6c311f' name='tensor'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_tensor_convert' mangled-name='tenon_tensor_convert' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_tensor_convert@@TENON_0'>
      <parameter type-id='caa40628' name='tensor'/>
      <parameter type-id='489c2a96' name='type'/>
      <parameter type-id='5b6c311f' name='converted'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_tensor_set_shape' mangled-name='tenon_tensor_set_shape' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_tensor_set_shape@@TENON_0'>
      <parameter type-id='7171f9ef' name='tensor'/>
      <parameter type-id='917aafea' name='shape'/>
      <return type-id='1ee1d7fd'/>
    </function-decl>
    <function-decl name='tenon_tensor_type' mangled-name='tenon_tensor_type' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_tensor_type@@TENON_0'>
      <parameter type-id='caa40628' name='tensor'/>
      <return type-id='489c2a96'/>
    </function-decl>
    <function-decl name='tenon_tensor_shape' mangled-name='tenon_tensor_shape' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_tensor_shape@@TENON_0'>
      <parameter type-id='caa40628' name='tensor'/>
      <return type-id='917aafea'/>
    </function-decl>
    <function-decl name='tenon_tensor_bytes' mangled-name='tenon_tensor_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_tensor_bytes@@TENON_0'>
      <parameter type-id='caa40628' name='tensor'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='tenon_tensor_data' mangled-name='tenon_tensor_data' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_tensor_data@@TENON_0'>
      <parameter type-id='caa40628' name='tensor'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='tenon_tensor_retain' mangled-name='tenon_tensor_retain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_tensor_retain@@TENON_0'>
      <parameter type-id='7171f9ef' name='tensor'/>
      <return type-id='7171f9ef'/>
    </function-decl>
    <function-decl name='tenon_tensor_release' mangled-name='tenon_tensor_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_tensor_release@@TENON_0'>
      <parameter type-id='7171f9ef' name='tensor'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
