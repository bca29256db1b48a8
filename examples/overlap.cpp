// Streams batches through a model with one f32 input, first with one request and then with two,
// so that one batch is copied while another is computed. Prints the throughput of each.
// Usage: overlap MODEL BATCH_SIZE
#include <algorithm>
#include <chrono>
#include <embercl/embercl.hpp>
#include <iostream>
#include <numeric>

namespace {

constexpr size_t batches = 50;

double sum_of_output(embercl::Request& request) {
  request.wait();
  const embercl::TensorView output = request.output(0);
  if (output.type != EMBERCL_F32) throw std::runtime_error("the output is not f32");
  const auto* values = static_cast<const float*>(output.data);
  return std::accumulate(values, values + output.count(), 0.0);
}

void stream(const embercl::CompiledModel& model, const embercl::TensorView& input, size_t depth) {
  std::vector<embercl::Request> requests;
  for (size_t i = 0; i < depth; ++i) {
    requests.push_back(model.create_request());
    requests.back().set_input(0, input);
    requests.back().run();  // The first run allocates.
  }
  model.flush_cache();

  const auto start = std::chrono::steady_clock::now();
  double sum = 0;
  for (size_t i = 0; i < batches + depth; ++i) {
    embercl::Request& request = requests[i % depth];
    if (i >= depth) sum += sum_of_output(request);
    if (i < batches) request.start();
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  std::cout << depth << " in flight: " << double(batches * input.shape[0]) / elapsed.count()
            << " items/s, output sum " << sum / batches << "\n";
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::runtime_error("usage: overlap MODEL BATCH_SIZE");
    const embercl::CompiledModel model = embercl::Core().compile_file(argv[1]);
    embercl::TensorView input{EMBERCL_F32, model.inputs().at(0).shape};
    std::replace(input.shape.begin(), input.shape.end(), -1, 1);
    input.shape.at(0) = std::stoi(argv[2]);
    const std::vector<float> ones(input.count(), 1);
    input.data = ones.data();
    stream(model, input, 1);
    stream(model, input, 2);
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
