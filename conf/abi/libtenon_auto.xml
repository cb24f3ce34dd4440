<abi-corpus version='2.1'>
  <elf-function-symbols>
    <elf-symbol name='tenon_plugin_entry' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='auto.c' language='LANG_C11'>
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
    <enum-decl name='tenon_device_kind' id='64d05580'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_DEVICE_CPU' value='1'/>
      <enumerator name='TENON_DEVICE_GPU' value='2'/>
      <enumerator name='TENON_DEVICE_ACCELERATOR' value='3'/>
      <enumerator name='TENON_DEVICE_EMULATED' value='4'/>
      <enumerator name='TENON_DEVICE_VIRTUAL' value='5'/>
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
    <enum-decl name='tenon_hint' id='d5d22a5e'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_HINT_LATENCY' value='1'/>
      <enumerator name='TENON_HINT_THROUGHPUT' value='2'/>
    </enum-decl>
    <enum-decl name='tenon_log_level' id='e62b1a06'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_LOG_WARNING' value='1'/>
      <enumerator name='TENON_LOG_INFO' value='2'/>
      <enumerator name='TENON_LOG_DEBUG' value='3'/>
    </enum-decl>
    <enum-decl name='tenon_memory_kind' id='ae1e2653'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_MEMORY_WEIGHTS' value='1'/>
      <enumerator name='TENON_MEMORY_WORKING' value='2'/>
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
    <enum-decl name='tenon_precision' id='2b55f111'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_PRECISION_F32' value='1'/>
      <enumerator name='TENON_PRECISION_TF32' value='2'/>
      <enumerator name='TENON_PRECISION_BF16' value='4'/>
      <enumerator name='TENON_PRECISION_F16' value='8'/>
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
    <enum-decl name='tenon_value_kind' id='90c7149f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='TENON_VALUE_INPUT' value='1'/>
      <enumerator name='TENON_VALUE_CONSTANT' value='2'/>
      <enumerator name='TENON_VALUE_INTERMEDIATE' value='3'/>
      <enumerator name='TENON_VALUE_OUTPUT' value='4'/>
    </enum-decl>
    <type-decl name='float' size-in-bits='32' id='a6c45d85'/>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='768' id='0a6646e6'>
      <subrange length='12' type-id='f0981eeb' id='84827bdc'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='192' id='e9ef7fc0'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <type-decl name='long int' size-in-bits='64' id='95e97e5e'/>
    <class-decl name='tenon_arena_plan' size-in-bits='4480' is-struct='yes' visibility='default' id='a8c462e9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='buffers' type-id='00c3d3ce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='buffer_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='alignment' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='arena_limit' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='arena_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='arena_bytes' type-id='ed4ceada' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_buffer' size-in-bits='320' is-struct='yes' visibility='default' id='de9acb78'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='first_use' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='last_use' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='arena' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_child' size-in-bits='320' is-struct='yes' visibility='default' id='59b5c3ac'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='description' type-id='b5249212' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='streams' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='threads' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_children' size-in-bits='832' is-struct='yes' visibility='default' id='70c6d699'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='list_devices' type-id='6a1eba0e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='open_child' type-id='e173b6d5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='decline' type-id='b0d6176f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='create_part' type-id='065248a1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='estimate_parts' type-id='5afa4ae4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='compile_part' type-id='3c294a3c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='destroy_part' type-id='d15a1142' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='run_part' type-id='60ac0068' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='allocate_host' type-id='b4ae60c0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='free_host' type-id='8eb46d7a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='count_requests' type-id='423afd34' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='last_error' type-id='e5f872ed' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_device_description' size-in-bits='448' is-struct='yes' visibility='default' id='9bfc13d1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='full_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='driver' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='kind' type-id='c3dfe1bc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='precisions' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='uses_host_memory' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='memory_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='largest_buffer_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_graph' size-in-bits='576' is-struct='yes' visibility='default' id='3db4d236'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='value_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='values' type-id='ba9d9f59' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='node_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='nodes' type-id='5dc77ca6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='input_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='inputs' type-id='ba9d9f59' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='output_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='outputs' type-id='ba9d9f59' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_host' size-in-bits='896' is-struct='yes' visibility='default' id='ba2a9c58'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='minor' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='fail' type-id='0c8e2823' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='log' type-id='b4f26866' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='option' type-id='5208220a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='read_constant' type-id='9f35a9d5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='plan_arenas' type-id='56e100da' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='count_memory' type-id='5509632d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='is_cancelled' type-id='a4b21839' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='record_time' type-id='b3fccaed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='set_property' type-id='3576682c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='saved_bytes' type-id='325b75ee' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='read_saved' type-id='67b3211a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='children' type-id='a053500a' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_memory_estimate' size-in-bits='576' is-struct='yes' visibility='default' id='092678ec'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='weights_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='held_weights_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='working_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='largest_buffer_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='host_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='live_bytes' type-id='5d6479ae' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='shared_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='devices' type-id='7d3cd834' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_model_settings' size-in-bits='448' is-struct='yes' visibility='default' id='916230d1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='arguments' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='hint' type-id='bbc9096a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='precision' type-id='d476387d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='profiling' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='threads' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='streams' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='needs_own_threads' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_node' size-in-bits='576' is-struct='yes' visibility='default' id='d298cf5a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='index' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='minor' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='operation' type-id='83ca4a86' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='input_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='inputs' type-id='ba9d9f59' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='output_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='outputs' type-id='ba9d9f59' visibility='default'/>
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
    <class-decl name='tenon_part' size-in-bits='384' is-struct='yes' visibility='default' id='6214ce87'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='child' type-id='a81a49fb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='input_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='inputs' type-id='ba9d9f59' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='output_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='outputs' type-id='ba9d9f59' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_part_request' size-in-bits='320' is-struct='yes' visibility='default' id='0a259eb9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='graph' type-id='a9c7cfd9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='node_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='nodes' type-id='5dc77ca6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='copies' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_plugin' size-in-bits='1344' is-struct='yes' visibility='default' id='9029e2b9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='major' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='minor' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='version' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='device_options' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='model_options' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='count_devices' type-id='c93f86d0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='open_device' type-id='f75be681' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='close_device' type-id='a450addf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='create_model' type-id='5cfc9553' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='destroy_model' type-id='55ef5326' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='decline' type-id='903ded21' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='estimate' type-id='42e57487' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='compile' type-id='c8f0246b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='destroy_program' type-id='a36782cd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='create_context' type-id='5058b18a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='destroy_context' type-id='7c67acc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='prepare' type-id='299de41b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='run' type-id='64ef3818' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='allocate_host' type-id='b514b103' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='free_host' type-id='9dc26abf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='save' type-id='7395aa5d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_run' size-in-bits='192' is-struct='yes' visibility='default' id='f958e367'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='inputs' type-id='2f46d169' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='outputs' type-id='2f46d169' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_run_tensor' size-in-bits='192' is-struct='yes' visibility='default' id='ebcf3bb1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='handle' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_saving' size-in-bits='192' is-struct='yes' visibility='default' id='a4da58ac'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='wants_weights' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='write' type-id='def077c8' visibility='default'/>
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
    <class-decl name='tenon_step_time' size-in-bits='384' is-struct='yes' visibility='default' id='aad4d510'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='node' type-id='4b38c013' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='implementation' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='nanoseconds' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='operations' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='tenon_value' size-in-bits='1472' is-struct='yes' visibility='default' id='15d3a60f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='id' type-id='48148150' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='kind' type-id='b2eadaf3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='type' type-id='489c2a96' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='shape' type-id='722c3314' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='port' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='constant_id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='producer' type-id='4b38c013' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='consumer_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='consumers' type-id='5dc77ca6' visibility='default'/>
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
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='tenon_arena_plan' type-id='a8c462e9' id='451beff0'/>
    <typedef-decl name='tenon_binary_function' type-id='bfd02667' id='2f4f1d6b'/>
    <typedef-decl name='tenon_buffer' type-id='de9acb78' id='f4991421'/>
    <typedef-decl name='tenon_child' type-id='59b5c3ac' id='e886a763'/>
    <typedef-decl name='tenon_children' type-id='70c6d699' id='1941d474'/>
    <typedef-decl name='tenon_device_description' type-id='9bfc13d1' id='44fee0bc'/>
    <typedef-decl name='tenon_device_kind' type-id='64d05580' id='c3dfe1bc'/>
    <typedef-decl name='tenon_element_type' type-id='0023718a' id='489c2a96'/>
    <typedef-decl name='tenon_graph' type-id='3db4d236' id='aa47d299'/>
    <typedef-decl name='tenon_hint' type-id='d5d22a5e' id='bbc9096a'/>
    <typedef-decl name='tenon_host' type-id='ba2a9c58' id='3b338535'/>
    <typedef-decl name='tenon_log_level' type-id='e62b1a06' id='45b73832'/>
    <typedef-decl name='tenon_memory_estimate' type-id='092678ec' id='72aab2fb'/>
    <typedef-decl name='tenon_memory_kind' type-id='ae1e2653' id='777430df'/>
    <typedef-decl name='tenon_model_settings' type-id='916230d1' id='55846bb8'/>
    <typedef-decl name='tenon_node' type-id='d298cf5a' id='7555919b'/>
    <typedef-decl name='tenon_operation' type-id='f87e5e83' id='3b335038'/>
    <typedef-decl name='tenon_operator' type-id='6902534f' id='0871880b'/>
    <typedef-decl name='tenon_pad_mode' type-id='192ff5da' id='8646d126'/>
    <typedef-decl name='tenon_part' type-id='6214ce87' id='bf9e6d66'/>
    <typedef-decl name='tenon_part_request' type-id='0a259eb9' id='9285b9a4'/>
    <typedef-decl name='tenon_plugin' type-id='9029e2b9' id='5ae4e5a0'/>
    <typedef-decl name='tenon_plugin_context' type-id='4f6af09d' id='9a0611e4'/>
    <typedef-decl name='tenon_plugin_device' type-id='ae13d6f4' id='8a80264b'/>
    <typedef-decl name='tenon_plugin_model' type-id='3e093f4f' id='c25e4282'/>
    <typedef-decl name='tenon_plugin_program' type-id='19ba6212' id='879179a3'/>
    <typedef-decl name='tenon_pool_function' type-id='e12842a2' id='aa9e42b6'/>
    <typedef-decl name='tenon_precision' type-id='2b55f111' id='d476387d'/>
    <typedef-decl name='tenon_reduce_function' type-id='00e58eae' id='2d619b6a'/>
    <typedef-decl name='tenon_run' type-id='f958e367' id='02fba06c'/>
    <typedef-decl name='tenon_run_tensor' type-id='ebcf3bb1' id='7f0df2b8'/>
    <typedef-decl name='tenon_saving' type-id='a4da58ac' id='917bb8d1'/>
    <typedef-decl name='tenon_shape' type-id='3138398b' id='722c3314'/>
    <typedef-decl name='tenon_status' type-id='b43b7139' id='1ee1d7fd'/>
    <typedef-decl name='tenon_step_time' type-id='aad4d510' id='c633dd23'/>
    <typedef-decl name='tenon_unary_function' type-id='fed4b913' id='bd531607'/>
    <typedef-decl name='tenon_value' type-id='15d3a60f' id='06f1e188'/>
    <typedef-decl name='tenon_value_id' type-id='8f92235e' id='48148150'/>
    <typedef-decl name='tenon_value_kind' type-id='90c7149f' id='b2eadaf3'/>
    <typedef-decl name='tenon_window' type-id='df3350f2' id='562adbd3'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='4096' id='ed4ceada'>
      <subrange length='64' type-id='f0981eeb' id='b10be967'/>
    </array-type-def>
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
    <pointer-type-def type-id='c0eb97b8' size-in-bits='64' id='67b3211a'/>
    <pointer-type-def type-id='075c7c55' size-in-bits='64' id='a4b21839'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <pointer-type-def type-id='403dbc71' size-in-bits='64' id='e5f872ed'/>
    <pointer-type-def type-id='fd6501db' size-in-bits='64' id='b0d6176f'/>
    <pointer-type-def type-id='92e8ef88' size-in-bits='64' id='5208220a'/>
    <pointer-type-def type-id='a6b6dfbd' size-in-bits='64' id='903ded21'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <pointer-type-def type-id='13956559' size-in-bits='64' id='472eb409'/>
    <pointer-type-def type-id='80f4b756' size-in-bits='64' id='7d3cd834'/>
    <qualified-type-def type-id='e886a763' const='yes' id='cf8576d3'/>
    <pointer-type-def type-id='cf8576d3' size-in-bits='64' id='a81a49fb'/>
    <pointer-type-def type-id='a81a49fb' size-in-bits='64' id='72623403'/>
    <qualified-type-def type-id='1941d474' const='yes' id='0bcc1e24'/>
    <pointer-type-def type-id='0bcc1e24' size-in-bits='64' id='a053500a'/>
    <qualified-type-def type-id='44fee0bc' const='yes' id='20e938cc'/>
    <pointer-type-def type-id='20e938cc' size-in-bits='64' id='b5249212'/>
    <qualified-type-def type-id='aa47d299' const='yes' id='746c7c49'/>
    <pointer-type-def type-id='746c7c49' size-in-bits='64' id='a9c7cfd9'/>
    <qualified-type-def type-id='3b338535' const='yes' id='7ca8c685'/>
    <pointer-type-def type-id='7ca8c685' size-in-bits='64' id='ecb0c57d'/>
    <qualified-type-def type-id='7555919b' const='yes' id='98f557ab'/>
    <pointer-type-def type-id='98f557ab' size-in-bits='64' id='4b38c013'/>
    <qualified-type-def type-id='4b38c013' const='yes' id='180c90a8'/>
    <pointer-type-def type-id='180c90a8' size-in-bits='64' id='5dc77ca6'/>
    <qualified-type-def type-id='3b335038' const='yes' id='aeeeb708'/>
    <pointer-type-def type-id='aeeeb708' size-in-bits='64' id='83ca4a86'/>
    <qualified-type-def type-id='bf9e6d66' const='yes' id='bc2acb96'/>
    <pointer-type-def type-id='bc2acb96' size-in-bits='64' id='f35eb8f4'/>
    <qualified-type-def type-id='9285b9a4' const='yes' id='87d1fa94'/>
    <pointer-type-def type-id='87d1fa94' size-in-bits='64' id='8d8db91a'/>
    <qualified-type-def type-id='5ae4e5a0' const='yes' id='4df10830'/>
    <pointer-type-def type-id='4df10830' size-in-bits='64' id='cc6fc0ee'/>
    <qualified-type-def type-id='02fba06c' const='yes' id='ac6850dc'/>
    <pointer-type-def type-id='ac6850dc' size-in-bits='64' id='5e377342'/>
    <qualified-type-def type-id='7f0df2b8' const='yes' id='2bab9388'/>
    <pointer-type-def type-id='2bab9388' size-in-bits='64' id='61196806'/>
    <qualified-type-def type-id='61196806' const='yes' id='c87caeb9'/>
    <pointer-type-def type-id='c87caeb9' size-in-bits='64' id='2f46d169'/>
    <qualified-type-def type-id='a4da58ac' const='yes' id='8528d221'/>
    <qualified-type-def type-id='917bb8d1' const='yes' id='8528d222'/>
    <pointer-type-def type-id='8528d221' size-in-bits='64' id='aa42a751'/>
    <pointer-type-def type-id='8528d222' size-in-bits='64' id='aa42a752'/>
    <qualified-type-def type-id='c633dd23' const='yes' id='ceae8fb3'/>
    <pointer-type-def type-id='ceae8fb3' size-in-bits='64' id='f5cc0ddb'/>
    <qualified-type-def type-id='06f1e188' const='yes' id='9128d338'/>
    <pointer-type-def type-id='9128d338' size-in-bits='64' id='95444556'/>
    <qualified-type-def type-id='95444556' const='yes' id='62ff1ec9'/>
    <pointer-type-def type-id='62ff1ec9' size-in-bits='64' id='ba9d9f59'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='451beff0' size-in-bits='64' id='1aa04fb1'/>
    <pointer-type-def type-id='f4991421' size-in-bits='64' id='00c3d3ce'/>
    <pointer-type-def type-id='44fee0bc' size-in-bits='64' id='1d7d95f9'/>
    <pointer-type-def type-id='72aab2fb' size-in-bits='64' id='9fcaff0a'/>
    <pointer-type-def type-id='55846bb8' size-in-bits='64' id='45e5d539'/>
    <pointer-type-def type-id='bf9e6d66' size-in-bits='64' id='4d31cd0f'/>
    <qualified-type-def type-id='4d31cd0f' const='yes' id='d70a731c'/>
    <pointer-type-def type-id='d70a731c' size-in-bits='64' id='bb735e02'/>
    <pointer-type-def type-id='4d31cd0f' size-in-bits='64' id='aa65f13f'/>
    <pointer-type-def type-id='9a0611e4' size-in-bits='64' id='5a00c11d'/>
    <pointer-type-def type-id='5a00c11d' size-in-bits='64' id='e6302995'/>
    <pointer-type-def type-id='8a80264b' size-in-bits='64' id='b6ef5ed2'/>
    <pointer-type-def type-id='b6ef5ed2' size-in-bits='64' id='f2d28068'/>
    <pointer-type-def type-id='c25e4282' size-in-bits='64' id='5bbff847'/>
    <pointer-type-def type-id='5bbff847' size-in-bits='64' id='dc341397'/>
    <pointer-type-def type-id='879179a3' size-in-bits='64' id='c4cdd6a0'/>
    <pointer-type-def type-id='c4cdd6a0' size-in-bits='64' id='5a08bb3e'/>
    <pointer-type-def type-id='7f0df2b8' size-in-bits='64' id='ca33f099'/>
    <pointer-type-def type-id='29e90fa2' size-in-bits='64' id='423afd34'/>
    <pointer-type-def type-id='c5936b74' size-in-bits='64' id='325b75ee'/>
    <pointer-type-def type-id='77c245dd' size-in-bits='64' id='065248a1'/>
    <pointer-type-def type-id='97d2fb9c' size-in-bits='64' id='6a1eba0e'/>
    <pointer-type-def type-id='3f86a591' size-in-bits='64' id='e173b6d5'/>
    <pointer-type-def type-id='7ae7664a' size-in-bits='64' id='3576682c'/>
    <pointer-type-def type-id='c6ba3fde' size-in-bits='64' id='c93f86d0'/>
    <pointer-type-def type-id='9a946f1a' size-in-bits='64' id='5afa4ae4'/>
    <pointer-type-def type-id='4fa2c8fd' size-in-bits='64' id='f75be681'/>
    <pointer-type-def type-id='52a16866' size-in-bits='64' id='b4ae60c0'/>
    <pointer-type-def type-id='6a46d1b6' size-in-bits='64' id='60ac0068'/>
    <pointer-type-def type-id='e1bf7dde' size-in-bits='64' id='def077c8'/>
    <pointer-type-def type-id='b5430a49' size-in-bits='64' id='9f35a9d5'/>
    <pointer-type-def type-id='2bdcfbb0' size-in-bits='64' id='56e100da'/>
    <pointer-type-def type-id='972f209a' size-in-bits='64' id='3c294a3c'/>
    <pointer-type-def type-id='4442d0d7' size-in-bits='64' id='299de41b'/>
    <pointer-type-def type-id='7e378526' size-in-bits='64' id='64ef3818'/>
    <pointer-type-def type-id='0d6166f7' size-in-bits='64' id='5cfc9553'/>
    <pointer-type-def type-id='ea42d64b' size-in-bits='64' id='42e57487'/>
    <pointer-type-def type-id='f54f6307' size-in-bits='64' id='c8f0246b'/>
    <pointer-type-def type-id='b8020878' size-in-bits='64' id='5058b18a'/>
    <pointer-type-def type-id='da96dba9' size-in-bits='64' id='7395aa5d'/>
    <pointer-type-def type-id='eaeb4f8f' size-in-bits='64' id='0c8e2823'/>
    <pointer-type-def type-id='9c313c2d' size-in-bits='64' id='5d6479ae'/>
    <pointer-type-def type-id='25ff75b8' size-in-bits='64' id='8eb46d7a'/>
    <pointer-type-def type-id='f28d7904' size-in-bits='64' id='b4f26866'/>
    <pointer-type-def type-id='d82a4369' size-in-bits='64' id='5509632d'/>
    <pointer-type-def type-id='cadeead1' size-in-bits='64' id='b3fccaed'/>
    <pointer-type-def type-id='a9153170' size-in-bits='64' id='d15a1142'/>
    <pointer-type-def type-id='be916976' size-in-bits='64' id='7c67acc0'/>
    <pointer-type-def type-id='ee34192b' size-in-bits='64' id='a450addf'/>
    <pointer-type-def type-id='a4bb710b' size-in-bits='64' id='9dc26abf'/>
    <pointer-type-def type-id='5a650de4' size-in-bits='64' id='55ef5326'/>
    <pointer-type-def type-id='aafbb9d1' size-in-bits='64' id='a36782cd'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='f702f707' size-in-bits='64' id='b514b103'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <class-decl name='tenon_plugin_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='4f6af09d'/>
    <class-decl name='tenon_plugin_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='ae13d6f4'/>
    <type-decl name='variadic parameter type' id='2c1145c5'/>
    <type-decl name='void' id='48b5725f'/>
    <class-decl name='tenon_plugin_model' is-struct='yes' visibility='default' is-declaration-only='yes' id='3e093f4f'/>
    <class-decl name='tenon_plugin_program' is-struct='yes' visibility='default' is-declaration-only='yes' id='19ba6212'/>
    <function-decl name='tenon_plugin_entry' mangled-name='tenon_plugin_entry' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='tenon_plugin_entry'>
      <return type-id='cc6fc0ee'/>
    </function-decl>
    <function-type size-in-bits='64' id='c0eb97b8'>
      <parameter type-id='ecb0c57d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='075c7c55'>
      <parameter type-id='5e377342'/>
      <return type-id='c894953d'/>
    </function-type>
    <function-type size-in-bits='64' id='403dbc71'>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='fd6501db'>
      <parameter type-id='a81a49fb'/>
      <parameter type-id='4b38c013'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='92e8ef88'>
      <parameter type-id='ecb0c57d'/>
      <parameter type-id='80f4b756'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='a6b6dfbd'>
      <parameter type-id='5bbff847'/>
      <parameter type-id='4b38c013'/>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='77c245dd'>
      <parameter type-id='a81a49fb'/>
      <parameter type-id='8d8db91a'/>
      <parameter type-id='aa65f13f'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='97d2fb9c'>
      <parameter type-id='ecb0c57d'/>
      <parameter type-id='472eb409'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='3f86a591'>
      <parameter type-id='ecb0c57d'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='13956559'/>
      <parameter type-id='72623403'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='7ae7664a'>
      <parameter type-id='ecb0c57d'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='c6ba3fde'>
      <parameter type-id='ecb0c57d'/>
      <parameter type-id='78c01427'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='9a946f1a'>
      <parameter type-id='ecb0c57d'/>
      <parameter type-id='bb735e02'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9fcaff0a'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='4fa2c8fd'>
      <parameter type-id='ecb0c57d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='1d7d95f9'/>
      <parameter type-id='f2d28068'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='52a16866'>
      <parameter type-id='ecb0c57d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='ca33f099'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='6a46d1b6'>
      <parameter type-id='f35eb8f4'/>
      <parameter type-id='5e377342'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='2f46d169'/>
      <parameter type-id='2f46d169'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='e1bf7dde'>
      <parameter type-id='aa42a751'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='b5430a49'>
      <parameter type-id='95444556'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='eaeb4f8f'>
      <parameter type-id='1ee1d7fd'/>
      <parameter type-id='80f4b756'/>
      <parameter is-variadic='yes'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='2bdcfbb0'>
      <parameter type-id='1aa04fb1'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='972f209a'>
      <parameter type-id='4d31cd0f'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='4442d0d7'>
      <parameter type-id='5a00c11d'/>
      <parameter type-id='c4cdd6a0'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='7e378526'>
      <parameter type-id='5a00c11d'/>
      <parameter type-id='c4cdd6a0'/>
      <parameter type-id='5e377342'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='0d6166f7'>
      <parameter type-id='b6ef5ed2'/>
      <parameter type-id='ecb0c57d'/>
      <parameter type-id='45e5d539'/>
      <parameter type-id='dc341397'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='ea42d64b'>
      <parameter type-id='5bbff847'/>
      <parameter type-id='a9c7cfd9'/>
      <parameter type-id='9fcaff0a'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='f54f6307'>
      <parameter type-id='5bbff847'/>
      <parameter type-id='a9c7cfd9'/>
      <parameter type-id='5a08bb3e'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='b8020878'>
      <parameter type-id='5bbff847'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='e6302995'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='da96dba9'>
      <parameter type-id='c4cdd6a0'/>
      <parameter type-id='aa42a752'/>
      <return type-id='1ee1d7fd'/>
    </function-type>
    <function-type size-in-bits='64' id='29e90fa2'>
      <parameter type-id='ecb0c57d'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='c5936b74'>
      <parameter type-id='ecb0c57d'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='f28d7904'>
      <parameter type-id='ecb0c57d'/>
      <parameter type-id='45b73832'/>
      <parameter type-id='80f4b756'/>
      <parameter is-variadic='yes'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='d82a4369'>
      <parameter type-id='ecb0c57d'/>
      <parameter type-id='777430df'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='25ff75b8'>
      <parameter type-id='ecb0c57d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='ca33f099'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='cadeead1'>
      <parameter type-id='5e377342'/>
      <parameter type-id='f5cc0ddb'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='a9153170'>
      <parameter type-id='4d31cd0f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='be916976'>
      <parameter type-id='5a00c11d'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='ee34192b'>
      <parameter type-id='b6ef5ed2'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='a4bb710b'>
      <parameter type-id='b6ef5ed2'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='5a650de4'>
      <parameter type-id='5bbff847'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='aafbb9d1'>
      <parameter type-id='c4cdd6a0'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='f702f707'>
      <parameter type-id='b6ef5ed2'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='63e171df'/>
      <return type-id='eaa32e2f'/>
    </function-type>
  </abi-instr>
</abi-corpus>
