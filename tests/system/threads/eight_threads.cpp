// Uses the C API from eight threads in every way that it allows, and checks each result against
// that of one thread. The model has one f32 input of shape [rows, width].
// usage: eight_threads MODEL CACHE_DIR [misuse]
#include <cmath>
#include <cstring>
#include <embercl/embercl.hpp>
#include <functional>
#include <iostream>
#include <latch>
#include <thread>

namespace {

constexpr int thread_count = 8;
constexpr int runs_each = 30;

using Floats = std::vector<float>;

// Many shapes that share plans, and some large enough to be copied by several threads.
int64_t rows_of(int thread, int run) { return run == 7 ? 9000 : 1 + (13 * thread + 7 * run) % 90; }

Floats run_once(const embercl::CompiledModel& model, embercl::Request& request, int thread,
                int run) {
  embercl::TensorView input{EMBERCL_F32, {rows_of(thread, run), model.inputs()[0].shape[1]}};
  Floats values(input.count());
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(float(i + 100 * thread + run));
  input.data = values.data();
  request.set_input(0, input);
  request.start();
  while (run % 2 == 1 && !request.poll()) std::this_thread::yield();
  request.wait();
  const embercl::TensorView output = request.output(0);
  Floats results(output.count());
  std::memcpy(results.data(), output.data, output.byte_size());
  return results;
}

void on_all_threads(const std::function<void(int thread)>& work) {
  std::latch ready(thread_count);
  std::vector<std::jthread> threads(thread_count);
  for (int thread = 0; thread < thread_count; ++thread) {
    threads[thread] = std::jthread([&, thread] {
      ready.arrive_and_wait();
      work(thread);
    });
  }
}

// Returns how many results were wrong.
int share_a_core_and_a_model(embercl::Core& core, const std::string& path) {
  const embercl::CompiledModel shared = core.compile_file(path);
  std::vector<std::vector<Floats>> results(thread_count);
  on_all_threads([&](int thread) {
    embercl::Request request = shared.create_request();
    for (int run = 0; run < runs_each; ++run) {
      if (run % 10 == thread) {
        core.set("log_level", "error");
        const embercl::CompiledModel own = core.compile_file(path);
        embercl::Request other = own.create_request();
        results[thread].push_back(run_once(own, other, thread, run));
        shared.flush_cache();
        core.cache("prune");
      } else {
        results[thread].push_back(run_once(shared, request, thread, run));
        shared.report();
      }
    }
  });

  int wrong = 0;
  embercl::Request request = shared.create_request();
  for (int thread = 0; thread < thread_count; ++thread) {
    for (int run = 0; run < runs_each; ++run) {
      wrong += results[thread][run] != run_once(shared, request, thread, run);
    }
  }
  return wrong;
}

// The API forbids this, so it shows that the sanitizer sees into the plugin.
void share_a_request(const embercl::Core& core, const std::string& path) {
  const embercl::CompiledModel model = core.compile_file(path);
  embercl::Request request = model.create_request();
  const Floats row(model.inputs()[0].shape[1]);
  const embercl::TensorView input{EMBERCL_F32, {1, std::ssize(row)}, row.data()};
  request.set_input(0, input);
  on_all_threads([&](int /*thread*/) { request.set_input(0, input); });
}

}  // namespace

int main(int count, char** arguments) {
  try {
    if (count < 3) throw std::runtime_error("usage: eight_threads MODEL CACHE_DIR [misuse]");
    embercl::Core core;
    core.set("cache_dir", arguments[2]);
    if (count > 3) {
      share_a_request(core, arguments[1]);
    } else {
      const int wrong = share_a_core_and_a_model(core, arguments[1]);
      std::cout << wrong << " of " << thread_count * runs_each << " results are wrong\n";
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
