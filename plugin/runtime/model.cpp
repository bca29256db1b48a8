#include "plugin/runtime/model.hpp"

#include <algorithm>
#include <mutex>

#include "plugin/runtime/loaded_model.hpp"
#include "plugin/runtime/request.hpp"

namespace embercl {

// Holds as many requests as there have been threads in `run` at once.
class Model::RequestPool {
 public:
  struct Entry {
    Request request;
    std::vector<void*> destinations;
  };

  Entry take(const Model& model) {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return {Request(model), std::vector<void*>(model.outputs().size())};
    }
    Entry entry = std::move(idle_.back());
    idle_.pop_back();
    return entry;
  }

  void give_back(Entry entry) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(entry));
  }

 private:
  std::mutex mutex_;
  std::vector<Entry> idle_;
};

Model::Model(std::shared_ptr<Runtime> runtime, Graph graph, const ModelOptions& options)
    : pool_(std::make_unique<RequestPool>()) {
  const Graph consumed = std::move(graph);
  loaded_ = std::make_shared<LoadedModel>(std::move(runtime), consumed, options);
}

Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

const std::vector<Value>& Model::inputs() const { return loaded_->inputs(); }

const std::vector<Value>& Model::outputs() const { return loaded_->outputs(); }

void Model::run(std::span<const Tensor> inputs, const OutputAllocator& allocate) const {
  RequestPool::Entry entry = pool_->take(*this);  // Dropped if the run fails.
  auto& [request, destinations] = entry;
  request.set_inputs(inputs);
  request.start();
  for (size_t i = 0; i < destinations.size(); ++i) {
    destinations[i] = allocate(i, request.output(i).type, request.output(i).shape);
  }
  request.wait();
  for (size_t i = 0; i < destinations.size(); ++i) {
    std::ranges::copy(request.output(i).bytes(), static_cast<std::byte*>(destinations[i]));
  }
  pool_->give_back(std::move(entry));
}

std::vector<Tensor> Model::run(std::span<const Tensor> inputs) const {
  std::vector<Tensor> results(outputs().size());
  run(inputs, [&](size_t index, DataType type, const Shape& shape) {
    const size_t size = Tensor{type, shape}.byte_size();
    auto bytes = std::make_shared<std::vector<std::byte>>(size);
    results[index] = {type, shape, bytes->data(), bytes};
    return bytes->data();
  });
  return results;
}

void Model::flush_cache() const { loaded_->flush_cache(); }

ModelStatistics Model::statistics() const { return loaded_->statistics(); }

}  // namespace embercl
