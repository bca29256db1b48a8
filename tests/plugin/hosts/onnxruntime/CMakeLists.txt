# Partitioning needs neither ONNX Runtime nor a device.
embercl_test(onnxruntime embercl_graph)
target_sources(onnxruntime_test PRIVATE ${PROJECT_SOURCE_DIR}/plugin/hosts/onnxruntime/partition.cpp)
