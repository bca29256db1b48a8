embercl_test(ops embercl_ops)
target_compile_definitions(ops_test
                           PRIVATE OPERATORS_PAGE="${PROJECT_SOURCE_DIR}/docs/operators.md")
